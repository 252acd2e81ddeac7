"""The value of a formula on tables of counts."""

import math
from collections.abc import Callable, Sequence
from functools import cache, partial

import numpy as np

from causalkit.contraction import Factor, contract
from causalkit.identification.formula import Formula, Probability, Sum, fraction

Tally = Callable[[tuple[str, ...]], np.ndarray]
"""The counts of some nodes, one axis for each, after any batch axes. `Dataset.tally` is one."""


def evaluate(formula: Formula, tally: Tally, axes: Sequence[str]) -> np.ndarray:
    """The formula as a table: any batch axes, then `axes`, which must hold all its free nodes.

    The axis of a node that is not free has length 1. A stratum with no rows counts as uniform.

    >>> from causalkit.identification.formula import probability
    >>> evaluate(probability(["Y"], ["X"]), lambda _: np.array([[3, 1], [0, 0]]), ["X", "Y"]).tolist()
    [[0.75, 0.25], [0.5, 0.5]]
    """
    return _laid_out(_evaluator(partial(_conditional, tally))(formula), axes)


def supported(
    formula: Formula, tally: Tally, axes: Sequence[str], backed: Callable[[Probability], np.ndarray]
) -> np.ndarray:
    """The part of `evaluate`'s table that rests only on the strata of each term that are `backed`."""
    whole = _evaluator(partial(_conditional, tally))
    return _laid_out(_evaluator(lambda term: _conditional(tally, term) * backed(term), whole)(formula), axes)


def marginals(joint: np.ndarray, nodes: Sequence[str]) -> Tally:
    """The tally of one table whose last axes follow `nodes`."""
    return lambda scope: contract([(tuple(nodes), joint)], scope)


def stratum_sizes(counts: np.ndarray, term: Probability) -> np.ndarray:
    """The rows in each stratum of a term, from a table over its scope. The targets keep an axis of 1."""
    return counts.sum(axis=tuple(range(-len(term.targets), 0)), keepdims=True)


def _evaluator(
    table: Callable[[Probability], np.ndarray], denominators: Callable[[Formula], Factor] | None = None
) -> Callable[[Formula], Factor]:
    """A function that works each part of a formula out once. What is divided by zero counts for nothing."""

    @cache
    def value(formula: Formula) -> Factor:
        if isinstance(formula, Probability):
            return formula.scope, table(formula)
        above, below = fraction(formula.body if isinstance(formula, Sum) else formula)
        divisors = [(scope, _divide(1.0, values)) for scope, values in map(denominators or value, below)]
        scope = tuple(sorted(formula.free))
        return scope, contract([*map(value, above), *divisors], scope)

    return value


def _conditional(tally: Tally, term: Probability) -> np.ndarray:
    counts = tally(term.scope)
    uniform = 1 / math.prod(counts.shape[-len(term.targets) :])
    return _divide(counts, stratum_sizes(counts, term), uniform)


def _divide(above: np.ndarray | float, below: np.ndarray, otherwise: float = 0.0) -> np.ndarray:
    out = np.full(np.broadcast_shapes(np.shape(above), below.shape), otherwise)
    return np.divide(above, below, out=out, where=below > 0)


def _laid_out(factor: Factor, axes: Sequence[str]) -> np.ndarray:
    constant = [((node,), np.ones(1)) for node in axes if node not in factor[0]]
    return contract([factor, *constant], tuple(axes))
