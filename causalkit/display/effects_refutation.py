"""How the stress tests of an effect show themselves."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from causalkit.display.canvas import BLUE, GREY, ORANGE, canvas, plain
from causalkit.display.card import Card, number
from causalkit.names import listing

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from causalkit.estimation.refutation import Refutation
    from causalkit.estimation.sensitivity import Sensitivity

MOST_NAMED = 3


def card(report: Refutation) -> Card:
    table, answer = report.table, report.answer
    failed = table.index[table["verdict"] == "failed"]
    verdict = f"failed {listing(failed)}" if report.refuted else "no check failed"
    shown = table.drop(columns="cannot detect").map(lambda cell: number(cell) if cell == cell else "")
    facts = {
        "estimator": answer.diagnostics["estimator"],
        **sensitivity_facts(report.sensitivity),
        "cannot detect": "\n".join(f"{check}: {blind}" for check, blind in table["cannot detect"].items()),
    }
    return Card(
        f"{answer.query} = {number(answer.value)}: {verdict}",
        answer.flags,
        [shown] if len(shown) else [],
        facts,
    )


def sensitivity_facts(sensitivity: Sensitivity) -> dict[str, str]:
    link = " and ".join(sensitivity.link)
    facts = {
        "robustness value": (
            f"A hidden cause that explained {sensitivity.robustness_value:.1%} of what is left "
            f"unexplained in both {link} could erase the effect. With "
            f"{sensitivity.interval_robustness_value:.1%}, the interval could hold 0."
        )
    }
    if len(benchmarks := sensitivity.benchmarks):
        strongest = benchmarks.prod(axis=1).idxmax()
        first, second = benchmarks.loc[strongest]
        facts["for scale"] = (
            f"The strongest measured one, {strongest}, explains {first:.1%} and {second:.1%}."
        )
    if sensitivity.e_value is not None:
        facts["E-value"] = (
            f"{sensitivity.e_value:.3g}, and {sensitivity.interval_e_value:.3g} for the interval"
        )
    return facts


def contours(sensitivity: Sensitivity) -> Figure:
    benchmarks, value = sensitivity.benchmarks, sensitivity.robustness_value
    reach = np.clip(1.3 * benchmarks.to_numpy().max(initial=1.2 * value), 0.05, 0.99)
    first, second = np.meshgrid(*[np.linspace(0, reach, 200)] * 2)
    adjusted = sensitivity.adjusted(first, second)
    figure, axes = canvas(size=(5.2, 4.6))
    if np.ptp(adjusted):
        axes.clabel(
            axes.contour(first, second, adjusted, 8, colors=GREY, linewidths=0.8, linestyles="solid"),
            fontsize=8,
        )
        axes.contour(first, second, adjusted, [0], colors=ORANGE, linewidths=2)
    axes.plot(value, value, "o", color=ORANGE, label=f"robustness value, {value:.1%}")
    if len(benchmarks):
        axes.plot(
            *benchmarks.to_numpy().T,
            "D",
            color=BLUE,
            markersize=4,
            clip_on=False,
            label="measured covariates",
        )
    for name in benchmarks.prod(axis=1).nlargest(MOST_NAMED).index:
        axes.annotate(
            plain(name), benchmarks.loc[name], (5, 2), textcoords="offset points", color=BLUE, fontsize=9
        )
    for axis, name in zip((axes.xaxis, axes.yaxis), sensitivity.link, strict=True):
        axis.set_major_formatter(lambda share, _: f"{100 * share:.3g}%")
        axis.set_label_text(plain(f"share of {name} that it explains"))
    axes.set_title(f"What a hidden cause could make of {number(sensitivity.difference)}")
    figure.legend(frameon=False, loc="outside lower center", ncols=2, fontsize=9)
    return figure


def estimates(report: Refutation) -> Figure:
    table = report.estimates
    figure, axes = canvas(size=(6, 1.2 + 0.32 * len(table)))
    axes.hlines(table.index, table["low"], table["high"], color=BLUE)
    axes.plot(table["value"], table.index, "o", color=BLUE)
    axes.axvline(report.answer.value, color=GREY, linewidth=1, linestyle="--")
    axes.set(
        ylim=(len(table) - 0.5, -0.5), xlabel="estimate and 95% interval", title=plain(report.answer.query)
    )
    return figure
