"""A graph while its edges are being oriented."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import networkx as nx

from causalkit.graph.edges import ENDS, Edge, End, Pair

TAIL, ARROW, CIRCLE = End.TAIL, End.ARROW, End.CIRCLE
_MARK_OF = {ends: mark for mark, ends in ENDS.items()}


class Arrow(NamedTuple):
    """An arrowhead at `head`. With `tail`, the edge also gets a tail at `source`."""

    source: str
    head: str
    tail: bool = False

    @property
    def pair(self) -> Pair:
        return frozenset((self.source, self.head))


@dataclass
class Marks:
    """The ends of each edge: `ends[a][b]` is the mark at `b` on the edge between `a` and `b`.

    A circle is an undecided end, so a pattern's `--` is held as `o-o`. Without `hidden` causes an
    arrowhead implies a tail at the other end. `conflicts` are the edges that must stay as they are.
    """

    ends: dict[str, dict[str, End]]
    hidden: bool
    conflicts: set[Pair] = field(default_factory=set)

    @classmethod
    def of(cls, edges: Iterable[Edge], nodes: Iterable[str] = (), *, hidden: bool) -> Marks:
        ends: dict[str, dict[str, End]] = {node: {} for node in nodes}
        for a, mark, b in edges:
            ends.setdefault(a, {})
            ends.setdefault(b, {})
            ends[b][a], ends[a][b] = ENDS["o-o" if mark == "--" else mark]
        return cls(ends, hidden)

    def copy(self) -> Marks:
        return replace(self, ends={a: dict(far) for a, far in self.ends.items()}, conflicts={*self.conflicts})

    def blank(self) -> Marks:
        """The same adjacencies, with every end undecided."""
        return Marks({a: dict.fromkeys(far, CIRCLE) for a, far in self.ends.items()}, self.hidden)

    def edges(self) -> list[Edge]:
        """The edges, in the order of the nodes."""
        position = {node: index for index, node in enumerate(self.ends)}
        edges = []
        for a, far in self.ends.items():
            for b in sorted(far, key=position.__getitem__):
                mark = _MARK_OF.get((self.ends[b][a], far[b]))
                if mark and (self.ends[b][a] is not far[b] or position[a] < position[b]):
                    edges.append((a, "--" if mark == "o-o" and not self.hidden else mark, b))
        return edges

    def claims(self, arrow: Arrow) -> dict[tuple[str, str], End]:
        """The ends that `arrow` decides."""
        a, b, tail = arrow
        return {(a, b): ARROW, (b, a): TAIL} if tail or not self.hidden else {(a, b): ARROW}

    def has(self, arrow: Arrow) -> bool:
        return all(self.ends[a][b] is end for (a, b), end in self.claims(arrow).items())

    def put(self, arrow: Arrow) -> None:
        for (a, b), end in self.claims(arrow).items():
            self.ends[a][b] = end

    def apart(self, a: str, b: str) -> bool:
        """Whether these are two nodes with no edge between them."""
        return a != b and b not in self.ends[a]

    def directed(self, a: str, b: str) -> bool:
        """Whether the graph has `a -> b`."""
        return self.ends[b].get(a) is TAIL

    def into(self, node: str) -> list[str]:
        """The neighbours whose edge has an arrowhead at `node`."""
        return [other for other in self.ends[node] if self.ends[other][node] is ARROW]

    def parents(self, node: str) -> list[str]:
        return [other for other, end in self.ends[node].items() if end is TAIL]

    def undecided(self, node: str) -> list[str]:
        """The neighbours whose edge has a circle at `node`."""
        return [other for other in self.ends[node] if self.ends[other][node] is CIRCLE]

    def digraph(self, *ends: End) -> nx.DiGraph:
        """An arrow out of each edge end that is one of `ends`."""
        graph = nx.DiGraph()
        graph.add_nodes_from(self.ends)
        graph.add_edges_from((a, b) for b, far in self.ends.items() for a, end in far.items() if end in ends)
        return graph

    def unshielded_triples(self) -> Iterator[tuple[str, str, str]]:
        """Each `a - b - c` with no edge between `a` and `c`, once."""
        for b, far in self.ends.items():
            yield from ((a, b, c) for a in far for c in far if a < c and c not in self.ends[a])

    def reach(
        self, steps: Iterable[tuple[str, str]], *, avoid: Collection[str] = (), backward: bool = False
    ) -> set[str]:
        """The nodes on possibly directed paths that begin with one of `steps`; `(a, a)` begins at `a`.

        A path may take an undecided edge only where it is uncovered. Every shortest path does so, and the
        others can lead to nodes that background knowledge rules out (Perković et al. 2017).
        """
        seen = set(steps)
        stack = list(seen)
        while stack:
            a, b = stack.pop()
            for c, end in self.ends[b].items():
                against = end if backward else self.ends[c][b]
                if against is ARROW or c in avoid or (b, c) in seen:
                    continue
                first, last = (c, a) if backward else (a, c)
                if a == b or self.apart(a, c) or (self.directed(first, b) and self.directed(b, last)):
                    seen.add((b, c))
                    stack.append((b, c))
        return {b for _, b in seen}
