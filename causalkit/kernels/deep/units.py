"""Values as networks like them: flat, centred and of size about one."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from causalkit.data import Variable
from causalkit.errors import QueryError

LEAST_BACKGROUND = 0.25
"""A flat array of at least `FEWEST_PIXELS` is an image if this share of it has the very lowest value."""

FEWEST_PIXELS = 36


class Units(NamedTuple):
    """`(value - centre) / spread`, for each number in a row.

    Pixels share one spread, the range from `black` to white, since a corner that is nearly always black
    has no scale of its own. `black` is None for anything else.
    """

    centre: np.ndarray
    spread: np.ndarray
    black: float | None = None

    @classmethod
    def of(cls, variable: Variable, values: np.ndarray) -> Units:
        """The units of a column with no empty cell."""
        numbers = flat(variable, values)
        centre = numbers.mean(axis=0, dtype=float)
        if variable.discrete:
            return cls(0 * centre, np.ones(1))
        if _are_pixels(variable, numbers):
            return cls(centre, np.array([float(np.ptp(numbers)) or 1.0]), float(numbers.min()))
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
        return ((flat(variable, values) - self.centre) / self.spread).astype(np.float32)

    def natural(self, variable: Variable, numbers: np.ndarray) -> np.ndarray:
        """The encoded values of a node that is not discrete, from a network's matrix."""
        values = (self.centre + self.spread * numbers).reshape(-1, *variable.shape)
        return values.astype(np.float32) if variable.shape else values

    def _check_range(self, variable: Variable, values: np.ndarray, black: float, white: float) -> None:
        """Pixels from 0 to 255, put to a model of pixels from 0 to 1, would get confident nonsense."""
        margin = 2 * (white - black)
        if values.min() < black - margin or values.max() > white + margin:
            raise QueryError(
                f"The pixels of {variable.name} run from {values.min():.4g} to {values.max():.4g}, but in "
                f"the data they ran from {black:.4g} to {white:.4g}. Scale them in the same way."
            )


def flat(variable: Variable, values: np.ndarray) -> np.ndarray:
    """One line of numbers for each row. A state is one-hot, and an empty discrete cell is all zeros."""
    if variable.discrete:
        return np.reshape(values, (-1, 1)) == np.arange(variable.size)
    return np.reshape(values, (-1, width(variable)))


def width(variable: Variable) -> int:
    """The length of a line of `flat`."""
    return variable.size if variable.discrete else math.prod(variable.shape)


def _are_pixels(variable: Variable, numbers: np.ndarray) -> bool:
    if width(variable) < FEWEST_PIXELS:
        return False
    return len(variable.shape) > 1 or np.mean(numbers == numbers.min()) >= LEAST_BACKGROUND
