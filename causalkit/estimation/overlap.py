"""Whether every kind of row could have had the treatment that is asked about."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from causalkit.estimation.plan import Unanswerable
from causalkit.estimation.population import Population
from causalkit.estimation.study import Arm, Study
from causalkit.graph.separation import Nodes
from causalkit.names import listing
from causalkit.query.question import Question
from causalkit.regression.selection import is_exact
from causalkit.task import MOST_UNSEEN

FEWEST_ROWS = 3
RARE = 0.1
"""A row is thinly covered if its chance of a level is below this share of an even split: 0.05 for two.

For a level that is rare throughout, the chance must also be well below the level's average.
"""
MOST_THIN = 0.05
EDGE_ROWS, CLIFF_ROWS = 10, 40
"""A level's rate is read from its least likely rows. Beyond them, 40 expected and none seen is a cliff."""


def check(study: Study, question: Question, population: Population) -> dict[str, float]:
    """For each treatment, the share of the population that is thinly covered. Refuses where none is."""
    plan = study.plan
    if len(plan.stages) < 2 and study.discrete:
        return level_overlap(study, study.levels(question), plan.covariates, population)
    thin: dict[str, float] = {}
    past = plan.covariates
    for node, added in zip(plan.treatments, plan.stages or [()] * len(plan.treatments), strict=True):
        past += added
        if study.rows.schema[node].discrete:
            levels = {node: study.levels(question)[node]}
            thin |= level_overlap(study, levels, past, population)
            population = replace(population, members=population.members & study.having(levels))
        else:
            thin |= _dose_overlap(study, question, node, past, population)
        past += (node,)
    return thin


def noted(arm: Arm, thin: Mapping[str, float]) -> Arm:
    """The arm with its overlap among its diagnostics and, where that is poor, its flags."""
    flags = [
        f"Poor overlap: {share:.0%} of the population hardly ever has {what}, so the estimate leans on "
        "a few rows or on extrapolation, and its interval may be too narrow."
        for what, share in thin.items()
        if share > MOST_THIN
    ]
    worst = {"poor_overlap": max(thin.values())} if thin else {}
    return replace(arm, flags=(*flags, *arm.flags), diagnostics={**worst, **arm.diagnostics})


def level_overlap(
    study: Study,
    levels: Mapping[str, int],
    nodes: Nodes,
    population: Population,
    most_unseen: float = MOST_UNSEEN,
) -> dict[str, float]:
    """The thinly covered share for one level, given `nodes`. Refuses if too many never have it.

    A study that repeats an earlier one only needs rows enough.
    """
    if not levels:
        return {}
    counts, what = study.counts * population.subgroup, study.spell(levels)
    treated = study.having(levels) & population.subgroup
    recorded = treated & study.observed
    if (found := counts @ recorded) < FEWEST_ROWS:
        raise Unanswerable(
            "data", f"Too few rows ({found:g}) have {what} and an outcome. More would settle it."
        )
    if study.clusters_among(recorded) == 1:
        raise Unanswerable(
            "data",
            f"Only one cluster has {what} and an outcome. More would show how far clusters differ.",
        )
    if study.earlier or (treated >= population.members).all():
        return {what: 0.0}
    chances = study.chances(levels, nodes)
    units = counts * (study.clusters / study.rows.total if study.clusters else 1)
    # Along a scale, the neighbouring levels speak for a corner that happens to be empty.
    unseen = 0 if study.plan.scales else population.share_of(_never(chances, recorded, units))
    if unseen > most_unseen:
        raise Unanswerable(
            "data",
            f"There is no overlap: going by {listing(nodes)}, {unseen:.0%} of the population is never "
            f"seen with {what} and an outcome. Collect such rows, or ask about a subgroup that has them.",
        )
    cells = math.prod(study.rows.schema[node].size for node in levels)
    what += "" if study.observed.all() else " and an outcome"
    return {what: population.share_of(chances < min(RARE / cells, 0.6 * found / counts.sum()))}


def require_variation(study: Study, node: str, nodes: Nodes) -> None:
    """Refuse if a continuous node never varies while `nodes` stay the same."""
    if is_exact(study.dose_model(node, nodes)):
        how = f"is fixed by {listing(nodes)}" if nodes else "is the same"
        raise Unanswerable(
            "data",
            f"There is no overlap: {node} {how} in every row. Rows in which it varies would settle it.",
        )


def _never(chances: np.ndarray, recorded: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The rows that are less likely than any that has the level, if that is more than a thin tail.

    It is when the model separates them, or when the level stops at a cliff.
    """
    seen = np.flatnonzero(recorded)
    lowest = seen[np.argpartition(chances[seen], min(EDGE_ROWS, len(seen) - 1))[: EDGE_ROWS + 1]]
    lowest = lowest[np.argsort(chances[lowest])]
    last = lowest[min(int(np.searchsorted(counts[lowest].cumsum(), EDGE_ROWS)), len(lowest) - 1)]
    beyond = chances < chances[lowest[0]] * (1 - 1e-9)
    edge = ~beyond & (chances <= chances[last] * (1 + 1e-9))
    if (counts @ beyond) * (counts @ (edge & recorded)) > CLIFF_ROWS * (counts @ edge):
        return beyond
    return beyond & (chances * counts.sum() < 0.01)


def _dose_overlap(
    study: Study, question: Question, node: str, nodes: Nodes, population: Population
) -> dict[str, float]:
    """The share whose dose would be further from what `nodes` predict than any dose in the data is."""
    require_variation(study, node, nodes)
    model = study.dose_model(node, nodes)
    asked = study.under(question, [node])[node] - model.fitted
    outside = (asked < model.residuals.min()) | (asked > model.residuals.max())
    return {f"{node} near the value asked about": population.share_of(outside)}
