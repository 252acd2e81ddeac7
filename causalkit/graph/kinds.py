"""Which kind of graph a set of edges makes, if it makes one at all."""

from typing import cast

import networkx as nx

from causalkit.errors import GraphError
from causalkit.graph import equivalence
from causalkit.graph.edges import MARKS_OF, Edge, Kind, spelt
from causalkit.names import choose, listing

_UNROLL = "give each time step its own node with Graph.unroll"


def inferred(edges: tuple[Edge, ...]) -> Kind:
    """The kind that the marks tell."""
    marks = {mark for _, mark, _ in edges}
    if marks & {"o->", "o-o"}:
        return "pag"
    if "--" not in marks:
        return "admg" if "<->" in marks else "dag"
    return "cpdag" if "<->" not in marks and equivalence.is_completed(edges) else "pdag"


def checked(edges: tuple[Edge, ...], stated: str | None, acyclic: bool) -> Kind:
    """The kind that was stated or can be inferred, once the edges are found to suit it."""
    for a, mark, b in edges:
        if a == b:
            raise GraphError(
                f"The edge {spelt((a, mark, b))} joins a node to itself. Remove it, or {_UNROLL}."
            )
    if not acyclic:
        cycle = [a for a, _ in nx.find_cycle(nx.DiGraph((a, b) for a, mark, b in edges if mark == "->"))]
        shown = " -> ".join([*cycle[:30], *(["..."] if cycle[30:] else []), cycle[0]])
        raise GraphError(f"The graph has a cycle: {shown}. Remove one of these edges, or {_UNROLL}.")
    kind = inferred(edges) if stated is None else cast(Kind, str(stated).lower())
    choose("kind of graph", kind, MARKS_OF, GraphError)
    for edge in edges:
        if edge[1] not in MARKS_OF[kind]:
            marks = listing(sorted(MARKS_OF[kind]))
            raise GraphError(f"A {kind.upper()} cannot hold the edge {spelt(edge)}. Its marks are {marks}.")
    equivalence.check(edges, kind)
    return kind
