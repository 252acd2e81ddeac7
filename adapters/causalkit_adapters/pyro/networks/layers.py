"""What the networks are made of."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from causalkit_adapters.errors import BackendError

LEAST_SD = 1e-4


class Program(nn.Module):
    """A module with a Pyro model and guide, each a function of `(context, values)` for a batch of rows.

    No parameter is ever registered with Pyro, whose store is shared by name across a whole process.
    """

    def model(self, context: Tensor, values: Tensor) -> None:
        raise NotImplementedError

    def guide(self, context: Tensor, values: Tensor) -> None:
        """Empty where nothing is latent. The ELBO is then the log likelihood."""

    def completed(self, context: Tensor, values: Tensor) -> tuple[Tensor, Tensor]:
        """The arguments of `model` for a batch, with any empty cells filled in."""
        return context, values


def perceptron(widths: Sequence[int], activation: type[nn.Module] = nn.ReLU) -> nn.Sequential:
    """Dense layers between these widths, each followed by the activation."""
    return nn.Sequential(*(part for pair in pairwise(widths) for part in (nn.Linear(*pair), activation())))


def shaped(module: nn.Module, shape: Sequence[int]) -> nn.Module:
    """A module that reads rows of `shape`, as one from flat rows to flat rows."""
    return nn.Sequential(nn.Unflatten(1, tuple(shape)), module, nn.Flatten())


def width_of(module: nn.Module, shape: Sequence[int], role: str) -> int:
    """How many numbers a user's module gives for a row of `shape`. This also sizes its lazy layers."""
    try:
        with torch.no_grad():
            return int(module.float().cpu().eval()(torch.zeros(2, *shape)).flatten(1).shape[1])
    except Exception as error:
        flat = len(shape) == 2 and any(
            isinstance(part, nn.Conv2d | nn.LazyConv2d) for part in module.modules()
        )
        hint = f". Conv2d needs an axis of channels: begin with nn.Unflatten(1, (1, {shape[0]}))." * flat
        raise BackendError(
            f"{role}= is handed a tensor of shape (rows, {', '.join(map(str, shape))}) and must return a "
            f"tensor with as many rows and at least one more axis, but it failed: {error}{hint}"
        ) from error


def positive(free: Tensor) -> Tensor:
    return softplus(free) + LEAST_SD
