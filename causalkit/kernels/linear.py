"""Linear kernels with Gaussian noise."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from causalkit.data import Dataset, Variable
from causalkit.errors import ModelError
from causalkit.kernels.protocol import Family, Values
from causalkit.kernels.regression import Regression
from causalkit.names import Names
from causalkit_adapters.laws import Normal


class Linear(Regression):
    """The node is `intercept`, plus each parent times its coefficient, plus Gaussian noise of width `sd`.

    `Linear()` is learned by least squares; with `sd` it is given in full. A parent with labels maps
    each state to what it adds. `categorical` names numeric parents to be learned in that way too.

    >>> Linear({"X": 2.0}, intercept=1, sd=0.5).complete
    True
    """

    saved = ("weights", "spread", "covariance", "errors", "levels", "categorical")

    def __init__(
        self,
        coefficients: Mapping[str, Any] | None = None,
        *,
        intercept: float = 0,
        sd: float | None = None,
        categorical: Names = (),
    ) -> None:
        if sd is None and (coefficients is not None or intercept != 0):
            raise ModelError("Give Linear its sd= as well, or write Linear() to learn all of it from data.")
        if sd is not None and not 0 <= sd < math.inf:
            raise ModelError(f"The sd of Linear must be 0 or more, not {sd}.")
        super().__init__(None if sd is None else coefficients or {}, intercept, categorical)
        self.spread = sd

    @property
    def sd(self) -> float:
        return self.spread

    @property
    def has_density(self) -> bool:
        return bool(self.spread != 0)

    def declares(self, name: str, parents: tuple[str, ...]) -> Variable:
        return Variable(name, "continuous")

    def bind(self, family: Family) -> Self:
        if family.node.type != "continuous":
            raise ModelError(f"Linear needs a continuous node, and {family.node.name} is {family.node}.")
        return super().bind(family)

    def law(self, parents: Values) -> Normal:
        return Normal(self.predictor(parents), self.spread)

    def noise(self, size: int, rng: np.random.Generator) -> np.ndarray:
        return self.spread * rng.standard_normal(size)

    def forward(self, parents: Values, noise: np.ndarray) -> np.ndarray:
        return self.predictor(parents) + noise

    def abduct(
        self, parents: Values, values: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        noise = values - self.predictor(parents)
        if not self.has_density:
            return noise, np.where(np.isclose(values - noise, values), 0.0, -np.inf)
        return noise, Normal(0, self.spread).log_prob(noise)

    def _estimate(self, design: np.ndarray, rows: Dataset) -> tuple[np.ndarray, np.ndarray, float]:
        response, counts = rows[self.family.node.name], rows.weights
        bread = np.linalg.inv(design.T * counts @ design)
        weights = bread @ (design.T @ (counts * response))
        squares = counts * (response - design @ weights) ** 2 * rows.total / (rows.total - len(weights))
        # What is left of an exact relation is rounding, not noise.
        squares *= squares.sum() > 1e-24 * (counts @ response**2)
        # The sandwich form stays valid when the noise is wider for some parents than for others.
        return weights, bread @ (design.T * squares @ design) @ bread, math.sqrt(squares.sum() / rows.total)
