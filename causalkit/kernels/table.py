"""Conditional probability tables."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd

from causalkit.data import Dataset, Variable
from causalkit.display.card import Card
from causalkit.errors import ModelError, QueryError
from causalkit.kernels.protocol import Family, Kernel, Values
from causalkit.names import Names, as_names, listing
from causalkit_adapters.laws import Categorical

MOST_TABLE_CELLS = 10**7
ROUNDING = 1e-3
"""How far from 1 a row that was typed by hand may sum."""


class Table(Kernel):
    """The probability of each state of a discrete node, for each combination of its parents' states.

    `probabilities` is an array whose axes follow `parents`, with the node last; a mapping from states
    for a node with no parents; or a frame with the parents' states as its index and the node's as its
    columns. Left out, it is learned, with `prior` added to every count.

    >>> Table({"heads": 0.5, "tails": 0.5}).states
    ('heads', 'tails')
    """

    differentiable = True
    saved = ("probabilities", "states", "parents", "prior", "support", "errors")

    states: tuple[Any, ...] | None
    parents: tuple[str, ...] | None
    prior: float
    support: np.ndarray | None = None
    """The number of observations behind each row of a learned table."""

    errors: np.ndarray | None = None
    """After EM, draws for `nudged`, in an order that the kernels learned with it share."""

    def __init__(
        self,
        probabilities: Any = None,
        *,
        states: Sequence[Any] | int | None = None,
        parents: Names | None = None,
        prior: float = 0,
    ) -> None:
        if not (isinstance(prior, Real) and 0 <= float(prior) < math.inf):
            raise ModelError(f"prior is a pseudo-count, so it must be a number, 0 or more, not {prior!r}.")
        if isinstance(states, str):
            raise ModelError(f"states= takes a list of states, or their number, not {states!r}.")
        states = range(states) if isinstance(states, int) else states
        self.prior = prior
        self.parents = None if parents is None else as_names(parents)
        self._labels: pd.Index | None = None
        if isinstance(probabilities, Mapping | pd.Series):
            probabilities, self.parents = pd.DataFrame([dict(probabilities)]), ()
        if isinstance(probabilities, pd.DataFrame):
            if states is not None and set(states) != set(probabilities.columns):
                raise ModelError(f"The columns of the table are not the states {listing(states)}.")
            states = list(probabilities.columns if states is None else states)
            if self.parents is None and None not in probabilities.index.names:
                self.parents = as_names(probabilities.index.names)
            self._labels, probabilities = probabilities.index, probabilities.reindex(columns=states)
        self.states = None if states is None else tuple(pd.Index(states, tupleize_cols=False).tolist())
        if self.states is not None and len(set(self.states)) < len(self.states):
            raise ModelError(f"The states {listing(self.states)} hold a repeat. Name each once.")
        self.probabilities: Any = None if probabilities is None else _checked(probabilities)

    @property
    def complete(self) -> bool:
        return self.probabilities is not None

    @property
    def inputs(self) -> tuple[str, ...]:
        return tuple(self.parents or ())

    def declares(self, name: str, parents: tuple[str, ...]) -> Variable:
        if self.states is None and self.complete:
            return Variable(name, "discrete", tuple(range(self.probabilities.shape[-1])))
        return Variable(name, "discrete", tuple(self.states or ()))

    def bind(self, family: Family) -> Self:
        family = self._arranged(family)
        name = family.node.name
        if not family.discrete:
            others = [v.name for v in (*family.parents, family.node) if not v.discrete]
            raise ModelError(
                f"A Table for {name} needs discrete nodes, and {listing(others)} is not. Use a GLM."
            )
        if math.prod(family.shape) > MOST_TABLE_CELLS:
            raise ModelError(
                f"A Table for {name} would have {math.prod(family.shape):,} cells; the limit is "
                f"{MOST_TABLE_CELLS:,}. Use a GLM, or fewer parents."
            )
        bound = self.replace(family=family, states=family.node.states, parents=family.inputs, _labels=None)
        return bound.replace(**self._aligned(family)) if self.complete else bound

    def fit(self, rows: Dataset, seed: int) -> Self:
        return self.from_counts(rows.tally(self.family.names))

    def from_counts(self, counts: np.ndarray) -> Self:
        """A copy estimated from counts. A row that nothing informs is uniform, and `unseen` knows it."""
        smoothed = counts + self.prior
        totals = smoothed.sum(axis=-1, keepdims=True)
        uniform = np.full(counts.shape, 1 / counts.shape[-1])
        probabilities = np.divide(smoothed, totals, out=uniform, where=totals > 0)
        return self.replace(probabilities=probabilities, support=counts.sum(axis=-1))

    def law(self, parents: Values) -> Categorical:
        return Categorical(self.probabilities.reshape(-1, self.family.node.size), self._line(parents))

    def draws(self, count: int, rng: np.random.Generator) -> Sequence[Self] | None:
        if self.errors is not None:
            return [*map(self.nudged, self.errors[:count])] or None
        if self.support is None:
            return super().draws(count, rng)
        # One extra observation spread over each row keeps a cell of one or two cases from being certain.
        size = self.family.node.size
        concentration = self.probabilities * (np.asarray(self.support)[..., None] + size * self.prior)
        gammas = rng.standard_gamma(
            concentration + max(0, 1 / size - self.prior), (count, *self.family.shape)
        )
        return [self.replace(probabilities=table) for table in gammas / gammas.sum(axis=-1, keepdims=True)]

    @property
    def freedom(self) -> int:
        """How many numbers `nudged` takes."""
        return math.prod(self.family.shape)

    @property
    def prior_precision(self) -> float:
        """What is known of each of those numbers before any data."""
        return max(self.prior, 1 / self.family.node.size)

    def nudged(self, step: np.ndarray) -> Self:
        """A copy with `step` added to the log odds of its cells, none of which is then quite impossible."""
        floor = self.prior_precision / (1 + np.asarray(self.support)[..., None]) / 10
        odds = np.maximum(self.probabilities, floor) * np.exp(step.reshape(self.family.shape))
        return self.replace(probabilities=odds / odds.sum(axis=-1, keepdims=True))

    def unseen(self, parents: Values) -> np.ndarray | None:
        return None if self.covered else np.ravel(self.support)[self._line(parents)] == 0  # type: ignore[arg-type]

    @cached_property
    def covered(self) -> bool:
        """Whether every row was given, or has data behind it."""
        return self.support is None or bool(np.all(self.support))

    @cached_property
    def positive(self) -> bool:
        """Whether no state is ever ruled out."""
        return bool(self.probabilities.all())

    def to_frame(self) -> pd.DataFrame:
        """The table with its labels, in the form that `Table` also takes."""
        node, parents = self.family.node, self.family.parents
        index = pd.MultiIndex.from_product([parent.index for parent in parents]) if parents else None
        return pd.DataFrame(self.probabilities.reshape(-1, node.size), index, node.index, copy=True)

    @property
    def label(self) -> str:
        return f"Table(prior={self.prior:g})" if self.prior else "Table"

    def _card(self) -> Card:
        if not (self.complete and hasattr(self, "family")):
            return super()._card()
        table = self.to_frame() if self.family.parents else self.to_frame().set_axis([""])
        if self.support is not None:
            table.insert(table.shape[1], "(rows)", np.ravel(self.support), allow_duplicates=True)
        return Card(self._title(), tables=[table])

    def _line(self, parents: Values) -> Any:
        line: Any = 0
        for parent in self.family.parents:
            line = line * parent.size + parents[parent.name]
        return line

    def _arranged(self, family: Family) -> Family:
        """The family with its parents in the order of this table's axes."""
        name, by_name = family.node.name, dict(zip(family.inputs, family.parents, strict=True))
        if self.parents is None:
            if self.complete and len(by_name) > 1:
                raise ModelError(
                    f"Say which axis of the Table for {name} is which, as in parents={list(by_name)}."
                )
            return family
        if set(self.parents) != set(by_name):
            raise ModelError(
                f"The Table for {name} has the parents {listing(self.parents)}, "
                f"but in the graph they are {listing(by_name)}."
            )
        return replace(family, parents=tuple(by_name[parent] for parent in self.parents))

    def _aligned(self, family: Family) -> dict[str, Any]:
        """The probabilities and their support, with every axis in the order of the family's states."""
        labels = self.to_frame().index if hasattr(self, "family") else self._labels
        table, support = self.probabilities, self.support
        if labels is not None:
            lines = _lines(labels, family) if family.parents else np.arange(len(labels))
            table = table.reshape(-1, table.shape[-1])[lines].reshape(*family.shape[:-1], -1)
            support = None if support is None else np.ravel(support)[lines].reshape(family.shape[:-1])
        if table.shape != family.shape:
            raise ModelError(
                f"The Table for {family.node.name} has shape {table.shape}, but the states of "
                f"{listing(family.names)} call for {family.shape}."
            )
        if self.states is not None and self.states != family.node.states:
            table = table[..., np.argsort([family.node.code(state) for state in self.states])]
        moved = self.errors is not None and not np.array_equal(table, self.probabilities)
        return {
            "probabilities": table,
            "support": support,
            "errors": np.empty((0, 0)) if moved else self.errors,
        }


