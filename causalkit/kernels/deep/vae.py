"""A conditional variational autoencoder."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from causalkit.data import Dataset, read
from causalkit.display.images import Gallery
from causalkit.errors import DataError
from causalkit.kernels.deep import calibration
from causalkit.kernels.deep.base import EPOCHS, LEARNING_RATE, Generative
from causalkit.kernels.deep.units import width
from causalkit.kernels.protocol import Values
from causalkit.names import listing
from causalkit_adapters.pyro import PyroAdapter
from causalkit_adapters.pyro.deep import Weights

PROPOSALS = 12
"""How many codes are tried for each row, to estimate its likelihood or to draw from its posterior."""

PIXEL_SD = 1.4
"""The sd of a pixel's noise in a 28 by 28 image, as a multiple of how much the pixels vary in the data."""

FADE = 0.2
"""How fast a counterfactual loses the detail that the decoder missed (see `VAE._detailed`)."""


class VAE(Generative):
    """A conditional variational autoencoder, whose latent code stands for the causes left out of the graph.

    `latent` is the length of the code, and `hidden` the widths of the dense layers; both follow the size
    of the node by default. `encoder` is a torch module of your own from the node's values to any number of
    features, and `decoder` one from `hidden[0]` features back to the node's shape. Rows that lack a
    discrete parent still train it. Sohn, Lee and Yan (2015); Kingma et al. (2014).

    >>> from sklearn.datasets import load_digits
    >>> from causalkit import Model
    >>> digits = load_digits()
    >>> model = Model("digit -> image", {"image": VAE(epochs=3)})
    >>> model = model.fit({"digit": digits.target, "image": digits.images})
    >>> model.sample(5, do={"digit": 7})["image"].shape
    (5, 8, 8)
    """

    kind = "autoencoder"
    semi_supervised = True
    saved = (*Generative.saved, "latent", "temperature")

    temperature: float = 1
    """What the log likelihood of an array is divided by, so that P(causes | image) is calibrated."""

    def __init__(
        self,
        *,
        latent: int | None = None,
        encoder: Any = None,
        decoder: Any = None,
        hidden: int | Sequence[int] | None = None,
        epochs: int = EPOCHS,
        batch_size: int | None = None,
        learning_rate: float = LEARNING_RATE,
        device: str | None = None,
    ) -> None:
        self.latent = None if latent is None else self._whole("latent", latent)
        super().__init__(
            {"encoder": encoder, "decoder": decoder}, hidden, epochs, batch_size, learning_rate, device
        )

    def reconstruct(self, data: Mapping[str, Any]) -> Gallery:
        """One case or a batch, with the node and its parents, beside what the code keeps of each."""
        self._trained()
        node, variables = self.family.node, {v.name: v for v in (*self.family.parents, self.family.node)}
        if not all(name in getattr(data, "keys", tuple)() for name in variables):
            raise DataError(f"reconstruct takes a dict that holds {listing(variables)}, as fit does.")
        if isinstance(data, Mapping) and np.shape(data[node.name]) == node.shape:
            data = {name: np.array([value]) for name, value in data.items()}
        rows = read(data, self.family.names, declared=variables)
        if rows[node.name].shape[1:] != node.shape or not rows.present(variables).all():
            raise DataError(f"Give whole rows of {listing(variables)}, where {node.name} is {node} in each.")
        context = self._context(rows.columns)
        code, _ = PyroAdapter.call_network(self.module.encode, context, self._target(rows[node.name]))
        mean, _ = PyroAdapter.call_network(self.module.moments, context, code)
        seen = {name: variable.decode(rows[name]) for name, variable in variables.items()}
        return Gallery({**seen, "reconstruction": self._own.natural(node, mean)})

    def noise(self, size: int, rng: np.random.Generator) -> np.ndarray:
        """The code, and then what it leaves unexplained. A new image has no such detail."""
        code = rng.standard_normal((size, self.module.latent))
        if self._own.black is None:
            return np.hstack([code, super().noise(size, rng)])
        return np.hstack([code, np.zeros((size, 2 * width(self.family.node)), np.float32)], dtype=np.float32)

    def forward(self, parents: Values, noise: np.ndarray) -> np.ndarray:
        code, rest = np.split(noise, [self.module.latent], axis=1)
        mean, sd = PyroAdapter.call_network(self.module.moments, self._context(parents), code)
        values = (
            mean + sd * rest if self._own.black is None else self._detailed(mean, *np.split(rest, 2, axis=1))
        )
        return self._own.natural(self.family.node, values)

    def abduct(
        self, parents: Values, values: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """The guide only proposes codes. One is drawn by its importance weight, which corrects the guide."""
        context, target = self._context(parents), self._target(values)
        rows = max(len(context), len(target))
        shocks = rng.standard_normal((rows, PROPOSALS, self.module.latent))
        codes, log_weights = PyroAdapter.call_network(self.module.propose, context, target, shocks)
        code = codes[np.arange(rows), (log_weights + rng.gumbel(size=log_weights.shape)).argmax(axis=1)]
        mean, sd = PyroAdapter.call_network(self.module.moments, context, code)
        rest = [(target - mean) / sd] if self._own.black is None else [mean, target - mean]
        return np.hstack([code, *rest]), self._averaged(log_weights)

    def _detailed(self, mean: np.ndarray, before: np.ndarray, detail: np.ndarray) -> np.ndarray:
        """`mean` with the `detail` that the decoder missed when it drew this unit as `before`.

        The detail belongs to the old drawing, and would show as a ghost in a very different one. So it is
        kept in full where nothing changed, and fades as the change outgrows it.
        """
        size = np.square(detail).sum(axis=1, keepdims=True)
        if not size.any():
            return mean
        kept = size / (size + FADE * np.square(mean - before).sum(axis=1, keepdims=True) + 1e-30)
        black, seen = self._black, before + detail
        return (mean + kept * detail).clip(np.minimum(black, seen), np.maximum(black + 1, seen))

    def _log_density(self, parents: Values, values: np.ndarray) -> np.ndarray:
        # Every row and every call share these shocks, so a row's number does not depend on its batch.
        half = np.random.default_rng(0).standard_normal((1, PROPOSALS // 2, self.module.latent))
        shocks = np.concatenate([half, -half], axis=1)
        return self._averaged(
            PyroAdapter.call_network(
                self.module.propose, self._context(parents), self._target(values), shocks
            )[1]
        )

    def _averaged(self, log_weights: np.ndarray) -> np.ndarray:
        log_mean = np.logaddexp.reduce(log_weights, axis=1) - np.log(PROPOSALS)
        return (log_mean - self._own.log_volume) / self.temperature

    @property
    def _black(self) -> Any:
        """A black image in standard units, or None if the node holds no pixels."""
        own = self._own
        return None if own.black is None else (own.black - own.centre) / own.spread

    def _sized(self) -> Self:
        size = width(self.family.node)
        hidden = self.hidden or [64 if size < 32 else 128 if size < 256 else 256] * 2
        return self.replace(hidden=hidden, latent=self.latent or min(size, 8 if size < 256 else 12))

    def _blueprint(self) -> dict[str, Any]:
        return {
            "context": self._context_width,
            "inputs": sum(1 if parent.discrete else width(parent) for parent in self.family.parents) or 1,
            "shape": self.family.node.shape or (1,),
            "hidden": self.hidden,
            "latent": self.latent,
            "black": self._black,
            "encoder": self.modules.get("encoder"),
            "decoder": self.modules.get("decoder"),
        }

    def _start(self, rows: Dataset) -> Weights:
        from sklearn.linear_model import RidgeCV

        context, target = self._arrays(rows.complete(self.family.names))
        ridge = RidgeCV(np.logspace(0, 5, 6)).fit(context.astype(float), target)
        slopes, intercept = np.reshape(ridge.coef_, (target.shape[1], -1)), np.reshape(ridge.intercept_, -1)
        if self._own.black is None:
            sd = (target - context @ slopes.T - intercept).std(axis=0) / 2
        else:
            # A learned sd would shrink until the code carried everything, the parents too. The larger the
            # image, the more of its pixels say the same thing, and the less each should count.
            sd = np.full(target.shape[1], PIXEL_SD * target.std() * (target.shape[1] / 784) ** (1 / 3))
        return {"baseline.weight": slopes, "baseline.bias": intercept, "log_sd": np.log(sd.clip(0.01))}

    def _batch_size(self, rows: int) -> int:
        return int(np.clip(rows // 32, 32, 128))

    def _calibrated(self, held_out: Dataset) -> Self:
        if not self.family.node.shape or not self.family.parents:
            return self
        rows = held_out.complete(self.family.names)
        pixels, unlabelled = self._own.black is not None, self.unlabelled_rows > self.observations / 2
        return self.replace(temperature=calibration.temperature(self, rows, pixels, unlabelled))

    def _facts(self) -> dict[str, Any]:
        pixels = self._own.black is not None
        return {
            "latent code": f"{self.latent} numbers",
            "likelihood": "Gaussian, with "
            + ("one fixed sd for every pixel" if pixels else "a learned sd for each number"),
            "temperature": self.temperature if self.temperature != 1 else None,
            **super()._facts(),
        }
