"""How shares of an outcome show themselves."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from causalkit.display.canvas import BLUE, GREY, ORANGE, canvas, plain
from causalkit.display.card import Card, number

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from causalkit.attribution import Attribution

MOST_BARS = 12


def card(found: Attribution) -> Card:
    table = found.shares.to_frame()
    if found.total:
        table["of the total"] = [f"{round(100 * share / found.total)}%" for share in found.shares]
    if found.surprises is not None and len(found.surprises):
        table["surprise"] = (
            found.surprises.dropna().map("{:+.1f} sd".format).reindex(table.index, fill_value="")
        )
    return Card(_title(found), found.flags, [table], {"assumes": "\n".join(found.assumptions)})


def plot(found: Attribution) -> Figure:
    shares = _largest(found.shares)
    figure, axes = canvas(size=(6.5, 1.4 + 0.3 * len(shares)))
    places, starts = np.arange(len(shares)), found.baseline + shares.cumsum() - shares
    bars = axes.barh(places, shares, 0.65, left=starts, color=np.where(shares > 0, ORANGE, BLUE))
    axes.bar_label(bars, [f"{share:+.3g}" for share in shares], padding=3, fontsize=8)
    for end, label, line in zip((found.baseline, found.value), found.ends, (":", "--"), strict=True):
        axes.axvline(end, color=GREY, linewidth=1, linestyle=line, label=label, zorder=0)
    axes.set_yticks(places, map(plain, shares.index))
    axes.use_sticky_edges = False
    axes.margins(x=0.14)
    axes.invert_yaxis()
    figure.legend(frameon=False, loc="outside lower right", ncols=2, fontsize=9)
    figure.suptitle(plain(_title(found)), fontsize=11, wrap=True)
    return figure


def _title(found: Attribution) -> str:
    start, end = map("{} ({})".format, map(number, (found.baseline, found.value)), found.ends)
    return f"What takes {found.outcome} from {start} to {end}"


def _largest(shares: pd.Series) -> pd.Series:
    """The shares, with the smallest gathered into one if there are too many to draw."""
    if len(shares) <= MOST_BARS:
        return shares
    large = shares.index.isin(shares.abs().nlargest(MOST_BARS - 1).index)
    return pd.concat([shares[large], pd.Series({f"{(~large).sum()} others": shares[~large].sum()})])
