"""Mediation: an effect split into the part that runs through some nodes, and the rest."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from causalkit.answer import Answer
from causalkit.counterfactual.panel import Panel
from causalkit.errors import QueryError
from causalkit.graph import Graph, equivalence
from causalkit.names import Names, listing
from causalkit.query import Contrast, Effect, Event, Mean, Query, World
from causalkit.query.effects import with_levels
from causalkit.query.terms import node_of

if TYPE_CHECKING:
    from causalkit.model import Model


@dataclass(frozen=True, eq=False, repr=False)
class Mediation(Panel):
    """The total effect, and the natural direct and indirect effects that add up to it."""

    mediators: tuple[str, ...]

    @property
    def total(self) -> Answer:
        return self.answers["total"]

    @property
    def direct(self) -> Answer:
        """The effect of the treatment while the mediators stay as they would be under the control."""
        return self.answers["direct"]

    @property
    def indirect(self) -> Answer:
        """The effect, under the treatment, of letting the mediators respond to it."""
        return self.answers["indirect"]

    @property
    def through(self) -> dict[str, Answer]:
        """The indirect effect by mediator. A path counts towards the first mediator on it."""
        return {node: self.answers.get(f"through {node}", self.indirect) for node in self.mediators}

    @property
    def controlled(self) -> Answer:
        """The effect of the treatment while the mediators are set to the values in `at`."""
        if "controlled direct" not in self.answers:
            raise QueryError("A controlled direct effect needs a value for each mediator: pass at={...}.")
        return self.answers["controlled direct"]


def mediation(
    model: Model,
    treatment: str,
    outcome: str | Event,
    mediators: Names,
    *,
    treated: Any = None,
    control: Any = None,
    at: Mapping[str, Any] | None = None,
    **settings: Any,
) -> Mediation:
    """Split the effect of `treatment` on `outcome` into what runs through `mediators` and what does not.

    Levels default as in `Effect`, `at` adds the controlled direct effect, and `settings` go to
    `Model.query`. A part that is not identified is a "can't tell" (Pearl 2001; Avin et al. 2005).

    >>> from causalkit import Linear, Model
    >>> kernels = {"X": Linear(sd=1), "M": Linear({"X": 2}, sd=1), "Y": Linear({"X": 1, "M": 3}, sd=1)}
    >>> mediation(Model("X -> M -> Y; X -> Y", kernels), "X", "Y", "M").table["value"].round(6).to_dict()
    {'total': 7.0, 'direct': 1.0, 'indirect': 6.0}
    """
    effect = with_levels(Effect(treatment, outcome, treated=treated, control=control), model)
    outcomes = list(map(node_of, outcome.conditions)) if isinstance(outcome, Event) else [outcome]
    chain = _in_order(model.graph, treatment, outcomes, model.graph.known(mediators))
    on, off = ({treatment: level} for level in (effect.treated, effect.control))

    def held(arm: Mapping[str, Any], count: int) -> Query:
        """The outcome in an arm, with the first `count` mediators as they are under the control."""
        do = {**arm, **{node: World(node, off) for node in chain[:count]}}
        # Naming a mediator's own value keeps every part on one route, so that the parts add up.
        return _in_world(outcome, do if count else {**do, chain[0]: World(chain[0], arm)})

    pairs = {
        "total": (held(on, 0), held(off, 0)),
        "direct": (held(on, len(chain)), held(off, 0)),
        "indirect": (held(on, 0), held(on, len(chain))),
    }
    if len(chain) > 1:
        pairs |= {f"through {node}": (held(on, k), held(on, k + 1)) for k, node in enumerate(chain)}
    if at is not None:
        if not isinstance(at, Mapping) or set(at) != set(chain):
            raise QueryError(f"at= must map each of {listing(chain)} to a value, not be {at!r}.")
        pairs["controlled direct"] = _in_world(outcome, {**on, **at}), _in_world(outcome, {**off, **at})
    answers = {name: model.query(Contrast(*pair), **settings) for name, pair in pairs.items()}
    if not answers["total"].identified:
        answers["total"] = model.query(effect, **settings)
    return Mediation(f"{effect}, through {listing(chain)}", answers, chain)


def _in_world(outcome: str | Event, do: Mapping[str, Any]) -> Query:
    if isinstance(outcome, Event):
        return Query(Event({World(node_of(key), do): seen for key, seen in outcome.conditions.items()}))
    return Query(Mean(World(outcome, do)))


def _in_order(
    graph: Graph, treatment: str, outcomes: Sequence[str], mediators: Sequence[str]
) -> tuple[str, ...]:
    """The mediators, causes first, once each is found to lie between the treatment and the outcome."""
    between = set(equivalence.possible_descendants(graph, treatment)).intersection(
        equivalence.possible_ancestors(graph, outcomes)
    ) - {treatment, *outcomes}
    if not mediators or not between.issuperset(mediators):
        strays = [node for node in mediators if node not in between]
        raise QueryError(
            f"A mediator lies on a path from {treatment} to {listing(outcomes)}, and "
            + (f"{listing(strays)} does not. " if strays else "none was named. ")
            + (
                f"Choose among {listing(graph.ordered(between))}."
                if between
                else "This graph has no such node."
            )
        )
    return tuple(node for node in graph.order if node in mediators)
