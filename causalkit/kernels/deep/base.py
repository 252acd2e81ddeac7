"""What the deep kernels share: their inputs, their training, and how they are shown and saved."""

from __future__ import annotations

import math
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pandas as pd

from causalkit.data import Dataset
from causalkit.display import images
from causalkit.display.card import Card, number
from causalkit.errors import BackendError, ModelError
from causalkit.kernels.deep import gaps
from causalkit.kernels.deep.units import Units, width
from causalkit.kernels.protocol import Family, Kernel, Values
from causalkit_adapters.laws import Law
from causalkit_adapters.progress import progress
from causalkit_adapters.pyro import PyroAdapter
from causalkit_adapters.pyro.deep import Weights

if TYPE_CHECKING:
    from matplotlib.figure import Figure

EPOCHS = 500
LEARNING_RATE = 2e-3
HELD_OUT = 0.1
FEWEST_ROWS = 20
MOST_REPEATS = 100_000
"""With `counts`, an epoch holds each row as often as it occurred, scaled down to this many in all."""

_FLAGS = {
    "interrupted": "Training of {} was interrupted after {} epochs. It keeps the best weights so far.",
    "epochs": "Training of {} was still improving after its {} epochs. Allow more with epochs=.",
    "diverged": "Training of {} diverged after {} epochs, and keeps its best weights. Lower learning_rate=.",
}


