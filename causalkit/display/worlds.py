"""The parallel worlds of a counterfactual as a drawing, and panels of answers about them."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from causalkit.counterfactual.worlds import Worlds, fresh, unmerged
from causalkit.display.canvas import BLUE, GREY, ORANGE, canvas, plain
from causalkit.display.card import Card, number
from causalkit.display.drawing import Drawing, Style
from causalkit.graph.projection import with_latents

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from causalkit.counterfactual.panel import Panel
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


def card(panel: Panel) -> Card:
    answers = panel.answers.values()
    warnings = dict.fromkeys(line for answer in answers for line in (answer.reason, *answer.flags) if line)
    assumptions = dict.fromkeys(line for answer in answers for line in answer.assumptions)
    table = panel.table.astype(object).fillna({"value": "can't tell"}).fillna("").map(number)
    return Card(panel.title, list(warnings), [table], {"assumes": "\n".join(assumptions)})


def plot(panel: Panel) -> Figure:
    table = panel.table
    figure, axes = canvas(size=(6, 1.3 + 0.35 * len(table)))
    places = range(len(table))
    axes.plot(table["value"], places, "o", color=BLUE, zorder=3)
    if "2.5%" in table:
        axes.hlines(places, table["2.5%"], table["97.5%"], color=BLUE, label="95% interval")
    if "at least" in table:
        axes.hlines(places, table["at least"], table["at most"], ORANGE, lw=9, alpha=0.6, label="bounds")
        axes.plot(table[["at least", "at most"]], places, "|", color=ORANGE, markersize=12)
    axes.axvline(0, color=GREY, linewidth=1, linestyle="--")
    labels = [plain(name) + ("" if a.identified else " (can't tell)") for name, a in panel.answers.items()]
    axes.set_yticks(places, labels)
    axes.set_ylim(len(table) - 0.5, -0.5)
    if len(table.columns) > 1:
        figure.legend(frameon=False, loc="outside lower right", ncols=2, fontsize=9)
    figure.suptitle(plain(panel.title), fontsize=11, wrap=True)
    return figure
