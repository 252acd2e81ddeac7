"""Pearson's chi-square test and the G test, summed over strata, for many tables at once."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from causalkit.data.dataset import THIN_CELL
from causalkit.dependence import sparse
from causalkit.dependence.outcome import NO_STRATUM, Outcome, untestable

UNREMARKABLE = 0.2
"""A textbook p-value above this claims nothing, so a sparse table cannot have made it a false alarm."""

SPARSE = "The table is sparse, so the p-value comes from the exact moments of G given the margins."


def table_tests(tables: Sequence[np.ndarray], *, pearson: bool, asymptotic: bool = False) -> list[Outcome]:
    """Pearson's test without continuity correction, or else the G test, of each (x, y, stratum) table.

    A state that a stratum lacks costs no degree of freedom. Unless `asymptotic`, the chi-square
    distribution is trusted only on tables that are full enough for it.
    """
    tables = [table if len(table) <= table.shape[1] else table.swapaxes(0, 1) for table in tables]
    alike = defaultdict(list)
    for position, table in enumerate(tables):
        alike[table.shape[:2]].append(position)
    outcomes: dict[int, Outcome] = {}
    for positions in alike.values():
        strata = np.concatenate([tables[position] for position in positions], axis=2, dtype=float)
        owner = np.repeat(range(len(positions)), [tables[position].shape[2] for position in positions])
        outcomes.update(zip(positions, _tests(strata, owner, pearson, asymptotic), strict=True))
    return [outcomes[position] for position in range(len(tables))]


def _tests(strata: np.ndarray, owner: np.ndarray, pearson: bool, asymptotic: bool) -> list[Outcome]:
    """The tests of tables laid end to end along the last axis; `owner` numbers each stratum's table."""
    from scipy.special import chdtrc, xlogy

    across, down = strata.sum(axis=1), strata.sum(axis=0)
    sizes = across.sum(axis=0)
    free = np.maximum((across > 0).sum(axis=0) - 1, 0) * ((down > 0).sum(axis=0) - 1)
    dof, total = np.bincount(owner, free), np.bincount(owner, sizes)
    expected = across[:, None] * (down / np.where(sizes > 0, sizes, 1))
    divisor = np.where(expected > 0, expected, np.inf)
    chi_square = np.bincount(owner, ((strata - expected) ** 2 / divisor).sum(axis=(0, 1)))
    g = None if pearson else 2 * np.bincount(owner, xlogy(strata, strata / divisor).sum(axis=(0, 1)))
    statistic = chi_square if g is None else np.maximum(g, 0)
    cramers_v = np.sqrt(np.maximum(chi_square - dof, 0) / total / max(min(strata.shape[:2]) - 1, 1))
    textbook = p_value = chdtrc(dof, statistic)

    if not asymptotic and (doubtful := textbook <= (UNREMARKABLE if pearson else 1)).any():
        thin = np.bincount(owner, (divisor < THIN_CELL).any(axis=(0, 1)) & (free > 0)) > 0
        biased = np.bincount(owner, sparse.excess(across, down)) > 0.1 * np.sqrt(2 * dof)
        if (doubtful := doubtful & (thin | biased)).any():
            kept = doubtful[owner] & (free > 0)
            careful = sparse.p_values(strata[:, :, kept], doubtful.cumsum()[owner[kept]] - 1, doubtful.sum())
            p_value = textbook.copy()
            p_value[doubtful] = np.maximum(careful, textbook[doubtful]) if pearson else careful

    numbers = (column.tolist() for column in (statistic, dof.astype(int), p_value, cramers_v, total))
    notes = [SPARSE if changed else "" for changed in (p_value != textbook).tolist()]
    outcomes = map(Outcome._make, zip(*numbers, notes, strict=True))
    return [outcome if outcome.testable else untestable(outcome.rows, NO_STRATUM) for outcome in outcomes]
