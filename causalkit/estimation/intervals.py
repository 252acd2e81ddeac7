"""From the influence functions of one or two arms to an estimate with its interval."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from causalkit.estimation.plan import Unanswerable
from causalkit.estimation.study import Arm, Study

FEWEST_EVENTS = 0.1
"""In an arm with no events, a model still leaves a trace of one. It is no ground for a ratio."""


@dataclass(frozen=True)
class Estimate:
    value: float
    error: float
    low: float
    high: float


def contributions(study: Study, influence: np.ndarray) -> np.ndarray:
    """What each independent unit, a cluster or a row of the source, adds to the error."""
    if study.source.clusters is None:
        spread = np.zeros(len(study.source))
        spread[study.kept] = np.sqrt(study.counts) * influence
        return spread
    assert study.rows.clusters is not None
    sums = np.bincount(study.rows.clusters, study.counts * influence, study.source.clusters.max() + 1)
    return sums * np.sqrt(study.clusters / (study.clusters - 1))


def covariance(study: Study, influences: np.ndarray) -> np.ndarray:
    """The covariance of the estimates that have these influence functions."""
    units = np.array([contributions(study, influence) for influence in influences])
    return units @ units.T


def effective_size(study: Study, arm: Arm) -> float:
    """How many equally weighted observations would be as precise (Kish 1965)."""
    return float(1 / (study.counts @ arm.weights**2))


def combine(study: Study, arms: Sequence[Arm], scale: str, chance: bool) -> Estimate:
    """One arm, or the difference or ratio of two. With `chance`, each is a probability.

    A ratio's interval is symmetric on the log scale, where that exists.
    """
    values = np.array([arm.value for arm in arms]).clip(*((0, 1) if chance else (-np.inf, np.inf)))
    if scale == "ratio":
        trace = FEWEST_EVENTS / effective_size(study, arms[1]) if chance else 1e-12 * abs(values[0])
        if abs(values[1]) <= trace:
            raise Unanswerable(
                "data", "The ratio is undefined, as its second half is 0. Ask for the difference."
            )
        value = float(values[0] / values[1])
        slopes = np.array([1, -value]) / values[1]
    else:
        slopes = np.array([1.0, -1.0])[: len(arms)]
        value = float(slopes @ values)
    influence = slopes @ np.array([arm.influence for arm in arms])
    variance = float(covariance(study, influence[None])[0, 0])
    if chance and (len(arms) == 1 or not np.array_equal(arms[0].weights, arms[1].weights)):
        variance += slopes**2 @ [
            _allowance(p, effective_size(study, arm)) for p, arm in zip(values, arms, strict=True)
        ]
    error = float(np.sqrt(variance))
    reach = error * _multiplier(study, influence)
    ends = slopes @ [arm.offset for arm in arms] + np.array([-reach, reach])
    if scale == "ratio" and not chance and values[1] ** 2 < 4 * covariance(study, arms[1].influence[None]):
        low, high = -np.inf, np.inf  # The second half could be 0.
    elif scale == "ratio" and value > 0:
        low, high = value * np.exp((ends / value).clip(-300, 300))
    elif chance:
        low, high = (value + ends).clip(*((0, None) if scale == "ratio" else (1 - len(arms), 1)))
    else:
        low, high = value + ends
    return Estimate(value, error, min(float(low), value), max(float(high), value))


def _allowance(chance: float, size: float) -> float:
    """The variance that two more events and two more non-events would add (Agresti and Coull 1998).

    Without it, an arm with no events would seem certain.
    """
    padded = (chance * size + 2) / (size + 4)
    return max(padded * (1 - padded) / (size + 4) - chance * (1 - chance) / size, 0)


def _multiplier(study: Study, influence: np.ndarray) -> float:
    """Student's 97.5% point, on fewer degrees of freedom when a few units carry most of the variance."""
    from scipy.special import stdtrit

    clustered = study.rows.clusters is not None
    counts = 1 if clustered else study.counts
    squares = (contributions(study, influence) if clustered else influence) ** 2
    if not squares.any():
        return float(stdtrit(np.inf, 0.975))
    squares /= squares.max()
    carrying = np.sum(counts * squares) ** 2 / np.sum(counts * squares**2)
    units = study.clusters if clustered else study.rows.total
    return float(stdtrit(max(min(2 * carrying, units - 1), 1), 0.975))