class Deep(Kernel):
    """A kernel that holds the weights of a neural network, trained by Pyro's SVI."""

    kind: ClassVar[str]
    """The adapter's name for the network."""

    saved: ClassVar[tuple[str, ...]] = (
        "hidden",
        "weights",
        "losses",
        "ending",
        "seen",
        "left_out",
        "unlabelled_rows",
    )

    weights: Weights | None = None
    units: Mapping[str, Units]
    losses: np.ndarray
    ending: str
    """Why training stopped: "converged", "epochs", "interrupted" or "diverged"."""
    seen: Mapping[str, np.ndarray]
    """For each discrete parent, which states the training rows held."""
    unlabelled_rows: int
    left_out: int
    """The rows that could teach nothing."""
    modules: Mapping[str, Any] = {}
    """The user's own torch modules, which are copied and never changed."""

    def __init__(
        self,
        modules: Mapping[str, Any],
        hidden: int | Sequence[int] | None,
        epochs: int,
        batch_size: int | None,
        learning_rate: float,
        device: str | None,
    ) -> None:
        self.modules = {role: module for role, module in modules.items() if module is not None}
        for role, module in self.modules.items():
            if not PyroAdapter.is_module(module):
                raise ModelError(f"{role}= takes a torch module such as nn.Sequential(...), not {module!r}.")
        widths = list(hidden) if isinstance(hidden, list | tuple) and hidden else [hidden]
        self.hidden = None if hidden is None else [self._whole("hidden", size) for size in widths]
        self.epochs = self._whole("epochs", epochs)
        self.batch_size = None if batch_size is None else self._whole("batch_size", batch_size)
        if not isinstance(learning_rate, Real) or not 0 < learning_rate < math.inf:
            raise ModelError(f"learning_rate= must be a number above 0, not {learning_rate!r}.")
        self.learning_rate: float = learning_rate
        self.device: str | None = None if device is None else str(device)

    @property
    def complete(self) -> bool:
        return self.weights is not None

    @cached_property
    def module(self) -> Any:
        """The trained torch module, on the CPU. Its `model` and `guide` methods are the Pyro programs."""
        weights = self._trained()
        return PyroAdapter.build_network(self.kind, self._blueprint(), weights)

    @property
    def history(self) -> pd.DataFrame:
        """The loss of the average row in each epoch: minus its ELBO, with the node in standard units."""
        self._trained()
        epochs = pd.RangeIndex(1, len(self.losses) + 1, name="epoch")
        return pd.DataFrame(self.losses, epochs, ["training", "validation"], copy=True)

    def plot(self) -> Figure:
        """The loss on the training rows and on the held-out rows, epoch by epoch."""
        return images.losses(self.history, self._title())

    def bind(self, family: Family) -> Self:
        for variable in (family.node, *family.parents):
            if variable.type == "text":
                raise ModelError(
                    f"{self.label} for {family.node.name} cannot read {variable.name}, which is text."
                )
        return super().bind(family)

    def fit(self, rows: Dataset, seed: int) -> Self:
        family = self.family
        fillable = [parent.name for parent in family.parents if parent.discrete and self.semi_supervised]
        usable = rows.take(rows.present(set(family.names).difference(fillable)) & (rows.weights > 0))
        training, validation = self._split(usable, np.random.default_rng(seed))
        taught = replace(usable.take(training), counts=None)
        kernel = self._sized().replace(
            units={v.name: Units.of(v, usable[v.name]) for v in (*family.parents, family.node)},
            seen={p.name: taught.tally([p.name]) > 0 for p in family.parents if p.discrete},
            observations=usable.total,
            unlabelled_rows=round(usable.weights @ ~usable.present(family.names)),
            left_out=round(rows.total - usable.total),
        )
        try:
            start = PyroAdapter.build_network(self.kind, kernel._blueprint(), kernel._start(taught), seed)
            trained = kernel._train(start, usable, training, validation, seed)
        except BackendError as error:
            raise ModelError(f"{self.label} for {family.node.name} could not be trained. {error}") from error
        return trained._calibrated(usable.take(validation))._flagged()

    def unseen(self, parents: Values) -> np.ndarray | None:
        strange = [~seen[parents[name]] for name, seen in self.seen.items() if not seen.all()]
        return np.any(np.broadcast_arrays(*strange), axis=0) if strange else None

    def record(self) -> dict[str, Any] | None:
        if self.modules or self.weights is None:
            return None
        units = {name: units._asdict() for name, units in self.units.items()}
        return {**(super().record() or {}), "units": units}

    @classmethod
    def restore(cls, record: Mapping[str, Any], family: Family) -> Self:
        units = {name: Units(**fields) for name, fields in record["units"].items()}
        return super().restore(record, family).replace(units=units)._flagged()

    @abstractmethod
    def _sized(self) -> Self:
        """A copy whose layers have sizes, chosen to suit the family where the user gave none."""

    @abstractmethod
    def _blueprint(self) -> dict[str, Any]:
        """The arguments of the adapter's network."""

    def _split(self, rows: Dataset, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """The positions of the training rows and the held-out rows, each as often as it occurred."""
        if (complete := rows.complete(self.family.names).total) < FEWEST_ROWS:
            raise ModelError(
                f"{self.label} for {self.family.node.name} needs at least {FEWEST_ROWS} rows with no "
                f"empty cell, and has {complete:g}. Bring more, or choose a simpler kernel."
            )
        size = round(np.clip(rows.total, len(rows), max(len(rows), MOST_REPEATS)))
        # Evenly spaced draws repeat a row exactly as often as a whole count says.
        marks = (np.arange(size) + rng.uniform(0.01, 0.99)) * rows.total / size
        order = rng.permutation(np.searchsorted(rows.weights.cumsum(), marks))
        # Sorting by completeness gives the labelled rows, however few, their share of both parts.
        order = order[np.argsort(rows.present(self.family.names)[order], kind="stable")]
        held = np.arange(size) % round(1 / HELD_OUT) == 0
        return order[~held], order[held]

    def _train(
        self, network: Any, rows: Dataset, training: np.ndarray, validation: np.ndarray, seed: int
    ) -> Self:
        fillings = gaps.fillings(self.family, rows)
        weights, losses, ending = PyroAdapter.train_network(
            network,
            [*self._arrays(rows), *fillings[:1]],
            fillings[1:],
            (gaps.emphasised(training, rows.present(self.family.names)), validation),
            progress(range(self.epochs), f"Training {self.family.node.name}"),
            seed,
            batch_size=self.batch_size or self._batch_size(len(training)),
            learning_rate=self.learning_rate,
            device=self.device,
        )
        return self.replace(weights=weights, losses=losses, ending=ending)

    def _start(self, rows: Dataset) -> Weights:
        """The weights that do not start at random."""
        return {}

    def _calibrated(self, held_out: Dataset) -> Self:
        """The trained kernel, after any last adjustment on rows that it has not learned from."""
        return self

    def _batch_size(self, rows: int) -> int:
        return int(np.clip(rows // 16, 32, 1024))

    def _arrays(self, rows: Dataset) -> list[np.ndarray]:
        """What the network trains on, row by row."""
        context = self._context(rows.columns)
        return [
            np.broadcast_to(context, (len(rows), context.shape[1])),
            self._target(rows[self.family.node.name]),
        ]

    def _context(self, parents: Values) -> np.ndarray:
        """The parents as one matrix. With no parents, a single zero stands for every row."""
        blocks = [self.units[p.name].standard(p, parents[p.name]) for p in self.family.parents]
        rows = max(map(len, blocks), default=1)
        blocks = [np.broadcast_to(block, (rows, block.shape[1])) for block in blocks]
        return np.hstack(blocks or [np.zeros((1, 1), dtype=np.float32)])

    @property
    def _context_width(self) -> int:
        return sum(map(width, self.family.parents)) or 1

    @property
    def _own(self) -> Units:
        return self.units[self.family.node.name]

    def _target(self, values: np.ndarray) -> np.ndarray:
        return self._own.standard(self.family.node, values)

    def _flagged(self) -> Self:
        flag = _FLAGS.get(self.ending)
        return self.replace(flags=(flag.format(self.family.node.name, len(self.losses)),) if flag else ())

    def _trained(self) -> Weights:
        if self.weights is None:
            raise ModelError(f"This {self.label} is not trained. Fit the model, and use model.kernels[node].")
        return self.weights

    def _whole(self, setting: str, value: Any) -> int:
        if isinstance(value, bool) or not isinstance(value, Integral) or value < 1:
            raise ModelError(
                f"{setting}= of {type(self).__name__} takes whole numbers from 1 up, not {value!r}."
            )
        return int(value)

    def _facts(self) -> dict[str, Any]:
        best = int(self.losses[:, 1].argmin())
        return {
            "hidden layers": " and ".join(map(str, self.hidden or ())),
            "your modules": " and ".join(self.modules),
            "rows": f"{number(round(self.observations))}, of which {HELD_OUT:.0%} were held out",
            "unlabelled rows": self.unlabelled_rows or None,
            "rows left out": self.left_out or None,
            "epochs": f"{len(self.losses)}, with the weights of epoch {best + 1} kept",
            "validation loss": self.losses[best, 1],
        }

    def _card(self) -> Card:
        if self.weights is None:
            return super()._card()
        return Card(self._title(), self.flags, facts=self._facts(), pictures=[images.Picture(self.plot)])


class Generative(Deep):
    """A deep kernel that turns noise into its node. It is `Structural`, and its law follows from that."""

    def noise(self, size: int, rng: np.random.Generator) -> np.ndarray:
        return rng.standard_normal((size, width(self.family.node)))

    @abstractmethod
    def forward(self, parents: Values, noise: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def abduct(
        self, parents: Values, values: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]: ...

    def law(self, parents: Values) -> Law:
        self._trained()
        return _Generated(self, parents)

    def bind(self, family: Family) -> Self:
        if (node := family.node).discrete:
            raise ModelError(
                f"{self.label} needs an image, a vector or a continuous node, and {node.name} is {node}. "
                f"Use Neural(), or types={{{node.name!r}: 'continuous'}}."
            )
        return super().bind(family)

    def _log_density(self, parents: Values, values: np.ndarray) -> np.ndarray:
        return self.abduct(parents, values, np.random.default_rng(0))[1]


@dataclass(frozen=True)
class _Generated:
    kernel: Generative
    parents: Values

    def sample(self, size: int, rng: np.random.Generator) -> np.ndarray:
        return self.kernel.forward(self.parents, self.kernel.noise(size, rng))

    def log_prob(self, values: np.ndarray) -> np.ndarray:
        return self.kernel._log_density(self.parents, values)
