"""The route through a model's kernels: exactly where that can be done, and otherwise by Pyro."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

from causalkit.answer import Answer, Refusal
from causalkit.contraction import TooLarge
from causalkit.engines import exact, factors, gaussian, sampling
from causalkit.engines.network import Network, Result, contradicted, needs, network
from causalkit.errors import ImpossibleEvidence, QueryError
from causalkit.identification import factorisation
from causalkit.kernels import Table
from causalkit.names import listing
from causalkit.query.question import Question
from causalkit.task import MOST_UNSEEN, Task, by_halves, by_pattern, row_by_row

EXACT_REPLICATES = 500
SAMPLED_REPLICATES = 200
_IMPOSSIBLE = (
    "The evidence on {} is impossible: it has probability zero in this model, so nothing follows from it."
)
_NO_PRIOR = "More rows, a prior such as Table(prior=1), or a regression kernel would give a number."


def answer(task: Task) -> Answer:
    """The answer from the model's kernels, every needed one of which must be there."""
    if task.question.index is None:
        return by_halves(_routed, task)
    question = task.single
    if task.engine in ("auto", "einsum") and all(question.schema[n].discrete for n in task.model.kernels):
        return by_pattern(partial(by_halves, _routed), task, ignoring=lambda role, key: role == "given")
    return by_pattern(partial(by_halves, _routed), task)


def _routed(task: Task) -> Answer:
    question = task.single
    needed, _ = needs(task.model.graph, question)
    net = network(task.model, question, needed)
    engine = _engine(task, net)
    if question.index is not None and (engine in ("pgmpy", "pyro") or question.asks == "mode"):
        return row_by_row(_routed, task)
    try:
        return _answer(task, net, *_run(engine, task, net))
    except TooLarge as error:
        if (
            task.engine != "auto"
            or question.asks == "mode"
            or (question.asks == "distribution"
            and _vast(question))
        ):
            raise
        return _routed(replace(task, engine="pyro")).noting(
            flags=[f"Sampled instead. {error}".split(" Ask")[0]]
        )


def _vast(question: Question) -> bool:
    return np.prod([float(question.variable(key).size) for key in question.targets]) > sampling.PARTICLES * 50


def _engine(task: Task, net: Network) -> str:
    question = task.single
    tabular = factors.tabular(net) and all(question.variable(key).discrete for key in question.targets)
    able = {
        "einsum": tabular,
        "pgmpy": tabular,
        "gaussian": not tabular and gaussian.applies(net, question),
        "pyro": True,
    }
    if task.method is not None and task.engine not in ("auto", "pyro"):
        raise QueryError(f'method="{task.method}" belongs to engine="pyro", not engine="{task.engine}".')
    if task.engine == "auto":
        return "pyro" if task.method else next(engine for engine in able if able[engine])
    if not able[task.engine]:
        needs = (
            "linear Gaussian kernels and exact evidence" if task.engine == "gaussian" else "discrete unknowns"
        )
        raise QueryError(
            f'engine="{task.engine}" needs {needs}, which this question lacks. Leave engine= out.'
        )
    return task.engine


def _run(engine: str, task: Task, net: Network) -> tuple[str, Result, Callable[[Network], np.ndarray]]:
    """The engine that ran, its result, and how to work the estimate out again from other kernels."""
    question = task.single
    if engine == "gaussian":
        return (
            engine,
            gaussian.evaluate(net, question, task.seed),
            lambda n: gaussian.evaluate(n, question).estimate,
        )
    if engine == "pyro":
        size = task.option("samples")
        if size is not None and not (isinstance(size, int | np.integer) and sampling.BLOCKS <= size <= 10**8):
            raise QueryError(
                f"samples= must be a whole number from {sampling.BLOCKS} to 100,000,000, not {size!r}."
            )
        _check_possible(task)
        result = sampling.evaluate(net, question, task.seed, task.method or "importance", size)
        share = result.diagnostics["samples"] / result.diagnostics["effective_samples"]
        again = min(result.diagnostics["samples"], round(sampling.default_size(net) / 10 * share))
        return engine, result, partial(sampling.estimate, question=question, seed=task.seed, size=again)
    if task.engine != "einsum" and exact.suits_pgmpy(net, question):
        return "pgmpy", exact.by_pgmpy(net, question), partial(exact.estimate, question=question)
    return "einsum", exact.by_einsum(net, question), partial(exact.estimate, question=question)


