"""Pictures of discovered graphs, of their stability and of their differences."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from causalkit.display.canvas import BLUE, GREEN, GREY, ORANGE, canvas, plain
from causalkit.display.card import Card, number
from causalkit.display.drawing import Drawing, Style
from causalkit.graph.edges import as_edge
from causalkit.names import listing

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from causalkit.discovery.comparison import Comparison
    from causalkit.discovery.resampling import Stability
    from causalkit.discovery.result import Discovered

STEADY = 0.8
"""An edge is steady when this share of the graphs have it with the same marks."""

MOST_PANELS = 6


def graph_picture(graph: Discovered) -> Drawing:
    return Drawing(graph.nodes, graph.edges, dict.fromkeys(graph.conflicts, Style(colour=ORANGE, width=2)))


def difference_picture(comparison: Comparison) -> Drawing:
    styles = {
        **dict.fromkeys(comparison.extra, Style(colour=ORANGE, width=2)),
        **dict.fromkeys(comparison.different, Style(colour=BLUE, width=2)),
        **dict.fromkeys(comparison.missing, Style(colour=GREEN, width=2, dashed=True)),
    }
    return Drawing(comparison.found.nodes, comparison.found.edges + comparison.missing, styles)


def stability_picture(stability: Stability, least: float) -> Drawing:
    """An edge is as wide as it is common. Its label adds the share of its marks, when that is smaller."""
    styles = {}
    for (a, b), shares in stability.table.iterrows():
        joined, mark = shares["joined"], shares.drop("joined").idxmax()
        if joined >= least:
            label = f"{joined:.0%}" + ("" if shares[mark] == joined else f" ({shares[mark]:.0%})")
            colour = BLUE if shares[mark] >= STEADY else ORANGE
            styles[as_edge((a, mark, b))] = Style(label, colour, width=0.5 + 2 * joined)
    return Drawing(stability.nodes, styles, styles)


def stability_card(stability: Stability) -> Card:
    levels, table = list(stability.graphs), stability.table
    halves = len(stability.graphs[levels[0]])
    tested = stability.method in ("pc", "fci")
    title = f"Stability of {stability.method} on {halves} random halves of the rows"
    title += f", at alpha = {listing(levels)}" if tested else ""
    steady = int((table.drop(columns="joined").max(axis=1) >= STEADY).sum())
    facts = {
        "Steady (blue)": f"{steady} of {len(table)} pairs have the same edge in {STEADY:.0%} of the graphs",
        "Labels": "how often the pair is joined (and how often by the edge drawn)",
        "Question": stability.query,
    }
    tables, flags = [table.round(2)], []
    if stability.query is not None:
        summary = stability.summary
        whole = summary["all rows"].map(lambda value: "can't tell" if np.isnan(value) else number(value))
        if whole.groupby(level=1).nunique().max() > 1:
            flags.append("The answer from all the rows changes with the significance level.")
        if unsettled := 1 - stability.answers.identified.drop("all", level="rows").mean():
            flags.append(f'On {unsettled:.0%} of the graphs from halves, the answer is "can\'t tell".')
        shown = summary.map(number).replace("nan", "").assign(**{"all rows": whole})
        tables.insert(0, shown if tested else shown.droplevel("alpha"))
    return Card(title, flags, tables, facts, [stability.draw()])


def answers_plot(stability: Stability) -> Figure:
    """A panel for each number. A dot's area is the share of the halves that give that answer."""
    answers, summary, levels = stability.answers, stability.summary, list(stability.graphs)
    names = list(summary.index.unique(1))[:MOST_PANELS]
    figure, axes = canvas(len(names), size=(6.5, len(names) * (1 + 0.55 * len(levels))))
    for name, panel in zip(names, np.atleast_1d(axes), strict=True):
        for row, level in enumerate(levels):
            halves = answers.reindex(columns=[name])[name][level].drop("all")
            shares = halves.round(10).value_counts() / len(halves)
            panel.scatter(shares.index, np.full(len(shares), row), 600 * shares, BLUE, alpha=0.6)
            panel.plot(summary["all rows"][level, name], row, "|", color=ORANGE, ms=24, mew=2)
            unsettled = f"can't tell: {halves.isna().mean():.0%}"
            panel.text(1.02, row, unsettled, color=GREY, va="center", transform=panel.get_yaxis_transform())
        label = str(stability.query) + ("" if name == "value" else f": {name}")
        panel.set(xlabel=plain(label), ylim=(len(levels) - 0.4, -0.6))
        panel.set_yticks(range(len(levels)), [f"alpha = {level:g}" for level in levels])
        panel.margins(x=0.15)
    figure.suptitle("Dots: graphs from halves of the rows. Bar: the graph from all rows.", fontsize="medium")
    return figure
