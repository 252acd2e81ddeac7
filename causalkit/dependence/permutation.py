"""A permutation test: shuffle one side among rows that are alike in the given variables."""

import math

import numpy as np

from causalkit.dependence.mixed import effect_size, obstacle
from causalkit.dependence.outcome import Nodes, Outcome, untestable
from causalkit.dependence.residuals import Regression
from causalkit.parallel import repeat

BLOCK = 8
"""Rows are split into blocks of neighbours until a further split would leave fewer than this."""

BATCH = 111
ENOUGH = 20
"""Once this many shuffles have matched the data, more of them would not change the verdict."""


def permutation(regression: Regression, x: Nodes, y: Nodes, most: int, seed: int) -> Outcome:
    """Compare the residuals' squared correlations with those of shuffles, until there are about `most`.

    The test is exact when every given variable is discrete.
    """
    total = regression.rows.total
    if why := obstacle(regression, x, y):
        return untestable(total, why)
    blocks = _blocks(regression)
    order = np.argsort(blocks, kind="stable")
    blocks = blocks[order]
    left, right = (_within(blocks, regression.features(names)[order]) for names in (x, y))
    observed = float(((left.T @ right) ** 2).sum())
    # Fitting the same terms to both sides makes their residuals more alike than shuffled ones.
    bar = observed * (1 - regression.basis.shape[1] / total) * (1 - 1e-9)

    def matches(rng: np.random.Generator) -> int:
        shuffles = (left[np.argsort(blocks + rng.random(len(blocks)))] for _ in range(BATCH))
        return sum(bool(((shuffled.T @ right) ** 2).sum() >= bar) for shuffled in shuffles)

    drawn = matched = 0
    while drawn < most and matched < ENOUGH:
        batches = math.ceil(min(max(drawn, 1), most - drawn) / BATCH)
        matched += sum(repeat(matches, batches, seed + drawn, "Shuffling"))
        drawn += batches * BATCH
    dof, size = left.shape[1] * right.shape[1], effect_size(regression, x, y)
    note = f"The p-value comes from {drawn:,} shuffles."
    return Outcome(observed * regression.dof, dof, (matched + 1) / (drawn + 1), size, total, note)


def _blocks(regression: Regression) -> np.ndarray:
    """Each row's block: its stratum, halved again and again along each continuous variable in turn."""
    blocks, numbers = regression.strata, regression.numbers
    for depth in range(len(blocks).bit_length() if numbers.size else 0):
        sizes = np.bincount(blocks)
        order = np.lexsort((numbers[:, depth % numbers.shape[1]], blocks))
        rank = np.argsort(order) - (sizes.cumsum() - sizes)[blocks]
        upper = (sizes[blocks] >= 2 * BLOCK) & (2 * rank >= sizes[blocks])
        blocks = np.unique(2 * blocks + upper, return_inverse=True)[1]
    return blocks


def _within(blocks: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Values less the mean of their block, which no shuffle moves. `blocks` is sorted."""
    _, starts, sizes = np.unique(blocks, return_index=True, return_counts=True)
    return values - np.repeat(np.add.reduceat(values, starts) / sizes[:, None], sizes, axis=0)
