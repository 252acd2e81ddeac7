"""A kernel test on random Fourier features, whose cost grows only in step with the rows."""

import numpy as np

from causalkit.dependence.mixed import effect_size, mixed, obstacle
from causalkit.dependence.outcome import Nodes, Outcome, untestable
from causalkit.dependence.residuals import Regression
from causalkit.dependence.terms import columns
from causalkit_adapters.causal_learn import CausalLearnAdapter

FEWEST_ROWS = 30
FEATURES = 5
"""RCoT compares so many features of each side."""


def kernel(regression: Regression, x: Nodes, y: Nodes, given: Nodes, seed: int) -> Outcome:
    """RCoT on spline residuals. On the raw columns its few features miss sharp curves, and it cries wolf."""
    from scipy.special import chdtrc, chdtri

    rows = regression.rows
    if why := obstacle(regression, x, y, FEWEST_ROWS):
        return untestable(rows.total, why)
    if all(any(rows.schema[name].discrete for name in side) for side in (x, y)):
        note = "Both sides are discrete, so this is the mixed test, which compares every pair of states."
        return mixed(regression, x, y)._replace(note=note)
    # RCoT takes its bandwidths from the first rows, which in sorted data are all alike.
    order = np.random.default_rng(seed).permutation(len(rows))
    left, right = (regression.trends(names)[order] for names in (x, y))
    conditions = regression.standardised(columns(rows, given))[order]
    features = int(np.clip(len(rows) // 40, 2, 100))
    statistic, p_value = CausalLearnAdapter.kernel_test(left, right, conditions, features, seed)
    # RCoT does not know that the regression has used up some of the rows.
    p_value = chdtrc(FEATURES, chdtri(FEATURES, p_value) * regression.dof / rows.total)
    return Outcome(statistic, FEATURES**2, float(p_value), effect_size(regression, x, y), rows.total)
