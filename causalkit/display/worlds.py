"""The parallel worlds of a counterfactual, as a drawing."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from causalkit.counterfactual.worlds import Worlds, fresh, unmerged
from causalkit.display.canvas import BLUE, ORANGE
from causalkit.display.drawing import Drawing, Style
from causalkit.graph.projection import with_latents

if TYPE_CHECKING:
    from causalkit.graph import Graph
    from causalkit.query.question import Comparison, Question

MOST_COPIES = 40
"""Past this the plain graph is drawn, as the worlds would be too small to read."""

_HIDDEN = Style(dashed=True, fill="transparent")


def draw(graph: Graph, question: Question | Comparison) -> Any:
    """What was set is blue, what was seen is boxed, the targets are orange, and shared noise is dashed."""
    if graph.kind not in ("dag", "admg"):
        return graph
    dag = with_latents(graph)
    worlds, seen = unmerged(dag, question.halves)
    if len(worlds.copies) > MOST_COPIES:
        return graph
    arrows = worlds.edges()
    used = {name for arrow in arrows for name in arrow}
    styles: dict[Any, Style] = {name: _style(name, worlds, seen, dag) for name in worlds.copies}
    for name in worlds.constants:
        if name in used or name in worlds.targets:
            styles[name] = Style(label=f"do({name})", colour=BLUE, width=2.4, fill="#d6e9f8")
    for node in worlds.repeated:
        styles[noise := fresh(f"noise of {node}", styles)] = _HIDDEN
        arrows += [(noise, name) for name in worlds.siblings[node]]
    nodes, edges = list(styles), [(a, "->", b) for a, b in arrows]
    return Drawing(nodes, edges, styles)


def _style(name: str, worlds: Worlds, seen: list[str], graph: Graph) -> Style:
    if name in worlds.targets:
        return Style(colour=ORANGE, width=2.4, fill="#ffedd0", boxed=name in seen)
    if name in seen:
        return Style(boxed=True, fill="#c3cad4")
    return _HIDDEN if worlds.node(name) in graph.latent else Style()
