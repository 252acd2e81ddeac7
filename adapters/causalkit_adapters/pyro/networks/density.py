"""Networks whose density is exact: a named distribution, or a normalising flow."""

from collections.abc import Callable, Sequence
from typing import Any

import pyro
import pyro.distributions as dist
import torch
from pyro.distributions import transforms
from torch import Tensor, nn

from causalkit_adapters.pyro.networks.layers import Program, perceptron, positive, shaped, width_of

BINS = 12
SPLINE_BOUND = 5.0
"""Beyond this many standard deviations a spline is the identity."""


class Parametric(Program):
    """A network from the context to `size` locations and as many positive spreads.

    `law(location, spread)` is one of `causalkit_adapters.laws`. A user's `network` reads rows of `reads`.
    """

    def __init__(
        self,
        context: int,
        size: int,
        hidden: Sequence[int],
        reads: Sequence[int],
        network: nn.Module | None,
        law: Callable[[Tensor, Tensor], Any] | None = None,
    ) -> None:
        super().__init__()
        self.law = law
        if network is None:
            self.body, width = perceptron([context, *hidden], nn.SiLU), hidden[-1]
        else:
            self.body, width = shaped(network, reads), width_of(network, reads, "network")
        self.head = nn.Linear(width, 2 * size)

    def forward(self, context: Tensor) -> tuple[Tensor, Tensor]:
        return self._moments(self.body(context))

    def model(self, context: Tensor, values: Tensor) -> None:
        with pyro.plate("rows", len(values), device=values.device):
            pyro.sample("values", self.distribution(context), obs=values)

    def distribution(self, context: Tensor) -> dist.Distribution:
        assert self.law is not None
        found = self.law(*self(context)).as_pyro(dist, torch.as_tensor)
        return found.to_event(1)

    def _moments(self, features: Tensor) -> tuple[Tensor, Tensor]:
        location, free = self.head(features).chunk(2, dim=1)
        return location, positive(free)


class NormalisingFlow(Parametric):
    """Standard normal noise through splines (Dolatabadi et al. 2020) and couplings, then shifted and scaled.

    A single number needs no coupling, and its value then rises with its noise.
    """

    def __init__(self, size: int, hidden: Sequence[int], layers: int, **body: Any) -> None:
        super().__init__(size=size, hidden=hidden, **body)
        width, self.size = self.head.in_features, size
        self.splines = nn.ModuleList(_spline(size, width) for _ in range(layers))
        self.couplings = nn.ModuleList(
            _at_rest(transforms.conditional_affine_coupling(size, width, list(hidden)))
            for _ in range(2 * layers if size > 1 else 0)
        )

    def distribution(self, context: Tensor) -> dist.Distribution:
        noise = dist.Normal(context.new_zeros(len(context), self.size), 1.0).to_event(1)
        return dist.TransformedDistribution(noise, [self._transform(context)])

    def draw(self, context: Tensor, noise: Tensor) -> tuple[Tensor]:
        return (self._transform(context)(noise),)

    def invert(self, context: Tensor, values: Tensor) -> tuple[Tensor, Tensor]:
        """The noise that gives these values, and their log density."""
        return self._transform(context).inv(values), self.distribution(context).log_prob(values)

    def _transform(self, context: Tensor) -> transforms.Transform:
        features = self.body(context)
        steps = [spline.condition(features) for spline in self.splines]
        flip = transforms.Permute(torch.arange(self.size, device=context.device).flip(0))
        for coupling in self.couplings:
            steps += [coupling.condition(features), flip]
        affine = transforms.AffineTransform(*self._moments(features), event_dim=1)
        return transforms.ComposeTransform([*steps, affine])


def _spline(size: int, width: int) -> nn.Module:
    spline = _at_rest(transforms.conditional_spline(size, width, [width], BINS, SPLINE_BOUND))
    # softplus(0.5413) = 1, the slope of the identity at every knot.
    spline.nn.layers[-1].bias.data[spline.nn.param_slices[2]] = 0.5413
    return spline


def _at_rest(transform: nn.Module) -> nn.Module:
    """The transform with its last layer at zero, so that training starts from a plain Gaussian."""
    for parameter in transform.nn.layers[-1].parameters():
        nn.init.zeros_(parameter)
    return transform
