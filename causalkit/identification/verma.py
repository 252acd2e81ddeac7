"""Verma constraints: equalities, other than independencies, that hold whatever the hidden causes are.

For each node the search follows Tian and Pearl (2002): sum a childless node out of the node's
district, and keep the part that the node is still tied to. Whatever drops out of that part's family
can no longer affect the node. Only the constraints that no ordinary independence explains are kept.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from html import escape

from causalkit.graph import Graph
from causalkit.graph.neighbours import reach, within
from causalkit.graph.projection import project
from causalkit.identification.districts import CFactor, family, observed_factor
from causalkit.identification.formula import Formula, conditional
from causalkit.names import listing


@dataclass(frozen=True, repr=False)
class Constraint:
    """`formula`, a distribution over `node`, is the same for all values of `independent_of`."""

    node: str
    formula: Formula
    independent_of: tuple[str, ...]
    given: tuple[str, ...]
    """The other nodes of which the formula is a function."""

    def __repr__(self) -> str:
        return f"{self.formula} does not depend on {listing(self.independent_of)}"

    def _repr_html_(self) -> str:
        words = escape(f"does not depend on {listing(self.independent_of)}")
        return (
            f'{self.formula._repr_html_()} &ensp;<span class="tex2jax_ignore mathjax_ignore">{words}</span>'
        )


def constraints(graph: Graph) -> Iterator[Constraint]:
    """The Verma constraints among the observed nodes, lazily. A class of graphs has none in common.

    >>> from causalkit import Graph
    >>> list(constraints(Graph("C -> S -> T -> L; S <-> L")))
    [Σ_{S} P(L | C, S, T) P(S | C) does not depend on C]
    """
    if graph.kind not in ("dag", "admg"):
        return
    visible = project(graph)
    earlier: set[str] = set()
    for node in visible.order:
        earlier.add(node)
        district = within(visible.neighbours.siblings, [node], earlier)
        if len(district) > 1:
            yield from _constraints_on(visible, node, observed_factor(visible, district))


def _constraints_on(graph: Graph, node: str, start: CFactor) -> Iterator[Constraint]:
    near = graph.neighbours
    adjacent = {node, *near.parents[node], *near.siblings[node]}
    visited, reported, pending = {frozenset(start.nodes)}, set(), [start]
    while pending:
        factor = pending.pop()
        members, arguments = set(factor.nodes), family(graph, factor.nodes)
        if arguments <= adjacent or members.isdisjoint(reach(near.parents, graph.parents(members))):
            continue  # No node is left to drop out, or summing out is only ever marginalising.
        for summed in factor.nodes[:-1]:
            if not members.isdisjoint(near.children[summed]):
                continue
            district = frozenset(within(near.siblings, [node], members - {summed}))
            relevant = family(graph, district)
            freed = frozenset(_inseparable(graph, node, arguments - {summed}) - relevant)
            new = bool(freed) and (district, freed) not in reported
            if not new and district in visited:
                continue
            rest = factor.marginal(members - {summed})
            if new:
                reported.add((district, freed))
                formula = conditional(rest.formula, [node])
                others = formula.free - {node}
                yield Constraint(
                    node, formula, graph.ordered(others - relevant), graph.ordered(others & relevant)
                )
            if district not in visited:
                visited.add(district)
                pending.append(rest.part(district))


def _inseparable(graph: Graph, node: str, nodes: set[str]) -> set[str]:
    """The largest part of `nodes` in which no ordinary independence parts a member from `node`."""
    while True:
        district = within(graph.neighbours.siblings, [node], reach(graph.neighbours.parents, nodes))
        tied = nodes & family(graph, district)
        if tied == nodes:
            return nodes
        nodes = tied
