"""Structural equations: a node as a function of its parents and its own noise."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from causalkit.data import MISSING, Variable
from causalkit.errors import ModelError, QueryError
from causalkit.kernels.protocol import Family, Kernel, Values
from causalkit.kernels.table import Table
from causalkit.names import listing
from causalkit_adapters.laws import Categorical, Law
from causalkit_adapters.pyro import PyroAdapter

MOST_NOISE_VALUES = 256
"""A scipy distribution on no more whole numbers than this is finite noise."""

TRIES = 32
"""Draws of continuous noise in each row, among which to look for one that gives a discrete value."""

Function = Callable[[Mapping[str, np.ndarray], np.ndarray], Any]


class Equation(Kernel):
    """The node is `function(parents, noise)`, on a mapping of arrays and an array (Pearl 2009, ch. 7).

    `noise` is `{value: probability}`, a scipy or Pyro distribution, or None for a node that its parents
    settle. With `states` the node is discrete, and without them continuous. `inverse(parents, value)`
    recovers continuous noise, so that an exact value of the node can be evidence.

    >>> from causalkit import Model
    >>> coin = Equation(lambda parents, u: u, noise={0: 0.5, 1: 0.5}, states=[0, 1])
    >>> echo = Equation(lambda parents, u: parents["X"] ^ u, noise={0: 0.9, 1: 0.1}, states=[0, 1])
    >>> Model("X -> Y", {"X": coin, "Y": echo}).query("P(Y[X=1]=1 | X=0, Y=0)").value
    1.0
    """

    def __init__(
        self,
        function: Function,
        *,
        noise: Any = None,
        states: Sequence[Any] | None = None,
        inverse: Function | None = None,
    ) -> None:
        if not callable(function) or not (inverse is None or callable(inverse)):
            raise ModelError("Equation takes a function(parents, noise), and an inverse(parents, value).")
        self.function, self.inverse = function, inverse
        self.states = () if states is None else tuple(pd.Index(list(states), tupleize_cols=False).tolist())
        if states is not None and not 0 < len(set(self.states)) == len(self.states):
            raise ModelError(f"The states of an Equation must be named once each, not {listing(states)}.")
        self.source = _source(noise)

    @property
    def finite(self) -> Variable | None:
        """The values of the noise, if they can be listed."""
        return self.source.family.node if isinstance(self.source, Table) else None

    @property
    def has_density(self) -> bool:
        return self.finite is not None or (self.inverse is not None and not self.states)

    def declares(self, name: str, parents: tuple[str, ...]) -> Variable:
        states = self.states
        if not states and not parents and self.finite is not None:
            results = _called(self.function, name, {}, self.finite.index.to_numpy())
            states = () if results.dtype.kind in "iuf" else tuple(pd.unique(results).tolist())
        return Variable(name, "discrete", states) if states else Variable(name, "continuous")

    def bind(self, family: Family) -> Self:
        if not family.node.plain:
            raise ModelError(f"An Equation gives one value a row, and {family.node.name} is {family.node}.")
        return super().bind(family)

    def law(self, parents: Values) -> Law:
        return _Outcome(self, parents)

    def noise(self, size: int, rng: np.random.Generator) -> np.ndarray:
        """Draws of the noise. Finite noise is encoded, as the position of its value."""
        return (self.source.law({}) if isinstance(self.source, Table) else self.source).sample(size, rng)

    def forward(self, parents: Values, noise: np.ndarray) -> np.ndarray:
        node = self.family.node
        noise = noise if self.finite is None else self.finite.decode(noise)
        results = _called(self.function, node.name, self._decoded(parents, len(noise)), noise)
        try:
            values = node.encode(results)
        except (QueryError, TypeError, ValueError) as error:
            fix = f"{error}" if node.discrete else "It has no states=, so its results must be numbers."
            raise ModelError(
                f"The Equation for {node.name} gave a value that it cannot take. {fix}"
            ) from None
        if node.discrete and (values == MISSING).any():
            raise ModelError(f"The Equation for {node.name} gave an empty value. Return one of its states.")
        return values

    def abduct(
        self, parents: Values, values: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        if self.finite is not None:
            return _one_of(self.explanations(parents, values), rng)
        if not self.family.node.discrete:
            return self._inverted(parents, values)
        tries = np.column_stack([self.noise(len(values), rng) for _ in range(TRIES)])
        fits = np.column_stack([self.forward(parents, noise) == values for noise in tries.T])
        chosen, log_likelihood = _one_of(fits / TRIES, rng)
        return tries[np.arange(len(values)), chosen], log_likelihood

    def explanations(self, parents: Values, values: np.ndarray) -> np.ndarray:
        """For each row and each value of finite noise, its probability if it gives `values`, and else 0."""
        columns = [
            chance * agree(self.forward(parents, np.full(len(values), code)), values)
            for code, chance in enumerate(self.source.probabilities)
        ]
        return np.column_stack(columns)

    def _inverted(self, parents: Values, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The noise behind each value, and the value's log density by the change of variables."""
        name, inputs = self.family.node.name, self._decoded(parents, len(values))
        if self.inverse is None:
            raise QueryError(
                f"An exact value of {name} cannot be weighed, as its Equation has continuous noise and no "
                "inverse. Pass inverse=lambda parents, value: ..., or give a range."
            )
        self._check_inverse({parent: column[:1] for parent, column in parents.items()})
        noise = _called(self.inverse, name, inputs, values).astype(float)
        noise = noise.round() if self.source.discrete else noise
        with np.errstate(all="ignore"):
            slope = 1 if self.source.discrete else self._slope(parents, noise)
            density = self.source.log_prob(np.nan_to_num(noise)) - np.log(slope)
            # An inverse also returns something for a value that the function never takes.
            miss = np.abs(self.forward(parents, noise) - values)
            reached = miss <= 1e-6 * (np.abs(values) + slope * self._width)
        return noise, np.where(reached & ~np.isnan(density), density, -np.inf)

    def _slope(self, parents: Values, noise: np.ndarray) -> np.ndarray:
        """How fast the node moves with its noise. A side that leaves the function's domain is left out."""
        step = 1e-5 * self._width
        below, at, above = (self.forward(parents, noise + move) for move in (-step, 0, step))
        central = (above - below) / 2
        return np.abs(np.where(np.isnan(central), np.fmax(above - at, at - below), central)) / step

    def _check_inverse(self, parents: Values) -> None:
        """A wrong inverse, or an equation that two noises solve, would give a confident wrong answer."""
        assert self.inverse is not None
        name, noise = self.family.node.name, self._typical_noise
        values = self.forward(parents, noise)
        back = _called(self.inverse, name, self._decoded(parents, len(noise)), values).astype(float)
        if (np.abs(back - noise) > 1e-3 * self._width).mean() > 0.1:
            raise ModelError(
                f"The inverse of the Equation for {name} does not give back the noise that went in. Correct "
                "it, or leave it out if two values of the noise can give the same result."
            )

    @cached_property
    def _typical_noise(self) -> np.ndarray:
        return self.noise(64, np.random.default_rng(0))

    @cached_property
    def _width(self) -> float:
        return float(np.mean(np.abs(self._typical_noise - np.median(self._typical_noise))))

    def _decoded(self, parents: Values, size: int) -> dict[str, np.ndarray]:
        """The user's own labels, in fresh arrays that a function is free to change."""
        columns = self.family.decode(parents).items()
        return {name: np.array(np.broadcast_to(v, (size, *v.shape[1:]))) for name, v in columns}


