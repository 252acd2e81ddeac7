"""Fisher's z test of a partial correlation."""

import math

import numpy as np

from causalkit.data import Dataset, Variable
from causalkit.dependence.outcome import NO_VARIANCE, TOO_FEW, Nodes, Outcome, untestable

DETERMINED = 1e-12
"""A variable with less than this share of its variance left is a function of the ones given."""


def suits(variable: Variable) -> bool:
    """Whether a variable has correlations: it is one number, or has just two states."""
    return not variable.shape and (variable.numeric or 0 < variable.size <= 2)


def standard_scores(rows: Dataset, names: Nodes) -> np.ndarray:
    """One row for each column, with mean 0 and variance 1, or all zeros if it is constant."""
    values = np.array(
        [rows.numbers(name) if rows.schema[name].numeric else rows[name] for name in names], dtype=float
    )
    values -= values[:, :1].copy()  # This makes a constant column exactly zero, which its mean may not.
    values -= (values @ rows.weights / rows.total)[:, None]
    spread = np.sqrt(np.einsum("ij,ij,j->i", values, values, rows.weights) / rows.total)
    values /= np.where(spread > 0, spread, 1)[:, None]
    return values


def correlations(rows: Dataset, names: Nodes) -> np.ndarray:
    """The correlation matrix. A constant column has zeros throughout."""
    scores = standard_scores(rows, names)
    return (scores if rows.counts is None else scores * rows.counts) @ scores.T / rows.total


def partial_correlations(matrix: np.ndarray, triples: np.ndarray) -> np.ndarray:
    """One for each row `(x, y, *given)` of positions in `matrix`; NaN where x or y has no variance left."""
    blocks = matrix[triples.T[:, None], triples.T]
    while len(blocks) > 2:
        pivot = blocks[-1, -1]
        slopes = blocks[-1, :-1] / np.where(pivot > DETERMINED, pivot, np.inf)
        blocks = blocks[:-1, :-1] - blocks[:-1, -1:] * slopes
    x, y = blocks[0, 0], blocks[1, 1]
    return blocks[0, 1] / np.sqrt(np.where(np.minimum(x, y) > DETERMINED, x * y, np.nan))


def z_and_p(correlation: np.ndarray, dof: float) -> tuple[np.ndarray, np.ndarray]:
    """Fisher's z and its two-sided p-value, which is 1 where there is nothing to test."""
    from scipy.special import ndtr

    z = np.arctanh(correlation.clip(-1 + 1e-15, 1 - 1e-15)) * math.sqrt(max(dof, 0))
    return z, np.fmin(2 * ndtr(-abs(z)), 1)


def fisher_z(matrix: np.ndarray, triple: list[int], total: float) -> Outcome:
    """The test of one `(x, y, *given)`, from the correlations of `total` observations."""
    dof = total - len(triple) - 1
    if dof <= 0:
        return untestable(total, TOO_FEW)
    correlation = partial_correlations(matrix, np.array([triple]))
    if math.isnan(correlation[0]):
        return untestable(total, NO_VARIANCE)
    z, p_value = z_and_p(correlation, dof)
    return Outcome(z.item(), dof, p_value.item(), min(abs(correlation.item()), 1.0), total)
