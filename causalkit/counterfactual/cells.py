"""A number of which a question asks only ranges is as good as discrete: its states are the cells between."""

from __future__ import annotations

import math
from collections.abc import Iterable
from itertools import pairwise

import numpy as np

from causalkit.query.terms import Between

_CLOSED = {(True, True): "both", (True, False): "left", (False, True): "right", (False, False): "neither"}


def partition(ranges: Iterable[Between]) -> list[Between]:
    """The fewest cells, rising, of which each range is a union. An end may have weight, as a count's has."""
    # A cut is a number, and whether that number itself falls below the cut.
    cuts = {(-math.inf, True), (math.inf, False)}
    for seen in ranges:
        ends = (seen.low, seen.closed in ("right", "neither")), (seen.high, seen.closed in ("right", "both"))
        cuts.update(cut for cut in ends if math.isfinite(cut[0]))
    return [Between(a, b, _CLOSED[not under, within]) for (a, under), (b, within) in pairwise(sorted(cuts))]


def inside(cells: Iterable[Between]) -> np.ndarray:
    """One number from each cell."""
    largest = np.finfo(float).max
    return np.array([max(cell.low, -largest) / 2 + min(cell.high, largest) / 2 for cell in cells])
