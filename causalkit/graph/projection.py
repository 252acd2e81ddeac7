"""Hidden causes written two ways: as latent nodes, and as `<->` edges."""

from __future__ import annotations

from itertools import combinations, product
from typing import TYPE_CHECKING

from causalkit.graph.edges import Edge
from causalkit.graph.neighbours import reach

if TYPE_CHECKING:
    from causalkit.graph.core import Graph


def project(graph: Graph) -> Graph:
    """The latent projection: the graph over the observed nodes alone (Verma and Pearl 1990).

    Its kind is `"dag"` when no `<->` edge is needed.

    >>> from causalkit import Graph
    >>> project(Graph("X <- U -> Y; X -> Y", latent="U"))
    Graph('X -> Y; X <-> Y')
    """
    graph.require("dag", "admg", to="project a graph onto its observed nodes")
    if not graph.latent:
        return graph
    first = _first_observed(graph)
    edges: list[Edge] = []
    for a, mark, b in graph.edges:
        if mark == "<->":
            edges += [(c, mark, d) for c, d in product(first[a], first[b]) if c != d]
        elif a in first[a]:
            edges += [(a, mark, c) for c in first[b]]
    edges += [(a, "<->", b) for node in graph.latent for a, b in combinations(first[node], 2)]
    return type(graph)(edges, nodes=graph.observed)


def with_latents(graph: Graph) -> Graph:
    """The DAG in which each `<->` edge has become a latent parent of its two ends.

    >>> from causalkit import Graph
    >>> with_latents(Graph("X <-> Y")).latent
    ('U(X, Y)',)
    """
    graph.require("dag", "admg", "mag", to="give each hidden cause of a graph a node")
    if graph.kind == "dag":
        return graph
    edges = [edge for edge in graph.edges if edge[1] == "->"]
    hidden: dict[str, None] = {}
    for a, mark, b in graph.edges:
        if mark == "<->":
            name = f"U({a}, {b})"
            while name in graph or name in hidden:
                name += "'"
            hidden[name] = None
            edges += [(name, "->", a), (name, "->", b)]
    return type(graph)(edges, nodes=graph.nodes, latent=[*graph.latent, *hidden])


def districts(graph: Graph) -> list[tuple[str, ...]]:
    """The groups of observed nodes that hidden causes tie together: Tian's c-components.

    >>> from causalkit import Graph
    >>> districts(Graph("X -> M -> Y; X <-> Y"))
    [('X', 'Y'), ('M',)]
    """
    visible = project(graph) if graph.latent else graph
    found: list[tuple[str, ...]] = []
    placed: set[str] = set()
    for node in visible.nodes:
        if node not in placed:
            found.append(visible.ordered(reach(visible.neighbours.siblings, [node])))
            placed.update(found[-1])
    return found


def _first_observed(graph: Graph) -> dict[str, tuple[str, ...]]:
    """For each node, the first observed node on each directed path that starts there."""
    first: dict[str, tuple[str, ...]] = {node: (node,) for node in graph.observed}
    for node in reversed(graph.order):
        if node not in first:
            children = graph.neighbours.children[node]
            first[node] = graph.ordered({below for child in children for below in first[child]})
    return first
