"""What every answer must say, whichever route gave it."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from causalkit.answer import Answer, Range, Refusal
from causalkit.data import Dataset
from causalkit.query.question import Each, Is
from causalkit.query.terms import node_of
from causalkit.task import Task


def added(found: Answer, task: Task) -> Answer:
    model, question = task.model, task.single
    assumptions, flags = [], []
    if question.do or question.counterfactual:
        complete = "" if model.graph.kind in ("mag", "pag") else ", and leaves out no common cause"
        assumptions.append(f"The graph is right{complete}.")
    if "latent kernels" in task.assume:
        assumptions.append("The kernels learned for latent nodes are right, which the data cannot check.")
    if model.rows is not None and found.estimate is not None:
        if model.rows.clustered and "clusters" not in found.diagnostics:
            flags.append("The interval takes the rows as independent: only estimators allow for clusters.")
        found = _within_range(found, task, model.rows)
    return found.noting(assumptions=assumptions, flags=flags) if assumptions or flags else found


def _within_range(found: Answer, task: Task, rows: Dataset) -> Answer:
    """Going beyond the data is flagged. Going far beyond takes a form that the user chose."""
    chosen = task.model.kernels.chosen or task.method or task.options
    for node, values in _numbers(task, rows):
        low, high = rows.span(node)
        span = f"in the data, {node} runs from {low:.4g} to {high:.4g}"
        beyond = np.maximum(low - values, values - high)
        if np.any(beyond > 0):
            found = found.noting(flags=[f"This extrapolates: {span}."])
        if np.any(far := beyond > high - low) and not chosen:
            reason = f"No row comes near: {span}. To extrapolate, choose a kernel, such as Linear()."
            found = _refused(found, far, Refusal("data", reason))
    return found


def _numbers(task: Task, rows: Dataset) -> Iterator[tuple[str, Any]]:
    """The values that the question sets or sees for each continuous column."""
    for half in task.question.halves:
        for key, seen in (*half.do.items(), *half.given.items()):
            node = node_of(key)
            if isinstance(seen, Is | Each) and node in rows.schema and rows.schema[node].type == "continuous":
                yield node, seen.value if isinstance(seen, Is) else seen.values


def _refused(found: Answer, far: Any, refusal: Refusal) -> Answer:
    """The answer with no number in the rows that are `far`."""
    if found.question.index is None:
        return Answer(question=found.question, engine=found.engine, refusal=refusal)
    far = np.broadcast_to(far, len(found.refusals))

    def blanked(estimate: np.ndarray | None) -> np.ndarray:
        return np.where(far, np.nan, found.filled(estimate).T).T

    def band() -> Range | None:
        return found.ends and (blanked(found.ends[0]), blanked(found.ends[1]))

    refusals = [refusal if flag else own for flag, own in zip(far, found.refusals, strict=True)]
    return replace(found, estimate=blanked(found.estimate), refusal=refusals, band=band)
