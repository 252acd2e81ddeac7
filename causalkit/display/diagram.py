"""A causal graph as a drawing: what is hidden, adjusted for, intervened on and picked out."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from causalkit.display.canvas import BLUE, GREY, ORANGE
from causalkit.display.drawing import Drawing, Style
from causalkit.errors import GraphError
from causalkit.graph.edges import MARKS, Edge
from causalkit.graph.editing import find_edge
from causalkit.graph.formats import text
from causalkit.names import Names

if TYPE_CHECKING:
    from causalkit.graph.core import Graph

MOST_SHOWN = 300
"""A graph with more nodes or edges than this draws itself only when asked to."""

_CUT = Style(colour=f"{GREY}55", dashed=True)


def draw(
    graph: Graph, highlight: Any, adjusted: Names, do: Names, plates: Mapping[str, Names] | None
) -> Drawing:
    """The drawing that `Graph.draw` describes."""
    styles: dict[Any, Style] = dict.fromkeys([*graph.nodes, *graph.edges], Style())

    def restyle(items: Iterable[str | Edge], **look: Any) -> None:
        styles.update({item: replace(styles[item], **look) for item in items})

    restyle(graph.latent, dashed=True, fill="transparent")
    restyle(_picked(graph, highlight), colour=ORANGE, width=2.4, fill="#ffedd0")
    restyle(graph.known(adjusted), boxed=True, fill="#c3cad4")
    forced = graph.known(do)
    for node in forced:
        restyle([node], label=f"do({node})", colour=BLUE, width=2.4, fill="#d6e9f8")
    for a, mark, b in graph.edges:
        if b in forced or (a in forced and mark in ("<->", "--", "o-o")):
            styles[a, mark, b] = _CUT
    if not isinstance(plates, Mapping | None):
        raise GraphError(f"plates= maps a caption to nodes, as in {{'visits': ['A', 'B']}}, not {plates!r}.")
    framed = {caption: graph.known(nodes) for caption, nodes in (plates or {}).items()}
    return Drawing(graph.nodes, graph.edges, styles, framed)


def picture(graph: Graph) -> str | None:
    """The SVG that a notebook shows unasked, unless it would be slow to make and too small to read."""
    return graph.draw().svg if 0 < max(len(graph.nodes), len(graph.edges)) <= MOST_SHOWN else None


def _picked(graph: Graph, highlight: Any) -> list[str | Edge]:
    """The nodes and edges meant by a name, arrow text, a path, a graph, or a list of names and edges."""
    if isinstance(highlight, str) and highlight not in graph:
        highlight = text.read(highlight)
    if hasattr(highlight, "edges"):
        highlight = [*highlight.nodes, *highlight.edges]
    items = [highlight] if isinstance(highlight, str) or not isinstance(highlight, Iterable) else highlight
    if isinstance(items, tuple) and len(items) == 3 and items[1] in MARKS:
        items = [items]
    return [
        find_edge(graph, item) if isinstance(item, tuple | list) else graph.known(item)[0] for item in items
    ]
