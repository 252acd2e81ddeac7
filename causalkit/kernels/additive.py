"""The default kernel for a number that a straight line with Gaussian noise does not describe."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from causalkit.data import Dataset
from causalkit.display.card import Card
from causalkit.kernels.glm import GLM
from causalkit.kernels.linear import Linear
from causalkit.kernels.noise import GAUSSIAN, Shape, Shaped
from causalkit.kernels.protocol import Family, Kernel, Values
from causalkit.kernels.regression import Regression
from causalkit.names import listing
from causalkit_adapters.laws import Law


class Additive(Kernel):
    """A `mean`, plus noise whose `variance` may follow the parents and whose `shape` may be empirical.

    With a `link`, "log" or "logit", all of that holds on that scale, so the node stays in its range.
    `fit` learns the parts that are there, and adds none.
    """

    def __init__(
        self, mean: Linear, variance: GLM | None = None, shape: Shape | None = None, link: str | None = None
    ) -> None:
        self.mean, self.variance, self.shape, self.link = mean, variance, shape, link
        self.family, self.observations = mean.family, mean.observations

    @property
    def differentiable(self) -> bool:  # type: ignore[override]
        return self.mean.differentiable and self.link is None

    def fit(self, rows: Dataset, seed: int) -> Self:
        name = self.family.node.name

        def learned(kernel: Any, values: np.ndarray) -> Any:
            fitted = kernel.fit(rows.with_column(self.family.node, values), seed)
            return fitted.replace(observations=rows.total)

        mean = learned(self.mean, values := linked(rows[name], self.link))
        # A mean that fits exactly still needs a density, to be compared and to weigh evidence.
        fitted = self.replace(mean=mean.replace(spread=max(mean.sd, 1e-9 * values.std())))
        residuals = values - mean.predictor(rows.columns)
        if self.variance:
            fitted = fitted.replace(
                variance=learned(self.variance, residuals**2 + (1e-4 * fitted.mean.sd) ** 2)
            )
        shape = self.shape and Shape.of(residuals / fitted._on_link(rows.columns).scale, rows.weights)
        return fitted.replace(shape=shape, observations=rows.total)

    def law(self, parents: Values) -> Law:
        return self._on_link(parents) if self.link is None else _Unlinked(self._on_link(parents), self.link)

    def noise(self, size: int, rng: np.random.Generator) -> np.ndarray:
        return Shaped(0, 1, self.shape or GAUSSIAN).sample(size, rng)

    def forward(self, parents: Values, noise: np.ndarray) -> np.ndarray:
        law = self._on_link(parents)
        return _unlinked(law.mean + law.scale * noise, self.link)

    def abduct(
        self, parents: Values, values: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        law = self._on_link(parents)
        return (linked(values, self.link) - law.mean) / law.scale, self.law(parents).log_prob(values)

    def draws(self, count: int, rng: np.random.Generator) -> Sequence[Self] | None:
        means = self.mean.draws(count, rng) or ()
        variances: Sequence[Any] = (self.variance and self.variance.draws(count, rng)) or [None] * count
        return [self.replace(mean=m, variance=v) for m, v in zip(means, variances, strict=False)] or None

    def unseen(self, parents: Values) -> np.ndarray | None:
        return self.mean.unseen(parents)

    def record(self) -> dict[str, Any]:
        parts = {"mean": self.mean.record(), "variance": self.variance and self.variance.record()}
        return {
            **parts,
            "shape": self.shape and vars(self.shape),
            "link": self.link,
            "rows": self.observations,
        }

    @classmethod
    def restore(cls, record: Mapping[str, Any], family: Family) -> Self:
        def part(kind: type[Regression], name: str) -> Any:
            return record[name] and kind.restore(record[name], family).replace(observations=record["rows"])

        shape = record["shape"] and Shape(**record["shape"])
        return cls(part(Linear, "mean"), part(GLM, "variance"), shape, record["link"])

    @property
    def label(self) -> str:
        features = {
            f"{self.link} scale": self.link,
            "curved mean": self.mean.curves,
            "varying spread": self.variance,
            "empirical noise": self.shape,
        }
        return f"Additive({listing(name for name, part in features.items() if part)})"

    def _on_link(self, parents: Values) -> Shaped:
        scale = self.mean.sd if self.variance is None else np.e ** (self.variance.predictor(parents) / 2)
        return Shaped(self.mean.predictor(parents), scale, self.shape or GAUSSIAN)

    def _card(self) -> Card:
        return replace(self.mean._card(), title=self._title(), flags=self.flags)


def linked(values: np.ndarray, link: str | None) -> np.ndarray:
    """The values on the scale of a link."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return values if link is None else np.log(values if link == "log" else values / (1 - values))


def _unlinked(values: np.ndarray, link: str | None) -> np.ndarray:
    return values if link is None else np.exp(values if link == "log" else -np.logaddexp(0, -values))


@dataclass(frozen=True)
class _Unlinked:
    law: Shaped
    link: str

    def sample(self, size: int, rng: np.random.Generator) -> np.ndarray:
        return _unlinked(self.law.sample(size, rng), self.link)

    def log_prob(self, values: np.ndarray) -> np.ndarray:
        inside = np.isfinite(linked(values, self.link))
        values = np.where(inside, values, 0.5)
        slope = values if self.link == "log" else values * (1 - values)
        return np.where(inside, self.law.log_prob(linked(values, self.link)) - np.log(slope), -np.inf)
