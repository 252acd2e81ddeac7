"""A test for any mix of types that allows for curvature: are the residuals of x and y related?

It is the generalised covariance measure (Shah and Peters 2020) on a few features of each side.
"""

from operator import attrgetter

import numpy as np

from causalkit.dependence.outcome import NO_STRATUM, NO_VARIANCE, TOO_FEW, Nodes, Outcome, untestable
from causalkit.dependence.residuals import NEGLIGIBLE, Regression
from causalkit.dependence.terms import products

SHARES = (0.7, 0.15, 0.15)
"""How the significance level is split among trends, shapes, and trends that turn with the context."""

MOST_SCORES = 60


def mixed(regression: Regression, x: Nodes, y: Nodes) -> Outcome:
    """Test trends, trends with shapes, and trends that vary with the given; report the strongest evidence."""
    total = regression.rows.total
    if why := obstacle(regression, x, y):
        return untestable(total, why)
    trends = products(regression.trends(x), regression.trends(y))
    shapes = products(regression.features(x), regression.features(y))
    turns = in_context(regression, trends)
    parts = [trends, shapes if shapes.size > trends.size else shapes[:, :0], turns]
    tests = [
        (_score_test(regression, part), share) for part, share in zip(parts, SHARES, strict=True) if part.size
    ]
    level = sum(share for _, share in tests)
    best = min(
        (test._replace(p_value=test.p_value * level / share) for test, share in tests),
        key=attrgetter("p_value"),
    )
    size = max(effect_size(regression, x, y), best.effect_size)
    return best._replace(p_value=min(best.p_value, 1.0), effect_size=size)


def in_context(regression: Regression, scores: np.ndarray) -> np.ndarray:
    """Scores times each context, which show a link that has one sign here and the other there."""
    return products(scores, regression.contexts[:, : MOST_SCORES // scores.shape[1]])


def obstacle(regression: Regression, x: Nodes, y: Nodes, spare_rows: int = 5) -> str:
    """Why the residuals can show nothing, if that is so."""
    if regression.dof < spare_rows:
        return TOO_FEW
    left, right = ((regression.trends(names) ** 2).sum(axis=1) for names in (x, y))
    if not (left.any() and right.any()):
        return NO_VARIANCE
    if regression.rows.total * regression.weights @ (left * right) < NEGLIGIBLE:
        return NO_STRATUM
    return ""


def effect_size(regression: Regression, x: Nodes, y: Nodes) -> float:
    """The largest partial correlation between a feature of each side, less what chance adds to it."""
    left, right = regression.features(x), regression.features(y)
    strongest = np.linalg.norm(regression.covariances(left, right), 2) ** 2
    chance = (left.shape[1] + right.shape[1] - 1) / regression.dof
    return float(np.sqrt(np.clip((strongest - chance) / max(1 - chance, NEGLIGIBLE), 0, 1)))


def _score_test(regression: Regression, each: np.ndarray) -> Outcome:
    """Test that products of orthonormal residuals, a row for each observation, have mean zero.

    Of two estimates of their variance, the more cautious counts. One takes the noise to be alike in all
    rows, and fails when both sides are noisy in the same ones. The other goes row by row, and fails when
    rare states never meet.
    """
    from scipy.special import chdtrc

    scores = regression.weights @ each
    spread = regression.rows.total * regression.covariances(each, each)
    row_by_row = scores @ np.linalg.pinv(spread, NEGLIGIBLE, hermitian=True) @ scores
    statistic = max(float(regression.dof * min(scores @ scores, row_by_row)), 0.0)
    size = (max(statistic - len(scores), 0) / regression.dof) ** 0.5
    return Outcome(statistic, len(scores), float(chdtrc(len(scores), statistic)), size, regression.rows.total)
