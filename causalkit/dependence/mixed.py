"""A test for any mix of types that allows for curvature: are the residuals of x and y related?

It is the generalised covariance measure (Shah and Peters 2020) on a few features of each side.
"""

import numpy as np

from causalkit.dependence.outcome import Nodes, Outcome, untestable
from causalkit.dependence.residuals import NEGLIGIBLE, Regression, products

FEWEST_SPARE_ROWS = 5
TREND_SHARE = 0.75
"""The share of the significance level that goes to trends, which are most of what there is to find."""


def mixed(regression: Regression, x: Nodes, y: Nodes) -> Outcome:
    """Test the trends, then trends and shapes together, and report the stronger evidence."""
    if why := obstacle(regression, x, y):
        return untestable(regression.rows.total, why)
    (x_trends, x_all), (y_trends, y_all) = regression.features(x), regression.features(y)
    whole = _score_test(regression, x_all, y_all)
    if x_trends.shape[1] * y_trends.shape[1] in (0, x_all.shape[1] * y_all.shape[1]):
        return whole
    trend = _score_test(regression, x_trends, y_trends)
    best, share = min((trend, TREND_SHARE), (whole, 1 - TREND_SHARE), key=lambda o: o[0].p_value / o[1])
    return best._replace(p_value=min(best.p_value / share, 1.0), effect_size=whole.effect_size)


def obstacle(regression: Regression, x: Nodes, y: Nodes) -> str:
    """Why the residuals can show nothing, if that is so."""
    if regression.dof < FEWEST_SPARE_ROWS:
        return "There are too few rows for this many variables."
    if not (regression.features(x)[1].size and regression.features(y)[1].size):
        return "One side is constant, or is determined by the variables given."
    return ""


def score_statistics(regression: Regression, x: np.ndarray, y: np.ndarray) -> tuple[float, float]:
    """Two chi-square statistics for the covariances of orthonormal residuals.

    The first takes the noise to be alike in all rows, and fails when both sides are noisy in the same
    ones. The second estimates the variance row by row, and fails when rare states never meet.
    """
    each = products(x, y)
    scores = regression.weights @ each
    spread = each.T @ (each * regression.weights[:, None])
    robust = scores @ np.linalg.pinv(spread, NEGLIGIBLE, hermitian=True) @ scores
    return float(regression.dof * scores @ scores), float(robust * regression.dof / regression.rows.total)


def effect_size(regression: Regression, x: np.ndarray, y: np.ndarray) -> float:
    """The largest partial correlation between a feature of each side, less what chance adds to it."""
    strongest = np.linalg.norm(x.T @ (y * regression.weights[:, None]), 2) ** 2
    chance = (x.shape[1] + y.shape[1] - 1) / regression.dof
    return float(np.sqrt(np.clip((strongest - chance) / max(1 - chance, NEGLIGIBLE), 0, 1)))


def _score_test(regression: Regression, x: np.ndarray, y: np.ndarray) -> Outcome:
    from scipy.special import chdtrc

    statistic, dof = max(min(score_statistics(regression, x, y)), 0.0), x.shape[1] * y.shape[1]
    p_value = float(chdtrc(dof, statistic))
    return Outcome(statistic, dof, p_value, effect_size(regression, x, y), regression.rows.total)
