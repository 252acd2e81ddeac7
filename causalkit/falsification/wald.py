"""The Wald test of a smooth function of the data, by the delta method."""

from collections.abc import Callable

import numpy as np

from causalkit.dependence.outcome import Outcome

STEP = 1e-6
REDUNDANT = 1e-9
"""A contrast with less than this share of the variance only repeats the others."""


def slopes(function: Callable[[np.ndarray], np.ndarray], at: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """The derivative of a function that takes a batch, with one row for each of `steps`."""
    return (function(at + STEP * steps) - function(at - STEP * steps)) / (2 * STEP)


def wald(contrasts: np.ndarray, covariance: np.ndarray, rows: float, note: str = "") -> Outcome:
    """Test that `contrasts` are all zero. The effect size is on the scale of a correlation."""
    from scipy.special import chdtrc

    variances, directions = np.linalg.eigh(covariance)
    kept = variances > REDUNDANT * variances.max()
    statistic, dof = float(((contrasts @ directions[:, kept]) ** 2 / variances[kept]).sum()), int(kept.sum())
    beyond_chance = max(statistic - dof, 0)
    size = (beyond_chance / (beyond_chance + rows)) ** 0.5
    return Outcome(statistic, dof, float(chdtrc(dof, statistic)) if dof else 1.0, size, rows, note)
