"""Variable elimination."""

from collections.abc import Hashable, Sequence

import numpy as np

from causalkit_adapters.guard import backend


@backend("pgmpy")
def eliminate(
    factors: Sequence[tuple[Sequence[Hashable], np.ndarray]], keep: Sequence[Hashable]
) -> np.ndarray:
    """The product of the factors, summed over all but `keep`, in pgmpy's greedy order.

    The factors arrive after surgery and with the evidence in them, since pgmpy's own `do` and causal
    queries drop values and evidence. The result is not normalised: its total is the probability of the
    evidence, which `VariableElimination.query` would divide away even when it is zero.
    """
    from pgmpy.factors import factor_sum_product
    from pgmpy.factors.discrete import DiscreteFactor

    tables = [DiscreteFactor(list(scope), values.shape, values) for scope, values in factors if scope]
    constant = np.prod([values for scope, values in factors if not scope])
    return constant * np.asarray(factor_sum_product(list(keep), tables).values)
