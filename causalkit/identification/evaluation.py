"""The value of a formula on tables of counts."""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from causalkit.contraction import Factor, contract
from causalkit.identification.formula import Formula, Probability, Ratio, Sum, fraction

Tally = Callable[[tuple[str, ...]], np.ndarray]
"""The counts of some nodes, one axis for each, after any batch axes. `Dataset.tally` is one."""


def evaluate(formula: Formula, tally: Tally, axes: Sequence[str]) -> np.ndarray:
    """The formula as a table: any batch axes, then `axes`, which must hold all its free nodes.

    The axis of a node that is not free has length 1. A stratum with no rows counts as uniform.

    >>> from causalkit.identification.formula import probability
    >>> evaluate(probability(["Y"], ["X"]), lambda _: np.array([[3, 1], [0, 0]]), ["X", "Y"]).tolist()
    [[0.75, 0.25], [0.5, 0.5]]
    """
    return _laid_out(_evaluator(tally)(formula), axes)


def supported(formula: Formula, tally: Tally, axes: Sequence[str]) -> np.ndarray:
    """The part of `evaluate`'s table that rests only on strata with rows in them."""
    return _laid_out(_evaluator(tally, denominators=_evaluator(tally))(formula), axes)


def marginals(joint: np.ndarray, nodes: Sequence[str]) -> Tally:
    """The tally of one table whose last axes follow `nodes`."""
    return lambda scope: contract([(tuple(nodes), joint)], scope)


def _evaluator(
    tally: Tally, denominators: Callable[[Formula], Factor] | None = None
) -> Callable[[Formula], Factor]:
    """With an evaluator for `denominators`, empty strata count for nothing everywhere else."""

    @cache
    def value(formula: Formula) -> Factor:
        if isinstance(formula, Probability):
            return formula.scope, _conditional(tally(formula.scope), len(formula.targets), not denominators)
        scope = tuple(sorted(formula.free))
        return scope, contract(factors(formula.body if isinstance(formula, Sum) else formula), scope)

    def factors(formula: Formula) -> list[Factor]:
        if isinstance(formula, Probability | Sum):
            return [value(formula)]
        if isinstance(formula, Ratio):
            below = denominators or value
            divisors = [below(part) for part in fraction(formula)[1]]
            return [*factors(formula.numerator), *((scope, _divide(1.0, table)) for scope, table in divisors)]
        return [value(part) for part in formula.parts]

    return value


def _conditional(counts: np.ndarray, targets: int, uniform: bool) -> np.ndarray:
    last = tuple(range(-targets, 0))
    totals = counts.sum(axis=last, keepdims=True)
    return _divide(counts, totals, uniform / np.prod(counts.shape[-targets:]))


def _divide(above: np.ndarray | float, below: np.ndarray, otherwise: float = 0.0) -> np.ndarray:
    out = np.full(np.broadcast_shapes(np.shape(above), below.shape), otherwise)
    return np.divide(above, below, out=out, where=below > 0)


def _laid_out(factor: Factor, axes: Sequence[str]) -> np.ndarray:
    constant = [((node,), np.ones(1)) for node in axes if node not in factor[0]]
    return contract([factor, *constant], tuple(axes))
