"""What experiments say about the direction of an edge."""

import math

import numpy as np

from causalkit.data import Dataset, Variable
from causalkit.dependence.outcome import Outcome
from causalkit.dependence.testers import tester
from causalkit.graph.marks import Arrow, Marks

Regimes = dict[frozenset[str], np.ndarray]
"""For each set of nodes that were set together, its rows. Observation is the empty set."""

SURE = 0.1
"""An experiment overrules other evidence, so it must be significant at this share of the level."""

NEAREST = 0.2


def regimes(rows: Dataset) -> Regimes:
    if not rows.intervened:
        return {frozenset(): np.ones(len(rows), dtype=bool)}
    names = np.array(sorted(rows.intervened), dtype=object)
    flags = np.column_stack([rows.intervened[name] for name in names])
    patterns, regime = np.unique(flags, axis=0, return_inverse=True)
    return {frozenset(names[pattern]): regime == index for index, pattern in enumerate(patterns)}


def experimental_arrows(rows: Dataset, marks: Marks, alpha: float) -> list[Arrow]:
    """`x -> y` where `y` responds to setting `x`, and an arrowhead at `x` where it plainly does not."""
    parts, arrows = regimes(rows), []
    for x in sorted(rows.intervened.keys() & marks.ends.keys()):
        for y in marks.ends[x]:
            pair = rows.select([x, y])
            trials = [
                _trial(pair, x, y, treated, parts.get(targets - {x}), alpha)
                for targets, treated in parts.items()
                if x in targets and y not in targets
            ]
            response = min((p_value * len(trials) for p_value, _ in trials), default=1)
            if response < SURE * alpha:
                arrows.append(Arrow(x, y, tail=True))
            elif response > alpha and any(changed for _, changed in trials):
                arrows.append(Arrow(y, x))
    return arrows


def _trial(
    pair: Dataset, x: str, y: str, treated: np.ndarray, control: np.ndarray | None, alpha: float
) -> tuple[float, bool]:
    """The p-value for `y` not responding, and whether setting `x` changed the tie between the two.

    No response could be a lack of rows. Only with a broken tie does it show that `x` is not the cause.
    """
    within = tester(pair.take(treated))(x, y)
    if control is None:
        return within.p_value, False
    arm = x + y + " set"
    both = pair.with_column(Variable(arm, "discrete", (0, 1)), treated.astype(np.int32))
    across = tester(both.take(treated | control))
    response = min(2 * within.p_value, 2 * across(arm, y).p_value, 1)
    if within.testable or pair.schema[x].discrete:
        faded = _weaker(within, tester(pair.take(control))(x, y))
        return response, faded or across(arm, y, (x,)).p_value < SURE * alpha
    # `x` was held at one value, so the rows to compare are those where it came near that by itself.
    distance = np.abs(pair[x] - np.nanmean(pair[x][treated]))
    near = control & (distance <= np.nanquantile(distance[control], NEAREST))
    return response, tester(both.take(treated | near))(arm, y).p_value < SURE * alpha


def _weaker(one: Outcome, other: Outcome) -> bool:
    """Whether one effect size is below the other by three standard errors."""
    if not (one.testable and other.testable):
        return False
    return other.effect_size - one.effect_size > 3 * math.sqrt(1 / one.rows + 1 / other.rows)
