"""Running Pyro without touching anything global."""

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from causalkit_adapters.guard import backend


@contextlib.contextmanager
def isolated(seed: int) -> Iterator[None]:
    """A parameter store and a torch generator of its own, which `pyro.set_rng_seed` would not give."""
    with backend("Pyro"):
        import pyro
        import torch

        with pyro.get_param_store().scope(), torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            yield


def tensor(values: Any) -> Any:
    """Whole numbers as an index tensor and the rest as doubles. A tensor stays as it is."""
    import torch

    if isinstance(values, torch.Tensor):
        return values
    array = np.asarray(values)
    return torch.tensor(array, dtype=torch.long if array.dtype.kind in "iu" else torch.float64)


def real(values: Any) -> Any:
    """Any numbers as a tensor of doubles."""
    return tensor(values).double()
