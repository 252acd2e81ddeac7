"""The range of a conditional mean over all joint distributions that meet linear constraints."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from causalkit.answer import Range
from causalkit.errors import QueryError
from causalkit.query import readout
from causalkit.query.question import Question
from causalkit.query.terms import Key

MOST_UNKNOWNS = 20_000
NO_WIDTH = 1e-7


class Infeasible(Exception):
    """No distribution that meets the constraints gives the evidence any probability."""


def gains(question: Question, values: Mapping[Key, np.ndarray]) -> np.ndarray:
    """What each case adds to the estimate: a first axis over cases, and then the estimate's own."""
    if question.asks in ("probability", "mean"):
        return readout.scores(question, values)
    states = np.ravel_multi_index([values[key] for key in question.targets], question.sizes)
    return (states[:, None] == np.arange(np.prod(question.sizes))) * 1.0


def extremes(gain: np.ndarray, evidence: np.ndarray, zero: Any = None, negative: Any = None) -> Range:
    """The least and most of `q @ gain / q @ evidence`, for q ≥ 0 with `zero @ q` = 0 and `negative @ q` ≤ 0.

    The constraints are free of scale, so fixing the denominator at 1 leaves a linear program (Charnes and
    Cooper 1962).
    """
    from scipy import sparse
    from scipy.optimize import linprog

    equal = sparse.vstack([sparse.csr_array(part) for part in (evidence[None], zero) if part is not None])
    constraints = {"A_eq": equal, "b_eq": np.eye(1, equal.shape[0])[0]}
    if negative is not None:
        constraints |= {"A_ub": negative, "b_ub": np.zeros(len(negative))}

    def least(objective: np.ndarray) -> float:
        solved = linprog(objective, **constraints)
        if solved.status == 2:
            raise Infeasible
        if not solved.success:
            raise QueryError(f"The linear program for the bounds failed: {solved.message}")
        return solved.fun

    columns = gain.reshape(len(gain), -1).T
    low, high = np.array([(least(column), -least(-column)) for column in columns]).T.round(12) + 0.0
    return np.minimum(low, high).reshape(gain.shape[1:]), np.maximum(low, high).reshape(gain.shape[1:])


def closed(limits: Range) -> bool:
    """Whether the bounds leave one value."""
    return bool(np.all(limits[1] - limits[0] <= NO_WIDTH * np.maximum(1, np.abs(limits[1]))))
