"""How a node's noise enters, as a counterfactual must know: by its kernel, or by the user's assumption."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from causalkit.counterfactual.copies import cuts
from causalkit.kernels import GLM, Kernel, Learner, Linear, Structural, Table, Values
from causalkit.kernels.additive import Additive
from causalkit.kernels.hurdle import Hurdle
from causalkit.names import listing
from causalkit_adapters import laws

if TYPE_CHECKING:
    from causalkit.model import Model

Ground = Literal["kernel", "additive noise", "monotonicity"]
"""What ties the copies of a node together."""

_TAIL = 1e-9

_KERNEL = "A unit's noise is the same in every world, and enters as these kernels say: {}."
_ADDITIVE = "Additive noise: in {}, a unit lies as far from its prediction in every world."
_SCALED = (
    "The spread of {} varies, so a unit lies as many standard deviations from its prediction in every world."
)
_ONE_WAY = "Monotonicity: no change of causes moves {} up in some units and down in others."
_RANK = "Monotonicity: a unit keeps its rank in {} in every world."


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
    """A kernel that has a `ground`, or no parents, with its noise made explicit."""
    if isinstance(kernel, Structural):
        return kernel
    if not kernel.family.parents:
        return _Itself(kernel)
    if kernel.family.node.discrete:
        return _Rank(kernel)
    return _Residual(kernel) if isinstance(kernel, Learner) else _Quantile(kernel)


def assumptions(grounds: Mapping[Kernel, Ground | None]) -> list[str]:
    """The sentences that an answer carries, one for all the nodes that rest on the same ground."""
    nodes = defaultdict(list)
    for kernel, why in grounds.items():
        node = kernel.family.node
        if why == "kernel":
            nodes[_KERNEL].append(f"{node.name} ({kernel.label})")
        elif why == "additive noise":
            scaled = isinstance(kernel, Additive) and kernel.variance
            nodes[_SCALED if scaled else _ADDITIVE].append(node.name)
        elif why and node.size == 2:
            nodes[_ONE_WAY].append(node.name)
        elif why:
            order = f" ({' < '.join(map(str, node.states))})" if node.discrete else ""
            nodes[_RANK].append(node.name + order)
    return [sentence.format(listing(names)) for sentence, names in nodes.items()]


def remedy(kernels: Collection[Kernel]) -> str:
    """Why these kernels leave a counterfactual open, and how to opt in to what would settle it."""
    nodes = [kernel.family.node for kernel in kernels]
    names = listing(node.name for node in nodes)
    examples = dict.fromkeys(
        "VAE()" if n.shape else "an Equation" if n.discrete else "Linear()" for n in nodes
    )
    suits = {"additive noise": _additive, "monotonicity": _rankable}
    options = " or ".join(f'assume="{name}"' for name in suits if all(map(suits[name], kernels)))
    return (
        f"A table or a default kernel gives the distribution of {names}, but not how one and the same unit "
        f"would respond to other causes. To settle it, choose a structural kernel, such as "
        + " or ".join(examples)
        + (f", or pass {options}." if options else ".")
    )


def _additive(kernel: Kernel) -> bool:
    return isinstance(kernel, Linear | Learner | Additive) and not kernel.family.node.discrete


def _rankable(kernel: Kernel) -> bool:
    return (
        kernel.has_density
        if kernel.family.node.discrete
        else isinstance(kernel, Linear | Learner | Additive | GLM | Hurdle)
    )


@dataclass(frozen=True)
class _Itself:
    """A node with no parents is its own noise."""

    kernel: Kernel

    def noise(self, size: int, rng: np.random.Generator) -> np.ndarray:
        return self.kernel.law({}).sample(size, rng)

    def forward(self, parents: Values, noise: np.ndarray) -> np.ndarray:
        return noise

    def abduct(
        self, parents: Values, values: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        return values, np.zeros(len(values))


@dataclass(frozen=True)
class _Rank:
    """A discrete kernel whose noise is the unit's rank, of which each state covers a range."""

    kernel: Kernel

    def noise(self, size: int, rng: np.random.Generator) -> np.ndarray:
        return rng.random(size)

    def forward(self, parents: Values, noise: np.ndarray) -> np.ndarray:
        return (noise[:, None] >= cuts(self.kernel, parents, len(noise))[:, 1:-1]).sum(axis=1)

    def abduct(
        self, parents: Values, values: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        ends = np.take_along_axis(cuts(self.kernel, parents, len(values)), values[:, None] + [0, 1], axis=1)
        return rng.uniform(*ends.T), self.kernel.law(parents).log_prob(values)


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
    """A kernel whose noise is the unit's rank. A count or a zero covers a range of ranks, so one is drawn.

    Floats cannot rank a value beyond the last `_TAIL` of the law. It keeps its ratio to that quantile
    instead, as a noise above 1 or below 0.
    """

    kernel: Any

    def noise(self, size: int, rng: np.random.Generator) -> np.ndarray:
        return rng.random(size)

    def forward(self, parents: Values, noise: np.ndarray) -> np.ndarray:
        zeros, amount = self._parts(parents)
        values = amount.ppf(((noise - zeros) / (1 - zeros)).clip(_TAIL, 1 - _TAIL))
        values = (values * np.where(noise < 0, 1 + noise, noise.clip(1))).clip(*amount.support())
        values = values.round() if hasattr(amount, "pmf") else values
        return np.where((noise >= 0) & (noise < zeros), 0, values)

    def abduct(
        self, parents: Values, values: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        zeros, amount = self._parts(parents)
        share = amount.cdf(values)
        high = zeros + (1 - zeros) * share
        low = amount.cdf(values - 1) if hasattr(amount, "pmf") else np.where(values == 0, 0, high)
        rank = rng.uniform(low, high) if (low < high).any() else high
        if (extreme := (np.minimum(share, 1 - share) < _TAIL) & ((values > 0) | (zeros == 0))).any():
            edge = amount.ppf(share.clip(_TAIL, 1 - _TAIL))
            ratio = values / np.where(edge > 0, edge, 1)
            rank = np.where(extreme & (values != edge), np.where(ratio < 1, ratio - 1, ratio), rank)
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
