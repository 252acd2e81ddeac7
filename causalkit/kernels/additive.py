"""The default kernel for a number that a straight line with Gaussian noise does not describe."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np

from causalkit.data import Dataset
from causalkit.display.card import Card
from causalkit.kernels.glm import GLM
from causalkit.kernels.linear import Linear
from causalkit.kernels.noise import Shape, Shaped
from causalkit.kernels.protocol import Family, Kernel, Values
from causalkit.kernels.regression import Regression
from causalkit.names import listing


class Additive(Kernel):
    """A `mean`, plus noise whose `variance` may follow the parents and whose `shape` may be empirical."""

    def __init__(self, mean: Linear, variance: GLM | None = None, shape: Shape | None = None) -> None:
        self.mean, self.variance, self.shape = mean, variance, shape
        self.family, self.observations = mean.family, mean.observations

    @property
    def differentiable(self) -> bool:  # type: ignore[override]
        return self.mean.differentiable

    def with_variance(self, rows: Dataset) -> Self:
        """A copy whose noise is as wide, for each value of the parents, as the squared residuals say."""
        name = self.family.node.name
        squares = (rows[name] - self.mean.predictor(rows.columns)) ** 2 + (1e-4 * self.mean.sd) ** 2
        variance = GLM("gamma", categorical=self.mean.categorical).bind(self.family)
        fitted = variance.fit(replace(rows, columns={**rows.columns, name: squares}), 0)
        return self.replace(variance=fitted.replace(observations=self.observations))

    def with_shape(self, rows: Dataset) -> Self:
        """A copy whose noise has the shape of the residuals."""
        law = self.law(rows.columns)
        return self.replace(
            shape=Shape.of((rows[self.family.node.name] - law.mean) / law.scale, rows.weights)
        )

    def law(self, parents: Values) -> Shaped:
        scale = self.mean.sd if self.variance is None else np.e ** (self.variance.predictor(parents) / 2)
        return Shaped(self.mean.predictor(parents), scale, self.shape or Shape(np.zeros(1), 1.0))

    def noise(self, size: int, rng: np.random.Generator) -> np.ndarray:
        return Shaped(0, 1, self.shape or Shape(np.zeros(1), 1.0)).sample(size, rng)

    def forward(self, parents: Values, noise: np.ndarray) -> np.ndarray:
        law = self.law(parents)
        return law.mean + law.scale * noise

    def abduct(
        self, parents: Values, values: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        law = self.law(parents)
        return (values - law.mean) / law.scale, law.log_prob(values)

    def draws(self, count: int, rng: np.random.Generator) -> Sequence[Self]:
        means = self.mean.draws(count, rng) or ()
        variances: Sequence[Any] = (self.variance and self.variance.draws(count, rng)) or [None] * count
        return [self.replace(mean=m, variance=v) for m, v in zip(means, variances, strict=True)]

    def unseen(self, parents: Values) -> np.ndarray | None:
        return self.mean.unseen(parents)

    def record(self) -> dict[str, Any]:
        variance, shape = self.variance and self.variance.record(), self.shape and vars(self.shape)
        return {"mean": self.mean.record(), "variance": variance, "shape": shape, "rows": self.observations}

    @classmethod
    def restore(cls, record: Mapping[str, Any], family: Family) -> Self:
        def part(kind: type[Regression], name: str) -> Any:
            return record[name] and kind.restore(record[name], family).replace(observations=record["rows"])

        return cls(part(Linear, "mean"), part(GLM, "variance"), record["shape"] and Shape(**record["shape"]))

    def __str__(self) -> str:
        features = {
            "curved mean": self.mean.curves,
            "varying spread": self.variance,
            "empirical noise": self.shape,
        }
        return f"Additive({listing(name for name, part in features.items() if part)})"

    def _card(self) -> Card:
        return replace(self.mean._card(), title=self._title())
