"""pgmpy's graph classes, to and from plain edges."""

from collections.abc import Sequence
from typing import Any

from causalkit_adapters.guard import backend

Ends = tuple[Any, Any, str, str]
"""Two nodes, then the mark at each: `-`, `>` or `o`."""


@backend("pgmpy")
def build(kind: str, nodes: Sequence[str], edges: Sequence[Ends], latent: Sequence[str]) -> Any:
    """A `DAG`, `PDAG`, `ADMG` or `MAG`. A PAG has no class of its own, and is an `AncestralBase`."""
    from pgmpy import base

    directed = [(a, b) for a, b, near, far in edges if near != far]
    symmetric = [(a, b) for a, b, near, far in edges if near == far]
    match kind:
        case "dag":
            graph = base.DAG(directed)
        case "admg":
            graph = base.ADMG(directed, symmetric)
        case "cpdag" | "pdag":
            graph = base.PDAG(directed, symmetric)
        case _:
            graph = (base.MAG if kind == "mag" else base.AncestralBase)(edges)
    graph.add_nodes_from(nodes)
    graph.latents = set(latent)
    return graph


@backend("pgmpy")
def parts(graph: Any) -> tuple[list[Ends], list[Any], str | None]:
    """The edges and latent nodes of any pgmpy graph or network, and its kind if the marks do not tell it."""
    from pgmpy import base

    def ends(a: Any, b: Any, notes: dict[str, Any]) -> tuple[str, str]:
        if isinstance(graph, base.AncestralBase):
            return notes["marks"][a], notes["marks"][b]
        if notes.get("type") == "bidirected":
            return ">", ">"
        undirected = not graph.is_directed() or (isinstance(graph, base.PDAG) and graph.has_edge(b, a))
        return "-", "-" if undirected else ">"

    edges = [(a, b, *ends(a, b, notes)) for a, b, notes in graph.edges(data=True)]
    kind = "mag" if isinstance(graph, base.MAG) else graph.graph.get("kind")
    return edges, list(getattr(graph, "latents", ())), kind
