"""A network that gives the parameters of a distribution, and a normalising flow."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Self

import numpy as np

from causalkit.data import Dataset
from causalkit.errors import ModelError
from causalkit.kernels.deep.base import EPOCHS, LEARNING_RATE, Deep, Generative
from causalkit.kernels.deep.units import width
from causalkit.kernels.protocol import Family, Values
from causalkit.names import choose
from causalkit_adapters import laws
from causalkit_adapters.pyro import PyroAdapter

DISTRIBUTIONS = ("normal", "gamma", "negative binomial")
SUPPORTS = {"positive": "gamma", "count": "negative binomial"}
MOST_LEAK = 0.002
"""The share of its mass that a normal default may put below zero, in a column that never is."""


class Reader(Deep):
    """A deep kernel whose network reads the parents alone."""

    def _blueprint(self) -> dict[str, Any]:
        parents = self.family.parents
        alone = len(parents) == 1 and parents[0].shape
        return {
            "context": self._context_width,
            "size": width(self.family.node),
            "hidden": self.hidden,
            "reads": alone or [self._context_width],
            "network": self.modules.get("network"),
        }

    def _sized(self) -> Self:
        wide = max(self._context_width, width(self.family.node)) > 64
        return self.replace(hidden=self.hidden or ([256, 128] if wide else [64, 64]))


class Neural(Reader):
    """A neural network from the parents to the parameters of the node's distribution.

    A discrete node gets a probability for each state, and any other a mean and a spread that both depend
    on the parents. `distribution` is "normal", "gamma" or "negative binomial". By default it is normal,
    unless that would put positive numbers or counts below zero. `network` is a torch module of your own,
    from the parents to any number of features. Nix and Weigend (1994).

    >>> import numpy as np
    >>> from causalkit import Model
    >>> x, noise = np.random.default_rng(0).normal(size=(2, 500))
    >>> model = Model("X -> Y", {"Y": Neural(epochs=30)}).fit({"X": x, "Y": x**2 + noise / 10})
    >>> round(model.query("E[Y | do(X=-1)]").value)
    1
    """

    kind = "parametric"
    saved = (*Deep.saved, "distribution")

    def __init__(
        self,
        distribution: str | None = None,
        *,
        network: Any = None,
        hidden: int | Sequence[int] | None = None,
        epochs: int = EPOCHS,
        batch_size: int | None = None,
        learning_rate: float = LEARNING_RATE,
        device: str | None = None,
    ) -> None:
        choose("distribution for Neural", distribution or "normal", DISTRIBUTIONS, ModelError)
        self.distribution = distribution
        super().__init__({"network": network}, hidden, epochs, batch_size, learning_rate, device)

    def bind(self, family: Family) -> Self:
        node = family.node
        normal = self.distribution == "normal" and not node.discrete
        if not (self.complete or normal or self.distribution in (None, SUPPORTS.get(node.support))):
            needs = {"gamma": "numbers above 0 that are not counts", "negative binomial": "counts"}
            raise ModelError(
                f"{self.label} does not suit {node.name}, which is {node}: it is for "
                f"{needs.get(str(self.distribution), 'continuous nodes')}. Leave the distribution out."
            )
        return super().bind(family)

    def fit(self, rows: Dataset, seed: int) -> Any:
        node = self.family.node
        if node.discrete or self.distribution in SUPPORTS.values():
            return super().fit(rows, seed)
        unfitted = GaussianNeural.__new__(GaussianNeural).replace(**vars(self) | {"distribution": "normal"})
        fitted = Deep.fit(unfitted, rows, seed)
        if self.distribution or node.support not in SUPPORTS or fitted.ending == "interrupted":
            return fitted
        # Half a count below zero still rounds to zero.
        drawn = fitted.law(rows.columns).sample(len(rows), np.random.default_rng(seed))
        leaks = np.average(drawn < -0.5 * (node.support == "count"), weights=rows.weights) > MOST_LEAK
        return self.replace(distribution=SUPPORTS[node.support]).fit(rows, seed) if leaks else fitted

    def law(self, parents: Values) -> laws.Law:
        location, spread = PyroAdapter.call_network(self.module, self._context(parents))
        if self.family.node.discrete:
            return laws.Softmax(location)
        return self._law(location[:, 0], spread[:, 0])

    @property
    def label(self) -> str:
        return f"Neural({self.distribution})" if self.distribution else "Neural"

    @property
    def _law(self) -> Callable[[Any, Any], Any]:
        """The law of `_target` for the network's outputs. It must not hold this kernel, as it gets copied."""
        if self.family.node.discrete:
            return _choice
        if self.distribution == "normal":
            return laws.Normal
        law = laws.Gamma if self.distribution == "gamma" else laws.NegativeBinomial
        return partial(_about, law, math.log(self._own.centre[0] or 1))

    def _target(self, values: np.ndarray) -> np.ndarray:
        return super()._target(values) if self.distribution == "normal" else values[:, None]

    def _blueprint(self) -> dict[str, Any]:
        return {**super()._blueprint(), "law": self._law}


