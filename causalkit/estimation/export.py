"""A model as DoWhy's."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from causalkit.errors import ModelError, QueryError
from causalkit.graph.projection import with_latents
from causalkit.graph.separation import disjoint
from causalkit.names import Names
from causalkit.query import Effect
from causalkit_adapters.dowhy import DoWhyAdapter

if TYPE_CHECKING:
    from causalkit.model import Model


def to_dowhy(model: Model, treatment: Names | Effect, outcome: Names = ()) -> Any:
    """A DoWhy `CausalModel` on a copy of the rows, for an `Effect` or for a treatment and an outcome.

    Two labels become 0 and 1 there, as DoWhy needs. The second is 1, or else the effect's `treated` level.

    >>> from causalkit import Model
    >>> fitted = Model("X -> Y").fit({"X": [0, 0, 1, 1], "Y": [0.5, 1.5, 2.5, 3.5]})
    >>> type(fitted.to_dowhy("X", "Y")).__name__
    'CausalModel'
    """
    if model.rows is None or model.intervention is not None:
        raise ModelError(
            "to_dowhy needs the rows of a fitted model. Call it after model.fit(data), and before do."
        )
    model.graph.require("dag", "admg", to="hand a graph to DoWhy")
    effect = treatment if isinstance(treatment, Effect) else None
    if effect is not None:
        treatment, outcome = effect.treatment, effect.outcome if isinstance(effect.outcome, str) else ()
    treatments, outcomes, _ = disjoint(model.graph, treatment, outcome)  # type: ignore[arg-type]
    if not treatments or not outcomes:
        raise QueryError("to_dowhy needs the names of a treatment and an outcome, as in to_dowhy('X', 'Y').")
    rows = model.rows.natural(model.rows.intervened).expanded()
    if rows is None:
        raise ModelError("DoWhy takes one row for each observation, and these counts are not whole.")
    frame = rows.to_frame().copy()
    for node in (*treatments, *outcomes):
        variable = model.variable(node)
        if (
            variable.size == 2
            and set(variable.states) != {0, 1}
            and (node in treatments or not variable.numeric)
        ):
            one = variable.states[1]
            if effect is not None and node == effect.treatment and effect.treated is not None:
                one = variable.states[variable.code(effect.treated)]
            frame[node] = (frame[node] == one).astype(int).where(frame[node].notna())

    return DoWhyAdapter.causal_model(frame, with_latents(model.graph).arrows, treatments, outcomes)
