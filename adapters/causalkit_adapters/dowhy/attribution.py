"""Shapley shares by DoWhy's gcm, of functions that the caller works out from its own kernels.

gcm's own mechanisms are left alone: they leave the support of a 0/1 node, and crash on labels.
"""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from causalkit_adapters.guard import backend

MOST_EXACT = 8
"""With more players than this, orders of them are sampled. The shares add up either way."""

ORDERS = 40


def of_unit(outcome: Callable[[np.ndarray], np.ndarray], players: int, size: int, seed: int) -> np.ndarray:
    """Each noise's share of a unit's distance from the mean outcome (Budhathoki et al. 2022).

    `outcome` gets `size` rows with a column for each noise, which holds the position of a usual draw, or
    -1 for the unit's own. So a noise may be of any type.
    """
    with _shapley(players, seed) as config:
        from dowhy.gcm.anomaly import attribute_anomaly_scores

        usual = np.tile(np.arange(size)[:, None], players)
        return attribute_anomaly_scores(np.full((1, players), -1), usual, outcome, True, config)[0]


def of_change(mean: Callable[[np.ndarray], float], players: int, seed: int) -> np.ndarray:
    """Each mechanism's share of a change in `mean`, given a mask of the new ones (Budhathoki et al. 2021)."""
    with _shapley(players, seed) as config:
        from dowhy.gcm.shapley import estimate_shapley_values

        return estimate_shapley_values(lambda subset: mean(np.asarray(subset) == 1), players, config)


@contextlib.contextmanager
def _shapley(players: int, seed: int) -> Iterator[Any]:
    with backend("DoWhy", seed):
        from dowhy.gcm import config
        from dowhy.gcm.shapley import ShapleyApproximationMethods as Methods
        from dowhy.gcm.shapley import ShapleyConfig

        shown, config.show_progress_bars = config.show_progress_bars, False
        try:
            yield ShapleyConfig(
                Methods.EXACT if players <= MOST_EXACT else Methods.PERMUTATION, ORDERS, n_jobs=1
            )
        finally:
            config.show_progress_bars = shown
