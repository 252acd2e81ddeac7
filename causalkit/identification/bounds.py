"""The natural bounds: they hold on any graph, and whatever lies in the empty cells of the data."""

from collections.abc import Sequence

import numpy as np

from causalkit.answer import Range
from causalkit.identification import evidence
from causalkit.query import readout
from causalkit.query.question import Is, Question
from causalkit.task import Task


def _boundable(question: Question) -> bool:
    """Whether discrete treatments are set to values, and each row can add only so much to the answer."""
    limited = question.asks == "probability" or all(
        question.variable(key).discrete for key in question.targets
    )
    plain = all(
        isinstance(value, Is) and question.schema[node].discrete for node, value in question.do.items()
    )
    return limited and plain and question.asks != "mode" and question.do.keys().isdisjoint(question.outcomes)


def natural(task: Task, treatments: Sequence[str]) -> Range | None:
    """Rows that had the treatment show their outcome under it; the others might show anything (Manski 1990)."""
    question, rows = task.single, task.rows
    if not _boundable(question):
        return None
    before, after = evidence.timed(task)
    after = {node: seen for node, seen in after.items() if node not in question.do}
    treated = evidence.surely(rows, {node: question.do[node] for node in treatments})
    counted = evidence.possibly(rows, before) & (evidence.possibly(rows, after) | ~treated)
    known = treated & evidence.surely(rows, {**before, **after}) & rows.present(question.outcomes)
    if not (total := rows.weights @ counted):
        return None
    shown = rows.take(known)
    settled = readout.from_samples(question, shown.columns, shown.weights / total)
    free = 1 - shown.total / total
    least, most = (0, 1) if question.asks == "probability" else readout.extremes(question)
    return np.asarray(settled + free * least), np.asarray(settled + free * most)
