"""The conditional independencies that a graph implies among its observed nodes."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from causalkit.graph.lazy import Lazy
from causalkit.graph.neighbours import causal_order, reach
from causalkit.graph.separation import Nodes, connected
from causalkit.graph.separators import all_separators
from causalkit.names import quoted

if TYPE_CHECKING:
    from causalkit.graph.core import Graph


@dataclass(frozen=True, repr=False)
class Independency:
    """The claim that `x` is independent of `y` once `given` is known."""

    x: Nodes
    y: Nodes
    given: Nodes = ()

    def __repr__(self) -> str:
        x, y, given = [", ".join(map(quoted, nodes)) for nodes in (self.x, self.y, self.given)]
        return f"{x} ⊥ {y} | {given}" if given else f"{x} ⊥ {y}"


def basis(graph: Graph) -> Lazy[Independency]:
    """Each node against the earlier ones, given what shields it from them.

    In a DAG this is the ordered local Markov property, from which every other independency follows.
    """
    return Lazy("Independencies that the graph implies", lambda: _basis(graph))


def every(graph: Graph) -> Lazy[Independency]:
    """Each pair of observed nodes, with each set of observed nodes that separates it."""
    return Lazy("Every independency of two nodes that the graph implies", lambda: _every(graph))


def _basis(graph: Graph) -> Iterator[Independency]:
    observed = set(graph.observed)
    # Edges in conflict form cycles, which leave some nodes out of the causal order.
    order = [node for node in dict.fromkeys(causal_order(graph.settled) + graph.order) if node in observed]
    for index, node in enumerate(order):
        for given, others in _shields(graph, node, order[:index], observed).items():
            yield Independency((node,), graph.ordered(others), given)


def _shields(graph: Graph, node: str, earlier: list[str], observed: set[str]) -> dict[Nodes, list[str]]:
    """The earlier nodes that can be separated from `node`, grouped by the set that does it."""
    near = graph.settled
    parents = observed.intersection(near.parents[node])
    exposed = set(connected(near, [node], parents))
    groups = {graph.ordered(parents): [other for other in earlier if other not in exposed]}
    for other in earlier:
        if other in exposed and other not in parents:
            ancestors = (reach(near.parents, [node, other]) & observed) - {node, other}
            met = set(connected(near, [node], ancestors))
            if other not in met:
                groups.setdefault(graph.ordered(ancestors & met), []).append(other)
    return {given: others for given, others in groups.items() if others}


def _every(graph: Graph) -> Iterator[Independency]:
    for claim in _basis(graph):
        for other in claim.y:
            rest = [node for node in graph.observed if node not in (*claim.x, other)]
            for given in all_separators(graph.settled, claim.x, (other,), rest):
                yield Independency(claim.x, (other,), given)
