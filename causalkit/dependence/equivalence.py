"""Tests whose null hypothesis is dependence, so that a small p-value is evidence of near independence."""

import numpy as np

from causalkit.data.dataset import THIN_CELL
from causalkit.dependence.mixed import in_context, obstacle
from causalkit.dependence.outcome import Nodes, Outcome, untestable
from causalkit.dependence.residuals import Regression
from causalkit.dependence.terms import products


def equivalence(regression: Regression, x: Nodes, y: Nodes, margin: float) -> Outcome:
    """Test that the dependence is at least `margin`, against its being smaller (Wellek 2010).

    Dependence is the root of the summed squares of the correlations that the mixed test looks at. That is
    the partial correlation when the relation is a straight line, and Cohen's w in a single table.
    """
    from scipy.special import chndtr

    total = regression.rows.total
    if why := obstacle(regression, x, y):
        return untestable(total, why)
    each = products(regression.features(x), regression.features(y))
    each = np.hstack([each, in_context(regression, products(regression.trends(x), regression.trends(y)))])
    dof = each.shape[1]
    if regression.dof < THIN_CELL * dof:
        return untestable(total, "There are too few rows for this many states.")
    statistic = float(regression.dof * ((regression.weights @ each) ** 2).sum())
    by_chance = float(total * regression.weights @ (each**2).sum(axis=1))
    # Where both sides are noisy in the same rows, the correlations are less certain than the rows suggest.
    scale = max(by_chance / dof, 1)
    p_value = chndtr(statistic / scale, by_chance / scale, regression.dof * margin**2 / scale)
    size = min(max(statistic - by_chance, 0) / regression.dof, 1) ** 0.5
    note = f"The null hypothesis is a dependence of {margin:g} or more."
    return Outcome(statistic, dof, float(p_value), size, total, note)
