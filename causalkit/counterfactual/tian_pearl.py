"""Bounds from each world's own distribution, which hold on any graph (Tian and Pearl 2000).

The unknown is the joint distribution of the question's nodes in all of its worlds. Its margin in the
real world is observed. Its margin in another is identified, or was seen in an experiment, or has bounds.
And a unit that took a treatment anyway shows the outcome that it would have had under it.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, combinations
from typing import Any

import numpy as np

from causalkit.answer import Range
from causalkit.counterfactual import cells, programs
from causalkit.counterfactual.margins import REPLICATES, Margin, Outcome, known_margins
from causalkit.counterfactual.worlds import REAL, set_nodes, settings
from causalkit.graph import equivalence
from causalkit.query.question import Is, Question
from causalkit.query.terms import Between, Key, World, node_of
from causalkit.task import Task

RAREST_RANGE = 0.01
"""The chance of a range is sampled, too roughly to divide by if it is less than this."""


@dataclass(frozen=True)
class Program:
    """Every joint state that consistency allows, with its gain and whether it fits the evidence.

    Each of `theories` marks the states that one reading of the assumptions allows.
    """

    cases: Mapping[Outcome, np.ndarray]
    sizes: Mapping[str, int]
    gain: np.ndarray
    fits: np.ndarray
    theories: Sequence[np.ndarray]

    def limits(self, margins: Sequence[Margin]) -> tuple[Range, float]:
        """The bounds, and by how much the margins had to give way to agree with one another."""
        sums = np.vstack([self._sums(margin) for margin in margins])
        low, high = (np.concatenate([getattr(m, end) for m in margins]) for end in ("low", "high"))
        # The real world's margin is the last to give way, as the evidence is weighed by it.
        cost = np.concatenate([np.full(len(m.low), 1 if m.world else 100) for m in margins])
        nearest = [_nearest(sums[:, allowed], low, high, cost) for allowed in self.theories]
        strains = [float(np.max([low - point, point - high]).clip(0)) for point in nearest]
        found = []
        for allowed, point, strain in zip(self.theories, nearest, strains, strict=True):
            if strain <= min(strains) + programs.NO_WIDTH:
                least, most = np.minimum(low, point)[:, None], np.maximum(high, point)[:, None]
                within = np.vstack([least - sums, sums - most])[:, allowed]
                found.append(programs.extremes(self.gain[allowed], self.fits[allowed], negative=within))
        return (np.min(found, axis=(0, 1)), np.max(found, axis=(0, 1))), min(strains)

    def identified(self, margins: Sequence[Margin]) -> bool:
        """Whether such margins always leave one value. These might by chance, so other numbers are tried."""
        shares = np.random.default_rng(0).uniform(1, 2, len(self.fits)) * self.theories[0]
        points = [m.at(self._sums(m) @ shares / shares.sum()) for m in margins if m.low is m.high]
        return bool(points) and programs.closed(self.limits(points)[0])

    def replicates(self, margins: Sequence[Margin]) -> np.ndarray | None:
        points = [margin for margin in margins if margin.low is margin.high]
        drawn: list[Any] = [margin.replicates and margin.replicates() for margin in points]
        if any(draws is None for draws in drawn):
            return None
        redrawn = zip(*(draws[:REPLICATES] for draws in drawn), strict=False)
        return np.array([self.limits(list(map(Margin.at, points, draws)))[0][0] for draws in redrawn])

    def chance(self, margin: Margin) -> float:
        """The most probability that this margin allows the evidence."""
        return float(margin.high @ (self._sums(margin) @ self.fits > 0))

    def _sums(self, margin: Margin) -> np.ndarray:
        """For each joint state of the margin, which cases show it."""
        sizes = [self.sizes[node] for node in margin.nodes]
        states = np.ravel_multi_index([self.cases[node, margin.world] for node in margin.nodes], sizes)
        return (states == np.arange(math.prod(sizes))[:, None]) * 1.0


def program(task: Task) -> tuple[Program, list[Margin]] | None:
    """The linear program for a single question, or None if it is about more than states and ranges."""
    question, graph = task.single, task.model.graph
    if not all(isinstance(setting, Is) for _, setting in settings(question)):
        return None
    treatments = set_nodes(question)
    moved = set(equivalence.possible_descendants(graph, treatments))
    seen = [((node, REAL), condition) for node, condition in question.factual.items()]
    seen += [(_outcome(key, question), condition) for key, condition in question.given.items()]
    targets = [_outcome(key, question) for key in question.targets]
    # What no intervention can change is conditioned on throughout, so it may be of any type.
    context = {node: condition for (node, _), condition in seen if node not in moved}
    seen = [(outcome, c) for outcome, c in seen if context.get(outcome[0]) is not c]
    asked = [*targets, *(outcome for outcome, _ in seen)]
    nodes = list(dict.fromkeys([*treatments, *(node for node, _ in asked)]))
    conditions = [*seen, *zip(targets, map(question.event.get, question.targets), strict=True)]
    ranges: dict[str, list[Any]] = {
        node: [condition for (its, _), condition in conditions if its == node]
        for node in nodes
        if not question.schema[node].discrete
    }
    if ranges.keys() & {*treatments} or not all(isinstance(c, Between) for c in chain(*ranges.values())):
        return None
    parts = {node: cells.partition(its) for node, its in ranges.items()}
    outcomes = list(dict.fromkeys([*((node, REAL) for node in nodes), *asked]))
    sizes = {node: len(parts[node]) if node in parts else question.schema[node].size for node in nodes}
    if math.prod(sizes[node] for node, _ in outcomes) > programs.MOST_UNKNOWNS:
        return None

    cases = _cases(outcomes, sizes, lambda names: equivalence.possible_descendants(graph, names))
    values = {
        (n, w): cells.inside(parts[n])[codes] if n in parts else codes for (n, w), codes in cases.items()
    }
    fits = np.ones(len(cases[targets[0]]))
    for outcome, condition in seen:
        fits *= condition.holds(values[outcome])  # type: ignore[union-attr]
    gain = programs.gains(question, {k: values[t] for k, t in zip(question.targets, targets, strict=True)})
    monotone = _monotone(cases, sizes, treatments, moved) if "monotonicity" in task.assume else []
    found = Program(cases, sizes, (gain.T * fits).T, fits, monotone or [fits >= 0])
    states: dict[str, Any] = {
        node: parts[node] if node in parts else [*map(Is, range(size))] for node, size in sizes.items()
    }
    margins = known_margins(task, outcomes, context, states)
    return None if parts and found.chance(margins[0]) < RAREST_RANGE else (found, margins)


def _outcome(key: Key, question: Question) -> Outcome:
    return node_of(key), key.do if isinstance(key, World) else tuple(question.do.items())


def _cases(
    outcomes: list[Outcome], sizes: Mapping[str, int], effects: Callable[..., Any]
) -> dict[Outcome, Any]:
    """The joint states in which a node is the same in two worlds whenever its possible causes are."""
    states = np.indices([sizes[node] for node, _ in outcomes]).reshape(len(outcomes), -1)
    cases, allowed = dict(zip(outcomes, states, strict=True)), np.ones(states.shape[1], dtype=bool)
    for node, world in outcomes:
        if node in dict(world):
            allowed &= cases[node, world] == dict(world)[node].value
        elif world:
            anyway = [cases[name, REAL] == to.value for name, to in world if node in effects(name)]
            allowed &= (cases[node, world] == cases[node, REAL]) | ~np.all(anyway, axis=0)
    return {outcome: values[allowed] for outcome, values in cases.items()}


def _monotone(
    cases: Mapping[Outcome, np.ndarray],
    sizes: Mapping[str, int],
    treatments: tuple[str, ...],
    moved: set[str],
) -> list[np.ndarray]:
    """The cases in which the treatment never lowers the outcome, and those in which it never raises it."""
    responses = [node for node in sizes if node in moved and node not in treatments]
    if len(treatments) != 1 or len(responses) != 1 or sizes[treatments[0]] != 2:
        return []
    dose = {world: world[0][1].value if world else cases[treatments[0], REAL] for _, world in cases}
    worlds = [world for node, world in cases if node == responses[0]]
    slopes = [
        (dose[a] - dose[b]) * (cases[responses[0], a] - cases[responses[0], b])
        for a, b in combinations(worlds, 2)
    ]
    return [np.all(sign * np.array(slopes) >= 0, axis=0) for sign in (1, -1)] if slopes else []


def _nearest(sums: np.ndarray, low: np.ndarray, high: np.ndarray, cost: np.ndarray) -> np.ndarray:
    """The margins of a distribution over the cases that come nearest to these ranges."""
    from scipy.optimize import linprog

    slack, cases = -np.eye(len(sums)), sums.shape[1]
    solved = linprog(
        np.concatenate([np.zeros(cases), cost]),
        A_ub=np.block([[sums, slack], [-sums, slack]]),
        b_ub=np.concatenate([high, -low]),
        A_eq=[np.arange(cases + len(sums)) < cases],
        b_eq=[1],
    )
    return sums @ solved.x[:cases]
