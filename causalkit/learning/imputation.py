"""EM for tables and regressions together, by fractional imputation (Kim 2011).

Each incomplete row becomes several filled-in ones that share its weight. The E step shares the weight out
by how well each fits the kernels, and the M step is each kernel's ordinary weighted fit.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from causalkit.data import Dataset, Variable
from causalkit.dependence import tester
from causalkit.kernels import Linear, Table
from causalkit.kernels.additive import Additive
from causalkit.kernels.regression import Regression
from causalkit.learning import information
from causalkit_adapters.laws import Normal

FILLED_ROWS = 50_000
FEWEST_COPIES, MOST_COPIES = 20, 200
ROUNDS, MOST_ITERATIONS = 3, 30
"""The copies are drawn afresh in each round, from kernels that are nearer the truth."""
TOLERANCE = 1e-6
STEP = 1e-3
UNGUIDED = 0.1
FEW_GAPS = 0.005
_GAP = Variable("\0gap", "discrete", (0, 1))

Kernels = Mapping[str, Any]


def needless(kernels: Kernels, rows: Dataset) -> bool:
    """Whether complete rows will do: a node's parents are seldom empty, or regardless of its value."""
    for node, kernel in kernels.items():
        seen = rows.select(kernel.family.names)
        seen = seen.take(seen.present([node]))
        gaps = ~seen.present(kernel.family.inputs)
        if seen.weights @ gaps > FEW_GAPS * seen.total:
            flagged = seen.select([node]).with_column(_GAP, gaps.astype(np.int32))
            if tester(flagged, curved=True)(node, _GAP.name).p_value < 0.01:
                return False
    return True


def applies(kernels: Kernels, learned: Sequence[str]) -> bool:
    standard = all(isinstance(_core(kernels[node]), Table | Regression) for node in learned)
    return standard and all(kernel.has_density for kernel in kernels.values())


def learn(kernels: Kernels, learned: Sequence[str], rows: Dataset, seed: int) -> dict[str, Any]:
    """Improve kernels fitted on complete rows. They come causes first, and only `learned` change."""
    rows = rows.select(dict.fromkeys(name for kernel in kernels.values() for name in kernel.family.names))
    whole = rows.present(rows.columns)
    copies = np.where(whole, 1, np.clip(FILLED_ROWS // np.sum(~whole), FEWEST_COPIES, MOST_COPIES))
    source, rng = np.repeat(np.arange(len(rows)), copies), np.random.default_rng(seed)
    starts, current = (
        np.cumsum(copies) - copies,
        {**kernels, **{node: _core(kernels[node]) for node in learned}},
    )
    repeated = rows.take(source)
    linear = [node for node, kernel in current.items() if isinstance(kernel, Linear) and rows.has_gaps(node)]
    weighted = repeated
    for _ in range(ROUNDS):
        guesses = {node: _guess(node, repeated, weighted) for node in linear}
        filled, log_proposal = _filled(current, repeated, guesses, rng)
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
    found = information.with_errors(fitted, scores, rows.weights, seed)
    return current | {n: Additive(k) if isinstance(kernels[n], Additive) else k for n, k in found.items()}


def _core(kernel: Any) -> Any:
    """A curved mean with Gaussian noise is learned as the regression that it holds."""
    return kernel.mean if isinstance(kernel, Additive) else kernel


def _filled(
    kernels: Kernels, rows: Dataset, guesses: Mapping[str, Normal], rng: np.random.Generator
) -> tuple[Dataset, np.ndarray]:
    """The rows with each empty cell drawn from its kernel or its guess, and the draws' log density."""
    columns, log_proposal = dict(rows.columns), np.zeros(len(rows))
    for node, kernel in kernels.items():
        if not (size := int((empty := ~rows.present([node])).sum())):
            continue
        law = kernel.law({name: columns[name][empty] for name in kernel.family.inputs})
        guess = Normal(guesses[node].mean[empty], guesses[node].sd[empty]) if node in guesses else law
        drawn = np.where(rng.random(size) < UNGUIDED, law.sample(size, rng), guess.sample(size, rng))
        log_proposal[empty] += np.logaddexp(
            np.log(UNGUIDED) + law.log_prob(drawn), np.log1p(-UNGUIDED) + guess.log_prob(drawn)
        )
        columns[node] = columns[node].copy()
        columns[node][empty] = drawn
    return replace(rows, columns=columns), log_proposal


def _guess(node: str, rows: Dataset, filled: Dataset) -> Normal:
    """A regression of the node on all else that each row shows. Its kernel alone ignores its effects."""
    columns = [np.ones(len(rows))]
    for name, variable in rows.schema.items():
        if name != node and variable.discrete:
            columns += [rows[name] == code for code in range(variable.size)]
        elif name != node:
            standard = (rows[name] - np.nanmean(rows[name])) / (np.nanstd(rows[name]) or 1)
            columns += [np.nan_to_num(standard), np.isnan(standard)]
    design, weights = np.column_stack(columns), filled.weights * filled.present([node])
    values = np.nan_to_num(filled[node])
    mean = design @ np.linalg.lstsq(design.T * weights @ design, design.T @ (weights * values))[0]
    return Normal(mean, np.full(len(rows), np.sqrt(1.2 * np.average((values - mean) ** 2, weights=weights))))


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
