"""Seeds, and the random streams that come from them."""

import zlib
from numbers import Integral
from typing import Any

import numpy as np

from causalkit.errors import QueryError


def as_seed(seed: Any) -> int:
    """The user's seed, once it is found to suit every backend."""
    if not isinstance(seed, int | Integral) or not 0 <= int(seed) < 2**32:
        raise QueryError(f"seed must be a whole number from 0 to 2**32 - 1, not {seed!r}.")
    return int(seed)


def generator(seed: int, node: str) -> np.random.Generator:
    """A node's own random stream. It is the same in every query, so that halves of a contrast pair up."""
    return np.random.default_rng([seed, zlib.crc32(node.encode(errors="replace"))])
