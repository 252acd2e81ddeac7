"""How unusually each mechanism behaved in one case, and so which are most to blame."""

from __future__ import annotations

import numpy as np
import pandas as pd

from causalkit.kernels import Kernel, Linear, Values

FAULT_ODDS = 1e-3
"""The odds that a mechanism is faulty, before its behaviour is seen."""

RAREST = 25
"""Beyond this many of the least likely draws, a tail is extended by the density rather than counted."""


def in_sd(kernel: Kernel, parents: Values, values: np.ndarray, rng: np.random.Generator) -> float:
    """How rare the values are given their parents, as the standard deviations of a normal that is as rare.

    Rarity is the chance of a value that is no more likely, which suits labels, counts and skewed noise too.
    """
    from scipy.special import ndtri_exp

    node = kernel.family.node
    if not node.plain or not kernel.has_density:
        return np.nan
    if isinstance(kernel, Linear):
        return float(np.mean(values - kernel.predictor(parents)) / kernel.sd)
    law = kernel.law(parents)
    draws = law.sample(len(values), rng)
    own, usual = law.log_prob(values), np.sort(law.log_prob(draws))
    counted = np.searchsorted(usual, own + 1e-9, side="right").clip(RAREST) / len(usual)
    tail = own if node.discrete else np.log(counted) + own - usual[RAREST]
    log_chance = np.where(own < usual[RAREST], tail, np.log(counted))
    sign = 1 if node.discrete else np.sign(values - np.median(draws))
    return float(np.mean(-sign * ndtri_exp(log_chance - np.log(2)))) + 0.0


def fault_chances(surprises: pd.Series) -> pd.Series:
    """The odds of a fault grow as the behaviour gets rarer, and are even at 3.3 standard deviations."""
    from scipy.special import erfc

    return FAULT_ODDS / (FAULT_ODDS + erfc(surprises.abs().fillna(0) / np.sqrt(2)))


def ranked(shares: pd.Series, surprises: pd.Series) -> pd.Series:
    """The shares in order of what each is expected to owe to a fault.

    The largest share may be the everyday noise of a mechanism with much leverage, and the largest
    surprise may not reach the outcome at all.
    """
    blame = shares.abs() * fault_chances(surprises)
    return shares[blame.sort_values(ascending=False, kind="stable").index]
