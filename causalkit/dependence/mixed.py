"""A test for any mix of types that allows for curvature: are the residuals of x and y related?

It is the generalised covariance measure (Shah and Peters 2020) on a few features of each side.
"""

import numpy as np

from causalkit.dependence.outcome import Nodes, Outcome, untestable
from causalkit.dependence.residuals import NEGLIGIBLE, Regression
from causalkit.dependence.terms import products

TREND_SHARE = 0.75
"""The share of the significance level that goes to trends, which are most of what there is to find."""


def mixed(regression: Regression, x: Nodes, y: Nodes) -> Outcome:
    """Test the trends, then trends and shapes together, and report the stronger evidence."""
    total = regression.rows.total
    if why := obstacle(regression, x, y):
        return untestable(total, why)
    statistic, dof, p_value = _score_test(regression, regression.features(x), regression.features(y))
    trends = regression.trends(x), regression.trends(y)
    if trends[0].shape[1] * trends[1].shape[1] < dof:
        trend = _score_test(regression, *trends)
        p_value, statistic, dof = min(
            (trend[2] / TREND_SHARE, *trend[:2]), (p_value / (1 - TREND_SHARE), statistic, dof)
        )
    return Outcome(statistic, dof, min(p_value, 1.0), effect_size(regression, x, y), total)


def obstacle(regression: Regression, x: Nodes, y: Nodes, spare_rows: int = 5) -> str:
    """Why the residuals can show nothing, if that is so."""
    if regression.dof < spare_rows:
        return "There are too few rows for this many variables."
    left, right = ((regression.trends(names) ** 2).sum(axis=1) for names in (x, y))
    if not (left.any() and right.any()):
        return "One side is constant, or is determined by the variables given."
    if regression.rows.total * regression.weights @ (left * right) < NEGLIGIBLE:
        return "No stratum has rows in which both sides vary."
    return ""


def effect_size(regression: Regression, x: Nodes, y: Nodes) -> float:
    """The largest partial correlation between a feature of each side, less what chance adds to it."""
    left, right = regression.features(x), regression.features(y)
    strongest = np.linalg.norm(regression.covariances(left, right), 2) ** 2
    chance = (left.shape[1] + right.shape[1] - 1) / regression.dof
    return float(np.sqrt(np.clip((strongest - chance) / max(1 - chance, NEGLIGIBLE), 0, 1)))


def _score_test(regression: Regression, left: np.ndarray, right: np.ndarray) -> tuple[float, int, float]:
    """The statistic, degrees of freedom and p-value for the covariances of orthonormal residuals.

    Of two estimates of their variance, the more cautious counts. One takes the noise to be alike in all
    rows, and fails when both sides are noisy in the same ones. The other goes row by row, and fails when
    rare states never meet.
    """
    from scipy.special import chdtrc

    each = products(left, right)
    scores = regression.weights @ each
    spread = regression.rows.total * regression.covariances(each, each)
    row_by_row = scores @ np.linalg.pinv(spread, NEGLIGIBLE, hermitian=True) @ scores
    statistic = max(float(regression.dof * min(scores @ scores, row_by_row)), 0.0)
    return statistic, len(scores), float(chdtrc(len(scores), statistic))
