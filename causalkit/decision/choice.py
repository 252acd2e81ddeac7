"""`Model.decide`: every action in every situation, as one batch of questions."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from causalkit.answer import Answer
from causalkit.decision import utility as utilities
from causalkit.decision.result import Decision
from causalkit.errors import QueryError
from causalkit.graph import equivalence
from causalkit.names import Names, listing
from causalkit.query import Event, Query

if TYPE_CHECKING:
    from causalkit.model import Model

MOST_CASES = 100_000


def decide(
    model: Model,
    action: Names,
    utility: str | Event | Mapping[str, Any],
    *,
    options: Sequence[Any] | Mapping[str, Sequence[Any]] | None = None,
    seen: Names | pd.DataFrame = (),
    given: Mapping[str, Any] | None = None,
    **settings: Any,
) -> Decision:
    """The value of `action` with the best expected `utility` under `do`, beside what conditioning advises.

    `utility` is a node, an `Event`, or a mapping from nodes to a weight or to a payoff for each state.
    `options` lists the values to choose from, by node if there are several. `seen` makes it a policy: it
    names what is seen first, or is a frame of such situations, and may include the action itself, which
    then stands for the intent (Bareinboim, Forney and Pearl 2015). `given` is known in every situation,
    and `settings` go to `Model.query`.

    >>> from causalkit import Model, Table
    >>> model = Model("X -> Y", {"X": Table([0.5, 0.5]), "Y": Table([[0.8, 0.2], [0.5, 0.5]])})
    >>> model.decide("X", {"Y": 100, "X": -40}).action
    0
    """
    actions, given = model.graph.known(action), dict(given or {})
    choices, terms = _choices(model, actions, options), utilities.terms(utility, model)
    _check_timing(
        model, actions, [*model.graph.known(seen.columns if isinstance(seen, pd.DataFrame) else seen), *given]
    )
    situations, weights = _situations(model, seen, given, settings)
    if len(situations) * len(choices) > MOST_CASES:
        raise QueryError(f"That is more than {MOST_CASES:,} situations and actions. See fewer nodes first.")
    do = {node: _column(np.tile(column, len(situations))) for node, column in choices.items()}
    known = given | {str(node): _column(column.repeat(len(choices))) for node, column in situations.items()}
    intents = {node: known.pop(node) for node in actions if node in known}

    def ask(**parts: Any) -> list[Answer]:
        return [model.query(Query(term.target, **parts), **settings) for term in terms]

    doing = ask(do=do, given=known, factual=intents)
    table, flags = utilities.expectation(doing, terms).rename(columns={"value": "doing"}), []
    try:
        table["seeing"] = sum(
            t.of(a.filled(a.estimate)) for t, a in zip(terms, ask(given=known | do), strict=True)
        )
    except QueryError as error:
        table["seeing"], flags = np.nan, [f"Conditioning gives no advice. {error}"]
    reasons = [refusal.reason for answer in doing for refusal in answer.refusals if refusal]
    return Decision(
        choices,
        situations,
        weights,
        table,
        next(iter(reasons), None),
        tuple(dict.fromkeys(line for answer in doing for line in answer.assumptions)),
        tuple(dict.fromkeys([*(line for answer in doing for line in answer.flags), *flags])),
    )


def _column(values: Any) -> pd.Series:
    return pd.Series(values).reset_index(drop=True)


def _choices(model: Model, actions: tuple[str, ...], options: Any) -> pd.DataFrame:
    """One row for each way to act."""
    if not actions:
        raise QueryError("Name the node that the decision sets.")
    if not isinstance(options, Mapping | None) and len(actions) == 1:
        options = {actions[0]: options}
    if not isinstance(options := options or {}, Mapping) or not set(options) <= set(actions):
        raise QueryError(f"options= must map nodes among {listing(actions)} to the values to choose from.")
    values = [options.get(node, model.variable(node).states) for node in actions]
    for node, listed in zip(actions, values, strict=True):
        if not pd.api.types.is_list_like(listed) or not len(listed):
            raise QueryError(
                f"{node} is {model.variable(node)}. List the values to choose from, as options=[...]."
            )
    return pd.MultiIndex.from_product(values, names=actions).unique().to_frame(index=False)


def _check_timing(model: Model, actions: tuple[str, ...], known: Sequence[str]) -> None:
    later = set(equivalence.possible_descendants(model.graph, actions)).difference(actions)
    if effects := [node for node in known if node in later]:
        raise QueryError(
            f"{listing(effects)} may be an effect of {listing(actions)}, so it is not known when the "
            "choice is made. Leave it out of seen= and given=."
        )


def _situations(
    model: Model, seen: Names | pd.DataFrame, given: Mapping[str, Any], settings: Mapping[str, Any]
) -> tuple[pd.DataFrame, np.ndarray]:
    """One row for each thing that may be seen first, and its probability."""
    if isinstance(seen, pd.DataFrame):
        return seen, np.full(len(seen), 1 / max(len(seen), 1))
    if not (nodes := model.graph.known(seen)):
        return pd.DataFrame(index=[0]), np.ones(1)
    if continuous := [node for node in nodes if not model.variable(node).discrete]:
        raise QueryError(
            f"{listing(continuous)} is not discrete, so pass the situations as a frame: seen=frame."
        )
    shared = {name: settings[name] for name in ("seed", "assume") if name in settings}
    chances = model.query(Query(nodes, given=given), **shared).value
    chances = chances[chances > 0]
    return chances.index.to_frame(), chances.to_numpy()
