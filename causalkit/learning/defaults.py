"""The kernel that a node gets when the user chooses none."""

import numpy as np

from causalkit.data import Dataset
from causalkit.errors import ModelError
from causalkit.kernels import GLM, Family, Kernel, Linear
from causalkit.kernels.hurdle import Hurdle

ROWS_A_LEVEL = 30
"""A numeric parent with this many rows at each of its values need not be taken as a straight line."""

MOST_LEAK = 1e-4
"""The share of its mass that a Gaussian may put outside the column's support."""


def tabular(family: Family, rows: Dataset) -> bool:
    """Whether the default is a table."""
    return family.discrete and not rows.sparse([name for name in family.inputs if name in rows.columns])


def candidates(family: Family, rows: Dataset) -> list[Kernel]:
    """Unbound kernels that suit a family that is not `tabular`. Any after the first respect its support."""
    node = family.node
    if any(variable.type == "text" for variable in (node, *family.parents)):
        raise ModelError(
            f"{node.name} is text or has a parent that is, so it has no default kernel. Give it one."
        )
    if any(variable.shape for variable in (node, *family.parents)):
        from causalkit.kernels.deep import default_kernel

        return [default_kernel(family)]
    least = ROWS_A_LEVEL * max(1, node.size - 1)
    levels = tuple(
        parent.name
        for parent in family.parents
        if parent.size > 2 and parent.name in rows.columns and rows.tally([parent.name]).min() >= least
    )
    if node.discrete:
        return [GLM("logistic" if node.size == 2 else "multinomial", categorical=levels)]
    linear = Linear(categorical=levels)
    match node.support:
        case "count":
            return [linear, GLM("poisson", categorical=levels), GLM("negative binomial", categorical=levels)]
        case "positive":
            return [linear, GLM("beta" if np.nanmax(rows[node.name]) < 1 else "gamma", categorical=levels)]
        case "non-negative":
            return [linear, Hurdle(levels)]
    return [linear]


def best(fitted: list[Kernel], rows: Dataset) -> Kernel:
    """The fitted candidate with the best BIC among those that stay within the column's support."""
    from scipy.special import ndtr

    def score(kernel: Kernel) -> float:
        law, values = kernel.law(rows.columns), rows[kernel.family.node.name]
        if isinstance(kernel, Linear):
            if kernel.sd == 0:
                return np.inf
            mean = np.broadcast_to(kernel.predictor(rows.columns), values.shape)
            outside = ndtr(-mean / kernel.sd) + (ndtr((mean - 1) / kernel.sd) if values.max() < 1 else 0)
            if outside.mean() > MOST_LEAK:
                return -np.inf
        penalty = 0 if getattr(kernel, "spread", 0) is None else np.log(rows.total) / 2
        return float(rows.weights @ law.log_prob(values)) - penalty

    return max(fitted, key=score) if len(fitted) > 1 else fitted[0]
