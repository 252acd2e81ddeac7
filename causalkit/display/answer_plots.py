"""The plot of an answer."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from causalkit.display import images
from causalkit.display.answers import MOST_SHOWN, as_table, columns_of, is_array
from causalkit.display.canvas import BLUE, GREY, ORANGE, canvas, plain
from causalkit.display.card import number
from causalkit.errors import QueryError
from causalkit.names import choose
from causalkit.query.question import Comparison

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from causalkit.answer import Answer


def plot(answer: Answer, kind: str) -> Figure:
    choose("plot", kind, ["value", *answer.plots], QueryError)
    if kind in answer.plots:
        return answer.plots[kind](answer)
    if is_array(answer):
        return images.plot(answer)
    if images.reads_images(answer):
        return images.readings(answer)
    question, columns = answer.question.halves[0], columns_of(answer)
    if question.asks == "mode" or not columns:
        raise QueryError(f"{answer.query} has no number or bounds to plot. Print the answer instead.")
    if isinstance(columns.get("value"), float) and "sd" in answer.diagnostics and answer.samples is not None:
        figure = _histogram(answer)
    elif (axis := _numeric_axis(answer)) is not None:
        figure = _curve(axis, as_table(columns))
    else:
        figure = _dots(answer, columns)
    figure.suptitle(
        plain(answer.query) + (": can't tell" if all(answer.refusals) else ""), fontsize=11, wrap=True
    )
    return figure


def _numeric_axis(answer: Answer) -> pd.Series | None:
    """The one continuous column that varies over a batch of single numbers, as in a dose-response curve."""
    question = answer.question.halves[0]
    varying = [(question.variable(key), values) for _, key, values in question.columns()]
    if (
        len(varying) != 1
        or varying[0][0].type != "continuous"
        or np.ndim(answer.filled(answer.estimate)) != 1
    ):
        return None
    return pd.Series(varying[0][1], name=varying[0][0].name)


def _histogram(answer: Answer) -> Figure:
    figure, axes = canvas()
    draws = answer.samples.iloc[:, 0].astype(float)
    axes.hist(draws, bins=50, density=True, color=BLUE, alpha=0.75)
    axes.axvline(answer.value, color=ORANGE, label=f"mean {number(answer.value)}")
    axes.set(xlabel=plain(draws.name), ylabel="density")
    axes.legend(frameon=False)
    return figure


def _curve(axis: pd.Series, table: pd.DataFrame) -> Figure:
    figure, axes = canvas()
    table = table.set_axis(axis).sort_index()
    for low, high, colour, label in (
        ("2.5%", "97.5%", BLUE, "95% interval"),
        ("at least", "at most", ORANGE, "bounds"),
    ):
        if low in table:
            axes.fill_between(
                table.index, table[low], table[high], color=colour, alpha=0.2, linewidth=0, label=label
            )
            axes.legend(frameon=False)
    if "value" in table:
        axes.plot(table["value"], color=BLUE)
    axes.set_xlabel(plain(axis.name))
    return figure


def _dots(answer: Answer, columns: dict[str, Any]) -> Figure:
    """Bars for probabilities and dots for other numbers, with their interval or bounds."""
    flat = {
        name: c.stack(list(range(c.columns.nlevels))) if isinstance(c, pd.DataFrame) else c
        for name, c in columns.items()
    }
    table = pd.DataFrame(flat, index=[""] if answer.filled(None).ndim == 0 else None).iloc[:MOST_SHOWN]
    figure, axes = canvas(size=(6, 1.2 + 0.32 * len(table)))
    places = np.arange(len(table))
    compared = isinstance(answer.question, Comparison)
    chance = not compared and answer.question.halves[0].asks != "mean"
    if "value" in table and chance:
        axes.barh(places, table["value"], 0.6, color=BLUE, alpha=0.75)
    elif "value" in table:
        axes.plot(table["value"], places, "o", color=BLUE, zorder=3)
    if "2.5%" in table:
        axes.hlines(
            places, table["2.5%"], table["97.5%"], color="black" if chance else BLUE, label="95% interval"
        )
    if "at least" in table:
        axes.hlines(
            places, table["at least"], table["at most"], color=ORANGE, linewidth=9, alpha=0.6, label="bounds"
        )
    if isinstance(answer.question, Comparison):
        axes.axvline(float(answer.question.scale == "ratio"), color=GREY, linewidth=1, linestyle="--")
    if chance:
        axes.set(xlim=(0, 1), xlabel="probability")
    labels = [", ".join(map(str, label)) if isinstance(label, tuple) else label for label in table.index]
    axes.set_yticks(places, [plain(label) for label in labels])
    axes.set(
        ylim=(len(table) - 0.5, -0.5),
        ylabel=plain(", ".join(str(name) for name in table.index.names if name)),
    )
    if (total := answer.filled(None).size) > MOST_SHOWN:
        axes.set_title(f"the first {MOST_SHOWN} of {total:,}", fontsize=9, color=GREY)
    if axes.get_legend_handles_labels()[0]:
        figure.legend(frameon=False, loc="outside lower right", ncols=2, fontsize=9)
    return figure
