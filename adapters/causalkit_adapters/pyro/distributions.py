"""Users' Pyro distributions as laws."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from causalkit_adapters.guard import backend
from causalkit_adapters.pyro.session import isolated, real, tensor


@dataclass(frozen=True)
class PyroLaw:
    """A Pyro distribution behind the `Law` protocol. A discrete node's values are whole-number codes."""

    distribution: Any
    discrete: bool

    def sample(self, size: int, rng: np.random.Generator) -> np.ndarray:
        with isolated(int(rng.integers(2**62))):
            draws = self.distribution.expand((size,)).sample()
        return draws.numpy().astype(np.int32 if self.discrete else float)

    @backend("Pyro")
    def log_prob(self, values: np.ndarray) -> np.ndarray:
        import torch

        # Pyro raises on a value outside the support, where the honest log probability is minus infinity.
        inside = self.distribution.support.check(real(values))
        mask = inside.reshape(inside.shape + (1,) * self.distribution.event_dim)
        with isolated(0):
            safe = torch.where(mask, real(values), self.distribution.sample().double())
        return torch.where(inside, self.distribution.log_prob(safe), -torch.inf).detach().numpy()

    def as_pyro(self, dist: Any, tensor: Callable[[Any], Any]) -> Any:
        if self.discrete and isinstance(self.distribution, dist.Bernoulli):
            return dist.Categorical(logits=self.distribution.logits[..., None] * tensor([0.0, 1.0]))
        return self.distribution


def law(
    function: Any,
    parents: Mapping[str, Any],
    parameters: Mapping[str, Any],
    node: str,
    discrete: bool,
    labels: Mapping[str, Callable[[Any], int]] | None = None,
) -> PyroLaw:
    """The distribution that `function` gives for these parents. `labels` finds a state's position."""
    with backend(f"The Distribution for {node}"):
        inputs = {name: tensor(values) for name, values in parents.items()}
        inputs |= {name: _labelled(inputs[name], position) for name, position in (labels or {}).items()}
        return PyroLaw(_call(function, inputs, {n: real(v) for n, v in parameters.items()}), discrete)


def describe(
    function: Any, parents: Sequence[str], priors: Mapping[str, Any], node: str
) -> tuple[int, Any, tuple[int, ...]]:
    """The number of states (0 unless it is a choice), the support and the shape of what `function` gives."""
    with isolated(0), backend(f"The Distribution for {node}"):
        import pyro.distributions as dist

        # The parents' types may not be known yet. A whole 1 suits a number and a position alike.
        with dist.validation_enabled(False):
            parameters = {name: prior.sample().double() for name, prior in priors.items()}
            try:
                found = _call(
                    function, dict.fromkeys(parents, _labelled(real([1.0]), lambda _: 1)), parameters
                )
            except IndexError:
                found = _call(
                    function, dict.fromkeys(parents, _labelled(tensor([1]), lambda _: 1)), parameters
                )
        if isinstance(found, dist.Bernoulli | dist.Categorical):
            return len(found.enumerate_support(expand=False)), "real", ()
        return 0, "count" if found.support.is_discrete else "real", tuple(found.event_shape)


def _labelled(positions: Any, position: Callable[[Any], int]) -> Any:
    """Positions that can be compared with labels too. A plain tensor is unequal to any text, silently."""
    labelled = positions.as_subclass(_labelled_class())
    labelled.position = position
    return labelled


@cache
def _labelled_class() -> type:
    import torch

    class Labelled(torch.Tensor):
        # As in `torch.nn.Parameter`: whatever is worked out from one is a plain tensor.
        __torch_function__ = torch.nn.Parameter.__torch_function__
        __hash__ = torch.Tensor.__hash__

        def __eq__(self, other: Any) -> Any:
            return self.eq(self.position(other) if isinstance(other, str) else other)

        def __ne__(self, other: Any) -> Any:
            return ~(self == other)

    return Labelled


def _call(function: Any, parents: Mapping[str, Any], parameters: Mapping[str, Any]) -> Any:
    import torch

    Distribution = torch.distributions.Distribution
    found = function if isinstance(function, Distribution) else function(parents, **parameters)
    if not isinstance(found, Distribution):
        raise TypeError(f"it must return a Pyro distribution, not {type(found).__name__}")
    return found
