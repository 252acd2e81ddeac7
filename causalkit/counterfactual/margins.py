"""What is known of each world on its own: from the model, or from the rows of an experiment."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np

from causalkit.counterfactual.worlds import Settings
from causalkit.identification import evidence, identify_nodes
from causalkit.query.question import Question
from causalkit.seeds import generator
from causalkit.task import Task

REPLICATES = 200
Outcome = tuple[str, Settings]
"""A node in a world."""


@dataclass(frozen=True)
class Margin:
    """What is known of the joint states of some nodes in one world, and how to redraw it if it is a point."""

    world: Settings
    nodes: tuple[str, ...]
    low: np.ndarray
    high: np.ndarray
    replicates: Callable[[], np.ndarray | None] | None = None
    experiment: float = 0
    """The number of experimental rows behind it."""

    def at(self, point: np.ndarray) -> Margin:
        return replace(self, low=point, high=point)


def known_margins(
    task: Task, outcomes: Sequence[Outcome], context: Mapping[str, Any], states: Mapping[str, Sequence[Any]]
) -> list[Margin]:
    """A margin for each world, given `context`. `states` has a condition for each state or cell of a node."""
    found = []
    for world in dict.fromkeys(world for _, world in outcomes):
        if nodes := tuple(node for node, its in outcomes if its == world and node not in dict(world)):
            question = Question(
                task.single.schema, "distribution", nodes, do=dict(world), given=dict(context.items())
            )
            events = [
                dict(zip(nodes, joint, strict=True)) for joint in product(*map(states.__getitem__, nodes))
            ]
            tried = _from_experiment(task, world, question, events)
            found.append(tried or _from_model(task, world, question, events))
    return found


def _from_model(task: Task, world: Settings, question: Question, events: Sequence[Any]) -> Margin:
    from causalkit import counterfactual, router

    unknown = Margin(world, question.outcomes, np.zeros(len(events)), np.ones(len(events)))
    if task.model.rows is not None and not task.rows.total:
        return unknown
    parts = (
        [question] if question.discrete else [replace(question, asks="probability", event=e) for e in events]
    )
    assume = task.assume & {"latent kernels"}
    # An estimator for one world and kernels for another would disagree by chance, and shift the bounds.
    route = router.answer if question.discrete else counterfactual.answer
    answers: list[Any] = [route(Task(task.model, part, seed=task.seed, assume=assume)) for part in parts]

    def replicates() -> np.ndarray | None:
        drawn = [answer.replicates and answer.replicates() for answer in answers]
        if any(draws is None for draws in drawn):
            return None
        return _proper(np.column_stack([draws[: min(map(len, drawn))] for draws in drawn]))

    if all(answer.estimate is not None for answer in answers):
        point = _proper(np.hstack([answer.estimate for answer in answers]))
        return replace(unknown.at(point), replicates=replicates)
    if any(answer.limits is None for answer in answers):
        return unknown
    low, high = map(np.hstack, zip(*(answer.limits for answer in answers), strict=True))
    return replace(unknown, low=low, high=high)


def _proper(chances: np.ndarray) -> np.ndarray:
    """Events that were estimated one at a time need not quite add up."""
    chances = chances.clip(0)
    return chances / chances.sum(axis=-1, keepdims=True)


def _from_experiment(task: Task, world: Settings, question: Question, events: Sequence[Any]) -> Margin | None:
    """The margin from the rows in which an experiment made these very settings, and no others.

    The router can read an experiment too, but its answer does not say how many rows the arm has.
    """
    rows = task.model.rows
    if rows is None or not world or not question.do.keys() <= rows.intervened.keys():
        return None
    if identify_nodes(
        task.model.graph, question.outcomes, question.treatments, question.conditions
    ).identified:
        return None
    arm = np.all([flags == (node in question.do) for node, flags in rows.intervened.items()], axis=0)
    conditions: Any = {**question.given, **question.do}
    rows = rows.take(arm & evidence.surely(rows, conditions))
    counts = np.array([rows.weights @ evidence.surely(rows, event) for event in events])
    if not counts.any():
        return None

    def replicates() -> np.ndarray:
        return generator(task.seed, str(world)).dirichlet(counts + 1 / counts.size, REPLICATES)

    shares = counts / counts.sum()
    return Margin(world, question.outcomes, shares, shares, replicates, counts.sum())
