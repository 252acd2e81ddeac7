"""Tests whose null hypothesis is dependence, so that a small p-value is evidence of near independence."""

from causalkit.data.dataset import THIN_CELL
from causalkit.dependence.mixed import effect_size, obstacle
from causalkit.dependence.outcome import Nodes, Outcome, untestable
from causalkit.dependence.residuals import Regression


def equivalence(regression: Regression, x: Nodes, y: Nodes, margin: float) -> Outcome:
    """Test that the dependence is at least `margin`, against its being smaller (Wellek 2010).

    Dependence is the root of the summed squares of the partial correlations between the two sides'
    features. That is a partial correlation when the relation is a straight line, and Cohen's w in a table.
    """
    from scipy.special import chndtr

    total = regression.rows.total
    if why := obstacle(regression, x, y):
        return untestable(total, why)
    left, right = regression.features(x), regression.features(y)
    dof = left.shape[1] * right.shape[1]
    if regression.dof < THIN_CELL * dof:
        return untestable(total, "There are too few rows for this many states.")
    statistic = float(regression.dof * (regression.covariances(left, right) ** 2).sum())
    # Where both sides are noisy in the same rows, the correlations are less certain than the rows suggest.
    inflation = max(total * regression.weights @ ((left**2).sum(axis=1) * (right**2).sum(axis=1)) / dof, 1)
    p_value = chndtr(statistic / inflation, dof, regression.dof * margin**2 / inflation)
    note = f"The null hypothesis is a dependence of {margin:g} or more."
    return Outcome(statistic, dof, float(p_value), effect_size(regression, x, y), total, note)
