"""Shapley shares by DoWhy's gcm, of functions that the caller works out from its own kernels.

gcm's own mechanisms are left alone: they leave the support of a 0/1 node, and crash on labels.
"""

from collections.abc import Callable

import numpy as np

from causalkit_adapters.dowhy.session import entered

MOST_EXACT = 8
"""With more players than this, orders of them are sampled. The shares add up either way."""

ORDERS = 40


def shapley(mean: Callable[[np.ndarray], float], players: int, seed: int) -> np.ndarray:
    """Each player's share of the change in `mean` from an empty mask to a full one.

    The mask marks the new mechanisms (Budhathoki et al. 2021), or a unit's own noises (2022).
    """
    with entered(seed):
        from dowhy.gcm import config
        from dowhy.gcm.shapley import ShapleyApproximationMethods as Methods
        from dowhy.gcm.shapley import ShapleyConfig, estimate_shapley_values

        how = ShapleyConfig(Methods.EXACT if players <= MOST_EXACT else Methods.PERMUTATION, ORDERS, n_jobs=1)
        shown, config.show_progress_bars = config.show_progress_bars, False
        try:
            return estimate_shapley_values(lambda subset: mean(np.asarray(subset) == 1), players, how)
        finally:
            config.show_progress_bars = shown
