"""Rows drawn from a model."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from causalkit import router
from causalkit.answer import Answer
from causalkit.engines import support, surrogate
from causalkit.engines.network import Network, needs, network, own_kernels
from causalkit.engines.sampling import as_table, unseen_rows
from causalkit.errors import NotIdentified
from causalkit.identification import identify_nodes
from causalkit.query.question import Is, Question
from causalkit.seeds import generator
from causalkit.task import MOST_UNSEEN, Task


def sample(task: Task, size: int) -> Any:
    """`size` rows of the question's targets under its interventions."""
    model, question = task.model, task.single
    needed, _ = needs(model.graph, question)
    if not router.trusts(task, own_kernels(needed, question)):
        return _without_kernels(task, size)
    net = network(model, question, needed)
    parts = (net.draws(size, task.seed) if net.bayesian else None) or [net]
    rngs = {node: generator(task.seed, node) for node in net.kernels}
    pieces = [_forward(part, len(range(i, size, len(parts))), rngs) for i, part in enumerate(parts)]
    values = pieces[0] if len(pieces) == 1 else {n: np.concatenate([p[n] for p in pieces]) for n in pieces[0]}
    if question.do and (unseen := np.mean(unseen_rows(support.with_gaps(net), values))) > MOST_UNSEEN:
        raise NotIdentified(
            f"Can't tell: {unseen:.0%} of these rows would rest on combinations of parents that the data "
            "never showed. More rows, or a prior such as Table(prior=1), would settle it."
        )
    return as_table(model.schema, {node: values[node] for node in question.outcomes})


def on_demand(task: Task, answer: Answer) -> Callable[[], Any] | None:
    """How to draw `answer.samples` where its own route drew none."""
    question = answer.question
    if answer.estimate is None or not isinstance(question, Question) or question.index is not None:
        return None
    if question.counterfactual:
        return None
    return lambda: (
        router.answer(Task(task.model, question, "pyro", assume=task.assume, seed=task.seed)).samples
    )


def _forward(net: Network, size: int, rngs: dict[str, np.random.Generator]) -> dict[str, np.ndarray]:
    values = {node: np.broadcast_to(known, (size, *known.shape[1:])) for node, known in net.known.items()}
    for node, kernel in net.kernels.items():
        values[node] = kernel.law({name: values[name] for name in kernel.family.inputs}).sample(
            size, rngs[node]
        )
    return values


def _without_kernels(task: Task, size: int) -> Any:
    """Rows of the observed nodes, where the graph has latent nodes or stands for a class."""
    graph = task.model.graph
    question = replace(task.single, targets=graph.observed)
    free = tuple(node for node in graph.observed if node not in question.do)
    rows = task.rows
    if question.do and free and not (found := identify_nodes(graph, free, question.treatments)).identified:
        raise NotIdentified(f"Can't tell what the rows would be under this intervention. {found.reason}")
    if (dag := surrogate.stand_in(graph, question.treatments)) is not None:
        return sample(
            replace(task, model=type(task.model)(dag).fit(rows, seed=task.seed), question=question), size
        )
    if question.soft or not all(question.schema[node].discrete for node in graph.observed):
        raise NotIdentified(
            "These rows are identified, but by a formula that can be sampled only for discrete nodes and "
            "plain values of do. Ask for a mean with model.query()."
        )
    joint = router.answer(task.asking(replace(question, asks="distribution", targets=free)))
    if joint.estimate is None:
        raise NotIdentified(f"Can't tell what the rows would be under this intervention. {joint.reason}")
    cells = np.random.default_rng(task.seed).choice(
        joint.estimate.size, size, p=joint.estimate / joint.estimate.sum()
    )
    values = dict(
        zip(free, np.unravel_index(cells, [question.schema[node].size for node in free]), strict=True)
    )
    values |= {
        node: np.full(size, setting.value) for node, setting in question.do.items() if isinstance(setting, Is)
    }
    return as_table(question.schema, {node: values[node] for node in graph.observed})
