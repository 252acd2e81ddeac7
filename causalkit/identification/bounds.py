"""The natural bounds: they hold on any graph, and whatever lies in the empty cells of the data."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from causalkit.answer import Range
from causalkit.data import Dataset
from causalkit.identification import evidence
from causalkit.kernels import Kernel
from causalkit.query import readout
from causalkit.query.question import Is, Question
from causalkit.task import Task

OF_SAMPLE = "The bounds are those of this sample, and have sampling error of their own."


def natural(task: Task, treatments: Sequence[str]) -> Range | None:
    """Rows that had the treatment show their outcome under it; the others could show any (Manski 1990)."""
    question, rows = task.single, task.rows
    if not _boundable(question):
        return None
    before, after = evidence.timed(task)
    # A node that makes no difference to the outcome can still change later evidence, or a policy's inputs.
    matched = question.do if after or question.soft else {*treatments, *question.outcomes}
    treated = _compliance(rows, {node: setting for node, setting in question.do.items() if node in matched})
    counted = rows.weights * evidence.possibly(rows, before) * (1 - treated * ~evidence.possibly(rows, after))
    if not (total := counted.sum()):
        return None
    known = evidence.surely(rows, before) & evidence.surely(rows, after) & rows.present(question.outcomes)
    shares = (rows.weights * treated)[known] / total
    settled = readout.from_samples(question, {key: rows[str(key)][known] for key in question.targets}, shares)
    least, most = (0, 1) if question.asks == "probability" else readout.extremes(question)
    free = max(0, 1 - shares.sum())
    return np.asarray(settled + free * least), np.asarray(settled + free * most)


def _boundable(question: Question) -> bool:
    """Whether rows can match the treatments and the evidence, and each adds only so much to the answer."""
    exact = [key for key, seen in question.given.items() if isinstance(seen, Is)]
    ranged = [] if question.asks == "probability" else question.targets
    discrete = all(question.variable(key).discrete for key in (*question.do, *exact, *ranged))
    return discrete and question.asks != "mode"


def _compliance(rows: Dataset, do: Mapping[str, Any]) -> np.ndarray:
    """For each row, the chance that the intervention would have given it the treatments that it had."""
    chance = evidence.surely(rows, {node: value for node, value in do.items() if isinstance(value, Is)}) * 1.0
    for node, policy in do.items():
        if isinstance(policy, Kernel):
            present = rows.present(policy.family.names)
            seen = rows.take(present)
            chance[present] *= np.exp(policy.law(seen.columns).log_prob(seen[node]))
            chance *= present
    return chance
