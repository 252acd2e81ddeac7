"""Which rows bear on a question's evidence."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from causalkit.data import Dataset
from causalkit.errors import ImpossibleEvidence
from causalkit.graph import equivalence
from causalkit.names import listing
from causalkit.task import Task

Conditions = Mapping[str, Any]
"""For each node, something with `holds`: a value, a set of states or a range."""


def timed(task: Task) -> tuple[Conditions, Conditions]:
    """The evidence that the intervention cannot change or that is about the real world, and the rest."""
    question = task.single
    affected = equivalence.possible_descendants(task.model.graph, question.treatments) if question.do else ()
    before = {str(node): seen for node, seen in question.given.items() if node not in affected}
    after = {str(node): seen for node, seen in question.given.items() if node in affected}
    return {**question.factual, **before}, after


def possibly(rows: Dataset, conditions: Conditions) -> np.ndarray:
    """Which rows meet the conditions, or might if their empty cells were known."""
    meets = np.ones(len(rows), dtype=bool)
    for node, seen in conditions.items():
        meets &= seen.holds(rows[node]) | ~rows.present([node])
    return meets


def surely(rows: Dataset, conditions: Conditions) -> np.ndarray:
    """Which rows are known to meet the conditions."""
    return possibly(rows, conditions) & rows.present(conditions)


def impossible(nodes: Iterable[str]) -> ImpossibleEvidence:
    return ImpossibleEvidence(
        f"The evidence on {listing(nodes)} is impossible: the data give it probability zero, so nothing "
        "follows from it. Ask with fewer conditions."
    )


def check(task: Task) -> None:
    """Refuse discrete evidence that the intervention cannot change and that no row shows."""
    before = {node: seen for node, seen in timed(task)[0].items() if task.rows.schema[node].discrete}
    if before and not task.rows.weights @ possibly(task.rows, before):
        raise impossible(before)
