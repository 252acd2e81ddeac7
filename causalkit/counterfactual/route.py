"""The route of a counterfactual: a number where the kernels settle it, and otherwise bounds."""

from __future__ import annotations

from causalkit.answer import Answer, Refusal
from causalkit.counterfactual import basis as bases
from causalkit.counterfactual import inference, structure
from causalkit.task import Task, by_halves


def answer(task: Task) -> Answer:
    """Answer a question or a comparison that speaks of more than one world."""
    return by_halves(_single, task)


def _single(task: Task) -> Answer:
    basis = bases.find(task)
    kernels = basis.kernels
    grounds = {n: structure.ground(basis.model, kernels[n], task.assume) for n in basis.worlds.repeated}
    if loose := [n for n, why in grounds.items() if not why and not structure.deterministic(kernels[n])]:
        return Answer(
            question=task.question,
            engine="",
            refusal=Refusal("graph", structure.remedy([kernels[n] for n in loose])),
        )
    return inference.answer(task, basis).noting(
        assumptions=[structure.assumption(kernels[n], why) for n, why in grounds.items() if why]
    )
