"""A kernel test on random Fourier features, whose cost grows only in step with the rows."""

import numpy as np

from causalkit.dependence.mixed import effect_size, obstacle
from causalkit.dependence.outcome import Nodes, Outcome, untestable
from causalkit.dependence.residuals import Regression
from causalkit.dependence.terms import columns
from causalkit_adapters.causal_learn import independence

FEWEST_ROWS = 30
FEATURE_PAIRS = 25
"""RCoT compares five features of each side."""


def kernel(regression: Regression, x: Nodes, y: Nodes, given: Nodes, seed: int) -> Outcome:
    """RCoT on spline residuals. On the raw columns its few features miss sharp curves, and it cries wolf."""
    rows = regression.rows
    if why := obstacle(regression, x, y, FEWEST_ROWS):
        return untestable(rows.total, why)
    # RCoT takes its bandwidths from the first rows, which in sorted data are all alike.
    order = np.random.default_rng(seed).permutation(len(rows))
    x_left, y_left = (regression.trends(names)[order] for names in (x, y))
    conditions = regression.standardised(columns(rows, given))[order]
    features = int(np.clip(len(rows) // 40, 2, 100))
    statistic, p_value = independence.kernel_test(x_left, y_left, conditions, features, seed)
    return Outcome(statistic, FEATURE_PAIRS, p_value, effect_size(regression, x, y), rows.total)
