"""A counterfactual that the kernels settle: exactly where that can be done, and otherwise by sampling."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd

from causalkit.answer import Answer, Refusal
from causalkit.contraction import TooLarge
from causalkit.counterfactual import arms, particles, twin, weighting
from causalkit.counterfactual.basis import Basis
from causalkit.counterfactual.twin import Twin
from causalkit.counterfactual.worlds import set_nodes
from causalkit.engines import exact, factors, gaussian, sampling, support
from causalkit.engines.network import Network, Result
from causalkit.errors import ImpossibleEvidence, QueryError
from causalkit.names import listing
from causalkit.query import readout
from causalkit.query.question import Question
from causalkit.query.terms import node_of
from causalkit.task import Task

REPLICATES = 400
REPLICATED_NUMBERS = 2**24
"""A large batch has fewer replicates, down to a quarter of them, so that they fit in this many numbers."""

FEWEST_EFFECTIVE = 30

Engine = Callable[[Twin], Result]


def answer(task: Task, basis: Basis) -> Answer:
    """The answer to a single question or a batch, in which every repeated node has a known structure."""
    question, kernels = task.single, basis.kernels
    refitted = arms.by_arm(basis, set_nodes(question))
    kernels |= {node: kernel for node, (_, kernel) in refitted.items()}
    # Draws are keyed by name, so that two halves share those of one kernel and not those of two arms.
    stream = {node: f"{node} if {refitted[node][0]}" if node in refitted else node for node in kernels}
    learned = Network(question.schema, {stream[node]: kernel for node, kernel in kernels.items()})

    def compiled(drawn: Network) -> Twin:
        return twin.compiled(basis.worlds, {n: drawn.kernels[stream[n]] for n in kernels}, question)

    net = compiled(learned)
    engine, result, again = _run(task, net)
    impossible = result.impossible | ruled_out(basis, question)
    if question.index is None and np.any(impossible):
        raise impossible_evidence(question)

    @cache
    def replicates() -> np.ndarray | None:
        draws = learned.draws(replicate_count(result.estimate), task.seed)
        if draws is None or question.asks == "mode":
            return None
        # Common random numbers: only the kernels differ between these, not the Monte Carlo noise.
        offset = result.estimate - again(net).estimate
        return np.stack([again(compiled(draw)).estimate for draw in draws]) + offset

    averaged = replicates() if learned.bayesian else None
    own_slopes = f"The regression for {listing(refitted)} has its own slopes in each arm."
    found = Answer(
        question=question,
        engine=engine,
        estimate=result.estimate if averaged is None else averaged.mean(axis=0),
        replicates=replicates,
        blocks=result.blocks,
        draw=None if question.index is not None else partial(_samples, result, net, question, task.seed),
        diagnostics={**result.diagnostics, **support.provenance(learned, result)},
        flags=tuple(flag for kernel in kernels.values() for flag in kernel.flags),
        assumptions=(own_slopes,) if refitted else (),
    )
    found = support.refusing(found, Network(question.schema, kernels), result, impossible)
    return _finite(_without_thin_rows(found, result))


def replicate_count(estimate: np.ndarray) -> int:
    return int(np.clip(REPLICATED_NUMBERS // estimate.size, REPLICATES // 4, REPLICATES))


def ruled_out(basis: Basis, question: Question) -> Any:
    """Whether, in each row, the evidence contradicts itself or the discrete kernels that were set aside."""
    aside, model = basis.aside, basis.model
    ready = {node: model.kernels.ready.get(node) for node in aside.siblings}
    kernels = {node: kernel for node, kernel in ready.items() if kernel and kernel.family.discrete}
    usable: dict[str, None] = {}
    for name, copy in aside.copies.items():
        settled = all(parent in usable or parent in aside.known for parent in copy.parents.values())
        if settled and copy.setting is None and copy.node in kernels and kernels[copy.node].has_density:
            usable[name] = None
    if not usable:
        return aside.contradicted
    loose = [node for node, kernel in kernels.items() if not hasattr(kernel, "abduct")]
    try:
        chance = exact.log_evidence(twin.compiled(aside.only(usable), kernels, question, loose).network)
    except TooLarge:
        return aside.contradicted
    return aside.contradicted | (chance == -np.inf)


def impossible_evidence(question: Question) -> ImpossibleEvidence:
    nodes = dict.fromkeys(map(node_of, [*question.factual, *question.given]))
    return ImpossibleEvidence(support.IMPOSSIBLE.format(listing(nodes)))


def _run(task: Task, net: Twin) -> tuple[str, Result, Engine]:
    """The engine that ran, its result, and how to run it again on other kernels."""
    if task.method not in (None, "importance"):
        raise QueryError(f'A counterfactual is not worked out by method="{task.method}". Leave method= out.')
    wanted = "pyro" if task.method else {"pgmpy": "einsum"}.get(task.engine, task.engine)
    for name, engine in _exact_engines(net, task.seed).items():
        if wanted in ("auto", name):
            try:
                return name, engine(net), engine
            except (TooLarge, particles.Inexact):
                if wanted == name:
                    raise
    if wanted not in ("auto", "pyro"):
        raise QueryError(f'engine="{task.engine}" cannot work this counterfactual out. Leave engine= out.')
    return "sampling", *_sampled(task, net)


def _exact_engines(net: Twin, seed: int) -> dict[str, Engine]:
    network, question = net.network, net.question
    engines: dict[str, Engine] = {}
    if question.discrete and factors.tabular(network) and (question.index is None or question.asks != "mode"):
        engines["einsum"] = lambda net: _every_row(exact.by_einsum(net.network, net.question), net.question)
    engines["abduction"] = partial(weighting.evaluate, size=None, seed=seed)
    if gaussian.applies(network, question):
        engines["gaussian"] = lambda net: _every_row(
            gaussian.evaluate(net.network, net.question, seed), net.question
        )
    return engines


def _every_row(result: Result, question: Question) -> Result:
    """An engine answers once for all rows if no column of the batch bears on the targets."""
    if question.index is None:
        return result
    shape = Answer(question=question, engine="").filled(None).shape
    return replace(result, estimate=np.broadcast_to(result.estimate, shape))


def _sampled(task: Task, net: Twin) -> tuple[Result, Engine]:
    asked = task.option("samples")
    if asked is not None and not (isinstance(asked, int | np.integer) and 1 <= asked <= 10**7):
        raise QueryError(f"samples= must be a whole number from 1 to 10,000,000, not {asked!r}.")
    size = int(asked or weighting.default_size(net))
    result = weighting.evaluate(net, size, task.seed)
    if particles.has_arrays(net.network):
        return replace(result, effective=np.inf), partial(weighting.evaluate, size=size, seed=task.seed)
    if asked is None and net.question.index is None and result.effective < sampling.ENOUGH_EFFECTIVE:
        result = weighting.evaluate(net, size := 25 * size, task.seed)
    share = size / max(np.median(result.effective), 1)
    fewer = min(size, round(weighting.default_size(net) / 10 * share))
    return replace(result, impossible=False), partial(weighting.evaluate, size=fewer, seed=task.seed)


def _without_thin_rows(found: Answer, result: Result) -> Answer:
    """No number where too few particles fit the evidence: an error for one question, a refusal in a batch."""
    thin = np.asarray(getattr(result, "effective", np.inf)) < FEWEST_EFFECTIVE
    if not thin.any():
        return found
    reason = (
        f"The evidence is impossible, or so rare that {result.diagnostics['samples']:,} samples were worth "
        f"fewer than {FEWEST_EFFECTIVE}. Give more of the unit's nodes, or try a larger samples=."
    )
    if found.question.index is None:
        raise QueryError(reason)
    refusals = [
        old or (Refusal("method", reason) if few else None)
        for old, few in zip(found.refusals, thin, strict=True)
    ]
    estimate = np.array(found.estimate)
    estimate[thin] = np.nan
    return replace(found, estimate=estimate, refusal=refusals)


def _finite(found: Answer) -> Answer:
    if found.estimate is not None and not np.isfinite(found.estimate).all():
        sound = np.isfinite(found.estimate).reshape(len(found.refusals), -1).all(axis=1)
        if not all(found.refusals[row] for row in np.flatnonzero(~sound).tolist()):
            outcomes = listing(found.question.halves[0].outcomes)
            raise QueryError(
                f"The kernels gave values of {outcomes} that are not finite. Check their formulas."
            )
    return found


def _samples(result: Result, net: Twin, question: Question, seed: int) -> Any:
    """Draws of the targets, under the question's own names for them."""
    draw = result.draw or weighting.evaluate(net, weighting.default_size(net), seed).draw
    if draw is None:
        return None
    drawn, names = draw(), [readout.label(question.schema, key) for key in question.targets]
    if isinstance(drawn, pd.DataFrame):
        return drawn.set_axis(names, axis=1)
    return type(drawn)(zip(names, drawn.values(), strict=True))
