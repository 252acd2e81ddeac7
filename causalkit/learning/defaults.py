"""The kernel that a node gets when the user chooses none."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from causalkit.data import Dataset
from causalkit.errors import ModelError
from causalkit.kernels import GLM, Family, Kernel, Linear
from causalkit.kernels.additive import Additive
from causalkit.kernels.curves import Curves
from causalkit.kernels.hurdle import Hurdle
from causalkit.kernels.regression import Regression

ROWS_A_LEVEL = 30
"""A numeric parent with this many rows at each of its values need not be taken as a straight line."""

LEAK_DRAWS = 20_000
"""A kernel must stay within its column's support for this many draws."""

FEWEST_UNITS = 10
"""Whole numbers that never fall below this may be measurements, such as heights, rather than counts."""

MARGIN = 3.0
"""How much BIC must improve for a richer kernel to replace a plainer one, which is exact more often."""


def tabular(family: Family, rows: Dataset) -> bool:
    """Whether the default is a table."""
    return family.discrete and not rows.sparse([name for name in family.inputs if name in rows.columns])


def candidates(family: Family, rows: Dataset) -> list[Kernel]:
    """Plain, unbound kernels for a family that is not `tabular`. Any after the first respect its support."""
    node = family.node
    if any(variable.type == "text" for variable in (node, *family.parents)):
        raise ModelError(f"{node.name} is text, or a parent is, so it has no default kernel. Give it one.")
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
            return [linear, GLM("beta" if rows.span(node.name)[1] < 1 else "gamma", categorical=levels)]
        case "non-negative":
            return [linear, Hurdle(levels)]
    return [linear]


def best(family: Family, rows: Dataset, fit: Callable[[Kernel], Kernel], plain: bool = False) -> Kernel:
    """The candidate with the best BIC on complete `rows`, enriched unless it must be `plain`."""
    fitted, failures = [], []
    for candidate in candidates(family, rows):
        try:
            fitted.append(fit(candidate.bind(family)))
        except ModelError as error:
            failures.append(error)
    if not fitted:
        raise failures[0]
    if not isinstance(fitted[0], Regression) or not fitted[0].has_density:
        return fitted[0]
    if not plain:
        fitted = [_enriched(kernel, rows, fit) for kernel in fitted]
    inside = [kernel for kernel in fitted if not _leaks(kernel, rows)] or fitted
    return max(inside, key=lambda kernel: _bic(kernel, rows)) if len(inside) > 1 else inside[0]


def _enriched(kernel: Kernel, rows: Dataset, fit: Callable[[Kernel], Kernel]) -> Kernel:
    """Try curves and interactions, then a spread that varies, then the residuals' own shape."""
    if not isinstance(kernel, Regression):
        return kernel
    parents, tried = kernel.family.inputs, kernel

    def better(old: Kernel, make: Callable[[], Kernel]) -> Kernel:
        with contextlib.suppress(ModelError):
            new = make()
            return new if not new.has_density or _bic(new, rows) > _bic(old, rows) + MARGIN else old
        return old

    if parents and (curves := Curves.asked_for(rows, parents, list(_responses(kernel, rows)))):
        tried = better(kernel, lambda: fit(kernel.replace(curves=curves)))  # type: ignore[assignment]
    if not isinstance(tried, Linear):
        return tried
    rich = Additive(tried.replace(spread=max(tried.sd, 1e-9 * kernel.spread)))
    richer: Any = better(rich, lambda: rich.with_variance(rows)) if parents else rich
    richest: Any = better(richer, lambda: richer.with_shape(rows))
    return richest if tried.curves or richest is not rich else kernel


def _responses(kernel: Regression, rows: Dataset) -> Iterator[np.ndarray]:
    """The node on roughly the scale of the kernel's linear predictor."""
    node = kernel.family.node
    values = rows[node.name]
    if node.discrete:
        yield from (values == code for code in range(1, node.size))
    elif isinstance(kernel, Linear):
        yield values
    elif isinstance(kernel, GLM) and kernel.distribution == "beta":
        yield np.log(values / (1 - values))
    else:
        yield np.log(values + 0.5 * (node.support == "count"))


def _bic(kernel: Kernel, rows: Dataset) -> float:
    """The log-likelihood, less half the log of the rows for each parameter."""
    log_likelihood = rows.weights @ kernel.law(rows.columns).log_prob(rows[kernel.family.node.name])
    return float(log_likelihood - _parameters(kernel) * np.log(rows.total) / 2)


def _parameters(kernel: Kernel | None) -> int:
    if isinstance(kernel, Regression):
        return int(np.count_nonzero(kernel.weights)) + (kernel.spread is not None)
    if isinstance(kernel, Hurdle):
        return _parameters(kernel.gate) + _parameters(kernel.amount)
    if isinstance(kernel, Additive):
        return (
            _parameters(kernel.mean)
            + _parameters(kernel.variance)
            + (kernel.shape.parameters if kernel.shape else 0)
        )
    return 0


def _leaks(kernel: Kernel, rows: Dataset) -> bool:
    """Whether a kernel with additive noise strays below zero, or above one for a proportion."""
    node = kernel.family.node
    if node.support == "real" or not isinstance(kernel, Linear | Additive):
        return False
    if node.support == "count" and rows.span(node.name)[0] < FEWEST_UNITS:
        return True
    rng = np.random.default_rng(0)
    drawn = kernel.law(rows.take(rng.integers(len(rows), size=LEAK_DRAWS)).columns).sample(LEAK_DRAWS, rng)
    return bool(drawn.min() < 0 or (drawn.max() > 1 > rows.span(node.name)[1]))
