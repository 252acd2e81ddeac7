"""The columns of a regression that allows for curves and interactions."""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from causalkit.data import Dataset
from causalkit.dependence.outcome import Nodes

MOST_STATES = 20
"""The states of a discrete variable beyond its commonest so many are treated as one."""


def columns(rows: Dataset, names: Nodes) -> np.ndarray:
    """These variables side by side as numbers. Labels become indicators, and arrays are flattened."""
    blocks = [
        rows.numbers(name).reshape(len(rows), -1)
        if rows.schema[name].numeric
        else indicators(rows[name], rows.weights)
        for name in names
    ]
    return np.hstack([np.empty((len(rows), 0)), *blocks])


def indicators(codes: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """A 0/1 column for each of the commonest states but the rarest of them."""
    sizes = np.bincount(codes, weights)
    common = np.argsort(-sizes, kind="stable")[: min(int(np.count_nonzero(sizes)), MOST_STATES) - 1]
    return (codes[:, None] == common).astype(float)


def products(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Every column of `a` times every column of `b`."""
    return (a[:, :, None] * b[:, None, :]).reshape(len(a), -1)


def spline(values: np.ndarray, weights: np.ndarray, pieces: float) -> np.ndarray:
    """A cubic B-spline basis, less one column since it sums to one: two more columns than pieces."""
    from scipy.interpolate import BSpline

    # Knots crowd towards the extreme quantiles, where rows are few but the curve has far to go.
    levels = (1 - np.cos(np.linspace(0, np.pi, max(int(pieces), 1) + 1))) / 2
    knots = np.unique(np.quantile(values, levels, weights=weights, method="inverted_cdf"))
    return BSpline.design_matrix(values, np.pad(knots, 3, "edge"), 3, extrapolate=True).toarray()[:, 1:]


def flexible(
    numbers: np.ndarray, labels: Sequence[np.ndarray], weights: np.ndarray, budget: int
) -> np.ndarray:
    """The columns of `numbers`, and their curves and products with each other and with the coded `labels`.

    The most needed terms come first, until there are `budget` of them.
    """
    terms, room = [numbers], budget - numbers.shape[1]
    for block in _blocks(list(numbers.T), labels, weights, budget) if numbers.size else ():
        if room <= 0:
            break
        terms.append(block[:, :room])
        room -= block.shape[1]
    return np.hstack(terms)


def _blocks(
    numbers: Sequence[np.ndarray], labels: Sequence[np.ndarray], weights: np.ndarray, budget: int
) -> Iterator[np.ndarray]:
    pieces = min(1.5 * weights.sum() ** (1 / 3), 0.6 * budget / len(numbers) - 2)
    yield from (spline(number, weights, pieces) for number in numbers)

    groups = [indicators(codes, weights) for codes in labels]
    spare = max(budget - len(numbers) * (pieces + 3) - len(numbers) ** 2, 0)
    pairs, slopes = math.comb(len(numbers), 2), len(numbers) * sum(group.shape[1] for group in groups)
    width = max((w for w in range(int(pieces) + 3) if pairs * w * w + slopes * w <= spare), default=0)
    lines = [number[:, None] for number in numbers]
    curves = [spline(number, weights, width - 2) for number in numbers]
    for forms in (lines, curves):
        yield from (products(a, b) for a, b in combinations(forms, 2))
        yield from (products(group, form) for group in groups for form in forms)
        yield from (products(products(a, b), c) for a, b, c in combinations(forms, 3) if forms is lines)
    for a, b in combinations(lines, 2):
        yield from (products(a * b, group) for group in groups)
