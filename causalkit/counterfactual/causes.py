"""The probabilities of necessity, of sufficiency, and of both."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from causalkit.answer import Answer, Refusal
from causalkit.counterfactual.panel import Panel
from causalkit.errors import ImpossibleEvidence, QueryError
from causalkit.query import Between, Effect, Event, Not, Query, World
from causalkit.query.effects import with_levels
from causalkit.query.resolution import resolve
from causalkit.query.terms import Shift, spell_value

if TYPE_CHECKING:
    from causalkit.model import Model


class Causation(Panel):
    """How likely it is that the treatment makes the difference to the outcome."""

    @property
    def necessity(self) -> Answer:
        """Among the treated with the outcome, the share who would have lacked it under the control."""
        return self.answers["necessity"]

    @property
    def sufficiency(self) -> Answer:
        """Among the controls without the outcome, the share who would have had it under the treatment."""
        return self.answers["sufficiency"]

    @property
    def both(self) -> Answer:
        """The share of all units who have the outcome if treated, and lack it otherwise."""
        return self.answers["both"]


def causation(
    model: Model,
    treatment: str,
    outcome: str | Event,
    *,
    treated: Any = None,
    control: Any = None,
    **settings: Any,
) -> Causation:
    """The probabilities that `treatment` is a necessary cause of `outcome`, a sufficient one, and both.

    `outcome` is a 0/1 node or an `Event` about one node, and `settings` go to `Model.query`. Tables give
    bounds (Tian and Pearl 2000), which `assume="monotonicity"` closes.

    >>> from causalkit import Model, Table
    >>> model = Model("X -> Y", {"X": Table([0.5, 0.5]), "Y": Table([[0.8, 0.2], [0.5, 0.5]])})
    >>> causation(model, "X", "Y").necessity.bounds
    (0.6, 1.0)
    """
    effect = with_levels(Effect(treatment, outcome, treated=treated, control=control), model)
    if isinstance(effect.treated, Shift):
        raise QueryError(
            f"{treatment} is continuous. Name the two values to compare, with treated= and control=."
        )
    node, happens = _condition(outcome, model)
    fails = _opposite(happens)
    if_treated, if_control = (World(node, {treatment: level}) for level in (effect.treated, effect.control))
    queries = {
        "necessity": Query(Event({if_control: fails}), factual={treatment: effect.treated, node: happens}),
        "sufficiency": Query(Event({if_treated: happens}), factual={treatment: effect.control, node: fails}),
        "both": Query(Event({if_treated: happens, if_control: fails})),
    }
    title = f"{treatment}={spell_value(effect.treated)} as a cause of {Event({node: happens})}"
    return Causation(title, {name: _asked(model, query, settings) for name, query in queries.items()})


def _asked(model: Model, query: Query, settings: Mapping[str, Any]) -> Answer:
    """If no treated unit has the outcome, necessity is about nobody, and the other two still stand."""
    try:
        return model.query(query, **settings)
    except ImpossibleEvidence as error:
        return Answer(question=resolve(query, model), engine="", refusal=Refusal("data", str(error)))


def _condition(outcome: str | Event, model: Model) -> tuple[str, Any]:
    if isinstance(outcome, Event):
        if len(outcome.conditions) > 1 or not isinstance(node := next(iter(outcome.conditions)), str):
            raise QueryError(f"The outcome must be an event about one node, not {outcome}.")
        return node, outcome.conditions[node]
    variable = model.variable(outcome)
    if set(variable.states) != {0, 1}:
        raise QueryError(
            f"{outcome} is {variable}. Say what counts as the outcome, as in Event({{{outcome!r}: ...}})."
        )
    return outcome, max(variable.states)


def _opposite(condition: Any) -> Any:
    if not isinstance(condition, Between):
        return condition.value if isinstance(condition, Not) else Not(condition)
    has_low, has_high = (condition.closed in ("both", side) for side in ("left", "right"))
    if condition.high == math.inf:
        return Between(high=condition.low, closed="neither" if has_low else "both")
    if condition.low == -math.inf:
        return Between(low=condition.high, closed="neither" if has_high else "both")
    raise QueryError("The outcome's range must be open on one side, such as Between(low=3).")
