"""Pictures of nodes and edges, laid out by Graphviz."""

from __future__ import annotations

import os
import re
import textwrap
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from causalkit.display.canvas import GREY
from causalkit.display.graphviz import TIPS, graphviz, label
from causalkit.errors import GraphError
from causalkit.graph.edges import ENDS, SYMMETRIC, Edge
from causalkit.graph.neighbours import causal_order, neighbours
from causalkit.names import choose

FORMATS = ("svg", "png", "pdf")
MOST_LAYERED = 400
"""Past this many edges a layout in layers is slow, so nodes are placed by forces unless there are plates."""

PAGE_WIDTH = 680
"""Points that a notebook cell can show without shrinking the text."""

# Notebooks show an SVG as an image, which cannot follow the theme. So names are dark on a light
# fill, and all that touches the page is of a middle tone that shows on white and on black.
INK, PAPER = "#1f2328", "#eef2f7"
_FONT = {"fontname": "Helvetica,Arial,sans-serif", "fontsize": 12}


@dataclass(frozen=True)
class Style:
    """How one node or edge looks. `colour` is that of its line; `fill` and `boxed` are for nodes.

    A node's label is its name unless one is given, and an edge is dashed when it is `<->`.
    """

    label: str | None = None
    colour: str = GREY
    width: float = 1.2
    dashed: bool | None = None
    fill: str = PAPER
    boxed: bool = False


