"""What `Linear` and `GLM` share: a linear predictor of the parents."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from causalkit.data import Dataset, Variable
from causalkit.display.card import Card
from causalkit.errors import ModelError, QueryError
from causalkit.kernels.curves import Curves
from causalkit.kernels.protocol import Family, Kernel, Values
from causalkit.names import Names, as_names, listing


class Term(NamedTuple):
    """One column of a design: a parent as a number, or whether it is in the state `level`."""

    parent: Variable
    level: int | None = None

    def column(self, parents: Values) -> Any:
        """Written with arithmetic alone, so that it works on arrays and on tensors."""
        values = parents[self.parent.name]
        if self.level is not None:
            return values == self.level
        if self.parent.discrete:
            return sum(float(state) * (values == code) for code, state in enumerate(self.parent.states))
        return values

    def __str__(self) -> str:
        return self.parent.name + ("" if self.level is None else f"={self.parent.states[self.level]}")


class Regression(Kernel):
    """A kernel whose law depends on its parents through `weights`: the intercept, then one for each term.

    A parent with labels, or one named in `categorical`, has a term for each state that was seen but the
    first. `levels` holds those states, and `spread` is the law's second parameter, if it has one.
    """

    prior_precision = 1e-6

    weights: Any = None
    spread: Any = None
    covariance: np.ndarray | None = None
    levels: Mapping[str, Sequence[int]] = {}
    curves: Curves | None = None
    """For a default kernel whose data asked for them, the columns that stand in for `terms`."""
    errors: np.ndarray | None = None
    """After EM, draws for `nudged`, in an order that the kernels learned with it share."""

    def __init__(self, coefficients: Mapping[str, Any] | None, intercept: Any, categorical: Names) -> None:
        if not isinstance(coefficients, Mapping | None):
            raise ModelError(f"coefficients maps parents to numbers, as in {{'X': 2}}, not {coefficients!r}.")
        self._stated = None if coefficients is None else (intercept, dict(coefficients))
        self.categorical = as_names(categorical)

    @property
    def differentiable(self) -> bool:  # type: ignore[override]
        return self.curves is None

    @property
    def complete(self) -> bool:
        return self.weights is not None or self._stated is not None

    @property
    def inputs(self) -> tuple[str, ...]:
        return super().inputs if self.weights is not None or self._stated is None else tuple(self._stated[1])

    @property
    def sloped(self) -> list[str]:
        """The parents that were given a number, not a number for each state."""
        stated = self._stated[1] if self._stated else {}
        return [name for name, coefficient in stated.items() if not isinstance(coefficient, Mapping)]

    @cached_property
    def terms(self) -> tuple[Term, ...]:
        return tuple(
            Term(parent, level)
            for parent in self.family.parents
            for level in (self.levels[parent.name][1:] if parent.name in self.levels else [None])
        )

    @property
    def intercept(self) -> Any:
        return self.weights[0]

    @property
    def coefficients(self) -> dict[str, Any]:
        """The weight of each term: of `"age"` for a number, and of `"town=big"` for a state."""
        return dict(zip(self._labels, self.weights[1:], strict=True))

    def bind(self, family: Family) -> Self:
        name = family.node.name
        if self.weights is not None and self.observations:
            return super().bind(family)
        for parent in family.parents:
            if not parent.plain:
                raise ModelError(
                    f"{self.label} for {name} cannot read {parent.name}, which is {parent}. Use Neural."
                )
        if strays := set(self.categorical) - {parent.name for parent in family.parents if parent.discrete}:
            raise ModelError(
                f"categorical= names {listing(sorted(strays))}, which is no discrete parent of {name}."
            )
        by_level = [p for p in family.parents if p.discrete and (p.name in self.categorical or not p.numeric)]
        bound = self.replace(family=family, levels={p.name: list(range(p.size)) for p in by_level})
        return bound if self._stated is None else bound._as_stated(*self._stated)

    def predictor(self, parents: Values) -> Any:
        """The linear predictor in each row, with a last axis over states if `weights` has one."""
        total = self.weights[0]
        for column, weight in zip(self._columns(parents), self.weights[1:], strict=True):
            total = total + (column[..., None] if self.weights.ndim == 2 else column) * weight
        return total

    def fit(self, rows: Dataset, seed: int) -> Self:
        # A parent with one state has no slope to learn, whatever its type.
        by_level = [p.name for p in self.family.parents if p.name in self.levels or p.size == 1]
        kernel = self.replace(levels={name: np.flatnonzero(rows.tally([name])).tolist() for name in by_level})
        design, unscale = kernel.standard_design(rows)
        weights, covariance, spread = kernel._estimate(design, rows)
        outputs = np.eye(weights[0].size)
        lift = np.kron(unscale, outputs)
        return kernel.replace(
            weights=unscale @ weights, covariance=lift @ covariance @ lift.T, spread=spread, errors=None
        )

    def standard_design(self, rows: Dataset) -> tuple[np.ndarray, np.ndarray]:
        """The design with unit-free columns, and the matrix that restores its weights' units."""
        name = self.family.node.name
        design = np.column_stack([np.ones(len(rows)), *self._columns(rows.columns)])
        if rows.total <= design.shape[1]:
            raise ModelError(
                f"{self.label} for {name} has {design.shape[1]} weights, and only {rows.total:g} rows."
            )
        centre = np.average(design, axis=0, weights=rows.counts)
        centre[0] = 0
        design -= centre
        scale = np.sqrt(np.average(design**2, axis=0, weights=rows.counts))
        design /= (scale := np.where(scale > 1e-14 * np.abs(centre), scale, np.inf))
        spectrum, directions = np.linalg.eigh(design.T * rows.weights @ design / rows.total)
        if spectrum[0] < 1e-12:
            tied = [
                term for term, part in zip(self._labels, directions[1:, 0], strict=True) if abs(part) > 1e-4
            ]
            raise ModelError(
                f"The data cannot tell the effect of {listing(tied)} on {name}: constant, or fixed by one "
                "another. Drop one of these parents, or give the kernel in full."
            )
        unscale = np.diag(1 / scale)
        unscale[0, 1:] = -centre[1:] / scale[1:]
        return design, unscale

    def draws(self, count: int, rng: np.random.Generator) -> Sequence[Self] | None:
        if self.errors is not None:
            return [*map(self.nudged, self.errors[:count])] or None
        if self.covariance is None:
            return super().draws(count, rng)
        freedom = max(self.observations - len(self.weights), 1)
        inflation = np.sqrt(freedom / rng.chisquare(freedom, count))
        sd = np.sqrt(np.diag(self.covariance).clip(0))
        scale = np.where(sd > 0, sd, 1)
        correlation = self.covariance / np.outer(scale, scale)
        errors = sd * rng.multivariate_normal(0 * sd, correlation, count, check_valid="ignore", method="eigh")
        return [
            self.replace(
                weights=self.weights + factor * error.reshape(self.weights.shape),
                spread=None if self.spread is None else self._inflated(factor),
            )
            for factor, error in zip(inflation, errors, strict=True)
        ]

    @property
    def freedom(self) -> int:
        """How many numbers `nudged` takes."""
        return self.weights.size + (self.spread is not None)

    def nudged(self, step: np.ndarray) -> Self:
        """A copy with the weights, and then the spread, moved by about `step` standard errors."""
        move = step[: self.weights.size] * np.sqrt(np.diag(self.covariance).clip(0))  # type: ignore[arg-type]
        spread = self.spread and self.spread * np.exp(step[-1] / np.sqrt(self.observations))
        return self.replace(weights=self.weights + move.reshape(self.weights.shape), spread=spread)

    def record(self) -> dict[str, Any]:
        return {**(super().record() or {}), "curves": self.curves and self.curves.record()}

    @classmethod
    def restore(cls, record: Mapping[str, Any], family: Family) -> Self:
        return (
            super()
            .restore(record, family)
            .replace(curves=record["curves"] and Curves.restore(record["curves"]))
        )

    def unseen(self, parents: Values) -> np.ndarray | None:
        partial = [p.name for p in self.family.parents if len(self.levels.get(p.name, p.states)) < p.size]
        strange = [np.isin(parents[name], self.levels[name], invert=True) for name in partial]
        return np.any(strange, axis=0) if strange else None

    def _columns(self, parents: Values) -> Any:
        return self.curves.columns(parents) if self.curves else (term.column(parents) for term in self.terms)

    @property
    def _labels(self) -> list[str]:
        return self.curves.labels if self.curves else [*map(str, self.terms)]

    def _estimate(self, design: np.ndarray, rows: Dataset) -> tuple[np.ndarray, np.ndarray, float | None]:
        """The weights of the design's columns, their covariance, and the spread."""
        raise NotImplementedError

    def _inflated(self, factor: float) -> float:
        """The spread had the noise been `factor` times as wide."""
        return self.spread * factor

    def _as_stated(self, intercept: Any, coefficients: Mapping[str, Any]) -> Self:
        name = self.family.node.name
        if set(coefficients) != set(self.family.inputs):
            raise ModelError(
                f"{self.label} for {name} has coefficients for {listing(coefficients)}, but its parents are "
                f"{listing(self.family.inputs)}. Give one for each, 0 if it has no effect."
            )
        levels, weights = {}, [intercept]
        for parent in self.family.parents:
            stated = coefficients[parent.name]
            if isinstance(stated, Mapping):
                try:
                    offsets = {parent.code(state): offset for state, offset in stated.items()}
                except QueryError as error:
                    raise ModelError(f"{self.label} for {name} does not match its parents. {error}") from None
                levels[parent.name] = list(range(parent.size))
                weights[0] = np.add(weights[0], offsets.get(0, 0))
                weights += [np.subtract(offsets.get(k, 0), offsets.get(0, 0)) for k in range(1, parent.size)]
            elif parent.numeric:
                weights.append(stated)
            else:
                raise ModelError(
                    f"{parent.name} takes labels, so map each to its effect on {name}: {{state: number}}."
                )
        try:
            array = np.array(np.broadcast_arrays(*weights), dtype=float)
        except (TypeError, ValueError):
            array = np.array(np.nan)
        if not np.isfinite(array).all():
            raise ModelError(f"The coefficients of {self.label} for {name} must be finite numbers.")
        return self.replace(levels=levels, weights=array)

    def _card(self) -> Card:
        if self.weights is None:
            return super()._card()
        labels = ["(intercept)", *self._labels]
        columns = self.family.node.index if self.weights.ndim == 2 else ["coefficient"]
        table = pd.DataFrame(self.weights, labels, columns)
        if self.covariance is not None and self.weights.ndim == 1:
            table["standard error"] = np.sqrt(np.diag(self.covariance))
        return Card(self._title(), tables=[table], facts={self._spread_name: self.spread})

    _stated: tuple[Any, dict[str, Any]] | None = None
    _spread_name = "sd"
