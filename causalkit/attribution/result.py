"""What `Model.attribute` returns."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import pandas as pd

from causalkit.display import attribution
from causalkit.display.card import Card, Shown

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class Attribution(Shown):
    """Each mechanism's share of the way from `baseline` to `value`, in the outcome's own units.

    `shares` adds up to `total`. For a case its first entry is the most to blame, and for a change the one
    that pushes hardest. `ends` names the baseline and the value.
    """

    outcome: str
    baseline: float
    value: float
    shares: pd.Series
    ends: tuple[str, str]
    assumptions: tuple[str, ...] = ()
    flags: tuple[str, ...] = ()
    surprises: pd.Series | None = None
    """For a case: how unusual each node is given its parents, in the standard deviations of a normal."""

    @property
    def total(self) -> float:
        return self.value - self.baseline

    def plot(self) -> Figure:
        """A waterfall from the baseline to the value."""
        return attribution.plot(self)

    def _card(self) -> Card:
        return attribution.card(self)
