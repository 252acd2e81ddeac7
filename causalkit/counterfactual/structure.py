"""When a kernel says how its noise enters, as a counterfactual needs: by itself, or by the user's assumption."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from causalkit.kernels import GLM, Kernel, Learner, Linear, Structural, Table, Values
from causalkit.kernels.hurdle import Hurdle
from causalkit.names import listing
from causalkit_adapters import laws

if TYPE_CHECKING:
    from causalkit.model import Model

Ground = Literal["kernel", "additive noise", "monotonicity"]
"""What ties the copies of a node together."""


def ground(model: Model, kernel: Kernel, assume: Collection[str]) -> Ground | None:
    """What fixes this node's counterfactuals, or None. A default kernel or a table alone never does."""
    node = kernel.family.node
    chosen = node.name in model.kernels.chosen and node.name in model.specified
    if chosen and isinstance(kernel, Structural):
        return "kernel"
    if "additive noise" in assume and _additive(kernel):
        return "additive noise"
    if "monotonicity" in assume and _rankable(kernel):
        return "monotonicity"
    return None


def deterministic(kernel: Kernel) -> bool:
    """Whether this is a given table of zeros and ones, which has no noise to make assumptions about."""
    return (
        isinstance(kernel, Table)
        and not kernel.observations
        and np.isin(kernel.probabilities, (0, 1)).all().item()
    )


def structural(kernel: Kernel) -> Structural:
    """The kernel of a node that is not discrete, with its noise made explicit."""
    if isinstance(kernel, Structural):
        return kernel
    return _Residual(kernel) if isinstance(kernel, Learner) else _Quantile(kernel)


def assumption(kernel: Kernel, why: Ground) -> str:
    """The sentence that an answer carries."""
    node = kernel.family.node
    if why == "kernel":
        return f"{node.name} follows its {kernel} kernel, and a unit's noise is the same in every world."
    if why == "additive noise":
        return f"Additive noise: a unit's {node.name} lies as far from its prediction in every world."
    if node.size == 2:
        return f"Monotonicity: a change in its causes moves {node.name} the same way in every unit that it moves."
    order = f" ({' < '.join(map(str, node.states))})" if node.discrete else ""
    return f"Monotonicity: a unit keeps its rank in {node.name}{order} in every world."


def remedy(kernels: Collection[Kernel]) -> str:
    """Why these kernels leave a counterfactual open, and how to opt in to what would settle it."""
    names = listing(kernel.family.node.name for kernel in kernels)
    options = [
        f'assume="{name}"'
        for name, suits in (("additive noise", _additive), ("monotonicity", _rankable))
        if all(map(suits, kernels))
    ]
    if any(kernel.family.node.shape for kernel in kernels):
        examples = "VAE()"
    else:
        examples = "an Equation" if any(k.family.node.discrete for k in kernels) else "Linear() or Flow()"
    return (
        f"The data say how often {names} takes each value, but not how the same unit would have responded "
        f"to other causes, and a table or a default kernel adds nothing. To settle it, choose a structural "
        f"kernel for {names}, such as {examples}{''.join(f', or pass {option}' for option in options)}."
    )


def _additive(kernel: Kernel) -> bool:
    return isinstance(kernel, Linear | Learner) and not kernel.family.node.discrete


def _rankable(kernel: Kernel) -> bool:
    return (
        kernel.has_density
        if kernel.family.node.discrete
        else isinstance(kernel, Linear | Learner | GLM | Hurdle)
    )


@dataclass(frozen=True)
class _Residual:
    """A regressor whose noise is the distance from its prediction."""

    kernel: Any

    def noise(self, size: int, rng: np.random.Generator) -> np.ndarray:
        anywhere = {p.name: np.zeros((1, *p.shape), dtype=int) for p in self.kernel.family.parents}
        law = self.kernel.law(anywhere)
        return law.sample(size, rng) - law.mean

    def forward(self, parents: Values, noise: np.ndarray) -> np.ndarray:
        return self.kernel.law(parents).mean + noise

    def abduct(
        self, parents: Values, values: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        law = self.kernel.law(parents)
        return values - law.mean, law.log_prob(values)


@dataclass(frozen=True)
class _Quantile:
    """A kernel whose noise is the unit's rank. A count or a zero covers a range of ranks, so one is drawn."""

    kernel: Any

    def noise(self, size: int, rng: np.random.Generator) -> np.ndarray:
        return rng.random(size)

    def forward(self, parents: Values, noise: np.ndarray) -> np.ndarray:
        zeros, amount = self._parts(parents)
        above = ((noise - zeros) / (1 - zeros)).clip(1e-300, 1 - 1e-16)
        return np.where(noise < zeros, 0, amount.ppf(above))

    def abduct(
        self, parents: Values, values: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        zeros, amount = self._parts(parents)
        high = zeros + (1 - zeros) * amount.cdf(values)
        low = amount.cdf(values - 1) if hasattr(amount, "pmf") else np.where(values == 0, 0, high)
        rank = rng.uniform(low, high) if (low < high).any() else high
        return rank, self.kernel.law(parents).log_prob(values)

    def _parts(self, parents: Values) -> tuple[Any, Any]:
        """The share of exact zeros that a hurdle adds, and the rest of the law as a scipy distribution."""
        if isinstance(self.kernel, Hurdle):
            zeros = np.exp(self.kernel.gate.law(parents).log_prob(np.zeros(1, dtype=int)))
            return zeros, _scipy(self.kernel.amount.law(parents))
        return 0, _scipy(self.kernel.law(parents))


def _scipy(law: Any) -> Any:
    from scipy import special, stats

    if isinstance(law, laws.Beta):
        mean = special.expit(law.log_odds)
        return stats.beta(mean / law.dispersion, (1 - mean) / law.dispersion)
    mean = np.exp(law.log_mean)
    if isinstance(law, laws.Gamma):
        return stats.gamma(1 / law.dispersion, scale=law.dispersion * mean)
    if isinstance(law, laws.NegativeBinomial):
        return stats.nbinom(1 / law.dispersion, 1 / (1 + law.dispersion * mean))
    return stats.poisson(mean)
