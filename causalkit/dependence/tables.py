"""Pearson's chi-square test and the G test, on one contingency table for each stratum."""

import math

import numpy as np

from causalkit.data import Dataset
from causalkit.data.dataset import THIN_CELL
from causalkit.dependence import sparse
from causalkit.dependence.outcome import Nodes, Outcome, untestable
from causalkit.errors import DataError

MOST_CELLS = 20_000_000
UNREMARKABLE = 0.2
"""A textbook p-value above this claims nothing, so a sparse table cannot make it a false alarm."""

SPARSE = "The table is sparse, so the p-value comes from the exact moments of G given the margins."


def joint_states(rows: Dataset, names: Nodes) -> tuple[np.ndarray, int]:
    """A code for each row's combination of these discrete columns, and how many codes there are."""
    codes, size = np.zeros(len(rows), dtype=np.intp), 1
    for name in names:
        codes = codes * rows.schema[name].size + rows[name]
        size *= rows.schema[name].size
        if size > len(rows):
            seen, codes = np.unique(codes, return_inverse=True)
            size = len(seen)
    return codes, size


def stratified(rows: Dataset, x: Nodes, y: Nodes, given: Nodes) -> np.ndarray:
    """Counts with axes (x, y, stratum), for the strata that have rows."""
    shape = [math.prod(rows.schema[name].size for name in names) for names in (x, y, given)]
    if math.prod(shape) <= 4 * len(rows):
        cells = np.zeros(len(rows), dtype=np.int32)
        for name in (*x, *y, *given):
            cells *= rows.schema[name].size
            cells += rows[name]
    else:
        codes, shape = map(list, zip(*(joint_states(rows, names) for names in (x, y, given)), strict=True))
        if math.prod(shape) > MOST_CELLS:
            widest = max((*x, *y, *given), key=lambda name: rows.schema[name].size)
            raise DataError(
                f"{widest} has {rows.schema[widest].size} states, which makes too large a table. "
                "Merge some of them, or use test='mixed'."
            )
        cells = np.ravel_multi_index(codes, shape)
    table = np.bincount(cells, rows.counts, math.prod(shape)).reshape(shape)
    return table[:, :, table.any(axis=(0, 1))].astype(float)


def table_test(
    rows: Dataset, x: Nodes, y: Nodes, given: Nodes, *, pearson: bool, asymptotic: bool = False
) -> Outcome:
    """Pearson's test without continuity correction, or else the G test, summed over strata.

    A state that a stratum lacks costs no degree of freedom. Unless `asymptotic`, the chi-square
    distribution is trusted only where the tables are full enough for it.
    """
    from scipy.special import chdtrc, xlogy

    table = stratified(rows, x, y, given)
    across, down = table.sum(axis=1), table.sum(axis=0)
    sizes = across.sum(axis=0)
    total = float(sizes.sum())
    x_states, y_states = (across > 0).sum(axis=0), (down > 0).sum(axis=0)
    dof = int((x_states - 1) @ (y_states - 1))
    if dof == 0:
        return untestable(total, "No stratum has rows in which both sides vary.")

    expected = across[:, None] * (down / sizes)
    possible = expected > 0
    observed, expected = table[possible], expected[possible]
    chi_square = float(((observed - expected) ** 2 / expected).sum())
    statistic = chi_square if pearson else max(2 * float(xlogy(observed, observed / expected).sum()), 0.0)
    cramers_v = math.sqrt(max(chi_square - dof, 0) / total / (min(x_states.max(), y_states.max()) - 1))
    textbook = Outcome(statistic, dof, float(chdtrc(dof, statistic)), cramers_v, total)
    if asymptotic or (pearson and textbook.p_value > UNREMARKABLE):
        return textbook
    if expected.min() >= THIN_CELL and sparse.excess(across, down).sum() < 0.1 * math.sqrt(2 * dof):
        return textbook
    p_value = sparse.p_value(table)
    if pearson and p_value <= textbook.p_value:
        return textbook
    return textbook._replace(p_value=p_value, note=SPARSE)
