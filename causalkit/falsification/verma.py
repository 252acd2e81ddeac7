"""A Wald test of a Verma constraint, which counts the uncertainty of every table in its formula."""

import math

import numpy as np

from causalkit.data import Dataset, Variable
from causalkit.dependence.outcome import Outcome, untestable
from causalkit.falsification.linear import linear_test
from causalkit.falsification.wald import slopes, wald
from causalkit.identification.evaluation import evaluate, marginals, stratum_sizes, supported
from causalkit.identification.formula import Probability
from causalkit.identification.verma import Constraint

MOST_CELLS = 2500
ROWS_A_STRATUM = 10
LEAST_SUPPORT = 0.95
"""A distribution is compared only if this much of it rests on strata that have rows."""

BINS = 3


def verma_test(rows: Dataset, constraint: Constraint) -> Outcome:
    """Test that the constraint's formula is the same at every value of the nodes that it must ignore."""
    nodes = constraint.formula.nodes
    rows = rows.complete(nodes)
    if len(rows) < 2:
        return untestable(rows.total, "Too few rows have a value for all of these variables.")
    others = {node: rows.schema[node].type for node in nodes if not rows.schema[node].discrete}
    if others == {constraint.node: "continuous"}:
        return _table_test(_binned(rows, constraint.node), constraint)
    return linear_test(rows, constraint) if others else _table_test(rows, constraint)


def _table_test(rows: Dataset, constraint: Constraint) -> Outcome:
    formula, nodes = constraint.formula, constraint.formula.nodes

    def cells(names: tuple[str, ...]) -> int:
        return math.prod(rows.schema[name].size for name in names)

    strata = max(cells(term.given) for term in formula.terms)
    if rows.total < ROWS_A_STRATUM * strata:
        return untestable(rows.total, f"The formula has {strata:,} strata, too many for these rows.")
    if cells(nodes) > MOST_CELLS:
        return untestable(rows.total, f"The formula's table has {cells(nodes):,} cells. Merge some states.")
    counts = rows.tally(nodes)
    axes = (*constraint.given, *constraint.independent_of, constraint.node)
    shape = (cells(constraint.given), cells(constraint.independent_of), cells((constraint.node,)))
    tally = marginals(counts, nodes)

    def has_rows(term: Probability) -> np.ndarray:
        return stratum_sizes(tally(term.scope), term) > 0

    usable = supported(formula, tally, axes, has_rows).reshape(shape).sum(axis=2) >= LEAST_SUPPORT
    if usable.sum(axis=1).max() < 2 or shape[2] < 2:
        return untestable(rows.total, "Too many of the strata that the formula needs have no rows.")

    def contrasts(batch: np.ndarray) -> np.ndarray:
        tables = batch.reshape(-1, *counts.shape)
        values = evaluate(formula, marginals(tables, nodes), axes).reshape(-1, *shape)
        first = values[:, np.arange(len(usable)), usable.argmax(axis=1)]
        return (values - first[:, :, None])[:, usable, 1:].reshape(len(batch), -1)

    # A count in each cell keeps a stratum whose few rows agree from looking certain (Agresti and Caffo).
    padded = counts.ravel() + min(1, 0.25 * rows.total / counts.size)
    spread = slopes(contrasts, padded, np.diag(padded)) / np.sqrt(padded)[:, None]
    unused = (~usable).sum()
    note = f"{unused} of {usable.size} settings rest on empty strata and are left out." if unused else ""
    return wald(contrasts(padded[None])[0], spread.T @ spread, rows.total, note)


def _binned(rows: Dataset, node: str) -> Dataset:
    """The node cut at its quantiles. The formula never conditions on it, so the constraint still holds."""
    cuts = np.quantile(rows[node], np.arange(1, BINS) / BINS, weights=rows.weights, method="inverted_cdf")
    seen, codes = np.unique(np.searchsorted(cuts, rows[node]), return_inverse=True)
    return rows.with_column(Variable(node, "discrete", tuple(seen.tolist())), codes)
