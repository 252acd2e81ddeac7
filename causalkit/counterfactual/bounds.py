"""The answer to one counterfactual that no structure settles: bounds, or the number if they close."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache, partial

import numpy as np

from causalkit.answer import Answer, Range, Refusal
from causalkit.contraction import TooLarge
from causalkit.counterfactual import coupling, inference, margins, programs, structure, tian_pearl, twin
from causalkit.counterfactual.basis import Basis
from causalkit.counterfactual.worlds import set_nodes
from causalkit.engines.network import Network
from causalkit.errors import ImpossibleEvidence
from causalkit.identification.bounds import OF_SAMPLE
from causalkit.kernels import Kernel
from causalkit.names import listing
from causalkit.query import readout
from causalkit.query.question import Question
from causalkit.task import Task

_BY_CHANCE = (
    "The bounds meet only by the chance of this sample, such as an empty cell. More rows could part them."
)


def from_kernels(task: Task, basis: Basis, loose: Sequence[str]) -> Answer:
    """The kernels are known, but not how the `loose` nodes respond in one and the same unit."""
    question, kernels = task.single, basis.kernels
    refusal = Refusal("graph", structure.remedy([kernels[node] for node in loose]))
    groups = [tuple(basis.worlds.siblings[node]) for node in loose]
    if np.any(inference.ruled_out(basis, question)):
        raise inference.impossible_evidence(question)
    if question.asks == "mode" or not all(question.schema[node].discrete for node in loose):
        return from_margins(task, refusal)

    def limits(using: Mapping[str, Kernel]) -> Range | None:
        net = twin.compiled(basis.worlds, using, question, loose)
        try:
            return coupling.limits(net, groups) if coupling.applies(net, groups) else None
        except TooLarge:
            return None
        except programs.Infeasible:
            raise inference.impossible_evidence(question) from None

    if (found := limits(kernels)) is None:
        return from_margins(task, refusal)
    learned = any(kernel.observations for kernel in kernels.values())
    closed = programs.closed(found)
    if closed and learned:
        # Fitted tables may close the bounds by a chance zero, which a draw from their posterior has not.
        drawn = Network(question.schema, kernels).draws(1, task.seed)
        closed = bool(drawn and (redrawn := limits(drawn[0].kernels)) and programs.closed(redrawn))
    if not closed:
        bounded = Answer(question=question, engine="bounds", refusal=refusal, limits=found)
        return _of_sample(bounded) if learned else bounded
    try:
        # Every structure gives the same number, so the monotone one does, if it allows the evidence.
        return inference.answer(task, basis)
    except ImpossibleEvidence:
        return Answer(question=question, engine="bounds", estimate=found[0])


def from_margins(task: Task, refusal: Refusal) -> Answer:
    """Nothing is used but the distribution in each world on its own."""
    question = task.single
    refused = Answer(question=question, engine="", refusal=refusal, limits=widest(question))
    if question.asks == "mode" or (posed := tian_pearl.program(task)) is None:
        return refused
    program, known = posed
    try:
        limits, strain = program.limits(known)
    except programs.Infeasible:
        raise inference.impossible_evidence(question) from None
    found = replace(refused, engine="Tian-Pearl bounds", limits=limits)
    found = found.noting(assumptions=_assumptions(task, program, known))
    if strain > _sampling_error(task, known):
        reason = (
            "No population shows both what was observed and what the interventions gave: they are "
            f"{strain:.2g} apart in probability. The experiment had other units, or an assumption is wrong."
        )
        return replace(refused, refusal=Refusal("data", reason))
    if strain > programs.NO_WIDTH:
        found = found.noting(
            flags=[f"The margins disagree by {strain:.2g}, as chance allows, and were reconciled."]
        )
    if not (programs.closed(limits) and program.identified(known)):
        return found if task.model.rows is None else _of_sample(found)
    replicates = cache(partial(program.replicates, known))
    found = replace(found, estimate=limits[0], refusal=None, limits=None, replicates=replicates)
    return found if task.model.rows is None else found.noting(rows_used=round(task.model.rows.total))


def widest(question: Question) -> Range | None:
    """The bounds that hold whatever the model is, if there are any."""
    if question.asks == "probability":
        return np.zeros(()), np.ones(())
    return readout.extremes(question) if question.discrete and question.asks != "mode" else None


def _of_sample(found: Answer) -> Answer:
    by_chance = found.limits is not None and programs.closed(found.limits)
    return found.noting(assumptions=[OF_SAMPLE], flags=[_BY_CHANCE] if by_chance else [])


def _assumptions(task: Task, program: tian_pearl.Program, known: Sequence[margins.Margin]) -> list[str]:
    treatments = listing(set_nodes(task.single))
    lines = []
    if len(program.theories) > 1:
        lines.append(
            f"Monotonicity: {treatments} moves the outcome the same way in every unit that it moves."
        )
    if any(margin.experiment for margin in known):
        lines.append(
            f"The experiment set {treatments} at random, in units like those that were only observed."
        )
    return lines


def _sampling_error(task: Task, known: Sequence[margins.Margin]) -> float:
    """Four standard errors, at their largest, of the difference between two of the margins."""
    if task.model.rows is None:
        return 0.05
    sizes = [task.rows.total, *(margin.experiment for margin in known)]
    return 4 * float(np.sqrt(sum(0.25 / size for size in sizes if size))) + programs.NO_WIDTH
