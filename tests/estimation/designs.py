"""Data whose true effects can be read from the equations."""

import numpy as np
import pandas as pd
from scipy.special import expit

import causalkit as ck

CONFOUNDED = "Z -> X -> Y <- Z"
EFFECT = ck.Effect("X", "Y")
BY_SCORE = ["weighting", "matching", "stratification"]
ADJUSTING = ["doubly robust", "regression", *BY_SCORE]


def confounded(rows=2000, seed=2, outcome=lambda x, z: 2 * x + 3 * z, score=lambda z: z):
    """By default the effect is 2, and the unadjusted difference about 4.6."""
    rng = np.random.default_rng(seed)
    z = rng.standard_normal(rows)
    x = rng.binomial(1, expit(score(z)))
    return pd.DataFrame({"Z": z, "X": x, "Y": outcome(x, z) + rng.standard_normal(rows)})


def strata(sizes, outcome):
    """Binary Z and X with these numbers of rows at 00, 01, 10 and 11, and no noise."""
    z, x = np.repeat([0, 0, 1, 1], sizes), np.repeat([0, 1, 0, 1], sizes)
    return pd.DataFrame({"Z": z, "X": x, "Y": outcome(x, z).astype(float)})


def noise(columns, rows=3000, seed=0):
    return np.random.default_rng(seed).standard_normal((columns, rows))


def fitted(data, graph=CONFOUNDED, **options):
    return ck.Model(graph).fit(data, **options)


def near(answer, truth, widest):
    """Whether the interval is no wider than `widest`, and the truth within one and a half of its reach."""
    low, high = answer.interval
    return bool(np.all((high - low <= widest) & (np.abs(answer.value - truth) <= 0.75 * (high - low))))


def flagged(answer, words):
    return any(words in flag for flag in answer.flags)
