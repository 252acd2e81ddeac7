"""What a query returns."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd

from causalkit.display import answer_plots, answers
from causalkit.display.card import Card, Shown
from causalkit.errors import NotIdentified
from causalkit.query import readout
from causalkit.query.question import Comparison, Question

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Range = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True)
class Refusal:
    """Why there is no number.

    The code is "graph" when no amount of such data would settle the question, "data" when more rows
    could, and "method" when causalkit has no sound way to work it out.
    """

    code: Literal["graph", "data", "method"]
    reason: str


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Answer(Shown):
    """A number with how it was reached, what it assumes and how uncertain it is; or a "can't tell".

    Read `value`, `identified`, `reason`, `code`, `bounds`, `interval`, `error`, `estimand`, `engine`,
    `assumptions`, `flags`, `diagnostics` and `samples`. The other fields are how routes fill it in:
    they hold plain arrays (see `query.readout`), and the callables run when first needed.
    """

    question: Question | Comparison
    engine: str
    query: Any = None
    assumptions: tuple[str, ...] = ()
    flags: tuple[str, ...] = ()
    diagnostics: Mapping[str, Any] = field(default_factory=dict)

    estimate: np.ndarray | None = None
    refusal: Refusal | Sequence[Refusal | None] | None = None
    """One for the whole question, or one for each row of a batch."""
    limits: Range | None = None
    replicates: Callable[[], np.ndarray | None] | None = None
    """Estimates, along a first axis, that vary as the data's sampling error does. One seed pairs them."""
    band: Callable[[], Range | None] | None = None
    """The interval itself, from a route that has a closed form for it."""
    blocks: np.ndarray | None = None
    """Estimates, along a first axis, from equal shares of the Monte Carlo sample."""
    formula: Callable[[], Any] | None = None
    draw: Callable[[], Any] | None = None
    picture: Callable[[], Any] | None = None
    """Makes something with `_repr_svg_` to show beside the answer."""
    plots: Mapping[str, Callable[[Answer], Figure]] = field(default_factory=dict)

    @property
    def value(self) -> Any:
        """A float, a Series by state, or one row a question. Raises `NotIdentified` if there is none."""
        if self.question.index is None and self.refusals[0]:
            raise NotIdentified(f"Can't tell {self.query}. {self.reason}")
        return self._labelled(self.filled(self.estimate))

    @property
    def identified(self) -> Any:
        """Whether there is a value. For a batch, a Series."""
        return self._by_row([refusal is None for refusal in self.refusals])

    @property
    def reason(self) -> Any:
        """Why there is no value and what would settle it, or None. For a batch, a Series."""
        return self._by_row([refusal and refusal.reason for refusal in self.refusals], object)

    @property
    def code(self) -> Any:
        """What falls short, the "graph", the "data" or the "method"; or None. For a batch, a Series."""
        return self._by_row([refusal and refusal.code for refusal in self.refusals], object)

    @property
    def bounds(self) -> tuple[Any, Any] | None:
        """What can still be said when there is no value: `(low, high)`, or None."""
        return self.limits and (self._labelled(self.limits[0]), self._labelled(self.limits[1]))

    @property
    def interval(self) -> tuple[Any, Any] | None:
        """The 95% interval for the sampling error of the data: `(low, high)`, or None."""
        return self.ends and (self._labelled(self.ends[0]), self._labelled(self.ends[1]))

    @property
    def error(self) -> Any:
        """The Monte Carlo standard error of a sampled value, or None."""
        if self.blocks is None or self.estimate is None:
            return None
        return self._labelled(self.blocks.std(axis=0, ddof=1) / np.sqrt(len(self.blocks)))

    @cached_property
    def estimand(self) -> Any:
        """The formula that was worked out, or None."""
        return self.formula and self.formula()

    @cached_property
    def samples(self) -> Any:
        """Equally weighted draws of the targets: a frame, or a dict of arrays for an image. Or None."""
        return self.draw and self.draw()

    def plot(self, kind: str = "value") -> Figure:
        """A picture of the value with its interval or bounds, or one of the route's own `plots` by name."""
        return answer_plots.plot(self, kind)

    def __float__(self) -> float:
        return float(self.value)

    @cached_property
    def refusals(self) -> Sequence[Refusal | None]:
        """The refusal, or None, of each row."""
        if isinstance(self.refusal, Sequence):
            return self.refusal
        return [self.refusal] * (1 if self.question.index is None else len(self.question.index))

    @cached_property
    def ends(self) -> Range | None:
        """The interval as plain arrays. It always holds the estimate."""
        if self.estimate is None or self.question.halves[0].asks == "mode":
            return None
        if self.band:
            return self.band()
        if not self.replicates or (replicates := self.replicates()) is None:
            return None
        with np.errstate(invalid="ignore"):
            low, high = np.quantile(replicates, [0.025, 0.975], axis=0)
        return np.minimum(low, self.estimate), np.maximum(high, self.estimate)

    def filled(self, estimate: np.ndarray | None) -> np.ndarray:
        """An array in the shape of the estimate, with NaN in place of None."""
        rows = () if self.question.index is None else (len(self.question.index),)
        return (
            np.full(rows + readout.shape(self.question.halves[0]), np.nan) if estimate is None else estimate
        )

    def noting(
        self, *, assumptions: Sequence[str] = (), flags: Sequence[str] = (), **diagnostics: Any
    ) -> Answer:
        """A copy that says more."""
        return replace(
            self,
            assumptions=tuple(dict.fromkeys([*self.assumptions, *assumptions])),
            flags=tuple(dict.fromkeys([*self.flags, *flags])),
            diagnostics={**self.diagnostics, **diagnostics},
        )

    def _labelled(self, estimate: np.ndarray) -> Any:
        return readout.labelled(self.question.halves[0], estimate, self.question.index)

    def _by_row(self, values: list[Any], dtype: type | None = None) -> Any:
        index = self.question.index
        return values[0] if index is None else pd.Series(values, index=index, dtype=dtype)

    def _card(self) -> Card:
        return answers.card(self)
