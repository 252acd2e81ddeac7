"""The kernels of a node's copies: the first follows the node's own, and the others reuse its noise."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from causalkit.data import Schema
from causalkit.kernels import Family, Kernel, Linear, Structural, Values
from causalkit.kernels.equation import Equation, agree
from causalkit_adapters.laws import Categorical, Law, Point

Wiring = Mapping[str, str]
"""For each parent of a node, the copy or constant that stands for it."""


def family(schema: Schema, name: str, inputs: Sequence[str]) -> Family:
    return Family(schema[name], tuple(schema[parent] for parent in dict.fromkeys(inputs)))


def rewired(values: Values, wiring: Wiring) -> Values:
    """The values of copies under the names that the node's own kernel knows."""
    return {parent: values[name] for parent, name in wiring.items()}


class Renamed(Kernel):
    """A node's kernel for one of its copies, which reads the copies in `wiring` and any `extra` ones."""

    def __init__(self, kernel: Any, schema: Schema, name: str, wiring: Wiring, *extra: str) -> None:
        self.kernel, self.wiring, self.extra = kernel, wiring, extra
        self.family = family(schema, name, [*wiring.values(), *extra])
        self.observations = kernel.observations

    @property
    def has_density(self) -> bool:
        return self.kernel.has_density

    @property
    def covered(self) -> bool:
        return self.kernel.covered

    def law(self, parents: Values) -> Law:
        return self.kernel.law(rewired(parents, self.wiring))

    def unseen(self, parents: Values) -> np.ndarray | None:
        return self.kernel.unseen(rewired(parents, self.wiring))


class Predicted(Renamed):
    """A copy that its parents and the noise in `extra` settle."""

    equation: Structural

    @property
    def has_density(self) -> bool:
        return True

    def law(self, parents: Values) -> Law:
        return _Settled(self.equation.forward(rewired(parents, self.wiring), parents[self.extra[0]]))


class Noise(Renamed):
    """A node's noise: drawn freely, or abducted from the observed copy in `extra`, with its likelihood."""

    equation: Structural

    @property
    def has_density(self) -> bool:
        return False

    def law(self, parents: Values) -> Law:
        raise NotImplementedError("Noise is drawn together with its weight, by `weighed`.")

    def weighed(self, parents: Values, size: int, rng: np.random.Generator) -> tuple[np.ndarray, Any]:
        if not self.extra:
            return self.equation.noise(size, rng), 0
        return self.equation.abduct(rewired(parents, self.wiring), parents[self.extra[0]], rng)

    def unseen(self, parents: Values) -> np.ndarray | None:
        return super().unseen(parents) if self.extra else None


class Explanation(Renamed):
    """The finite noise of an equation, given the observed copy in `extra`."""

    kernel: Equation

    def law(self, parents: Values) -> Law:
        return _proportional(self.kernel.explanations(rewired(parents, self.wiring), parents[self.extra[0]]))


class Ranked(Renamed):
    """A discrete copy whose unit has the rank that the `earlier` copies leave open (monotonicity)."""

    earlier: Mapping[str, Wiring]

    def law(self, parents: Values) -> Law:
        rows = np.arange(len(parents[self.extra[0]]))
        low, high = np.zeros((len(rows), 1)), np.ones((len(rows), 1))
        for name, wiring in self.earlier.items():
            ends = cuts(self.kernel, rewired(parents, wiring), len(rows))
            low = np.maximum(low, ends[rows, parents[name], None])
            high = np.minimum(high, ends[rows, parents[name] + 1, None])
        ends = cuts(self.kernel, rewired(parents, self.wiring), len(rows))
        return _proportional(np.diff(ends.clip(low, np.maximum(low, high))))


def chances(kernel: Kernel, parents: Values, size: int) -> np.ndarray:
    """The probability of each state of a discrete node, in each of `size` rows."""
    law = kernel.law(parents)
    logs = [
        np.broadcast_to(law.log_prob(np.full(size, code)), size) for code in range(kernel.family.node.size)
    ]
    return np.exp(np.column_stack(logs))


def cuts(kernel: Kernel, parents: Values, size: int) -> np.ndarray:
    """The ranks at which one state gives way to the next, from 0 to 1."""
    return np.pad(chances(kernel, parents, size), ((0, 0), (1, 0))).cumsum(axis=1)


def linear(kernel: Linear, schema: Schema, name: str, wiring: Wiring) -> Linear:
    """A linear kernel for a copy. It stays `Linear`, so that the Gaussian engine takes it."""
    parents = tuple(schema[wiring[parent]] for parent in kernel.family.inputs)
    levels = {wiring[parent]: states for parent, states in kernel.levels.items()}
    return kernel.replace(family=Family(schema[name], parents), levels=levels)


def same_residual(first: Linear, later: Linear) -> Linear:
    """`later` as the first copy plus the change in the prediction, which needs no node for the noise."""
    parents = (first.family.node, *later.family.parents, *first.family.parents)
    return later.replace(
        family=replace(later.family, parents=parents),
        weights=np.concatenate([[0, 1], later.weights[1:], -first.weights[1:]]),
        levels={**first.levels, **later.levels},
        spread=0,
    )


class _Settled(Point):
    def log_prob(self, values: np.ndarray) -> np.ndarray:
        return np.where(agree(self.value, values), 0.0, -np.inf)


def _proportional(weights: np.ndarray) -> Categorical:
    """A row of zeros follows from values that are themselves impossible, so any law will do for it."""
    weights = np.where(weights.any(axis=1, keepdims=True), weights, 1)
    return Categorical(weights / weights.sum(axis=1, keepdims=True), np.arange(len(weights)))
