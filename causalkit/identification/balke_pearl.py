"""Sharp bounds from a discrete instrument, by linear programming (Balke and Pearl 1997).

Each unit has a type: its outcome in each arm. Within a stratum of the conditions the types are spread
alike at every level of the instrument, and together with the arms taken they must give the counts.
"""

import math
from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from causalkit.answer import Answer, Range
from causalkit.data import MISSING, Dataset
from causalkit.data.dataset import THIN_CELL
from causalkit.identification import evidence
from causalkit.query import readout
from causalkit.query.question import Comparison, Question
from causalkit.task import Task, by_halves

MOST_UNKNOWNS = 20_000
"""The largest linear program that is tried."""


class Contradicted(Exception):
    """No spread of types gives the counts."""


def limits(
    task: Task, treatments: Sequence[str], instruments: Sequence[str], given: Sequence[str]
) -> Range | None:
    """The bounds on a question or a comparison that has natural bounds, or None if they are out of reach."""
    question, halves = task.single, task.question.halves
    plain = not (question.factual or question.soft) and question.do.keys().isdisjoint(question.outcomes)
    before, after = evidence.timed(task)
    if not plain or after or not before.keys() <= set(given):
        return None
    if isinstance(task.question, Comparison) and not _one_program(task.question):

        def half(part: Task) -> Answer:
            found = limits(part, treatments, instruments, given)
            return Answer(question=part.question, engine="", limits=found)

        return by_halves(half, task).limits
    rows = task.rows.take(task.rows.present([*instruments, *given]))
    rows = rows.take(evidence.surely(rows, before))
    if not rows.total:
        return None
    arms, count = _arms(rows, halves, treatments)
    outcomes, scores = _outcomes(rows, question)
    counts = _tally(
        rows, instruments, given, np.where(outcomes < 0, count, arms), outcomes, (count + 1, len(scores))
    )
    # Following the arms that are not asked about can narrow the bounds, but multiplies the types.
    followed = next((n for n in (count, len(halves)) if _unknowns(counts, n) <= MOST_UNKNOWNS), None)
    if followed is None:
        return None
    signs = np.zeros(followed)
    signs[: len(halves)] = [1, -1][: len(halves)]
    ends = np.array([sharp(counts, np.outer(signs, column)) for column in scores.reshape(len(scores), -1).T])
    return ends[:, 0].reshape(scores.shape[1:]), ends[:, 1].reshape(scores.shape[1:])


def sharp(counts: np.ndarray, gains: np.ndarray) -> tuple[float, float]:
    """The least and the most that the mean of Σ_x gains[x, Y[x]] can be.

    `counts` has axes for strata, levels of the instrument, arms and outcomes, and its first level pools
    the rows. `gains` covers the first arms; of the others, only how often they were taken is used.
    """
    from scipy import sparse
    from scipy.optimize import linprog

    strata, levels, _, outcomes = counts.shape
    arms = len(gains)
    types = np.array(list(product(range(outcomes), repeat=arms)))
    block = _equations(types, outcomes, levels)
    sizes = counts.sum(axis=(2, 3), keepdims=True)
    shares = counts / np.where(sizes > 0, sizes, 1)
    cells = np.dstack([shares[:, :, :arms].reshape(strata, levels, -1), shares[:, :, arms:].sum(axis=(2, 3))])
    wanted = np.dstack([np.zeros((strata, levels, len(types))), cells])
    # A handful of rows would pin the types down by chance, and leaving a level out only widens the bounds.
    trusted = (sizes[..., 0] >= THIN_CELL) | (np.arange(levels) == 0)[:, None]
    kept = np.flatnonzero(np.broadcast_to(trusted, wanted.shape))
    equations = sparse.block_diag([block] * strata, format="csr")[kept]

    objective = np.zeros((strata, block.shape[1]))
    weights = sizes[:, 0].ravel() / sizes[:, 0].sum()
    objective[:, : len(types)] = np.outer(weights, gains[np.arange(arms), types].sum(axis=1))
    low, high = (
        linprog(sign * objective.ravel(), A_eq=equations, b_eq=wanted.ravel()[kept]) for sign in (1, -1)
    )
    if not (low.success and high.success):
        raise Contradicted
    return low.fun, -high.fun


