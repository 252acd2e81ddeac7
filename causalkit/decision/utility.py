"""A utility as a sum of queries, and its expectation in each row of a batch."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from causalkit.answer import Answer
from causalkit.errors import QueryError
from causalkit.query import Event, Mean, encoding

if TYPE_CHECKING:
    from causalkit.model import Model


@dataclass(frozen=True)
class Term:
    """A query's target, and what it is worth: so much a unit, or a payoff for each state."""

    target: str | Event | Mean
    worth: np.ndarray

    def of(self, estimate: np.ndarray) -> np.ndarray:
        return estimate @ self.worth if self.worth.ndim else estimate * self.worth

    def limits(self, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        """For a distribution, the probability that `low` leaves over may go to any state."""
        if not self.worth.ndim:
            return np.sort([self.of(low), self.of(high)], axis=0)
        return self.of(low) + np.outer([self.worth.min(), self.worth.max()], 1 - low.sum(axis=-1))


def terms(utility: Any, model: Model) -> list[Term]:
    """The terms of a node, an `Event`, or a mapping from nodes to a weight or to a payoff for each state."""
    if isinstance(utility, Event):
        return [Term(utility, np.ones(()))]
    utility = {utility: 1} if isinstance(utility, str) else utility
    if not isinstance(utility, Mapping) or not utility:
        raise QueryError(
            "A utility is a node, an Event, or a mapping such as {'profit': 1, 'loan': {'yes': -50}}, "
            f"not {utility!r}."
        )
    return [_term(str(node), worth, model) for node, worth in utility.items()]


def expectation(answers: Sequence[Answer], parts: Sequence[Term]) -> pd.DataFrame:
    """The expected utility in each row, with its interval, and its bounds where it has no value."""
    pairs = list(zip(parts, answers, strict=True))
    value = sum(term.of(answer.filled(answer.estimate)) for term, answer in pairs)
    limits = sum(_limits(term, answer) for term, answer in pairs)
    table = pd.DataFrame({"value": value})
    if (interval := _interval(pairs)) is not None:
        table["2.5%"], table["97.5%"] = np.fmin(interval[0], value), np.fmax(interval[1], value)
    table["at least"], table["at most"] = np.where(np.isnan(value), limits, np.nan)
    return table


def _term(node: str, worth: Any, model: Model) -> Term:
    variable = model.variable(node)
    if _finite(worth) and variable.numeric and not variable.shape:
        return Term(Mean(node), np.array(worth, dtype=float))
    if isinstance(worth, Mapping) and variable.discrete and all(map(_finite, worth.values())):
        payoffs = np.zeros(variable.size)
        payoffs[[encoding.value(variable, state) for state in worth]] = list(worth.values())
        return Term(node, payoffs)
    form = "{state: payoff}" if variable.discrete else "a weight"
    raise QueryError(
        f"{node} is {variable}. Say what it is worth, in finite numbers, with {{{node!r}: {form}}}."
    )


def _finite(number: Any) -> bool:
    return isinstance(number, Real) and math.isfinite(number)


def _limits(term: Term, answer: Answer) -> np.ndarray:
    value = term.of(answer.filled(answer.estimate))
    return np.where(
        np.isnan(value), np.nan if answer.limits is None else term.limits(*answer.limits), [value] * 2
    )


def _interval(pairs: Sequence[tuple[Term, Answer]]) -> np.ndarray | None:
    """From paired replicates. A term with none is certain, unless it was learned from rows."""
    drawn: list[Any] = [answer.replicates and answer.replicates() for _, answer in pairs]
    if all(draws is None for draws in drawn):
        (term, answer), *others = pairs
        return None if others or term.worth.ndim or answer.ends is None else term.limits(*answer.ends)
    if any(
        draws is None and "rows_used" in a.diagnostics for draws, (_, a) in zip(drawn, pairs, strict=True)
    ):
        return None
    count = min(len(draws) for draws in drawn if draws is not None)
    totals = sum(
        term.of(answer.filled(answer.estimate) if draws is None else draws[:count])
        for draws, (term, answer) in zip(drawn, pairs, strict=True)
    )
    return np.quantile(totals, [0.025, 0.975], axis=0)
