"""Two-stage least squares."""

import numpy as np

from causalkit_adapters.guard import backend


@backend("statsmodels")
def two_stage_slope(
    outcome: np.ndarray,
    treatment: np.ndarray,
    covariates: np.ndarray,
    exogenous: np.ndarray,
    counts: np.ndarray,
) -> float:
    """The coefficient of `treatment`. `covariates` has the intercept, and `exogenous` the instruments too.

    statsmodels' own `IV2SLS` takes no weights, and fails when one covariate repeats another.
    """
    from statsmodels.regression.linear_model import WLS

    predicted = WLS(treatment, exogenous, counts).fit().fittedvalues
    centre, spread = predicted.mean(), predicted.std()
    second = WLS(outcome, np.column_stack([(predicted - centre) / spread, covariates]), counts).fit()
    return float(second.params[0] / spread)
