"""Noise that has the shape of some residuals."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

CENTRES = 500


@dataclass(frozen=True, eq=False)
class Shape:
    """An equal mixture of Gaussians of one `width`: a kernel density estimate."""

    centres: np.ndarray
    width: float

    @classmethod
    def of(cls, residuals: np.ndarray, counts: np.ndarray) -> Shape:
        """At the width, from Silverman's down, at which half of the residuals best predict the other half."""
        held = slice(1, 4000, 2)

        def fit(narrowing: float) -> float:
            half = cls._smoothed(residuals[::2], counts[::2], narrowing)
            return counts[held] @ half.log_density(residuals[held])

        return cls._smoothed(residuals, counts, max((1, 0.5, 0.25), key=fit))

    @classmethod
    def _smoothed(cls, residuals: np.ndarray, counts: np.ndarray, narrowing: float) -> Shape:
        """On the residuals' quantiles, centred, and shrunk so that smoothing keeps their variance."""
        levels = (np.arange(CENTRES) + 0.5) / CENTRES
        centres = np.quantile(residuals, levels, weights=counts, method="inverted_cdf")
        centres, sd = centres - centres.mean(), max(centres.std(), 1e-12)
        quartiles = (centres[3 * CENTRES // 4] - centres[CENTRES // 4]) / 1.34
        width = 0.9 * narrowing * min(sd, quartiles or sd) * np.clip(counts.sum(), 1, 10**4) ** (-1 / 5)
        # On a grid, so that a saved model holds a histogram and not the residuals themselves.
        centres = np.round(centres * np.sqrt(1 - (width / sd) ** 2) / (width / 2)) * (width / 2)
        return cls(centres - centres.mean(), float(width))

    @property
    def parameters(self) -> int:
        """Roughly how many numbers were fitted: one for each bump that the smoothing leaves room for."""
        return round(min(np.ptp(self.centres[5:-5]) / self.width / 4, 50)) + 2

    def log_density(self, errors: np.ndarray) -> np.ndarray:
        from scipy.special import logsumexp

        def exact(points: np.ndarray) -> np.ndarray:
            terms = -0.5 * ((points[..., None] - self.centres) / self.width) ** 2
            near = logsumexp(terms, axis=-1) - np.log(len(self.centres) * self.width * np.sqrt(2 * np.pi))
            if len(self.centres) == 1:
                return near
            # The outermost centres stand for whole tails, so a value beyond them is rare and not absurd.
            sd = np.hypot(self.centres.std(), self.width)
            return np.logaddexp(near, -np.abs(points) / sd / 2 - np.log(4 * sd * CENTRES)) - 1 / CENTRES

        if errors.size * len(self.centres) <= 10**6:
            return exact(errors)
        # The density is smooth, so its values at the errors' own quantiles stand in for all the others.
        grid = np.unique(np.quantile(errors, np.linspace(0, 1, 1000)))
        grid = np.union1d(grid, np.linspace(grid[0], grid[-1], 1000))
        return np.interp(errors, grid, exact(grid))


GAUSSIAN = Shape(np.zeros(1), 1.0)


@dataclass(frozen=True)
class Shaped:
    """The law of `mean` plus `scale` times noise of that shape."""

    mean: Any
    scale: Any
    shape: Shape

    def sample(self, size: int, rng: np.random.Generator) -> np.ndarray:
        noise = rng.choice(self.shape.centres, size) + self.shape.width * rng.standard_normal(size)
        return self.mean + self.scale * noise

    def log_prob(self, values: np.ndarray) -> np.ndarray:
        return self.shape.log_density(np.asarray((values - self.mean) / self.scale)) - np.log(self.scale)

    def as_pyro(self, dist: Any, tensor: Callable[[Any], Any]) -> Any:
        mean, scale = tensor(self.mean)[..., None], tensor(self.scale)[..., None]
        parts = dist.Normal(mean + scale * tensor(self.shape.centres), scale * self.shape.width)
        return dist.MixtureSameFamily(dist.Categorical(logits=0 * parts.loc.detach()), parts)
