"""The diagnostic plots of an effect estimate."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from causalkit.display.canvas import BLUE, GREY, ORANGE, canvas, plain

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from causalkit.estimation.study import Study
    from causalkit.query.question import Question

MOST_POINTS = 2000
MOST_COVARIATES = 30


def plots(
    study: Study, halves: Sequence[Question], weights: Sequence[np.ndarray], balance: pd.DataFrame | None
) -> dict[str, Callable[[Any], Figure]]:
    """The plots that suit a study, by the names that `Answer.plot` takes."""
    found: dict[str, Callable[[Any], Figure]] = {"weights": lambda _: _weights(study, halves, weights)}
    if study.plan.instruments:
        found["first stage"] = lambda _: _first_stage(study)
    elif study.plan.treatments:
        found["overlap"] = lambda _: _scores(study, halves[0]) if study.discrete else _doses(study)
    if balance is not None:
        found["balance"] = lambda _: _balance(balance, study.discrete and not study.plan.instruments)
    return found


def _scores(study: Study, question: Question) -> Figure:
    """The rows with the level above the line and the others below it, by their chance of having it."""
    plan, levels = study.plan, study.levels(question)
    levels = dict(list(levels.items())[:1]) if plan.stages else levels
    scores, members = study.propensity(levels, plan.covariates + plan.mediators), study.having(levels)
    figure, axes = canvas()
    for rows, sign, colour, label in (
        (members, 1, BLUE, study.spell(levels)),
        (~members, -1, ORANGE, "the others"),
    ):
        heights = sign * study.counts[rows]
        axes.hist(
            scores[rows], np.linspace(0, 1, 41), weights=heights, color=colour, alpha=0.8, label=plain(label)
        )
    axes.yaxis.set_major_formatter(lambda height, _: f"{abs(height):,.0f}")
    axes.set(xlabel=plain(f"chance of {study.spell(levels)}"), ylabel="rows", title="Overlap")
    axes.legend(frameon=False)
    return figure


def _doses(study: Study) -> Figure:
    node = next(node for node in study.plan.treatments if not study.rows.schema[node].discrete)
    expected = study.dose_model(node, study.plan.covariates).fitted
    rows = slice(None, None, max(len(expected) // MOST_POINTS, 1))
    figure, axes = canvas()
    axes.plot(expected[rows], study.values[node][rows], ".", color=BLUE, alpha=0.3)
    axes.set(xlabel=plain(f"{node} as the covariates predict it"), ylabel=plain(node), title="Overlap")
    return figure


def _first_stage(study: Study) -> Figure:
    """The mean treatment at each level or decile of the first instrument, with two standard errors."""
    instrument, treatment = (
        study.rows.schema[nodes[0]] for nodes in (study.plan.instruments, study.plan.treatments)
    )
    z, x = study.values[instrument.name], study.values[treatment.name]
    x = treatment.numbers(x) if treatment.numeric else x
    codes, groups = np.unique(
        z if instrument.discrete else np.digitize(z, np.quantile(z, np.arange(1, 10) / 10)),
        return_inverse=True,
    )
    sizes = np.bincount(groups, study.counts)
    place, mean, square = (np.bincount(groups, study.counts * values) / sizes for values in (z, x, x**2))
    figure, axes = canvas()
    axes.errorbar(place, mean, 2 * np.sqrt((square - mean**2).clip(0) / sizes), fmt="o", color=BLUE)
    if instrument.discrete:
        axes.set_xticks(codes, [plain(instrument.states[code]) for code in codes])
    axes.margins(x=0.2)
    axes.set(xlabel=plain(instrument.name), ylabel=plain(f"mean {treatment.name}"), title="First stage")
    return figure


def _balance(table: pd.DataFrame, levels: bool) -> Figure:
    table = table.loc[table.abs().max(axis=1).sort_values().index[-MOST_COVARIATES:]]
    figure, axes = canvas(size=(6, 1.4 + 0.24 * len(table)))
    places = np.arange(len(table))
    axes.axvspan(-0.1, 0.1, color=GREY, alpha=0.15, linewidth=0)
    for column, colour in (("before", ORANGE), ("after", BLUE)):
        axes.plot(table[column], places, "o", color=colour, label=column)
    axes.set_yticks(places, [plain(label) for label in table.index])
    axes.set(
        xlabel="difference in standard deviations" if levels else "correlation", title="Covariate balance"
    )
    figure.legend(frameon=False, loc="outside lower right", ncols=2)
    return figure


def _weights(study: Study, halves: Sequence[Question], weights: Sequence[np.ndarray]) -> Figure:
    """How much of each arm's weight its heaviest rows carry."""
    figure, axes = canvas()
    for half, values, colour, place in zip(
        halves, weights, (BLUE, ORANGE), ("first", "second"), strict=False
    ):
        label = plain(study.spell(levels)) if (levels := study.levels(half)) else f"{place} arm"
        order = np.argsort(-np.abs(values))
        carried = np.cumsum((study.counts * np.abs(values))[order])
        size = 1 / (study.counts @ values**2)
        axes.plot(
            study.counts[order].cumsum(),
            carried / carried[-1],
            color=colour,
            label=f"{label}: as good as {size:,.0f} rows",
        )
    axes.set(xlabel="rows, the heaviest first", ylabel="share of the weight", title="Effective sample size")
    axes.legend(frameon=False)
    return figure
