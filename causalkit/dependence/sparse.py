"""A p-value for G that holds on sparse tables, without simulation.

G splits exactly into the G of one 2x2 table for each degree of freedom (Lancaster 1949). Under
independence each of these is hypergeometric given its own margins, so its mean and variance can be
summed term by term, however few rows it has.
"""

import numpy as np

WELL_FILLED = 10
"""From this expected count on, a 2x2 table's moments are those of Williams's correction."""


def p_value(table: np.ndarray) -> float:
    """The tail of G on counts with axes (x, y, stratum), as a shifted chi-square with G's moments."""
    from scipy.special import chdtrc

    count, row, column, total = _fourfold(np.rint(table))
    thin = row * column < WELL_FILLED * total
    mean, variance = _exact_moments(row[thin], column[thin], total[thin])
    full = 1 + excess(np.array([row, total - row])[:, ~thin], np.array([column, total - column])[:, ~thin])
    mean, variance = mean + full.sum(), variance + 2 * full @ full
    g, log_chance = _g_and_log_chance(count, row, column, total)
    dof = max(variance / 2, 1)
    tail = chdtrc(dof, max(g.sum() - mean + dof, 0))
    # A smooth tail misses the lump of probability on the observed table, which is large in a tiny one.
    return min(float(tail + np.exp(log_chance.sum())), 1.0)


def excess(across: np.ndarray, down: np.ndarray) -> np.ndarray:
    """By how much G's mean exceeds its degrees of freedom in each stratum (Williams 1976)."""
    total = across.sum(axis=0)
    x, y = ((total / np.where(margin > 0, margin, np.inf)).sum(axis=0) - 1 for margin in (across, down))
    return x * y / (6 * total)


def _fourfold(table: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Each 2x2 part that is free to vary: its rarest cell, that cell's margins, and its total."""
    # Common states come first, so that the parts do not hang on how the states are spelt.
    table = table[np.argsort(-table.sum(axis=(1, 2)))][:, np.argsort(-table.sum(axis=(0, 2)))]
    leftward, upward = table.cumsum(axis=1), table.cumsum(axis=0)
    count, row, column, total = (
        part[1:, 1:].ravel() for part in (table, leftward, upward, leftward.cumsum(axis=0))
    )
    free = (row > 0) & (row < total) & (column > 0) & (column < total)
    count, row, column, total = count[free], row[free], column[free], total[free]
    count, row = np.where(2 * row > total, column - count, count), np.minimum(row, total - row)
    count, column = np.where(2 * column > total, row - count, count), np.minimum(column, total - column)
    return count, row, column, total


def _exact_moments(row: np.ndarray, column: np.ndarray, total: np.ndarray) -> tuple[float, float]:
    """The summed means and variances of G, over every count that each rarest cell could have held."""
    expected = row * column / total
    most = np.minimum(np.minimum(row, column), expected + 5 * np.sqrt(expected) + 3)
    part, count = np.nonzero(np.arange(4 * WELL_FILLED) <= most[:, None])
    g, log_chance = _g_and_log_chance(count, row[part], column[part], total[part])
    weighted = np.exp(log_chance) * g
    means = np.bincount(part, weighted)
    return means.sum(), weighted @ g - means @ means


def _g_and_log_chance(
    count: np.ndarray, row: np.ndarray, column: np.ndarray, total: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A 2x2 table's G, and the logarithm of its hypergeometric probability."""
    from scipy.special import gammaln

    cells = [count, row - count, column - count, total - row - column + count]
    terms = np.array([*cells, total, row, total - row, column, total - column])
    signs = np.array([1.0, 1, 1, 1, 1, -1, -1, -1, -1])
    return 2 * signs @ (terms * np.log(np.maximum(terms, 1))), -signs @ gammaln(terms + 1)
