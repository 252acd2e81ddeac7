"""Laws: the distribution of a node in each row, once its parents are known.

A kernel says which law a node follows, and nothing else about sampling or scoring. The standard laws
here run on numpy. Given tensors they are plain data for the Pyro adapter, which reads `as_pyro`.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np


class Law(Protocol):
    """A distribution for each row, or one for all rows. Values are encoded."""

    def sample(self, size: int, rng: np.random.Generator) -> np.ndarray:
        """One value for each of `size` rows."""

    def log_prob(self, values: np.ndarray) -> np.ndarray:
        """The log probability, or log density, of each row's value."""


@dataclass(frozen=True)
class Site:
    """One node of a program. Without a law, it is set from outside."""

    name: str
    parents: tuple[str, ...] = ()
    law: Callable[[Mapping[str, Any]], Law] | None = None


@dataclass(frozen=True)
class Categorical:
    """Each row draws from the line of `table` that `line` points to."""

    table: Any
    line: Any

    def sample(self, size: int, rng: np.random.Generator) -> np.ndarray:
        uniform, codes = rng.random(size), np.zeros(size, dtype=np.int32)
        cumulative = self.table.cumsum(axis=1)
        for threshold in np.ascontiguousarray((cumulative / cumulative[:, -1:]).T[:-1]):
            codes += uniform >= threshold.take(self.line)
        return codes

    def log_prob(self, values: np.ndarray) -> np.ndarray:
        with np.errstate(divide="ignore"):
            return np.log(self.table[self.line, values])

    def as_pyro(self, dist: Any, tensor: Callable[[Any], Any]) -> Any:
        return dist.Categorical(probs=tensor(self.table)[self.line])


@dataclass(frozen=True)
class Softmax:
    """A choice among states whose last axis of `logits` holds their log odds."""

    logits: Any

    def sample(self, size: int, rng: np.random.Generator) -> np.ndarray:
        return self._categorical().sample(size, rng)

    def log_prob(self, values: np.ndarray) -> np.ndarray:
        return self._categorical().log_prob(values)

    def as_pyro(self, dist: Any, tensor: Callable[[Any], Any]) -> Any:
        return dist.Categorical(logits=tensor(self.logits))

    def _categorical(self) -> Categorical:
        odds = np.exp(np.atleast_2d(self.logits - self.logits.max(axis=-1, keepdims=True)))
        return Categorical(odds / odds.sum(axis=1, keepdims=True), np.arange(len(odds)))


@dataclass(frozen=True)
class Logistic:
    """A choice of the second of two states."""

    log_odds: Any

    def sample(self, size: int, rng: np.random.Generator) -> np.ndarray:
        return (rng.logistic(size=size) < self.log_odds).astype(np.int32)

    def log_prob(self, values: np.ndarray) -> np.ndarray:
        return -np.logaddexp(0, (1 - 2 * values) * self.log_odds)

    def as_pyro(self, dist: Any, tensor: Callable[[Any], Any]) -> Any:
        return dist.Categorical(logits=tensor(self.log_odds)[..., None] * tensor([0.0, 1.0]))


@dataclass(frozen=True)
class Normal:
    mean: Any
    sd: Any

    def sample(self, size: int, rng: np.random.Generator) -> np.ndarray:
        return self.mean + self.sd * rng.standard_normal(size)

    def log_prob(self, values: np.ndarray) -> np.ndarray:
        return -0.5 * ((values - self.mean) / self.sd) ** 2 - np.log(self.sd * np.sqrt(2 * np.pi))

    def as_pyro(self, dist: Any, tensor: Callable[[Any], Any]) -> Any:
        return dist.Normal(tensor(self.mean), tensor(self.sd))


@dataclass(frozen=True)
class Poisson:
    log_mean: Any

    def sample(self, size: int, rng: np.random.Generator) -> np.ndarray:
        return rng.poisson(np.exp(self.log_mean), size).astype(float)

    def log_prob(self, values: np.ndarray) -> np.ndarray:
        from scipy.special import gammaln

        density = values * self.log_mean - np.exp(self.log_mean) - gammaln(np.abs(values) + 1)
        return np.where((values >= 0) & (values % 1 == 0), density, -np.inf)

    def as_pyro(self, dist: Any, tensor: Callable[[Any], Any]) -> Any:
        return dist.Poisson(tensor(self.log_mean).exp())


@dataclass(frozen=True)
class NegativeBinomial:
    """Counts whose variance is `mean + dispersion * mean**2`."""

    log_mean: Any
    dispersion: Any

    def sample(self, size: int, rng: np.random.Generator) -> np.ndarray:
        return rng.poisson(Gamma(self.log_mean, self.dispersion).sample(size, rng)).astype(float)

    def log_prob(self, values: np.ndarray) -> np.ndarray:
        from scipy.special import betaln

        k, r, odds = np.abs(values), 1 / self.dispersion, self.log_mean + np.log(self.dispersion)
        density = k * odds - (k + r) * np.logaddexp(0, odds) - betaln(k + 1, r) - np.log(k + r)
        return np.where((values >= 0) & (values % 1 == 0), density, -np.inf)

    def as_pyro(self, dist: Any, tensor: Callable[[Any], Any]) -> Any:
        dispersion = tensor(self.dispersion)
        return dist.NegativeBinomial(1 / dispersion, logits=tensor(self.log_mean) + dispersion.log())


@dataclass(frozen=True)
class Gamma:
    """Positive numbers whose variance is `dispersion * mean**2`."""

    log_mean: Any
    dispersion: Any

    def sample(self, size: int, rng: np.random.Generator) -> np.ndarray:
        draws = rng.standard_gamma(1 / self.dispersion, size) * self.dispersion * np.exp(self.log_mean)
        return np.maximum(draws, np.finfo(float).tiny)

    def log_prob(self, values: np.ndarray) -> np.ndarray:
        from scipy.stats import gamma

        return gamma.logpdf(values, 1 / self.dispersion, scale=self.dispersion * np.exp(self.log_mean))

    def as_pyro(self, dist: Any, tensor: Callable[[Any], Any]) -> Any:
        shape = 1 / tensor(self.dispersion)
        return dist.Gamma(shape, shape / tensor(self.log_mean).exp())


@dataclass(frozen=True)
class Beta:
    """Proportions whose variance is `mean * (1 - mean) * dispersion / (1 + dispersion)`."""

    log_odds: Any
    dispersion: Any

    def sample(self, size: int, rng: np.random.Generator) -> np.ndarray:
        return rng.beta(*self._shapes(), size).clip(1e-300, 1 - 1e-16)

    def log_prob(self, values: np.ndarray) -> np.ndarray:
        from scipy.stats import beta

        return beta.logpdf(values, *self._shapes())

    def as_pyro(self, dist: Any, tensor: Callable[[Any], Any]) -> Any:
        mean, dispersion = tensor(self.log_odds).sigmoid(), tensor(self.dispersion)
        return dist.Beta(mean / dispersion, (1 - mean) / dispersion)

    def _shapes(self) -> tuple[np.ndarray, np.ndarray]:
        from scipy.special import expit

        return expit(self.log_odds) / self.dispersion, expit(-self.log_odds) / self.dispersion


@dataclass(frozen=True)
class Point:
    """A value known for certain."""

    value: Any

    def sample(self, size: int, rng: np.random.Generator) -> np.ndarray:
        return np.broadcast_to(self.value, (size, *np.shape(self.value)[1:]))

    def log_prob(self, values: np.ndarray) -> np.ndarray:
        return np.where(values == self.value, 0.0, -np.inf)