class GaussianNeural(Generative, Neural):
    """What `Neural` becomes with a normal distribution, whose noise can be recovered from a value."""

    def forward(self, parents: Values, noise: np.ndarray) -> np.ndarray:
        mean, sd = PyroAdapter.call_network(self.module, self._context(parents))
        return self._own.natural(self.family.node, mean + sd * noise)

    def abduct(
        self, parents: Values, values: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        law, target = (
            laws.Normal(*PyroAdapter.call_network(self.module, self._context(parents))),
            self._target(values),
        )
        return (target - law.mean) / law.sd, law.log_prob(target).sum(axis=1) - self._own.log_volume


class Flow(Generative, Reader):
    """An invertible network from Gaussian noise to a number or a vector, given the parents.

    It learns skewed distributions and those with several modes, and its density and its noise are exact.
    `layers` counts its splines. `network` is a torch module of your own, from the parents to any number of
    features. Dolatabadi, Erfani and Leckie (2020).

    >>> import numpy as np
    >>> from causalkit import Model
    >>> x, noise = np.random.default_rng(0).normal(size=(2, 500))
    >>> model = Model("X -> Y", {"Y": Flow(epochs=10)}).fit({"X": x, "Y": 2 * x + noise})
    >>> round(model.query("E[Y[X=1] | X=0, Y=1]").value)
    3
    """

    kind = "flow"
    saved = (*Deep.saved, "layers")

    def __init__(
        self,
        *,
        layers: int = 1,
        network: Any = None,
        hidden: int | Sequence[int] | None = None,
        epochs: int = EPOCHS,
        batch_size: int | None = None,
        learning_rate: float = LEARNING_RATE,
        device: str | None = None,
    ) -> None:
        self.layers = self._whole("layers", layers)
        super().__init__({"network": network}, hidden, epochs, batch_size, learning_rate, device)

    def forward(self, parents: Values, noise: np.ndarray) -> np.ndarray:
        [drawn] = PyroAdapter.call_network(self.module.draw, self._context(parents), noise)
        return self._own.natural(self.family.node, drawn)

    def abduct(
        self, parents: Values, values: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        noise, log_density = PyroAdapter.call_network(
            self.module.invert, self._context(parents), self._target(values)
        )
        return noise, log_density - self._own.log_volume

    def _blueprint(self) -> dict[str, Any]:
        return {**super()._blueprint(), "layers": self.layers}


def _choice(logits: Any, spread: Any) -> laws.Softmax:
    return laws.Softmax(logits[:, None])


def _about(law: Any, log_mean: float, location: Any, dispersion: Any) -> Any:
    """A law of positive numbers whose network starts from the column's mean."""
    return law(log_mean + location, dispersion)
