"""Paths between nodes, and why each is open or blocked."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise, product
from typing import TYPE_CHECKING

import networkx as nx

from causalkit.graph import equivalence
from causalkit.graph.edges import BACKWARDS, ENDS, Edge, End
from causalkit.graph.lazy import Lazy
from causalkit.graph.separation import Nodes, disjoint, separated
from causalkit.names import Names, listing, quoted

if TYPE_CHECKING:
    from causalkit.display.drawing import Drawing
    from causalkit.graph.core import Graph


_START, _FINISH = 0, 1


@dataclass(frozen=True, repr=False)
class Passage:
    """What happens at one node inside a path. `open` is None when the members of a class differ."""

    node: str
    open: bool | None
    reason: str = ""
    opener: str | None = None


@dataclass(frozen=True, repr=False)
class Path:
    """One path, and what conditioning on `given` does to it."""

    nodes: Nodes
    edges: tuple[Edge, ...]
    given: Nodes
    _passages: tuple[Passage, ...] = field(compare=False)
    _graph: Graph = field(compare=False)

    @property
    def open(self) -> bool | None:
        """Whether dependence can flow along it. None when that hangs on an undecided mark."""
        states = {passage.open for passage in self._passages}
        return False if False in states else None if None in states else True

    @property
    def blockers(self) -> Nodes:
        """The nodes that block it. One is enough."""
        return tuple(passage.node for passage in self._passages if passage.open is False)

    @property
    def openers(self) -> Nodes:
        """The given nodes that open its colliders: each collider itself, or a descendant of it."""
        return tuple(dict.fromkeys(p.opener for p in self._passages if p.opener is not None))

    @property
    def reason(self) -> str:
        """Why it is open or blocked, in words."""
        reasons = [p.reason for p in self._passages if p.open is self.open and p.reason]
        plain = "it has no collider and no given node" if self._passages else "it is a single edge"
        return "; ".join(reasons) or plain

    def draw(self) -> Drawing:
        """The graph with this path picked out and the given nodes boxed."""
        return self._graph.draw(highlight=self, adjusted=self.given)

    def __repr__(self) -> str:
        steps = [
            f"{mark if b == node else BACKWARDS.get(mark, mark)} {quoted(node)}"
            for node, (_, mark, b) in zip(self.nodes[1:], self.edges, strict=True)
        ]
        state = {True: "open", False: "blocked", None: "undecided"}[self.open]
        return f"{quoted(self.nodes[0])} {' '.join(steps)} is {state}: {self.reason}"


def paths(graph: Graph, x: Names, y: Names, given: Names) -> Lazy[Path]:
    """Each path that leaves `x` once and ends on first meeting `y`."""
    x, y, given = disjoint(graph, x, y, given)
    condition = f", given {listing(given)}" if given else ""
    verdict = "separated" if separated(graph, x, y, given) else "connected"
    return Lazy(
        f"Paths from {listing(x)} to {listing(y)}{condition} ({verdict})", lambda: _paths(graph, x, y, given)
    )


def _paths(graph: Graph, x: Nodes, y: Nodes, given: Nodes) -> Iterator[Path]:
    between: dict[tuple[str, str], list[Edge]] = {}
    for a, mark, b in graph.edges:
        between[b, a] = between[a, b] = [*between.get((a, b), []), (a, mark, b)]
    steps = nx.DiGraph((a, b) for a, b in between if a not in y and b not in x)
    steps.add_nodes_from([_START, _FINISH])
    steps.add_edges_from([*product([_START], x), *product(y, [_FINISH])])
    if not nx.has_path(steps, _START, _FINISH):
        return
    evidence = _Evidence(graph, given, between)
    # Yen's algorithm never wanders: a depth-first search can take exponential time to find one path.
    for _, *nodes, _ in nx.shortest_simple_paths(steps, _START, _FINISH):
        for edges in product(*(between[pair] for pair in pairwise(nodes))):
            inner = zip(nodes[1:-1], pairwise(edges), strict=True)
            passages = tuple(evidence.at(node, *sides) for node, sides in inner)
            yield Path(tuple(nodes), edges, given, passages, graph)


class _Evidence:
    """What the given nodes do to each node that a path can pass through."""

    def __init__(self, graph: Graph, given: Nodes, adjacent: dict[tuple[str, str], list[Edge]]) -> None:
        self.given, self.adjacent = given, adjacent
        self.below = {above: node for node in given for above in graph.ancestors(node)}
        self.perhaps_above = set(equivalence.possible_ancestors(graph, given))

    def at(self, node: str, before: Edge, after: Edge) -> Passage:
        (one, a), (other, b) = _end(before, node), _end(after, node)
        if one is other is End.ARROW:
            return self._at_collider(node)
        # Two undecided ends hide no collider if their far nodes are apart, or it would have been seen.
        if End.TAIL in (one, other) or (one is other and (a, b) not in self.adjacent):
            return Passage(node, False, f"{node} is given") if node in self.given else Passage(node, True)
        return Passage(node, None, f"{node} may or may not be a collider")

    def _at_collider(self, node: str) -> Passage:
        if node in self.given:
            return Passage(node, True, f"the collider {node} is given", node)
        if node in self.below:
            opener = self.below[node]
            return Passage(node, True, f"{opener} is given and descends from the collider {node}", opener)
        if node in self.perhaps_above:
            return Passage(node, None, f"a given node may descend from the collider {node}")
        return Passage(node, False, f"{node} is a collider, and neither it nor a descendant is given")


def _end(edge: Edge, node: str) -> tuple[End, str]:
    """The mark at `node`, where an undirected edge counts as undecided, and the node at the far end."""
    a, mark, b = edge
    ends = (End.CIRCLE, End.CIRCLE) if mark == "--" else ENDS[mark]
    return (ends[0], b) if node == a else (ends[1], a)
