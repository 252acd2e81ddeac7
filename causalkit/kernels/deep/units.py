"""Values as networks like them: flat, centred and of size about one."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from causalkit.data import Variable
from causalkit.display.images import LEAST_SIDE
from causalkit.errors import QueryError

LEAST_BACKGROUND = 0.25
"""A large enough array of any shape is an image if this share of it has the very lowest value."""

MOST_UNEVEN = 30
"""Lines of an array whose ranges differ by more than this factor are in different units, and no image."""

LEAST_SCATTER = 0.1
"""Added to the sd of each pixel, as a share of the range, so that a speck in a black corner is not odd."""

LEEWAY = 2
"""An image may be this many times odder, or fainter, than any in the data."""


class Units(NamedTuple):
    """`(value - centre) / spread`, for each number in a row.

    Pixels share one spread, the range from `black` to white, since a corner that is nearly always black
    has no scale of its own. `black` is None for anything else. The last three fields say what the images
    were like: how much each pixel varied, the largest `_oddness`, and the dimmest of their brightest pixels.
    """

    centre: np.ndarray
    spread: np.ndarray
    black: float | None = None
    scatter: np.ndarray | None = None
    oddest: float = math.inf
    faintest: float = 0

    @classmethod
    def of(cls, variable: Variable, values: np.ndarray) -> Units:
        """The units of a column with no empty cell."""
        numbers = flat(variable, values)
        centre = numbers.mean(axis=0, dtype=float)
        if variable.discrete:
            return cls(0 * centre, np.ones(1))
        if _are_pixels(variable, numbers):
            black, span = float(numbers.min()), float(np.ptp(numbers)) or 1.0
            units = cls(centre, np.array([span]), black, numbers.std(axis=0) + LEAST_SCATTER * span)
            # The mean image counts too, as a decoder's images can be as blurred as it.
            faintest = float(min(numbers.max(axis=1).min(), centre.max())) - black
            return units._replace(oddest=float(units._oddness(numbers).max()), faintest=faintest)
        varies = np.ptp(numbers, axis=0) > 0
        return cls(centre, np.where(varies, numbers.std(axis=0, dtype=float), 1.0))

    @property
    def log_volume(self) -> float:
        """What a log density loses on the way back to the data's units."""
        return float(np.log(np.broadcast_to(self.spread, self.centre.shape)).sum())

    def standard(self, variable: Variable, values: np.ndarray) -> np.ndarray:
        """Encoded values as a matrix for a network."""
        if variable.shape and not np.isfinite(values).all():
            raise QueryError(
                f"Some numbers in {variable.name} are empty or infinite. Give all of it, or none."
            )
        if self.black is not None:
            self._check_range(variable, values, self.black, self.black + self.spread[0])
            self._check_likeness(variable, flat(variable, values), self.black)
        return ((flat(variable, values) - self.centre) / self.spread).astype(np.float32)

    def natural(self, variable: Variable, numbers: np.ndarray) -> np.ndarray:
        """The encoded values of a node that is not discrete, from a network's matrix."""
        values = (self.centre + self.spread * numbers).reshape(-1, *variable.shape)
        return values.astype(np.float32) if variable.shape else values

    def _check_range(self, variable: Variable, values: np.ndarray, black: float, white: float) -> None:
        """Pixels from 0 to 255, put to a model of pixels from 0 to 1, would get confident nonsense."""
        # A flow's own samples have stray pixels, so each image is judged by its mean.
        margin, means = white - black, flat(variable, values).mean(axis=1)
        if means.min() < black - margin or means.max() > white + margin:
            raise QueryError(
                f"The pixels of {variable.name} run from {values.min():.4g} to {values.max():.4g}, but in "
                f"the data they ran from {black:.4g} to {white:.4g}. Scale them in the same way."
            )

    def _check_likeness(self, variable: Variable, numbers: np.ndarray, black: float) -> None:
        """So would negatives, noise or pixels scaled down. A few in a batch are left to be outliers."""
        if np.median(numbers.max(axis=1)) - black < self.faintest / LEEWAY:
            raise QueryError(
                f"This {variable.name} is far fainter than any in the data, whose pixels ran from "
                f"{black:.4g} to {black + self.spread[0]:.4g}. Scale them in the same way."
            )
        if np.median(self._oddness(numbers)) > LEEWAY * self.oddest:
            raise QueryError(
                f"This {variable.name} is unlike any in the data, so the network could only guess. Prepare "
                "it in the same way: check that light and dark are not swapped, and its scale and position."
            )

    def _oddness(self, numbers: np.ndarray) -> np.ndarray:
        """How far each image lies from the mean one."""
        return np.linalg.norm((numbers - self.centre) / self.scatter, axis=1)


def flat(variable: Variable, values: np.ndarray) -> np.ndarray:
    """One line of numbers for each row. A state is one-hot, and an empty discrete cell is all zeros."""
    if variable.discrete:
        return np.reshape(values, (-1, 1)) == np.arange(variable.size)
    return np.reshape(values, (-1, width(variable)))


def width(variable: Variable) -> int:
    """The length of a line of `flat`."""
    return variable.size if variable.discrete else math.prod(variable.shape)


def _are_pixels(variable: Variable, numbers: np.ndarray) -> bool:
    if width(variable) < LEAST_SIDE**2:
        return False
    if np.mean(numbers == numbers.min()) >= LEAST_BACKGROUND:
        return True
    if sum(side >= LEAST_SIDE for side in variable.shape) < 2:
        return False
    return bool(numbers.min() >= 0 and numbers.max() <= 1) or _share_units(
        numbers.reshape(-1, *variable.shape)
    )


def _share_units(arrays: np.ndarray) -> bool:
    """Whether the lines along each axis have like ranges, which readings of several sensors do not."""
    axes = range(arrays.ndim)
    ranges = [np.ptp(arrays, axis=tuple(other for other in axes if other != axis)) for axis in axes[1:]]
    return all((lines[lines > 0] * MOST_UNEVEN >= lines.max()).all() for lines in ranges)
