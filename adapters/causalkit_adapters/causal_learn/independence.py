"""The kernel test of independence."""

import numpy as np

from causalkit_adapters.guard import backend


def kernel_test(
    x: np.ndarray, y: np.ndarray, given: np.ndarray, features: int, seed: int
) -> tuple[float, float]:
    """The statistic and p-value of RCoT (Strobl, Zhang and Visweswaran 2019), with one row an observation.

    `features` is the number of random Fourier features of `given`, which may have no column.
    """
    with backend("causal-learn", seed):
        from causallearn.utils.RCIT.RCIT import RCIT, RIT

        # The default approximation to the null distribution searches for roots, and takes most of the time.
        if given.size:
            p_value, statistic = RCIT("hbe", num_f=features, rcit=False).compute_pvalue(x, y, given)
        else:
            p_value, statistic = RIT("hbe").compute_pvalue(x, y)
    return float(statistic), float(p_value)
