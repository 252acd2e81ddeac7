"""EM for tables and regressions together, by fractional imputation (Kim 2011).

Each incomplete row becomes several filled-in ones that share its weight. The E step shares the weight out
by how well each fits the kernels, and the M step is each kernel's ordinary weighted fit.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from causalkit.data import Dataset
from causalkit.kernels import Table
from causalkit.kernels.regression import Regression
from causalkit.learning import information

FILLED_ROWS = 100_000
FEWEST_COPIES, MOST_COPIES = 10, 200
ROUNDS, MOST_ITERATIONS = 3, 40
"""The copies are drawn afresh in each round, from kernels that are nearer the truth."""
TOLERANCE = 1e-6
STEP = 1e-3

Kernels = Mapping[str, Any]


def learn(kernels: Kernels, learned: Sequence[str], rows: Dataset, seed: int) -> dict[str, Any]:
    """Improve kernels fitted on complete rows. They come causes first, and only `learned` change."""
    rows = rows.select(dict.fromkeys(name for kernel in kernels.values() for name in kernel.family.names))
    whole = rows.present(rows.columns)
    copies = np.where(whole, 1, np.clip(FILLED_ROWS // np.sum(~whole), FEWEST_COPIES, MOST_COPIES))
    source, rng = np.repeat(np.arange(len(rows)), copies), np.random.default_rng(seed)
    starts, current = np.cumsum(copies) - copies, dict(kernels)
    for _ in range(ROUNDS):
        filled, log_proposal = _filled(current, rows.take(source), rng)
        previous = -np.inf
        for _ in range(MOST_ITERATIONS):
            logs = sum(_log_prob(kernel, filled) for kernel in current.values()) - log_proposal
            totals = np.logaddexp.reduceat(logs, starts)
            with np.errstate(invalid="ignore"):
                shares = np.nan_to_num(np.exp(logs - totals[source]))
            score = np.average(totals[totals > -np.inf], weights=rows.weights[totals > -np.inf])
            if score - previous < TOLERANCE:
                break
            weighted, previous = replace(filled, counts=filled.weights * shares), score
            current |= {node: current[node].fit(weighted.natural([node]), seed) for node in learned}

    def final(node: str) -> Table | Regression:
        """Only complete families vouch that a combination of parents was seen."""
        seen = {"support": kernels[node].support} if isinstance(kernels[node], Table) else {}
        return current[node].replace(observations=rows.natural([node]).total, **seen)

    fitted = {node: final(node) for node in learned}
    scores = None
    if sum(kernel.freedom for kernel in fitted.values()) <= information.MOST_PARAMETERS:
        scores = {node: _scores(kernel, filled, shares, starts) for node, kernel in fitted.items()}
    return current | information.with_errors(fitted, scores, rows.weights, seed)


def _filled(kernels: Kernels, rows: Dataset, rng: np.random.Generator) -> tuple[Dataset, np.ndarray]:
    """The rows with each empty cell drawn from its kernel, and the log probability of those draws."""
    columns, log_proposal = dict(rows.columns), np.zeros(len(rows))
    for node, kernel in kernels.items():
        if (empty := ~rows.present([node])).any():
            law = kernel.law({name: columns[name][empty] for name in kernel.family.inputs})
            columns[node] = columns[node].copy()
            columns[node][empty] = law.sample(int(empty.sum()), rng)
            log_proposal[empty] += law.log_prob(columns[node][empty])
    return replace(rows, columns=columns), log_proposal


def _log_prob(kernel: Any, rows: Dataset) -> np.ndarray:
    name, values = kernel.family.node.name, rows.columns
    return np.where(rows.intervened.get(name, False), 0, kernel.law(values).log_prob(values[name]))


def _scores(
    kernel: Table | Regression, filled: Dataset, shares: np.ndarray, starts: np.ndarray
) -> np.ndarray:
    def slope(step: np.ndarray) -> np.ndarray:
        change = _log_prob(kernel.nudged(step), filled) - _log_prob(kernel.nudged(-step), filled)
        return np.add.reduceat(shares * change / (2 * STEP), starts)

    return np.column_stack([slope(step) for step in STEP * np.eye(kernel.freedom)])
