"""Several answers that are read together."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from causalkit.answer import Answer
from causalkit.display import worlds
from causalkit.display.card import Card, Shown

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class Panel(Shown):
    """Single numbers by name. Each is a full `Answer`, with its own interval or bounds."""

    title: str
    answers: Mapping[str, Answer]

    @property
    def table(self) -> pd.DataFrame:
        """One row an answer: its value and interval, or its bounds."""
        rows = {
            name: [
                answer.value if answer.identified else np.nan,
                *(answer.interval or [np.nan] * 2),
                *(answer.bounds or [np.nan] * 2),
            ]
            for name, answer in self.answers.items()
        }
        table = pd.DataFrame.from_dict(
            rows, "index", columns=["value", "2.5%", "97.5%", "at least", "at most"]
        )
        return table.loc[:, table.notna().any() | (table.columns == "value")]

    def plot(self) -> Figure:
        """Each value with its interval, or its bounds."""
        return worlds.plot(self)

    def _card(self) -> Card:
        return worlds.card(self)
