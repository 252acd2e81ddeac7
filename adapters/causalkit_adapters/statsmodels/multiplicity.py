"""Corrections for running many tests."""

import numpy as np

from causalkit_adapters.guard import backend


@backend("statsmodels")
def adjusted(p_values: np.ndarray) -> np.ndarray:
    """Bonferroni's p-values, which hold the chance of any false alarm however the tests are related."""
    from statsmodels.stats.multitest import multipletests

    # Holm's method gives the same smallest p-value, and statsmodels runs a full garbage collection in it.
    return multipletests(p_values, method="bonferroni")[1]