def agree(found: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """Which rows of encoded values are the same, up to rounding."""
    close = np.isclose(found, seen, rtol=1e-9, atol=1e-12) if found.dtype.kind == "f" else found == seen
    return close.all(axis=tuple(range(1, close.ndim)))


@dataclass(frozen=True)
class _Outcome:
    """The law of an equation's node."""

    equation: Equation
    parents: Values

    def sample(self, size: int, rng: np.random.Generator) -> np.ndarray:
        return self.equation.forward(self.parents, self.equation.noise(size, rng))

    def log_prob(self, values: np.ndarray) -> np.ndarray:
        values = np.broadcast_to(values, max(map(len, [values, *self.parents.values()])))
        return self.equation.abduct(self.parents, values, np.random.default_rng(0))[1]


@dataclass(frozen=True)
class _Scipy:
    """A frozen scipy.stats distribution as a law."""

    distribution: Any

    @property
    def discrete(self) -> bool:
        return hasattr(self.distribution, "logpmf")

    def sample(self, size: int, rng: np.random.Generator) -> np.ndarray:
        return self.distribution.rvs(size=size, random_state=rng)

    def log_prob(self, values: np.ndarray) -> np.ndarray:
        return (self.distribution.logpmf if self.discrete else self.distribution.logpdf)(values)


def _source(noise: Any) -> Any:
    """The noise as a table if it is finite, and otherwise as a law that says whether it is `discrete`."""
    if hasattr(noise, "rvs"):
        low, high = noise.support() if hasattr(noise, "logpmf") else (0, np.inf)
        if high - low >= MOST_NOISE_VALUES:
            return _Scipy(noise)
        noise = {value: noise.pmf(value) for value in range(int(low), int(high) + 1)}
    if hasattr(noise, "log_prob"):
        return PyroAdapter.law(noise, {}, {}, "the noise", noise.support.is_discrete)
    if not isinstance(noise, Mapping | None):
        raise ModelError(
            "The noise of an Equation is a mapping such as {0: 0.9, 1: 0.1}, or a distribution such as "
            f"scipy.stats.norm(0, 1), not {noise!r}."
        )
    table = Table({0: 1} if noise is None else noise)
    return table.bind(Family(table.declares("noise", ())))


def _called(function: Function, node: str, parents: Values, second: np.ndarray) -> np.ndarray:
    try:
        with np.errstate(all="ignore"):
            return np.broadcast_to(function(parents, second.copy()), len(second))
    except Exception as error:
        raise ModelError(
            f"The Equation for {node} raised {error!r}. It gets whole arrays, of the parents "
            f"({listing(parents)}) and of the noise, and returns one value a row: write a choice with "
            "numpy.where. A parent whose own Equation has no states= arrives as floats."
        ) from error


def _one_of(chances: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """A column for each row, drawn in proportion to `chances`, and the log of the row's total."""
    totals = chances.sum(axis=1)
    law = Categorical(np.where(totals[:, None] > 0, chances, 1), np.arange(len(chances)))
    with np.errstate(divide="ignore"):
        return law.sample(len(chances), rng), np.log(totals)
