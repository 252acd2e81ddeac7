"""Why a mean changed: fit each mechanism on both data sets, and swap old for new one after another."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from causalkit.attribution.result import Attribution
from causalkit.counterfactual import route
from causalkit.data import read
from causalkit.errors import ModelError, NotIdentified, QueryError
from causalkit.names import listing
from causalkit.query import readout
from causalkit.task import Task
from causalkit_adapters.dowhy import DoWhyAdapter

if TYPE_CHECKING:
    from causalkit.model import Model

MOST_MISFIT = 0.1
"""The share of the change in the data that the fitted kernels may miss without a flag."""


def fitted(model: Model, before: Any, after: Any, counts: Any, seed: int) -> tuple[Model, Model]:
    """The model on each data set, with the same types and states in both."""
    if before is None and model.rows is None:
        raise QueryError("The model was not fitted on any rows, so pass the earlier ones as before=.")
    if not isinstance(counts, str | None):
        raise QueryError("Here counts= is the name of a column, since there are two data sets.")
    old = model if before is None else model.fit(before, counts=counts, seed=seed)
    variables = [old.schema[node] for node in old.graph.observed]
    declared = {variable.name: variable for variable in variables if variable.type != "continuous"}
    types = {variable.name: "continuous" for variable in variables if variable.name not in declared}
    return old, model.fit(
        read(after, old.graph.observed, types=types, declared=declared, counts=counts), seed=seed
    )


def explain(old: Task, new: Task, nodes: Sequence[str]) -> Attribution:
    """The shares of `nodes`, the outcome's causes in order, in the change of its mean."""
    specified, kernels = old.model.specified, old.model.kernels
    players = [node for node in nodes if node not in specified or not specified[node].complete]
    if not players:
        raise ModelError("Every kernel was given in full, so none can change. Leave some to be learned.")

    def mean(changed: np.ndarray) -> float:
        swapped = {
            node: new.model.kernels[node] for node, is_new in zip(players, changed, strict=True) if is_new
        }
        mixed = old.model.evolved(kernels=replace(kernels, ready=kernels.ready | swapped))
        found = route.answer(replace(old, model=mixed))
        if not found.identified:
            raise NotIdentified(f"Can't tell, as the two data sets overlap too little. {found.reason}")
        return found.value

    for node in players:
        kernels[node]  # Default kernels are fitted when first read, and must be before they are copied.
    baseline, value = (mean(np.full(len(players), changed)) for changed in (False, True))
    shares = pd.Series(DoWhyAdapter.shapley(mean, len(players), old.seed), players, name="share")
    shares = shares.reindex(nodes, fill_value=0.0).rename_axis("mechanism")
    assumptions = ["The graph holds in both data sets, and the kernels have the right form in both."]
    if fixed := [node for node in nodes if node not in players]:
        assumptions.append(f"The kernel of {listing(fixed)} was given in full, and so has not changed.")
    outcomes = listing(old.single.outcomes)
    return Attribution(
        f"the mean of {outcomes}" if old.single.asks == "mean" else f"the chance of the event on {outcomes}",
        baseline,
        value,
        shares.sort_values(ascending=value < baseline, kind="stable"),
        ("before", "after"),
        tuple(assumptions),
        tuple(_flags(old, new, value - baseline)),
    )


def _flags(old: Task, new: Task, modelled: float) -> list[str]:
    if not set(old.single.outcomes).issubset(old.model.graph.observed):
        return []
    (first, a), (second, b) = _observed(old), _observed(new)
    seen, margin = second - first, 1.96 * math.sqrt(a + b)
    # Rows with an empty outcome may differ from the rest, and then the plain mean is no check on the kernels.
    if any(task.rows.has_gaps(node) for task in (old, new) for node in task.single.outcomes):
        seen = modelled
    if abs(seen - modelled) > max(MOST_MISFIT * abs(seen), margin):
        return [f"The data changed by {seen:.4g} and the kernels by {modelled:.4g}, so a kernel fits badly."]
    if abs(seen) < margin:
        return [f"The change is within its sampling error (±{margin:.2g}), and so may the shares be."]
    return []


def _observed(task: Task) -> tuple[float, float]:
    """The outcome's mean in the rows, and the variance of that mean."""
    rows = task.rows.complete(task.single.outcomes)
    scores = readout.scores(task.single, rows.columns)  # type: ignore[arg-type]
    mean = np.average(scores, weights=rows.weights)
    return mean, np.average((scores - mean) ** 2, weights=rows.weights) / rows.total
