"""d-separation and m-separation (Pearl 1988; Richardson 2003)."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from itertools import combinations
from typing import TYPE_CHECKING

from causalkit.errors import GraphError
from causalkit.graph import equivalence, orientation
from causalkit.graph.edges import Edge, as_edge
from causalkit.graph.neighbours import Neighbours
from causalkit.names import Names, listing

if TYPE_CHECKING:
    from causalkit.graph.core import Graph

Nodes = tuple[str, ...]

_READINGS = {"o->": ["->", "<->"], "o-o": ["->", "<-", "<->"], "--": ["->", "<-", "<->"]}


def separated(graph: Graph, x: Names, y: Names, given: Names) -> bool:
    """Whether `given` blocks every path between `x` and `y`."""
    x, y, given = disjoint(graph, x, y, given)
    return blocks(graph.settled, x, y, set(given))


def blocks(near: Neighbours, x: Collection[str], y: Collection[str], given: Collection[str]) -> bool:
    """`separated`, for sets that are already checked."""
    return set(y).isdisjoint(connected(near, x, given))


def disjoint(graph: Graph, x: Names, y: Names, given: Names = ()) -> tuple[Nodes, Nodes, Nodes]:
    """The three sets of a question about separation, once they are found to share no node."""
    sets = {"x": graph.known(x), "y": graph.known(y), "given": graph.known(given)}
    for one, other in combinations(sets, 2):
        if shared := set(sets[one]).intersection(sets[other]):
            raise GraphError(f"Both {one} and {other} hold {listing(sorted(shared))}. Keep it in only one.")
    return sets["x"], sets["y"], sets["given"]


def connected(near: Neighbours, sources: Collection[str], given: Collection[str]) -> Iterator[str]:
    """The nodes that an open path joins to `sources`, lazily, each at most twice.

    This is Shachter's Bayes ball. It follows walks, which may go down to a given descendant of a
    collider and come back, so it needs no set of ancestors.
    """
    by_tail, by_head = set(sources), set[str]()
    pending = [(node, False) for node in sources]
    while pending:
        node, entered = pending.pop()
        yield node
        heads, tails = [], []
        if node not in given:
            heads += near.children[node]
        if entered == (node in given):  # A given collider, or a free node that is not one.
            heads += near.siblings[node]
            tails += near.parents[node]
        pending += [(other, True) for other in heads if other not in by_head]
        pending += [(other, False) for other in tails if other not in by_tail]
        by_head.update(heads)
        by_tail.update(tails)


def settled_edges(graph: Graph) -> Iterable[Edge]:
    """The edges of one member of `graph`. Every member has the same separations.

    A search on noisy data can leave edges that no member fits. Each is read in every way at once, so
    that only the separations which hold regardless are claimed.
    """
    if graph.kind in ("dag", "admg", "mag"):
        return graph.edges
    member = orientation.extend(equivalence.settled(graph)).edges()
    return [as_edge((a, way, b)) for a, mark, b in member for way in _READINGS.get(mark, [mark])]