def _answer(
    task: Task, net: Network, engine: str, result: Result, again: Callable[[Network], np.ndarray]
) -> Answer:
    question, graph = task.single, task.model.graph
    impossible = result.impossible | (_ruled_out(task) if engine != "pyro" else False)
    if question.index is None and np.any(impossible):
        raise ImpossibleEvidence(_IMPOSSIBLE.format(listing(question.conditions)))

    @cache
    def spread() -> np.ndarray | None:
        draws = net.draws(SAMPLED_REPLICATES if engine == "pyro" else EXACT_REPLICATES, task.seed)
        if draws is None or task.method in ("nuts", "svi") or question.asks == "mode":
            return None
        # Common random numbers: only the kernels differ between these, not the Monte Carlo noise.
        offset = result.estimate - again(net) if engine == "pyro" else 0
        return np.stack([again(draw) for draw in draws]) + offset

    averaged = spread() if net.bayesian else None
    estimate = result.estimate if averaged is None else averaged.mean(axis=0)
    found = Answer(
        question=question,
        engine=engine,
        estimate=estimate,
        replicates=spread,
        blocks=result.blocks,
        draw=result.draw,
        formula=None
        if question.soft
        else partial(factorisation, graph, question.outcomes, question.treatments, question.conditions),
        diagnostics={**result.diagnostics, **_provenance(task, net, result)},
    )
    if question.index is None and result.unseen <= MOST_UNSEEN:
        return found
    return _refusing(found, net, result, impossible)


def _provenance(task: Task, net: Network, result: Result) -> dict[str, Any]:
    learned = [kernel.observations for kernel in net.kernels.values() if kernel.observations]
    return {"rows_used": round(min(learned)), "unseen": float(np.max(result.unseen))} if learned else {}


def _refusing(found: Answer, net: Network, result: Result, impossible: Any) -> Answer:
    """The answer with no number in the rows that are impossible or rest too much on no data."""
    rows = len(found.refusals)
    bare = [n for n, k in net.kernels.items() if not (isinstance(k, Table) and (k.covered or k.prior))]
    bare = [node for node in bare if net.kernels[node].observations]
    unseen, impossible = np.broadcast_to(result.unseen, rows), np.broadcast_to(impossible, rows)
    refusals: list[Refusal | None] = [None] * rows
    for row in np.flatnonzero(refused := impossible | (unseen > MOST_UNSEEN) & bool(bare)):
        reason = (
            _IMPOSSIBLE.format("this row")
            if impossible[row]
            else (
                f"{unseen[row]:.0%} of the answer rests on combinations of the parents of {listing(bare)} "
                f"that the data never showed. {_NO_PRIOR}"
            )
        )
        refusals[row] = Refusal("data", reason)
    if found.question.index is None:
        if not refused[0]:
            return found.noting(flags=[f"{unseen[0]:.0%} of the answer rests on the prior alone."])
        return replace(found, estimate=None, refusal=refusals[0], limits=result.limits, draw=None)

    blank = found.filled(None)
    refused = refused.reshape(-1, *(1,) * (blank.ndim - 1))
    spread = found.replicates

    def replicates() -> np.ndarray | None:
        draws = spread and spread()
        return None if draws is None else np.stack([np.where(refused, blank, draw) for draw in draws])

    limits = result.limits if refused.any() else None
    return replace(
        found,
        estimate=np.where(refused, blank, found.estimate),  # type: ignore[arg-type]
        refusal=refusals,
        replicates=replicates,
        limits=limits and (np.where(refused, limits[0], blank), np.where(refused, limits[1], blank)),
    )


def _ruled_out(task: Task) -> Any:
    """Whether evidence that was pruned away, as it has no bearing on the targets, is impossible in each row."""
    model, question = task.model, task.single
    if not question.given:
        return False
    _, aside = needs(model.graph, question)
    kernels = [model.kernels.ready.get(node) for node in aside]
    if all(isinstance(kernel, Table) and kernel.positive for kernel in kernels):
        return contradicted(question)
    usable: dict[str, None] = {}
    for node, kernel in zip(aside, kernels, strict=True):
        if kernel is not None and kernel.family.discrete and kernel.has_density and node not in question.do:
            if all(p in usable or p not in aside for p in kernel.family.inputs):
                usable[node] = None
    try:
        return contradicted(question) | (exact.log_evidence(network(model, question, usable)) == -np.inf)
    except TooLarge:
        return contradicted(question)


def _check_possible(task: Task) -> None:
    if np.any(_ruled_out(task)):
        raise ImpossibleEvidence(_IMPOSSIBLE.format(listing(task.single.conditions)))