def _equations(types: np.ndarray, outcomes: int, levels: int) -> Any:
    """One stratum's. The unknowns are the share of each type, and then by level, of each arm and type.

    At each level, the arms add up to the share of each type, and then the types to each cell of counts.
    """
    from scipy import sparse

    every = sparse.eye_array(len(types))
    shows = [column == np.arange(outcomes)[:, None] for column in types.T]
    cells = sparse.block_diag([*map(sparse.csr_array, shows), np.ones((1, len(types)))])
    own = sparse.vstack([sparse.hstack([every] * (len(shows) + 1)), cells])
    common = sparse.vstack([-every, sparse.csr_array((cells.shape[0], len(types)))])
    return sparse.hstack([sparse.vstack([common] * levels), sparse.block_diag([own] * levels)])


def _unknowns(counts: np.ndarray, arms: int) -> int:
    strata, levels, _, outcomes = counts.shape
    return strata * levels * (arms + 1) * outcomes**arms


def _one_program(comparison: Comparison) -> bool:
    """Whether this is the difference between two arms, with all else equal."""
    first, second = comparison.halves
    alike = (first.event, first.given) == (second.event, second.given)
    return comparison.scale == "difference" and alike and first.do != second.do


def _arms(rows: Dataset, halves: Sequence[Question], treatments: Sequence[str]) -> tuple[np.ndarray, int]:
    """Each row's arm, and the number of arms. Those asked about come first, and an unknown one last."""
    asked = [tuple(int(half.do[node].value) for node in treatments) for half in halves]
    _, first, which = np.unique(_groups(rows, treatments), return_index=True, return_inverse=True)
    taken = [tuple(int(rows[node][row]) for node in treatments) for row in first]
    arms = [*asked, *(arm for arm in taken if MISSING not in arm and arm not in asked)]
    numbers = [arms.index(arm) if arm in arms else len(arms) for arm in taken]
    return np.array(numbers)[which], len(arms)


def _outcomes(rows: Dataset, question: Question) -> tuple[np.ndarray, np.ndarray]:
    """Each row's outcome as a code, or -1 if it is empty; and what each code adds to the answer."""
    present, codes = rows.present(question.outcomes), np.full(len(rows), -1)
    known = {key: rows[str(key)][present] for key in question.targets}
    if not question.discrete:
        codes[present] = readout.scores(question, known)
        return codes, np.array([0.0, 1.0])
    codes[present] = np.ravel_multi_index(list(known.values()), question.sizes)
    return codes, readout.from_table(question, np.eye(math.prod(question.sizes)).reshape(-1, *question.sizes))


def _tally(
    rows: Dataset,
    instruments: Sequence[str],
    given: Sequence[str],
    arms: np.ndarray,
    outcomes: np.ndarray,
    shape: tuple[int, int],
) -> np.ndarray:
    """The counts for `sharp`. Its levels are all the rows, each instrument, and all instruments at once."""
    strata, layers = _groups(rows, given), []
    for nodes in dict.fromkeys([(), *((node,) for node in instruments), tuple(instruments)]):
        levels = _groups(rows, nodes)
        layers.append(np.zeros((strata.max() + 1, levels.max() + 1, *shape)))
        np.add.at(layers[-1], (strata, levels, arms, outcomes), rows.weights)
    return np.concatenate(layers, axis=1)


def _groups(rows: Dataset, nodes: Sequence[str]) -> np.ndarray:
    """A number for each combination of these discrete columns that occurs."""
    numbers = np.zeros(len(rows), dtype=int)
    for node in nodes:
        numbers = pd.factorize(numbers * (rows.schema[node].size + 1) + rows[node])[0]
    return numbers
