"""How a test of independence, and a test of a whole graph, show themselves."""

from __future__ import annotations

import textwrap
from functools import partial
from typing import TYPE_CHECKING, Any

from causalkit.display.canvas import GREY, ORANGE, canvas, plain
from causalkit.display.card import Card, number

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from causalkit.dependence.question import IndependenceTest
    from causalkit.falsification.report import Falsification

MOST_SHOWN = 10
MOST_DRAWN = 40
MEASURES = {"chi-square": "Cramér's V", "g": "Cramér's V", "fisher-z": "partial correlation"}


def independence_card(result: IndependenceTest) -> Card:
    rows = number(round(result.rows))
    if result.left_out:
        rows += f", after leaving out {number(round(result.left_out))} with empty cells"
    if not result.testable:
        return Card(f"{result.claim}: untestable", [result.note], facts={"Test": result.test, "Rows": rows})
    if result.test == "equivalence":
        verdicts = "nearly independent", "a dependence is not ruled out"
    else:
        verdicts = "dependent", "no evidence of dependence"
    measure = MEASURES.get(result.test, "on the scale of a correlation")
    facts = {
        "Test": result.test,
        "Statistic": result.statistic,
        "Degrees of freedom": result.dof,
        "p-value": _p(result.p_value),
        "Effect size": f"{result.effect_size:.3f} ({measure})",
        "Rows": rows,
        "Note": result.note,
    }
    return Card(f"{result.claim}: {verdicts[result.p_value > 0.05]} at the 5% level", facts=facts)


def falsification_card(result: Falsification) -> Card:
    table = result.table
    untestable = table[table["verdict"] == "untestable"]
    flags = list(result.notes)
    if len(untestable):
        first = untestable.iloc[0]
        flags.append(
            f"{len(untestable):,} of {len(table):,} could not be tested. {first.implication}: {first.note}"
        )
    if len(table) == len(untestable):
        return Card(_headline(result), flags)
    shown = table.head(MOST_SHOWN).set_index("implication").rename_axis(None)
    shown = shown.assign(effect_size=shown["effect_size"].round(3), adjusted_p=shown["adjusted_p"].map(_p))
    shown = shown[["verdict", "effect_size", "adjusted_p", *(["mend"] if result.refuted else [])]]
    removes = f"{result.mended:,} of {len(result.violations):,}"
    facts = {
        "Not shown": f"{len(table) - len(shown):,} more, in .table" if len(table) > len(shown) else None,
        "Whole graph": f"p-value {_p(result.p_value)}, by Bonferroni's correction, at level {result.alpha:g}",
        "Best mend": result.mend and f"{result.mend}, which could explain {removes} violations",
        "Caution": "A hidden common cause could fit too. Add an edge only if it makes sense, then test again."
        if result.refuted
        else "Passing does not make a graph true. Other graphs imply the same.",
    }
    drawn = result.refuted and result.graph.kind in ("dag", "admg") and len(result.graph.nodes) <= MOST_DRAWN
    return Card(_headline(result), flags, [shown], facts, [partial(_mended, result)] if drawn else [])


def plot(result: Falsification) -> Figure:
    """A bar for each of the first implications in the table, as long as its effect size."""
    shown = result.table[result.table["verdict"] != "untestable"].head(2 * MOST_SHOWN)
    figure, axes = canvas(size=(8, 1.3 + 0.3 * len(shown)))
    violated = (shown["verdict"] == "violated").tolist()
    bars = axes.barh(
        range(len(shown)), shown["effect_size"], 0.6, color=[ORANGE if v else GREY for v in violated]
    )
    ends = [plain(f"add {mend}") if mend else "consistent" for mend in shown["mend"]]
    axes.bar_label(bars, ends, padding=4, fontsize=9)
    names = [plain(textwrap.shorten(text, 60, placeholder=" …")) for text in shown["implication"]]
    axes.set_yticks(range(len(shown)), names)
    axes.invert_yaxis()
    axes.set_xlim(0, 1.4 * shown["effect_size"].to_numpy().max(initial=0.1))
    axes.set_xlabel("Effect size (0 is none, 1 is perfect)")
    figure.suptitle(_headline(result))
    return figure


def _headline(result: Falsification) -> str:
    tested = int((result.table["verdict"] != "untestable").sum())
    if not len(result.table):
        return "Not refuted: the graph implies nothing that data could contradict"
    if not tested:
        return "Can't tell: these data cannot test anything that the graph implies"
    verdict = "Refuted" if result.refuted else "Not refuted"
    return f"{verdict}: the data contradict {len(result.violations):,} of {tested:,} implications tested"


def _mended(result: Falsification) -> Any:
    return result.graph.edit(add=result.mend).draw(highlight=result.mend)


def _p(value: float) -> str:
    return "< 1e-12" if value < 1e-12 else f"{value:.3g}"
