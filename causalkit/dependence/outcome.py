"""What every test of independence returns."""

import math
from typing import NamedTuple

Nodes = tuple[str, ...]
Triple = tuple[Nodes, Nodes, Nodes]
"""`(x, y, given)`: the claim that x and y are independent given the rest."""

TOO_FEW = "There are too few rows for this many variables."
NO_VARIANCE = "One side is constant, or is determined by the variables given."
NO_STRATUM = "No stratum has rows in which both sides vary."


class Outcome(NamedTuple):
    """The bare result of one test, light enough to be made thousands of times a second.

    `effect_size` runs from 0 to 1, as the size of a correlation does. `rows` counts the observations
    that were complete for the variables tested.
    """

    statistic: float
    dof: float
    p_value: float
    effect_size: float
    rows: float
    note: str = ""

    @property
    def testable(self) -> bool:
        """Whether the rows could have shown a dependence at all."""
        return self.dof > 0


def untestable(rows: float, why: str) -> Outcome:
    """No evidence either way. The p-value is 1, so that no threshold reads it as a rejection."""
    return Outcome(0.0, 0, 1.0, math.nan, rows, why)
