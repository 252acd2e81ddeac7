"""How an answer shows itself, and its plot."""

from __future__ import annotations

from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from causalkit.display.canvas import BLUE, GREY, ORANGE, canvas, plain
from causalkit.display.card import Card, number
from causalkit.errors import QueryError
from causalkit.names import choose, listing
from causalkit.query.question import Comparison

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from causalkit.answer import Answer

MOST_SHOWN = 30
"""Past this many rows or states, showing an answer does not work out its interval, and a plot is cut short."""


def card(answer: Answer) -> Card:
    title, tables, facts = str(answer.query), [], {}
    columns = _columns(answer)
    reasons = list(dict.fromkeys(refusal.reason for refusal in answer.refusals if refusal))
    if all(answer.refusals):
        title += ": can't tell"
    if _is_array(answer):
        from causalkit.display.images import Thumbnails

        pictures = [] if answer.estimate is None else [Thumbnails(answer)]
    else:
        pictures = [answer.picture] if answer.picture else []
        if all(isinstance(column, float) for column in columns.values()):
            title += f" = {number(columns['value'])}" if "value" in columns else ""
            for label, (low, high) in {
                "95% interval": ("2.5%", "97.5%"),
                "bounds": ("at least", "at most"),
            }.items():
                facts[label] = (
                    f"{number(columns[low])} to {number(columns[high])}" if low in columns else None
                )
            facts["Monte Carlo error"] = columns.get("± sampling")
        else:
            tables.append(_table(columns))
    facts |= {"engine": answer.engine, "estimand": answer.estimand}
    facts |= {name.replace("_", " "): _fact(name, value) for name, value in answer.diagnostics.items()}
    facts["assumes"] = "\n".join(answer.assumptions)
    tables += [
        value
        for value in answer.diagnostics.values()
        if isinstance(value, pd.DataFrame) and all(answer.refusals)
    ]
    return Card(title, [*reasons[:3], *answer.flags], tables, facts, pictures)


def plot(answer: Answer, kind: str) -> Figure:
    choose("plot", kind, ["value", *answer.plots], QueryError)
    if kind in answer.plots:
        return answer.plots[kind](answer)
    if _is_array(answer):
        from causalkit.display import images

        return images.plot(answer)
    question, columns = answer.question.halves[0], _columns(answer)
    if question.asks == "mode" or not columns:
        raise QueryError(f"{answer.query} has no number or bounds to plot. Print the answer instead.")
    if isinstance(columns.get("value"), float) and "sd" in answer.diagnostics and answer.samples is not None:
        figure = _histogram(answer)
    elif (axis := _numeric_axis(answer)) is not None:
        figure = _curve(axis, _table(columns))
    else:
        figure = _dots(answer, columns)
    figure.suptitle(
        plain(answer.query) + (": can't tell" if all(answer.refusals) else ""), fontsize=11, wrap=True
    )
    return figure


def _is_array(answer: Answer) -> bool:
    question = answer.question.halves[0]
    return question.asks == "mean" and bool(question.variable(question.targets[0]).shape)


def _columns(answer: Answer) -> dict[str, Any]:
    """The value and whatever goes with it, each in the shape of the value."""
    columns = {}
    if not all(answer.refusals):
        columns["value"] = answer.value
        if np.size(answer.estimate) <= 2 * MOST_SHOWN:  # type: ignore[arg-type]
            columns |= zip(("2.5%", "97.5%"), answer.interval or (), strict=False)
        if answer.error is not None:
            columns["± sampling"] = answer.error
    return columns | dict(zip(("at least", "at most"), answer.bounds or (), strict=False))


def _table(columns: dict[str, Any]) -> pd.DataFrame:
    first = next(iter(columns.values()))
    if not isinstance(first, pd.DataFrame):
        return pd.DataFrame(columns)
    if len(columns) == 1:
        return first
    return pd.DataFrame(
        {name: frame.stack(list(range(frame.columns.nlevels))) for name, frame in columns.items()}
    )


def _fact(name: str, value: Any) -> Any:
    if name == "unseen":
        return f"{value:.1%} of the answer rests on cases that the data never showed" if value else None
    if isinstance(value, tuple | list):
        return listing(map(number, value))
    return value if isinstance(value, str | Real) else None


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
    """Bars for probabilities and dots for other numbers, with a line for an interval and a band for bounds."""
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
    if axes.get_legend_handles_labels()[0]:
        figure.legend(frameon=False, loc="outside lower right", ncols=2, fontsize=9)
    return figure
