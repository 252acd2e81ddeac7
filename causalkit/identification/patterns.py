"""Which undirected edges of a CPDAG or a PDAG a question depends on."""

from collections.abc import Callable, Iterator

import networkx as nx

from causalkit.graph import Graph, equivalence
from causalkit.graph.adjustment import first_steps
from causalkit.graph.separation import Nodes

Arrows = tuple[tuple[str, str], ...]
"""(cause, effect) pairs."""


def open_edges(pattern: Graph, x: Nodes, y: Nodes) -> Arrows:
    """The undirected edges with which a possibly causal path from `x` to `y` starts, nearest to `y` first.

    The effect is the same in every member if and only if there is none (Perković 2020).
    """
    marks = equivalence.settled(pattern)
    edges = [(a, b) for a, b in first_steps(marks, x, y) if b in marks.undecided(a)]
    if len(edges) > 1:
        skeleton = nx.Graph((a, b) for a, _, b in pattern.edges if a not in x and b not in x)
        skeleton.add_nodes_from(y)
        distance = nx.multi_source_dijkstra_path_length(skeleton, y)
        edges.sort(key=lambda edge: distance[edge[1]])
    return tuple(edges)


def members_around(pattern: Graph, nodes: Nodes) -> Iterator[Graph]:
    """One member for each way to direct the edges at `nodes`, which is all that setting them tells apart."""

    def undecided(part: Graph) -> Arrows:
        return tuple((a, b) for a, mark, b in part.edges if mark == "--" and (a in nodes or b in nodes))

    return (equivalence.member(part) for _, part in _split(pattern, undecided))


def orientations(pattern: Graph, x: Nodes, y: Nodes) -> Iterator[tuple[Arrows, Graph]]:
    """The fewest parts of the class that each have one effect, and their arrows (Guo and Perković 2021)."""
    return _split(pattern, lambda part: open_edges(part, x, y))


def _split(pattern: Graph, undecided: Callable[[Graph], Arrows]) -> Iterator[tuple[Arrows, Graph]]:
    """Direct the first undecided edge each way in turn, until there is none."""
    pending: list[tuple[Arrows, Graph]] = [((), pattern)]
    while pending:
        arrows, part = pending.pop()
        if not (edges := undecided(part)):
            yield arrows, part
            continue
        for arrow in (edges[0][::-1], edges[0]):
            if (directed := equivalence.orient(part, [arrow])) is not None:
                pending.append(((*arrows, arrow), directed))
