"""The door to the neural networks: numpy in and numpy out. torch is loaded only behind it."""

import copy
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from causalkit_adapters.guard import backend
from causalkit_adapters.pyro.session import isolated

CHUNK_NUMBERS = 2**18
"""A trained network is handed about this many numbers at a time, which bounds its memory."""

Weights = dict[str, np.ndarray]


def build(kind: str, blueprint: Mapping[str, Any], weights: Weights, seed: int | None = None) -> Any:
    """A new torch module on the CPU, with its own copy of any module in `blueprint`.

    With a `seed`, the weights that are not given are drawn at random.
    """
    with isolated(seed or 0):
        import torch

        from causalkit_adapters.pyro.networks import KINDS

        network = KINDS[kind](**copy.deepcopy(dict(blueprint)))
        network.load_state_dict({name: torch.tensor(array) for name, array in weights.items()}, seed is None)
        return network.float().cpu().eval()


def train(
    network: Any,
    arrays: Sequence[np.ndarray],
    constants: Sequence[np.ndarray],
    split: tuple[np.ndarray, np.ndarray],
    epochs: Iterable[int],
    seed: int,
    **settings: Any,
) -> tuple[Weights, np.ndarray, str]:
    """The best weights, the training and validation loss of each epoch, and why it stopped.

    `arrays` have one line a row, and `constants` go whole with every batch. `split` holds the
    positions of the rows to train on and of those to validate on.
    """
    with isolated(seed):
        from causalkit_adapters.pyro.networks.training import Trainer

        return Trainer(network, arrays, constants, split, seed, **settings).run(epochs)


@backend("Pyro")
def call(method: Any, *arrays: np.ndarray) -> tuple[np.ndarray, ...]:
    """What a trained network's method gives for these rows. An array with one row stands for all."""
    import torch

    rows = max(map(len, arrays))
    full = [np.broadcast_to(array, (rows, *array.shape[1:])) for array in arrays]
    step = max(1, CHUNK_NUMBERS // sum(array[0].size for array in full))
    with torch.no_grad():
        pieces = [
            method(*(torch.tensor(array[start : start + step], dtype=torch.float32) for array in full))
            for start in range(0, rows, step)
        ]
    return tuple(torch.cat(parts).double().numpy() for parts in zip(*pieces, strict=True))


@backend("torch")
def is_module(thing: Any) -> bool:
    import torch

    return isinstance(thing, torch.nn.Module)
