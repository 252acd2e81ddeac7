"""The kernel that a node gets when the user chooses none."""

import contextlib
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from causalkit.data import Dataset, Variable
from causalkit.errors import ModelError
from causalkit.kernels import GLM, Family, Kernel, Linear, Table
from causalkit.kernels.additive import Additive, linked
from causalkit.kernels.curves import Curves
from causalkit.kernels.hurdle import Hurdle
from causalkit.kernels.levels import Levels, as_states, coded
from causalkit.kernels.noise import GAUSSIAN
from causalkit.kernels.regression import Regression

Reach = Literal["lines", "curves", "shapes"]

MOST_ROWS = 50_000
"""The form is chosen on at most this many rows, and then fitted on all."""

MOST_LEVELS = 12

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


def best(family: Family, rows: Dataset, reach: Reach = "shapes") -> Kernel:
    """The default, fitted on complete `rows`. Its form may `reach` to curves, and to shapes of noise."""
    if reach == "shapes" and (values := _few_values(family.node, rows)) is not None:
        states, choices = (
            replace(family, node=as_states(family.node.name, values)),
            coded(rows, family.node.name, values),
        )
        choice = Table().bind(states) if tabular(states, choices) else best(states, choices)
        return fitted(Levels(values, choice).bind(family), rows)
    few = (
        rows
        if len(rows) <= MOST_ROWS
        else rows.take(np.random.default_rng(0).permutation(len(rows))[:MOST_ROWS])
    )
    forms, failures = [], []
    for candidate in candidates(family, rows):
        try:
            forms.append(fitted(candidate.bind(family), few))
        except ModelError as error:
            failures.append(error)
    if not forms:
        raise failures[0]
    if forms[0].has_density:
        forms = [richer for kernel in forms for richer in _enriched(kernel, few, reach)]
        forms = [kernel for kernel in forms if not _strays(kernel, few)] or forms
    chosen = (
        max(forms, key=lambda kernel: _bic(kernel, few)) if forms[1:] and forms[0].has_density else forms[0]
    )
    return chosen if few is rows else fitted(chosen, rows)


def fitted(kernel: Kernel, rows: Dataset) -> Any:
    return kernel.fit(rows, 0).replace(observations=rows.total)


def _few_values(node: Variable, rows: Dataset) -> np.ndarray | None:
    """The values of a column of fractions that has only a few. Whole numbers that few are discrete anyway."""
    if node.discrete or len(np.unique(rows[node.name][:500])) > MOST_LEVELS:
        return None
    values = np.unique(rows[node.name])
    return values if 1 < len(values) <= min(MOST_LEVELS, rows.total / 10) and (values % 1).any() else None


def _enriched(kernel: Any, rows: Dataset, reach: Reach) -> list[Kernel]:
    """Try curves and interactions; then for Gaussian noise, on each scale, a varying spread and a shape."""
    if reach == "lines":
        return [kernel]
    if isinstance(kernel, Hurdle):
        (gate, crossed), (amount, above) = kernel.parts(rows)
        return [kernel.replace(gate=_curved(gate, crossed), amount=_curved(amount, above))]
    if not isinstance(kernel, Linear):
        return [_curved(kernel, rows)]
    node, found = kernel.family.node, []
    link = "logit" if node.support == "positive" and rows.span(node.name)[1] < 1 else "log"
    for scale in [None, link] if node.support == "positive" and reach == "shapes" else [None]:
        rich = fitted(Additive(kernel, link=scale), rows)
        if curves := _curves(kernel, [linked(rows[node.name], scale)], rows):
            rich = _better(rich, rich.replace(mean=kernel.replace(curves=curves)), rows)
        if reach == "shapes":
            variance = GLM("gamma", categorical=kernel.categorical).bind(kernel.family)
            rich = _better(rich, rich.replace(variance=variance), rows) if kernel.family.parents else rich
            rich = _better(rich, rich.replace(shape=GAUSSIAN), rows)
        found.append(rich if rich.mean.curves or rich.variance or rich.shape or scale else kernel)
    return found


def _curved(kernel: GLM, rows: Dataset) -> Any:
    node = kernel.family.node
    values = rows[node.name]
    if node.discrete:
        responses = [values == code for code in range(1, node.size)]
    else:
        responses = [
            linked(
                values + 0.5 * (node.support == "count"), "logit" if kernel.distribution == "beta" else "log"
            )
        ]
    curves = _curves(kernel, responses, rows)
    return _better(kernel, kernel.replace(curves=curves), rows) if curves else kernel


def _curves(kernel: Kernel, responses: list[np.ndarray], rows: Dataset) -> Curves | None:
    return Curves.asked_for(rows, kernel.family.inputs, responses) if kernel.family.parents else None


def _better(old: Kernel, form: Kernel, rows: Dataset) -> Any:
    with contextlib.suppress(ModelError):
        if _bic(new := fitted(form, rows), rows) > _bic(old, rows) + MARGIN:
            return new
    return old


def _bic(kernel: Kernel, rows: Dataset) -> float:
    """The log-likelihood, less half the log of the rows for each parameter."""
    log_likelihood = rows.weights @ kernel.law(rows.columns).log_prob(rows[kernel.family.node.name])
    return float(
        log_likelihood - _parameters(kernel) * np.log(rows.total) / 2 + MARGIN * isinstance(kernel, Linear)
    )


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


def _strays(kernel: Kernel, rows: Dataset) -> bool:
    """Whether additive noise leaves the column's range or, through a link, misses the column's mean."""
    node = kernel.family.node
    if node.support == "real" or not isinstance(kernel, Linear | Additive):
        return False
    lowest, highest = rows.span(node.name)
    if node.support == "count" and lowest < FEWEST_UNITS:
        return True
    rng = np.random.default_rng(0)
    some = rows.take(rng.choice(len(rows), LEAK_DRAWS, p=rows.weights / rows.total))
    drawn, seen = kernel.law(some.columns).sample(LEAK_DRAWS, rng), some[node.name]
    if getattr(kernel, "link", None):
        return not abs(drawn.mean() - seen.mean()) < seen.std() * (1 / np.sqrt(rows.total) + 0.03)
    return bool(drawn.min() < 0 or drawn.max() > 1 > highest)
