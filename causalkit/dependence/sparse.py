"""A p-value for G that holds on sparse tables, without simulation.

G splits exactly into the G of one 2x2 table for each degree of freedom (Lancaster 1949). Under
independence each of these is hypergeometric given its own margins, so its mean and variance can be
summed term by term, however few rows it has.
"""

import numpy as np

WELL_FILLED = 10
"""From this expected count on, a 2x2 table's moments are those of Williams's correction."""


def p_values(strata: np.ndarray, owner: np.ndarray, tests: int) -> np.ndarray:
    """The tail of each table's G, as that of a shifted chi-square with the same mean and variance.

    `strata` has axes (x, y, stratum), and `owner` says which of the `tests` each stratum belongs to.
    """
    from scipy.special import chdtrc, gammaln

    stratum, count, row, column, total = _fourfold(np.rint(strata))
    across, down = np.array([row, total - row]), np.array([column, total - column])
    mean = 1 + excess(across, down)
    variance = 2 * mean**2
    thin = row * column < WELL_FILLED * total
    mean[thin], variance[thin] = _exact_moments(row[thin], column[thin], total[thin])
    cells, margins = _cells(count, row, column, total), np.vstack([across, down])
    g = 2 * (_n_log_n(cells) + _n_log_n(total[None]) - _n_log_n(margins))
    log_chance = gammaln(margins + 1).sum(axis=0) - gammaln(cells + 1).sum(axis=0) - gammaln(total + 1)

    g, mean, variance, log_chance = (
        np.bincount(owner[stratum], v, tests) for v in (g, mean, variance, log_chance)
    )
    dof = np.maximum(variance / 2, 1)
    # A smooth tail misses the lump of probability on the observed table, which is large in a tiny one.
    return np.minimum(chdtrc(dof, np.maximum(g - mean + dof, 0)) + np.exp(log_chance), 1)


def excess(across: np.ndarray, down: np.ndarray) -> np.ndarray:
    """By how much G's mean exceeds its degrees of freedom in each stratum (Williams 1976)."""
    total = across.sum(axis=0)
    x, y = ((total / np.where(margin > 0, margin, np.inf)).sum(axis=0) - 1 for margin in (across, down))
    return x * y / np.where(total > 0, 6 * total, np.inf)


def _fourfold(strata: np.ndarray) -> tuple[np.ndarray, ...]:
    """Each 2x2 part that is free to vary: its stratum, its rarest cell, that cell's margins, its total."""
    # Common states come first, so that the parts do not hang on how the states are spelt.
    xs, ys = (np.argsort(-strata.sum(axis=axis), axis=0, kind="stable") for axis in (1, 0))
    strata = strata[xs[:, None], ys, np.arange(strata.shape[2])]
    leftward, upward = strata.cumsum(axis=1), strata.cumsum(axis=0)
    count, row, column, total = (part[1:, 1:] for part in (strata, leftward, upward, leftward.cumsum(axis=0)))
    free = np.nonzero((row > 0) & (row < total) & (column > 0) & (column < total))
    count, row, column, total = count[free], row[free], column[free], total[free]
    count, row = np.where(2 * row > total, column - count, count), np.minimum(row, total - row)
    count, column = np.where(2 * column > total, row - count, count), np.minimum(column, total - column)
    return free[2], count, row, column, total


def _exact_moments(row: np.ndarray, column: np.ndarray, total: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean and variance of each 2x2 table's G, over every count that its rarest cell could hold."""
    expected = row * column / total
    most = np.minimum(np.minimum(row, column), expected + 5 * np.sqrt(expected) + 3)
    lengths = most.astype(int) + 1
    part, starts = np.repeat(np.arange(len(row)), lengths), lengths.cumsum() - lengths
    cells = _cells(np.arange(len(part)) - starts[part], row[part], column[part], total[part])
    g = 2 * _n_log_n(cells)
    g += 2 * (_n_log_n(total[None]) - _n_log_n(np.array([row, total - row, column, total - column])))[part]
    # From one count to the next, a hypergeometric probability changes by a ratio of the four cells.
    logs = np.log(
        np.maximum((cells[1] + 1) * (cells[2] + 1), 1) / np.maximum(cells[0] * cells[3], 1)
    ).cumsum()
    chance = np.exp(logs - logs[starts][part])
    whole, first, second = (np.bincount(part, chance * power) for power in (1, g, g * g))
    return first / whole, second / whole - (first / whole) ** 2


def _cells(count: np.ndarray, row: np.ndarray, column: np.ndarray, total: np.ndarray) -> np.ndarray:
    return np.array([count, row - count, column - count, total - row - column + count])


def _n_log_n(counts: np.ndarray) -> np.ndarray:
    """The sum of n log n down each column."""
    return (counts * np.log(np.maximum(counts, 1))).sum(axis=0)
