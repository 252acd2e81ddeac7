"""Graphs in and out: arrow text, dagitty, DOT, GML, networkx and pgmpy."""

from collections.abc import Iterable
from itertools import islice
from typing import Any

import networkx as nx

from causalkit.errors import GraphError
from causalkit.graph.edges import as_edge
from causalkit.graph.formats import dot, objects, text
from causalkit.graph.parts import MOST_CHARACTERS, MOST_EDGES, Parts, limit


def read(source: Any) -> Parts:
    """The parts of a graph from any source that `Graph` takes."""
    if isinstance(source, Parts):
        return source
    if isinstance(source, str):
        return _read_text(source.removeprefix("\ufeff"))
    if isinstance(source, nx.Graph):
        return objects.read(source)
    if not isinstance(source, Iterable):
        raise GraphError(
            f"Cannot make a graph from a {type(source).__name__}. "
            "Pass text (read it first if it is in a file), a list of edges or a networkx graph."
        )
    return Parts(edges=[as_edge(item) for item in islice(source, MOST_EDGES + 1)])


def _read_text(source: str) -> Parts:
    limit(len(source), MOST_CHARACTERS, "characters of text")
    if dot.OPENING.match(source):
        return dot.read(source)
    if objects.GML_OPENING.match(source):
        return objects.read_gml(source)
    return text.read(source)
