"""How a decision shows itself."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from causalkit.display.canvas import BLUE, GREY, ORANGE, canvas, plain
from causalkit.display.card import Card, number
from causalkit.names import listing

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from causalkit.decision import Decision

MOST_BARS = 24


def card(decision: Decision) -> Card:
    table = decision.table.astype(object).fillna({"doing": "can't tell"}).fillna("").map(number)
    table[""] = _marks(decision)
    value = decision.worth(decision.best)
    regret = value - decision.worth(decision.advised)
    facts = {
        "expected utility": None if np.isnan(value) else value,
        "conditioning loses": None if np.isnan(regret) else regret,
        "assumes": "\n".join(decision.assumptions),
    }
    flags = [decision.obstacle, *decision.flags, _close_call(decision)]
    return Card(_title(decision), list(filter(None, flags)), [table], facts)


def plot(decision: Decision) -> Figure:
    table = decision.table.iloc[:MOST_BARS]
    figure, axes = canvas(size=(6.5, 1.4 + 0.45 * len(table)))
    places = np.arange(len(table))
    axes.barh(places - 0.19, table["doing"], 0.36, color=BLUE, label="doing")
    if "seeing" in table:
        axes.barh(places + 0.19, table["seeing"], 0.36, color=GREY, alpha=0.5, label="seeing")
    if "2.5%" in table:
        axes.hlines(places - 0.19, table["2.5%"], table["97.5%"], "black", label="95% interval")
    if "at least" in table:
        axes.hlines(
            places - 0.19, table["at least"], table["at most"], ORANGE, lw=9, alpha=0.6, label="bounds"
        )
    rows = table.index.to_frame(index=False).to_dict("records")
    axes.set_yticks(
        places, [plain(", ".join(f"{node}={value}" for node, value in row.items())) for row in rows]
    )
    for label, mark in zip(axes.get_yticklabels(), _marks(decision), strict=False):
        label.set_fontweight("bold" if mark.startswith("best") else "normal")
    axes.set(xlabel="expected utility", ylim=(len(table) - 0.5, -0.5))
    figure.legend(frameon=False, loc="outside lower right", ncols=4, fontsize=9)
    figure.suptitle(plain(_title(decision)), fontsize=11, wrap=True)
    return figure


def _title(decision: Decision) -> str:
    nodes = listing(decision.choices)
    if decision.is_policy:
        return (
            f"Best {nodes}, given {listing(decision.table.index.names[: len(decision.situations.columns)])}"
        )
    if not decision.identified:
        return f"Best {nodes}: can't tell"
    differs = decision.advice is not None and decision.advice != decision.action
    return f"Best {nodes}: {decision.action}" + f" (conditioning advises {decision.advice})" * differs


def _marks(decision: Decision) -> list[str]:
    return [
        "best" if choice == best else "looks best" if choice == advised else ""
        for best, advised in zip(decision.best, decision.advised, strict=True)
        for choice in range(len(decision.choices))
    ]


def _close_call(decision: Decision) -> str | None:
    if "2.5%" not in decision.utilities:
        return None
    own = np.arange(len(decision.choices)) == decision.best[:, None]
    floor = np.where(own, decision.grid("2.5%"), np.inf).min(axis=1, keepdims=True)
    if not (close := (~own & (decision.grid("97.5%") > floor)).any(axis=1)).any():
        return None
    where = f" in {close.sum():,} of {len(close):,} situations" if decision.is_policy else ""
    return f"The best action's interval overlaps another's{where}, so more rows could change the choice."
