"""The edge that would make a violated implication go away."""

from collections.abc import Sequence
from typing import NamedTuple

from causalkit.graph import Graph
from causalkit.graph.edges import Edge
from causalkit.graph.independencies import Independency
from causalkit.graph.neighbours import Neighbours, reach
from causalkit.graph.separation import connected
from causalkit.identification.verma import Constraint

MOST_WEIGHED = 12
"""Only the largest violations have their edges tried against all the others."""

UNDECIDED = {"cpdag": "--", "pdag": "--", "pag": "o-o"}


class Mend(NamedTuple):
    """Edges to add, and how many violations they are known to remove."""

    edges: tuple[Edge, ...]
    removes: int


def mends(graph: Graph, violations: Sequence[Independency | Constraint]) -> list[Mend]:
    """For each violation, largest first, an edge between its ends, turned the way that removes the most."""
    claims = [claim for claim in violations if isinstance(claim, Independency)]
    found = []
    for rank, violation in enumerate(violations):
        if isinstance(violation, Constraint):
            found.append(Mend(tuple((node, "->", violation.node) for node in violation.independent_of), 1))
            continue
        # A basis sets each node against earlier ones, so an arrow from y to x never closes a cycle.
        [later], [earlier] = violation.x, violation.y
        removes = {(earlier, later): 1}
        if rank < MOST_WEIGHED:
            if earlier not in reach(graph.settled.parents, [later]):
                removes[later, earlier] = 1
            removes = {arrow: _removed(_with_arrow(graph.settled, *arrow), claims) for arrow in removes}
        cause, effect = max(removes, key=removes.__getitem__)
        found.append(Mend(((cause, UNDECIDED.get(graph.kind, "->"), effect),), removes[cause, effect]))
    return found


def _with_arrow(near: Neighbours, cause: str, effect: str) -> Neighbours:
    return near._replace(
        parents=near.parents | {effect: [*near.parents[effect], cause]},
        children=near.children | {cause: [*near.children[cause], effect]},
    )


def _removed(near: Neighbours, claims: Sequence[Independency]) -> int:
    joined = {start: set(connected(near, *start)) for start in {(claim.x, claim.given) for claim in claims}}
    return sum(claim.y[0] in joined[claim.x, claim.given] for claim in claims)
