"""The route through rows from an experiment, for a question that observation alone does not settle."""

from collections.abc import Callable
from dataclasses import replace

from causalkit.answer import Answer
from causalkit.names import listing
from causalkit.task import Task


def answer(task: Task, route: Callable[[Task], Answer]) -> Answer | None:
    """The answer from the largest experiment that set only nodes of `do` and settles it, if there is one.

    Those rows are observations of the graph with the arrows into the set nodes cut.
    """
    model, rows = task.model, task.model.rows
    if rows is None or not rows.intervened or model.graph.kind not in ("dag", "admg"):
        return None
    for part in sorted(rows.split(), key=len, reverse=True):
        nodes = [node for node, flags in part.intervened.items() if flags[0]]
        if nodes and set(nodes) <= task.single.do.keys():
            trial = replace(part, intervened={})
            found = route(replace(task, model=type(model)(model.graph.do(nodes)).fit(trial, seed=task.seed)))
            if found.estimate is not None:
                return found.noting(assumptions=[f"The experiment set {listing(nodes)} at random."])
    return None
