"""SVI on tensors in memory, with early stopping."""

import contextlib
import math
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np
import torch
from pyro.infer import TraceMeanField_ELBO
from torch import Tensor

from causalkit_adapters.errors import BackendError
from causalkit_adapters.pyro.networks.layers import Program

PATIENCE = 12
"""Training stops after this many epochs without a real gain on the held-out rows."""

LEAST_GAIN = 1e-4
"""A real gain, in nats for each number in a row."""

VALIDATION_BATCH = 512


def train(
    network: Program,
    arrays: Sequence[np.ndarray],
    constants: Sequence[np.ndarray],
    split: tuple[np.ndarray, np.ndarray],
    epochs: Iterable[int],
    seed: int,
    batch_size: int,
    learning_rate: float,
    device: str | None,
) -> tuple[dict[str, np.ndarray], np.ndarray, str]:
    """See `deep.train`. The step size halves whenever the validation loss stalls."""
    place = _device(device)
    tensors, shared = ([torch.tensor(a, dtype=torch.float32, device=place) for a in part] for part in (arrays, constants))
    training, validation = (torch.tensor(rows, device=place) for rows in split)
    optimiser = torch.optim.Adam(network.to(place).parameters(), learning_rate, fused=True)
    schedule = torch.optim.lr_scheduler.ReduceLROnPlateau(
        optimiser, factor=0.5, patience=PATIENCE // 4, threshold=0
    )
    elbo = TraceMeanField_ELBO(max_plate_nesting=1)

    def loss(rows: Tensor) -> Tensor:
        batch = network.completed(*(tensor[rows] for tensor in tensors), *shared)
        return elbo.differentiable_loss(network.model, network.guide, *batch)

    best, lowest, last_gain, losses, ending = {}, math.inf, 0, [], "epochs"
    try:
        with _seeded(place, seed):
            for epoch in epochs:
                network.train()
                fitted = _epoch(loss, optimiser, training, batch_size)
                network.eval()
                # The same noise every time, so that only the weights differ between epochs.
                with torch.no_grad(), _seeded(place, seed):
                    held = float(sum(map(loss, validation.split(VALIDATION_BATCH)))) / len(validation)
                losses.append((fitted, held))
                schedule.step(held)
                if held < lowest - LEAST_GAIN * arrays[1][0].size:
                    last_gain = epoch
                if held < lowest:
                    best, lowest = _weights(network), held
                if epoch - last_gain >= PATIENCE:
                    ending = "converged"
                    break
    except KeyboardInterrupt:
        if not best:
            raise
        ending = "interrupted"
    except (FloatingPointError, ValueError) as error:
        # Pyro's validation raises a ValueError as soon as a parameter is not a number.
        if isinstance(error, ValueError) and "satisfy the constraint" not in str(error):
            raise
        ending = "diverged"
    if not best:
        raise BackendError("Training diverged in its first epoch. Try a smaller learning_rate=.")
    return best, np.array(losses), ending


def _epoch(
    loss: Callable[[Tensor], Tensor], optimiser: torch.optim.Optimizer, rows: Tensor, batch_size: int
) -> float:
    """One pass over the rows, and its mean loss. Batches are even, so that none holds a lone row."""
    total = 0.0
    for batch in rows[torch.randperm(len(rows))].tensor_split(math.ceil(len(rows) / batch_size)):
        optimiser.zero_grad()
        found = loss(batch)
        if not math.isfinite(total := total + found.item()):
            raise FloatingPointError
        (found / len(batch)).backward()
        optimiser.step()
    return total / len(rows)


def _weights(network: Program) -> dict[str, np.ndarray]:
    return {name: tensor.cpu().numpy().copy() for name, tensor in network.state_dict().items()}


def _device(name: str | None) -> torch.device:
    try:
        return torch.zeros(1, device=name or ("cuda" if torch.cuda.is_available() else "cpu")).device
    except (RuntimeError, AssertionError, ImportError) as error:
        reason = str(error).splitlines()[0][:120]
        raise BackendError(f'device={name!r} cannot be used here ({reason}). Try device="cpu".') from None


@contextlib.contextmanager
def _seeded(device: torch.device, seed: int) -> Iterator[None]:
    """Fixed noise on the CPU and on a GPU, whose generators are put back afterwards."""
    gpus = [device.index] if device.type == "cuda" else []
    with torch.random.fork_rng(devices=gpus):
        for generator in (torch.default_generator, *(torch.cuda.default_generators[gpu] for gpu in gpus)):
            generator.manual_seed(seed)
        yield