def _checked(probabilities: Any) -> np.ndarray:
    try:
        table = np.array(probabilities, dtype=float, ndmin=1)
    except (TypeError, ValueError):
        raise ModelError("A table must be a rectangular array of numbers, a mapping or a frame.") from None
    totals = table.sum(axis=-1, keepdims=True)
    wrong = ~((table >= 0).all(axis=-1) & (np.abs(totals[..., 0] - 1) <= ROUNDING * 1.001))
    if wrong.any():
        raise ModelError(
            f"The probabilities {table[wrong][0].tolist()} must be 0 or more and sum to 1. "
            "The last axis of a table runs over the node's own states."
        )
    return table / totals


def _lines(labels: pd.Index, family: Family) -> np.ndarray:
    """For each combination of the parents' states, the line of a labelled table that holds it."""
    name, shape = family.node.name, family.shape[:-1]
    if labels.nlevels != len(shape):
        raise ModelError(
            f"The index of the Table for {name} needs a level for each of {listing(family.inputs)}."
        )
    try:
        codes = [
            parent.encode(labels.get_level_values(parent.name if parent.name in labels.names else level))
            for level, parent in enumerate(family.parents)
        ]
    except QueryError as error:
        raise ModelError(f"The Table for {name} does not match its parents. {error}") from None
    cells = np.ravel_multi_index(codes, shape)
    times = np.bincount(cells, minlength=math.prod(shape))
    if (times != 1).any():
        cell = np.unravel_index(np.flatnonzero(times != 1)[0], shape)
        where = listing(f"{p.name}={p.states[code]}" for p, code in zip(family.parents, cell, strict=True))
        raise ModelError(f"The Table for {name} needs exactly one row for {where}.")
    return np.argsort(cells)