@dataclass(frozen=True, eq=False, repr=False)
class Drawing:
    """A picture of any nodes and `(a, mark, b)` edges: they need not form a valid `Graph`.

    `styles` is keyed by nodes and by edges as they are listed. `plates` maps a caption to the nodes
    that it frames; one plate may lie inside another.

    >>> loop = [("A", "->", "B"), ("B", "->", "A")]
    >>> Drawing("AB", loop, {loop[0]: Style(label="80%", width=3)}).svg[:4]
    '<svg'
    """

    nodes: Iterable[str]
    edges: Iterable[Edge]
    styles: Mapping[Any, Style] = field(default_factory=dict)
    plates: Mapping[str, Iterable[str]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        edges = tuple(self.edges)
        ends = (node for a, _, b in edges for node in (a, b))
        object.__setattr__(self, "edges", edges)
        object.__setattr__(self, "nodes", tuple(dict.fromkeys([*self.nodes, *ends])))
        object.__setattr__(self, "plates", _nested(self.plates))

    @cached_property
    def svg(self) -> str:
        """An `<svg>` element with no ids, so that many can stand in one HTML page."""
        document = self._render("svg", bgcolor="transparent").decode()
        element = document[document.index("<svg") :]
        element = re.sub(r'<!--.*?-->\n|<title>.*?</title>\n|(?<=<g) id="\w+"', "", element, flags=re.DOTALL)
        return element.replace("<svg", '<svg role="img" style="max-width:100%;height:auto"', 1)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the picture as SVG, PNG or PDF, by the ending of `path`."""
        file = Path(path)
        ending = file.suffix.lower().lstrip(".")
        choose("picture format", ending, FORMATS, GraphError)
        # The size caps a PNG of a huge graph at a few thousand pixels a side.
        options = {"dpi": 192, "size": "30,30"} if ending == "png" else {}
        content = self.svg.encode() if ending == "svg" else self._render(ending, bgcolor="white", **options)
        try:
            file.write_bytes(content)
        except OSError as error:
            raise GraphError(f"Cannot write {file}: {error.strerror}. Choose another path.") from error

    def _repr_svg_(self) -> str:
        return self.svg

    def __repr__(self) -> str:
        return f"<Drawing of {len(list(self.nodes))} nodes; save it as .svg, .png or .pdf>"

    def _render(self, ending: str, **options: Any) -> bytes:
        """The picture in the first layout that fits a page, or else in the narrowest."""
        with graphviz() as new:
            tried = []
            for program, settings, widest in self._layouts():
                tried.append(self._described(new))
                tried[-1].layout(program, settings)
                if min(map(_width, tried)) <= widest:
                    break
            picture = min(tried, key=_width)
            picture.graph_attr.update(options)
            return picture.draw(format=ending)

    def _layouts(self) -> list[tuple[str, str, float]]:
        """Graphviz programs and their settings, best first, each with the width that ends the search."""
        edges = len(list(self.edges))
        if edges > MOST_LAYERED and not self.plates:
            return [("sfdp", "-GK=5 -Goverlap=vpsc -Goutputorder=edgesfirst", 0)]
        gaps = "-Granksep=0.5 -Gnodesep=0.35" if edges <= 20 else "-Granksep=0.35 -Gnodesep=0.18"
        layers = f"{gaps} -Gnslimit=20"
        layouts = [("dot", f"{layers} -Grankdir=LR", PAGE_WIDTH), ("dot", layers, 1.5 * PAGE_WIDTH)]
        forces = ("neato", "-Goverlap=vpsc -Gsep=+9 -Gsplines=true -Elen=1.1", 0)
        return layouts if self.plates or edges > 120 else [*layouts, forces]

    def _described(self, new: Any) -> Any:
        picture = new(directed=True, strict=False, **_FONT)
        # Names never reach Graphviz but as labels.
        ids = {node: f"n{index}" for index, node in enumerate(self.nodes)}
        for node in self.nodes:
            picture.add_node(ids[node], **_node(node, self.styles.get(node, Style())))
        # A symmetric edge runs with the arrows, so that it turns none of them round. Leaving it out of
        # the layering instead (constraint=false) can crash Graphviz.
        place = {node: index for index, node in enumerate(causal_order(neighbours(ids, self.edges)))}
        for a, mark, b in self.edges:
            ends = sorted((a, b), key=lambda node: place.get(node, 0)) if mark in SYMMETRIC else (a, b)
            picture.add_edge(*map(ids.get, ends), **_edge(mark, self.styles.get((a, mark, b), Style())))
        frames = [(set(ids), picture)]
        for caption, members in self.plates.items():
            around = next(frame for inside, frame in reversed(frames) if inside.issuperset(members))
            inside = [ids[node] for node in ids if node in members]
            frame = around.add_subgraph(inside, name=f"cluster{len(frames)}", **_plate(caption))
            frames.append((set(members), frame))
        return picture


def _nested(plates: Mapping[str, Iterable[str]]) -> dict[str, set[str]]:
    """The plates, outer ones first."""
    nested = sorted(((str(name), set(nodes)) for name, nodes in plates.items()), key=lambda p: -len(p[1]))
    for index, (name, nodes) in enumerate(nested):
        for outer, around in nested[:index]:
            if nodes & around and not nodes <= around:
                raise GraphError(f"The plates {outer!r} and {name!r} cross. Nest them, or keep them apart.")
    return dict(nested)


def _width(picture: Any) -> float:
    return float((picture.graph_attr["bb"] or "0,0,0,0").split(",")[2])


def _node(name: str, style: Style) -> dict[str, Any]:
    text = name if style.label is None else style.label
    lines = textwrap.fill(text[:300], 24, break_on_hyphens=False) if len(text) > 28 else text
    return _FONT | {
        "label": label(lines),
        "shape": "circle" if len(text) <= 2 and not style.boxed else "box",
        "style": "filled" + ("" if style.boxed else ",rounded") + (",dashed" if style.dashed else ""),
        "color": style.colour,
        "penwidth": style.width,
        "fillcolor": style.fill,
        "fontcolor": GREY if style.fill == "transparent" else INK,
        "width": 0.38,
        "height": 0.38,
        "margin": "0.02" if len(text) <= 2 else "0.1,0.04",
    }


def _edge(mark: str, style: Style) -> dict[str, Any]:
    near, far = ENDS[mark]
    hidden = mark == "<->"
    return _FONT | {
        "label": label(f" {style.label} ") if style.label else "",
        "fontsize": 11,
        "dir": "both",
        "arrowtail": TIPS[near],
        "arrowhead": TIPS[far],
        "arrowsize": 0.8,
        "style": "dashed" if (hidden if style.dashed is None else style.dashed) else "solid",
        "color": style.colour,
        "fontcolor": style.colour,
        "penwidth": style.width,
        "weight": 1 if hidden else 4,  # Arrows run straight, and hidden causes bend around them.
    }


def _plate(caption: str) -> dict[str, str]:
    corner = {"labelloc": "b", "labeljust": "r"}
    return {"label": label(caption), "style": "rounded", "color": GREY, "fontcolor": GREY, **corner}
