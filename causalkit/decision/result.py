"""What `Model.decide` returns."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from causalkit.display import decisions
from causalkit.display.card import Card, Shown
from causalkit.errors import NotIdentified

if TYPE_CHECKING:
    from matplotlib.figure import Figure

UNDECIDED = -1


@dataclass(frozen=True, eq=False, repr=False)
class Decision(Shown):
    """The best action under `do`, and the one that conditioning would have advised.

    Read `action`, `value`, `advice`, `regret`, `table`, `identified`, `reason`, `assumptions` and `flags`.
    For a policy, `action` and `advice` are Series with one entry a situation.
    """

    choices: pd.DataFrame
    situations: pd.DataFrame
    weights: np.ndarray
    """How likely each situation is."""
    utilities: pd.DataFrame
    """A row for each choice within each situation."""
    obstacle: str | None
    assumptions: tuple[str, ...]
    flags: tuple[str, ...]

    @property
    def identified(self) -> bool:
        """Whether one action is known to be best in every situation. Bounds can show that too."""
        return bool((self.best != UNDECIDED).all())

    @property
    def reason(self) -> str | None:
        return None if self.identified else self.obstacle

    @property
    def action(self) -> Any:
        """The best action, a tuple if several nodes are set. A policy has None where it cannot tell."""
        if not self.is_policy and not self.identified:
            raise NotIdentified(f"Can't tell which action is best. {self.reason}")
        return self._named(self.best)

    @property
    def advice(self) -> Any:
        """What looks best if the action is taken as evidence, or None."""
        return self._named(self.advised)

    @property
    def value(self) -> float:
        """The expected utility of acting on `action`, over all situations."""
        if np.isnan(value := self.worth(self.best)):
            raise NotIdentified(f"Can't tell the expected utility. {self.obstacle}")
        return value

    @property
    def regret(self) -> float:
        """The expected utility that following `advice` would give up."""
        return self.value - self.worth(self.advised)

    @property
    def table(self) -> pd.DataFrame:
        """Each action's expected utility by "doing", with its interval or bounds, and by "seeing"."""
        seen = self.situations.rename(columns=lambda n: f"{n} intended" if n in self.choices else n)
        labels = seen.merge(self.choices, how="cross")
        table = self.utilities.set_axis(labels.set_index(list(labels)).index)
        return table.loc[:, table.notna().any() | (table.columns == "doing")]

    def plot(self) -> Figure:
        """Doing beside seeing, for each action."""
        return decisions.plot(self)

    @property
    def is_policy(self) -> bool:
        return bool(len(self.situations.columns))

    @cached_property
    def best(self) -> np.ndarray:
        """In each situation, the position of a choice whose least is no less than any other's most."""
        doing = self.grid("doing")
        low, high = (np.where(np.isnan(doing), self.grid(end), doing) for end in ("at least", "at most"))
        leader = np.nan_to_num(low, nan=-np.inf).argmax(axis=1)
        own = np.arange(len(self.choices)) == leader[:, None]
        return np.where((own | (high <= low[own][:, None])).all(axis=1), leader, UNDECIDED)

    @cached_property
    def advised(self) -> np.ndarray:
        seeing = self.grid("seeing")
        return np.where(
            np.isnan(seeing).all(axis=1), UNDECIDED, np.nan_to_num(seeing, nan=-np.inf).argmax(axis=1)
        )

    def worth(self, picks: np.ndarray) -> float:
        """The expected utility under `do` of one choice for each situation. NaN if it is not known."""
        doing = self.grid("doing")[np.arange(len(picks)), picks]
        return float(self.weights @ np.where(picks == UNDECIDED, np.nan, doing))

    def grid(self, column: str) -> np.ndarray:
        """A column of `utilities`, by situation and by choice."""
        return self.utilities[column].to_numpy().reshape(len(self.situations), -1)

    def _named(self, picks: np.ndarray) -> Any:
        names = self.choices.set_index(list(self.choices)).index.tolist()
        picked = [None if pick == UNDECIDED else names[pick] for pick in picks]
        if not self.is_policy:
            return picked[0]
        return pd.Series(
            picked, self.situations.index, dtype=object, name=", ".join(self.choices)
        ).infer_objects()

    def _card(self) -> Card:
        return decisions.card(self)
