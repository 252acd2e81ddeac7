"""An `Effect` as the contrast of the two queries that it abbreviates."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from causalkit.data import Variable
from causalkit.errors import QueryError
from causalkit.names import listing
from causalkit.query import encoding
from causalkit.query.language import Contrast, Effect, Query
from causalkit.query.terms import Event, Mean, Shift

if TYPE_CHECKING:
    from causalkit.model import Model

GRID_POINTS = 19
"""A continuous modifier is read at this many points, from its 5th percentile to its 95th."""


def with_levels(effect: Effect, model: Model) -> Effect:
    """The effect with both levels of its treatment filled in."""
    treated, control = _levels(effect, model.variable(effect.treatment))
    return replace(effect, treated=treated, control=control)


def as_contrast(effect: Effect, model: Model) -> Contrast:
    effect = with_levels(effect, model)
    outcome: Any = effect.outcome
    if not isinstance(outcome, Event) and model.variable(outcome).numeric:
        outcome = Mean(outcome)
    factual = {}
    if effect.population != "all":
        if not model.variable(effect.treatment).discrete:
            raise QueryError(
                f"{effect.treatment} is continuous, so no rows are 'the {effect.population}'. "
                "Leave population= out, or make the treatment discrete."
            )
        factual[effect.treatment] = effect.treated if effect.population == "treated" else effect.control
    given = None if effect.by is None else _subgroups(effect.by, effect.treatment, model)
    first, second = (
        Query(outcome, do={effect.treatment: level}, given=given, factual=factual)
        for level in (effect.treated, effect.control)
    )
    return Contrast(first, second, effect.scale)


def _levels(effect: Effect, variable: Variable) -> tuple[Any, Any]:
    treated, control = effect.treated, effect.control
    if treated is not None and control is not None:
        return treated, control
    if variable.type == "continuous":
        if treated is None and control is None:
            return Shift(1), Shift(0)
        base = encoding.value(variable, control) if treated is None else encoding.value(variable, treated) - 1
        return base + 1, base
    if variable.size == 2 and (treated is not None or control is not None):
        other = variable.states[1 - encoding.value(variable, control if treated is None else treated)]
        return (other, control) if treated is None else (treated, other)
    if {str(state) for state in variable.states} in ({"0", "1"}, {"False", "True"}):
        return tuple(sorted(variable.states, reverse=True))
    raise QueryError(
        f"Say which values of {variable.name} to compare, with treated= and control=. "
        f"It takes {listing(map(repr, variable.states)) if variable.discrete else variable}."
    )


def _subgroups(by: str, treatment: str, model: Model) -> pd.DataFrame:
    variable = model.variable(by)
    if by in model.graph.descendants(treatment):
        raise QueryError(
            f"{by} is an effect of {treatment}, so its subgroups differ between the two arms. "
            "Choose a modifier that is settled before the treatment."
        )
    if variable.discrete:
        values = variable.index
    elif variable.type == "continuous" and model.rows is not None and by in model.rows.columns:
        rows = model.rows.complete([by])
        ends = np.quantile(rows[by], [0.05, 0.95], weights=rows.weights, method="inverted_cdf")
        values = pd.Index(np.unique(np.linspace(ends[0], ends[1], GRID_POINTS)), name=by)
    else:
        raise QueryError(f"by= needs a discrete node, or a continuous one with data, and {by} is neither.")
    return pd.DataFrame({by: values}, index=values)
