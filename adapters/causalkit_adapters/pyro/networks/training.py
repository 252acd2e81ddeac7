"""SVI on tensors in memory, with early stopping."""

import contextlib
import copy
import math
from collections.abc import Iterable, Iterator, Sequence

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


class Trainer:
    """A network on its device, with its rows. The step size halves whenever the validation loss stalls.

    What is validated and kept is a running average of the weights. Otherwise the best epoch would be the
    one whose last steps happened to suit the held-out rows.
    """

    def __init__(
        self,
        network: Program,
        arrays: Sequence[np.ndarray],
        constants: Sequence[np.ndarray],
        split: tuple[np.ndarray, np.ndarray],
        seed: int,
        batch_size: int,
        learning_rate: float,
        device: str | None,
    ) -> None:
        self.device, self.seed = _device(device), seed
        self.rows = [torch.tensor(array, dtype=torch.float32, device=self.device) for array in arrays]
        self.constants = [torch.tensor(array, dtype=torch.float32, device=self.device) for array in constants]
        self.training, self.validation = (torch.tensor(rows, device=self.device) for rows in split)
        self.steps = math.ceil(len(self.training) / batch_size)
        self.network = network.to(self.device).train()
        self.average, self.taken = copy.deepcopy(self.network).eval(), 0
        pairs = zip(self.average.state_dict().values(), self.network.state_dict().values(), strict=True)
        self.pairs = [(mean, latest) for mean, latest in pairs if mean.is_floating_point()]
        self.optimiser = torch.optim.Adam(self.network.parameters(), learning_rate, fused=True)
        self.schedule = torch.optim.lr_scheduler.ReduceLROnPlateau(
            self.optimiser, factor=0.5, patience=PATIENCE // 3, threshold=0
        )
        self.elbo = TraceMeanField_ELBO(max_plate_nesting=1)

    def run(self, epochs: Iterable[int]) -> tuple[dict[str, np.ndarray], np.ndarray, str]:
        """See `deep.train`."""
        best, lowest, mark, waited, losses, ending = {}, math.inf, math.inf, 0, [], "epochs"
        least_gain = LEAST_GAIN * self.rows[1].shape[1]
        try:
            with self._seeded():
                for _ in epochs:
                    losses.append((self._epoch(), held := self._validate()))
                    self.schedule.step(held)
                    if held < lowest:
                        best, lowest = self._weights(), held
                    mark, waited = (held, 0) if held < mark - least_gain else (mark, waited + 1)
                    if waited == PATIENCE:
                        ending = "converged"
                        break
        except KeyboardInterrupt:
            if not best:
                raise
            ending = "interrupted"
        except FloatingPointError:
            ending = "diverged"
        if not best:
            raise BackendError("Training diverged in its first epoch. Try a smaller learning_rate=.")
        return best, np.array(losses), ending

    def _epoch(self) -> float:
        """One pass over the training rows, and its mean loss. Batches are even, so none holds a lone row."""
        total = 0.0
        for batch in self.training[torch.randperm(len(self.training))].tensor_split(self.steps):
            self.optimiser.zero_grad()
            loss = self._loss(self.network, batch)
            (loss / len(batch)).backward()
            self.optimiser.step()
            self._update_average()
            total += loss.item()
        return total / len(self.training)

    def _update_average(self) -> None:
        """The average remembers about two epochs. torch's `AveragedModel` would add a tenth to each step."""
        self.taken += 1
        for mean, latest in self.pairs:
            mean.lerp_(latest, 1 / min(self.taken, 2 * self.steps, 100))

    @torch.no_grad()
    def _validate(self) -> float:
        """The mean loss of the held-out rows, with the same noise in every epoch."""
        with self._seeded():
            total = sum(self._loss(self.average, rows) for rows in self.validation.split(VALIDATION_BATCH))
        return float(total) / len(self.validation)

    def _loss(self, network: Program, rows: Tensor) -> Tensor:
        try:
            batch = network.completed(*(tensor[rows] for tensor in self.rows), *self.constants)
            loss = self.elbo.differentiable_loss(network.model, network.guide, *batch)
        except ValueError as error:
            # This is how validation reports a parameter that is no longer a number.
            if "satisfy the constraint" in str(error):
                raise FloatingPointError from error
            raise
        if not loss.isfinite():
            raise FloatingPointError
        return loss

    def _weights(self) -> dict[str, np.ndarray]:
        return {name: tensor.cpu().numpy().copy() for name, tensor in self.average.state_dict().items()}

    @contextlib.contextmanager
    def _seeded(self) -> Iterator[None]:
        """Fixed noise on the CPU and on a GPU, whose generators are put back afterwards."""
        gpus = [self.device.index] if self.device.type == "cuda" else []
        with torch.random.fork_rng(devices=gpus):
            for generator in (torch.default_generator, *(torch.cuda.default_generators[gpu] for gpu in gpus)):
                generator.manual_seed(self.seed)
            yield


def _device(name: str | None) -> torch.device:
    try:
        return torch.zeros(1, device=name or ("cuda" if torch.cuda.is_available() else "cpu")).device
    except (RuntimeError, AssertionError, ImportError) as error:
        reason = str(error).splitlines()[0][:120]
        raise BackendError(f'device={name!r} cannot be used here ({reason}). Try device="cpu".') from None
