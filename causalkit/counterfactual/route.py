"""The route of a counterfactual: a number where it is settled, and otherwise bounds."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from causalkit.answer import Answer, Refusal
from causalkit.counterfactual import basis as bases
from causalkit.counterfactual import bounds, inference, structure
from causalkit.counterfactual.basis import Basis
from causalkit.counterfactual.worlds import set_nodes, settings
from causalkit.data import MISSING
from causalkit.display import worlds as pictures
from causalkit.engines.network import rows_of
from causalkit.identification.lacking import unmeasured
from causalkit.kernels import Table
from causalkit.kernels.equation import Equation, agree
from causalkit.names import listing
from causalkit.query.question import Comparison, Each, Is, Question
from causalkit.query.terms import World
from causalkit.task import Task, by_halves, by_pattern, row_by_row


def answer(task: Task) -> Answer:
    """Answer a question or a comparison that speaks of more than one world."""
    found = by_halves(_half if isinstance(task.question, Comparison) else _single, task)
    if not any(half.counterfactual for half in task.question.halves):
        return found
    return replace(found, picture=partial(pictures.draw, task.model.graph, task.question))


def enumerable(task: Task, nodes: Sequence[str]) -> bool:
    """Whether these kernels are equations with finite noise, some on a continuous node: exact only here."""
    kernels = [task.model.kernels.ready.get(node) for node in nodes]
    continuous = [k for k in kernels if k is None or not k.family.node.discrete]
    finite = all(isinstance(kernel, Equation) and kernel.finite is not None for kernel in continuous)
    return bool(continuous) and finite and task.engine == "auto" and not task.method


def _single(task: Task) -> Answer:
    from causalkit import router

    question, basis = task.single, bases.find(task)
    if basis is None and not question.counterfactual:
        return replace(router.answer(task), blocks=None)
    if basis is None:
        return _unsettled(task, _no_basis(task))
    kernels = basis.kernels
    repeated = {node: kernels[node] for node in basis.worlds.repeated}
    grounds = {kernel: structure.ground(basis.model, kernel, task.assume) for kernel in repeated.values()}
    loose = [node for node, k in repeated.items() if not grounds[k] and not structure.deterministic(k)]
    if not loose:
        found = inference.answer(task, basis)
    elif question.index is None:
        found = bounds.from_kernels(task, basis, loose)
    else:
        return _unsettled(task, Refusal("graph", structure.remedy([kernels[node] for node in loose])))
    return found.noting(assumptions=[*structure.assumptions(grounds), *_implicit(task, basis)])


def _half(task: Task) -> Answer:
    """Half of a comparison, with as many replicates as the other. One that owes nothing to data is fixed."""
    found = _single(task)

    def replicates() -> np.ndarray | None:
        draws = found.replicates and found.replicates()
        if draws is None and task.model.rows is not None and "rows_used" not in found.diagnostics:
            draws = found.estimate
        if draws is None or found.estimate is None:
            return None
        return np.resize(draws, (inference.replicate_count(found.estimate), *found.estimate.shape))

    diagnostics = {name: value for name, value in found.diagnostics.items() if name != "sd"}
    return replace(found, replicates=replicates, diagnostics=diagnostics)


def _unsettled(task: Task, refusal: Refusal) -> Answer:
    """Bounds, or in a batch whatever each row allows: one that is set to what it was needs no assumption."""
    question = task.single
    if question.index is None:
        return bounds.from_margins(task, refusal)
    if question.discrete:
        return row_by_row(_single, task)
    if (unchanged := _unchanged(question)).any():
        do = {node: Each(_blanked(question, node, unchanged)) for node in question.do}
        return replace(by_pattern(_single, task.asking(replace(question, do=do))), question=question)
    return Answer(question=question, engine="", refusal=refusal)


def _unchanged(question: Question) -> np.ndarray:
    """The rows of a batch in which every node is set to the value that it had anyway."""
    pairs = [(setting, question.factual.get(node)) for node, setting in question.do.items()]
    plain = all(isinstance(part, Is | Each) for pair in pairs for part in pair)
    if not pairs or not plain or not all(question.schema[node].plain for node in question.do):
        return np.zeros(1, dtype=bool)
    same = (agree(rows_of(setting), rows_of(seen)) for setting, seen in pairs)
    return np.all([np.broadcast_to(part, len(question.index)) for part in same], axis=0)  # type: ignore[arg-type]


def _blanked(question: Question, node: str, rows: np.ndarray) -> np.ndarray:
    return np.where(rows, MISSING if question.schema[node].discrete else np.nan, rows_of(question.do[node]))


def _no_basis(task: Task) -> Refusal:
    graph, question = task.model.graph, task.single
    treatments = listing(set_nodes(question))
    if latent := [node for node in bases.named(question) if node in graph.latent]:
        return unmeasured(latent)
    if graph.kind in ("dag", "admg"):
        obstacle, remedy = "Hidden causes tie together", "Measuring those causes"
    else:
        obstacle, remedy = f"This {graph.kind.upper()} does not say what links", "Choosing one DAG"
    closing = "" if "monotonicity" in task.assume else ', and assume="monotonicity" may then close them'
    return Refusal(
        "graph",
        f"{obstacle} worlds that differ in {treatments}, so the question is not shown to be identifiable. "
        f"{remedy} would help. For a discrete outcome or an event, rows from an experiment "
        f"(fit(..., intervened=)) narrow the bounds{closing}.",
    )


def _implicit(task: Task, basis: Basis) -> Iterator[str]:
    """What an answer rests on although the user did not ask for it."""
    if any(isinstance(setting, World) for _, setting in settings(task.single)):
        yield "No node's value in one world tells of another node's noise in a different one."
    defaults = [kernel for node, kernel in basis.kernels.items() if node not in basis.model.kernels.chosen]
    if any(not isinstance(kernel, Table) for kernel in defaults):
        yield "The default regressions have the right form."
