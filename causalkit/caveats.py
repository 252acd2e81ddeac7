"""What every answer must say, whichever route gave it."""

import numpy as np

from causalkit.answer import Answer
from causalkit.data import Dataset
from causalkit.query.question import Each, Is, Question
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
        flags += [flag for half in task.question.halves for flag in _extrapolations(half, model.rows)]
        if model.rows.clustered and "clusters" not in found.diagnostics:
            flags.append("The interval takes the rows as independent: only estimators allow for clusters.")
    return found.noting(assumptions=assumptions, flags=flags) if assumptions or flags else found


def _extrapolations(question: Question, rows: Dataset) -> list[str]:
    flags = []
    for key, seen in (*question.do.items(), *question.given.items()):
        node = node_of(key)
        if isinstance(seen, Is | Each) and node in rows.schema and rows.schema[node].type == "continuous":
            values = seen.value if isinstance(seen, Is) else seen.values
            low, high = rows.span(node)
            if np.any((values < low) | (values > high)):
                flags.append(f"This extrapolates: in the data, {node} runs from {low:.4g} to {high:.4g}.")
    return flags
