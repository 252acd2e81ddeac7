"""What the user knows before the search."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import networkx as nx

from causalkit.errors import GraphError
from causalkit.graph import Graph
from causalkit.graph.marks import Arrow, Marks
from causalkit.names import Names, as_names, choose

Cause = tuple[str, str]
"""A (cause, effect) pair."""


@dataclass(frozen=True)
class Knowledge:
    """Direct causes that exist, those that do not, and each node's place in time.

    Nothing causes a node in `randomised`, as an experiment set it in every row.
    """

    required: frozenset[Cause] = frozenset()
    forbidden: frozenset[Cause] = frozenset()
    tier: dict[str, int] = field(default_factory=dict)
    randomised: frozenset[str] = frozenset()

    def too_late(self, a: str, b: str) -> bool:
        """Whether `a` cannot cause `b`, even through other nodes."""
        return b in self.randomised or (a in self.tier and b in self.tier and self.tier[a] > self.tier[b])

    def forbids(self, a: str, b: str) -> bool:
        return (a, b) in self.forbidden or self.too_late(a, b)

    def arrows(self, marks: Marks) -> list[Arrow]:
        """The marks that this knowledge puts on a skeleton.

        An edge of a PAG may stand for a chain of causes, which a forbidden direct cause leaves possible.
        So it gets an arrowhead only if there is no other way round.
        """
        edges = [(a, b) for a, far in marks.ends.items() for b in far]
        sure = [Arrow(a, b, tail=True) for a, b in edges if (a, b) in self.required or a in self.randomised]
        sure += [Arrow(b, a) for a, b in edges if self.too_late(a, b)]
        direct = [(a, b) for a, b in edges if (a, b) in self.forbidden]
        return sure + [Arrow(b, a) for a, b in direct if not (marks.hidden and _detour(marks, a, b))]

    def order(self, nodes: Sequence[str]) -> list[str]:
        """The nodes, moved as far as it takes to suit the required edges and the tiers."""
        arrows = nx.DiGraph(sorted(self.required))
        arrows.add_nodes_from(nodes)
        rank = {node: (self.tier.get(node, 0), place) for place, node in enumerate(nodes)}
        return list(nx.lexicographical_topological_sort(arrows, key=rank.get))


def knowledge(
    nodes: Collection[str], required: Any, forbidden: Any, tiers: Iterable[Names], randomised: Iterable[str]
) -> Knowledge:
    """The user's options as one value, once they are found to name real columns and to agree."""
    if isinstance(tiers, str):
        raise GraphError(f"tiers= takes groups of columns, earliest first, such as [[{tiers!r}], ['later']].")
    tier: dict[str, int] = {}
    for index, names in enumerate(tiers or ()):
        for name in as_names(names):
            choose("column in tiers=", name, nodes, GraphError)
            if tier.setdefault(name, index) != index:
                raise GraphError(f"{name} is in two tiers. Keep it in one.")
    known = Knowledge(
        _causes("required", required, nodes),
        _causes("forbidden", forbidden, nodes),
        tier,
        frozenset(randomised),
    )
    for a, b in sorted(known.required):
        if known.forbids(a, b):
            source = (
                "forbidden=" if (a, b) in known.forbidden else "intervened=" if b in randomised else "tiers="
            )
            raise GraphError(
                f"The edge {a} -> {b} is required, but {source} rules it out. Drop one of the two."
            )
    Graph(sorted(known.required))  # This refuses a cycle.
    return known


def _causes(option: str, pairs: Any, nodes: Collection[str]) -> frozenset[Cause]:
    """Each pair is read alone, as forbidden edges may well form a cycle."""
    items = pairs.replace("\n", ";").split(";") if isinstance(pairs, str) else pairs
    if isinstance(pairs, tuple) and len(pairs) == 2 and all(isinstance(a, str) and a in nodes for a in pairs):
        items = [pairs]
    causes = set()
    for item in () if items is None else items:
        graph = Graph(item if isinstance(item, str) else [item])
        if graph.kind != "dag" or (graph.nodes and not graph.edges):
            raise GraphError(f"{option}= takes (cause, effect) pairs or text like 'A -> B', not {item!r}.")
        for name in graph.nodes:
            choose(f"column in {option}=", name, nodes, GraphError)
        causes |= {(a, b) for a, _, b in graph.edges}
    return frozenset(causes)


def _detour(marks: Marks, a: str, b: str) -> bool:
    """Whether a path other than their own edge may lead from `a` to `b`."""
    steps = [(c, c) for c in marks.undecided(a) if c != b]
    return b in marks.reach(steps, avoid={a})
