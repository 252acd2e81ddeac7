"""Maximal ancestral graphs (Richardson and Spirtes 2002)."""

from collections.abc import Iterable, Iterator

import networkx as nx

from causalkit.graph.edges import Edge


def maximal_edges(edges: Iterable[Edge]) -> Iterator[Edge]:
    """The edges of the MAG with the same separations and ancestry as an ADMG (Hu and Evans 2020)."""
    arrows, confounded = nx.DiGraph(), nx.Graph()
    for a, mark, b in edges:
        arrows.add_nodes_from((a, b))
        (arrows if mark == "->" else confounded).add_edge(a, b)
    ancestors: dict[str, set[str]] = {}
    for node in nx.topological_sort(arrows):
        ancestors[node] = {node}.union(*(ancestors[parent] for parent in arrows.pred[node]))

    for node in arrows:
        district = _district(confounded, node, ancestors[node], ancestors[node])
        causes = district.union(*(arrows.pred[member] for member in district)) - {node}
        yield from ((cause, "->", node) for cause in causes)
    for district in nx.connected_components(confounded):
        for a, b in ((a, b) for a in district for b in district if a < b):
            unrelated = a not in ancestors[b] and b not in ancestors[a]
            if unrelated and b in _district(confounded, a, ancestors[a], ancestors[b]):
                yield a, "<->", b


def _district(confounded: nx.Graph, node: str, some: set[str], others: set[str]) -> set[str]:
    """The nodes joined to `node` by `<->` edges that stay within `some` and `others`."""
    found, stack = {node}, [node] if node in confounded else []
    while stack:
        fresh = {n for n in confounded.neighbors(stack.pop()) if n in some or n in others} - found
        found |= fresh
        stack += fresh
    return found
