"""Checks a query against a model's graph and schema, and brings it to one form however it was spelt."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import pandas as pd

from causalkit.errors import QueryError
from causalkit.names import listing
from causalkit.query import encoding, readout
from causalkit.query.effects import as_contrast
from causalkit.query.language import Contrast, Effect, Query
from causalkit.query.question import ROLES, Comparison, Each, Is, Question
from causalkit.query.terms import Event, Key, Mean, MostProbable, Shift, World

if TYPE_CHECKING:
    from causalkit.model import Model


def resolve(query: Query | Contrast | Effect, model: Model) -> Question | Comparison:
    """The question that `query` puts to `model`."""
    if isinstance(query, Query):
        return _question(query, model)
    contrast = as_contrast(query, model) if isinstance(query, Effect) else query
    first, second = _question(contrast.first, model), _question(contrast.second, model)
    if "mode" in (first.asks, second.asks) or _labels(first) != _labels(second):
        raise QueryError(
            f"The two halves of {contrast} do not have the same states or shape, so they cannot be compared."
        )
    index = _common_index([first.index, second.index])
    by = query.by if isinstance(query, Effect) else None
    return Comparison(replace(first, index=index), replace(second, index=index), contrast.scale, by)


def _labels(question: Question) -> Any:
    """What the numbers of an answer are indexed by."""
    if question.asks == "distribution":
        return [question.variable(key).states for key in question.targets]
    return readout.shape(question)


def _question(query: Query, model: Model) -> Question:
    targets = tuple(encoding.key(key, model) for key in query.targets)
    event = query.target.conditions.values() if isinstance(query.target, Event) else ()
    parts = {role: encoding.part(role, getattr(query, role), model) for role in ROLES}
    frames = [part.index for role in ROLES if isinstance(part := getattr(query, role), pd.DataFrame)]
    lengths = [len(c.values) for part in parts.values() for c in part.values() if isinstance(c, Each)]
    question = Question(
        model.schema,
        _asks(query, model),
        targets,
        {key: encoding.outcome(key, seen, model) for key, seen in zip(targets, event, strict=False)},
        index=_common_index([*frames, *map(pd.RangeIndex, lengths)]),
        **parts,
    )
    if question.counterfactual or any(isinstance(value, World) for value in question.do.values()):
        question = _fewest_worlds(question, model)
    return question


def _asks(query: Query, model: Model) -> Any:
    variables = [model.variable(key.node if isinstance(key, World) else key) for key in query.targets]
    discrete = all(variable.discrete for variable in variables)
    if isinstance(query.target, Event):
        return "probability"
    if isinstance(query.target, MostProbable):
        if not discrete:
            raise QueryError(f"Only discrete nodes have a most probable state. Ask for a mean in {query}.")
        return "mode"
    if discrete and not isinstance(query.target, Mean):
        return "distribution"
    for variable in variables:
        if not variable.numeric or (variable.shape and len(variables) > 1):
            raise QueryError(
                f"{query} has no single value, as {variable.name} is {variable}. Ask for the probability of "
                "an event, ask about one node at a time, or draw rows with model.sample()."
            )
    return "mean"


def _common_index(indexes: list[pd.Index | None]) -> pd.Index | None:
    """The labels of a batch's rows. Rows pair up by position, so two sets of labels must agree."""
    found = [index for index in indexes if index is not None]
    if not found:
        return None
    labelled = [index for index in found if not index.equals(pd.RangeIndex(len(index)))]
    if len(lengths := {len(index) for index in found}) > 1 or lengths == {0}:
        raise QueryError(f"A batch needs rows, and as many in each of its parts; found {listing(lengths)}.")
    if not all(index.equals(labelled[0]) for index in labelled):
        raise QueryError("The frames of one query have different indexes. Give them the same rows in order.")
    return (labelled or found)[0]


def _fewest_worlds(question: Question, model: Model) -> Question:
    """A question about one other world as `do`, `given` and `factual`, or as no counterfactual at all."""
    if any(isinstance(key, World) for key in (*question.targets, *question.given, *question.do.values())):
        question = _through_worlds(question)
        if not question.do:
            return question
    unaffected = not question.do or (
        model.graph.kind in ("dag", "admg")
        and set(model.graph.descendants(question.treatments)).isdisjoint(question.factual)
    )
    if unaffected and question.factual.keys().isdisjoint(question.given):
        return replace(question, given={**question.given, **question.factual}, factual={})  # type: ignore[dict-item]
    return question


def _through_worlds(question: Question) -> Question:
    if not all(isinstance(value, Is | Shift | World) for value in question.do.values()):
        raise QueryError("Beside potential outcomes such as Y[X=1], do= takes single values only.")

    def placed(key: Key) -> Key:
        node, do = (key.node, dict(key.do)) if isinstance(key, World) else (key, {})
        return World(node, {**question.do, **do}) if question.do or do else node

    question = replace(_renamed(question, placed), do={})
    settings = {key.do if isinstance(key, World) else () for key in question.targets}
    do = settings.pop()
    elsewhere = [key for key in question.given if isinstance(key, World) and key.do != do]
    if settings or elsewhere or not do or any(isinstance(value, World) for _, value in do):
        return question
    factual = {key: seen for key, seen in question.given.items() if isinstance(key, str)}
    given = {key: seen for key, seen in question.given.items() if isinstance(key, World)}
    question = replace(question, given=given, factual={**question.factual, **factual})  # type: ignore[arg-type]
    return replace(_renamed(question, lambda key: key.node), do=dict(do))


def _renamed(question: Question, rename: Any) -> Question:
    def keys(part: Mapping[Key, Any]) -> dict[Key, Any]:
        return {rename(key): value for key, value in part.items()}

    targets = tuple(map(rename, question.targets))
    return replace(question, targets=targets, event=keys(question.event), given=keys(question.given))
