"""Graphs as networkx and pgmpy objects, and as GML, which networkx reads and writes."""

import re
from collections import Counter
from collections.abc import Mapping
from typing import Any

import networkx as nx

from causalkit.errors import GraphError
from causalkit.graph.edges import ENDS, SYMMETRIC, End, as_edge, between
from causalkit.graph.parts import MOST_NODES, Parts, limit
from causalkit_adapters.pgmpy import PgmpyAdapter

GML_OPENING = re.compile(r"(?:\s|\#[^\n]*|(?:Creator|Version)\s[^\n]*)*+graph\s*\[(?!latent\])")


def read(source: nx.Graph) -> Parts:
    """The parts of a networkx graph, or of a pgmpy one, which is built on it."""
    limit(len(source), MOST_NODES, "nodes")
    if not any(base.__module__.startswith("pgmpy.") for base in type(source).__mro__):
        return _parts(source, {node: str(node) for node in source})
    ends, latent, kind = PgmpyAdapter.describe_graph(source)
    edges = [between(str(a), End(near), End(far), str(b)) for a, b, near, far in ends]
    return Parts(list(map(str, source)), edges, list(map(str, latent)), kind)


def read_gml(text: str) -> Parts:
    """The parts of a GML graph. A node is named by its label, or else by its id."""
    try:
        source = nx.parse_gml(text, label=None)
    except Exception as error:  # The parser lets errors of many types out.
        raise GraphError(f"Cannot read this GML: {error}. Check its brackets and quotes.") from error
    return _parts(source, {node: str(notes.get("label", node)) for node, notes in source.nodes.items()})


def is_latent(attributes: Mapping[str, Any]) -> bool:
    """Whether a node has `latent=true`, or DoWhy's `observed="no"`."""
    latent, observed = (str(attributes.get(key)).lower() for key in ("latent", "observed"))
    return latent in ("true", "yes", "1") or observed in ("false", "no", "0")


def to_networkx(parts: Parts) -> nx.DiGraph:
    """Symmetric edges run both ways, so that no tool which ignores `mark` takes one for an arrow."""
    edges = [*parts.edges, *((b, mark, a) for a, mark, b in parts.edges if mark in SYMMETRIC)]
    target = nx.DiGraph() if len({(a, b) for a, _, b in edges}) == len(edges) else nx.MultiDiGraph()
    target.graph.update({"kind": parts.kind} if parts.kind else {})
    target.add_nodes_from(parts.nodes)
    target.add_nodes_from(parts.latent, latent=True)
    target.add_edges_from((a, b, {} if mark == "->" else {"mark": mark}) for a, mark, b in edges)
    return target


def to_gml(parts: Parts) -> str:
    return "\n".join(nx.generate_gml(to_networkx(parts)))


def to_pgmpy(parts: Parts, kind: str) -> Any:
    ends = [(a, b, ENDS[mark][0].value, ENDS[mark][1].value) for a, mark, b in parts.edges]
    target = PgmpyAdapter.build_graph(kind, parts.nodes, ends, parts.latent)
    target.graph.update({"kind": parts.kind} if parts.kind else {})
    return target


def _parts(source: nx.Graph, names: dict[Any, str]) -> Parts:
    if len(set(names.values())) < len(names):
        twice = next(name for name, count in Counter(names.values()).items() if count > 1)
        raise GraphError(f"Two nodes are both named {twice!r}. Give each its own name.")
    plain = "->" if source.is_directed() else "--"
    edges = [as_edge((names[a], mark, names[b])) for a, b, mark in source.edges(data="mark", default=plain)]
    latent = [names[node] for node, attributes in source.nodes.items() if is_latent(attributes)]
    kind = source.graph.get("kind")
    return Parts(list(names.values()), edges, latent, None if kind is None else str(kind))
