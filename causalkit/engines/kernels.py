"""The route through a model's kernels: exactly where that can be done, and otherwise by Pyro."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from causalkit.answer import Answer
from causalkit.contraction import TooLarge
from causalkit.display.answers import MOST_SKETCHED, sketch
from causalkit.engines import exact, factors, gaussian, sampling, support
from causalkit.engines.network import Network, Result, needs, network
from causalkit.errors import QueryError
from causalkit.identification import factorisation
from causalkit.kernels import Table
from causalkit.names import listing
from causalkit.query import readout
from causalkit.task import Task, by_halves, by_pattern, row_by_row

EXACT_REPLICATES = 500
SAMPLED_REPLICATES = 200
MOST_SAMPLED_STATES = 100_000


class _Run(NamedTuple):
    """The engine that ran, its result, and how to work the estimate out again from other kernels."""

    engine: str
    result: Result
    again: Callable[[Network], np.ndarray] | None
    replicates: int = EXACT_REPLICATES


def answer(task: Task) -> Answer:
    """The answer from the model's kernels, every needed one of which must be there."""
    schema = task.model.schema
    batched = task.question.index is not None and task.engine in ("auto", "einsum")
    if batched and all(schema[node].discrete for node in task.model.kernels):
        # The contraction takes empty cells of evidence as they come.
        return by_pattern(partial(by_halves, _routed), task, ignoring=lambda role, key: role == "given")
    return by_pattern(partial(by_halves, _routed), task)


def _routed(task: Task) -> Answer:
    question = task.single
    net = network(task.model, question, needs(task.model.graph, question)[0])
    engine = _engine(task, net)
    if question.index is not None and (task.engine == "pgmpy" or engine == "pyro" or question.asks == "mode"):
        return row_by_row(_routed, task)
    support.require_possible(task, impossible := support.ruled_out(task))
    try:
        run = _sampled(task, net) if engine == "pyro" else _exact(task, net, engine)
    except TooLarge:
        if (
            task.engine != "auto"
            or question.asks == "mode"
            or readout.shape(question) > (MOST_SAMPLED_STATES,)
        ):
            raise
        sampled = _routed(replace(task, engine="pyro"))
        return sampled.noting(
            flags=["An exact answer would be too large to work out, so this one is sampled."]
        )
    support.require_possible(task, impossible := impossible | run.result.impossible)
    return support.refusing(_answer(task, net, run), net, run.result, impossible)


def _engine(task: Task, net: Network) -> str:
    question = task.single
    if task.method is not None and task.engine not in ("auto", "pyro"):
        raise QueryError(f'method="{task.method}" belongs to engine="pyro", not engine="{task.engine}".')
    if task.method is not None or task.engine == "pyro":
        return "pyro"
    if factors.tabular(net) and question.discrete:
        able = ["pgmpy", "einsum"]
    else:
        able = ["gaussian"] if gaussian.applies(net, question) else ["pyro"]
    if task.engine not in ("auto", *able):
        lacks = (
            "linear Gaussian kernels and exact evidence" if task.engine == "gaussian" else "discrete unknowns"
        )
        raise QueryError(
            f'engine="{task.engine}" needs {lacks}, which this question lacks. Leave engine= out.'
        )
    return able[0] if task.engine == "auto" else task.engine


def _exact(task: Task, net: Network, engine: str) -> _Run:
    question = task.single
    if engine == "gaussian":
        evaluate = partial(gaussian.evaluate, question=question, seed=task.seed)
        return _Run(engine, evaluate(net), lambda other: evaluate(other).estimate)
    again = None if question.asks == "mode" else partial(exact.estimate, question=question)
    if engine == "pgmpy" and exact.suits_pgmpy(net, question):
        return _Run("pgmpy", exact.by_pgmpy(net, question), again)
    return _Run("einsum", exact.by_einsum(net, question), again)


def _sampled(task: Task, net: Network) -> _Run:
    question, method = task.single, task.method or "importance"
    result = sampling.evaluate(net, question, task.seed, method, task.option("samples"))
    if method != "importance" or question.asks == "mode":
        return _Run("pyro", result, None)
    drawn, effective = result.diagnostics["samples"], result.diagnostics["effective_samples"]
    size = min(drawn, round(sampling.default_size(net) / 10 * drawn / effective))
    estimate = partial(sampling.estimate, question=question, seed=task.seed, size=size)
    # Each repeat has the same random numbers, so the noise of its small sample cancels against this.
    offset = cache(lambda: result.estimate - estimate(net))
    return _Run("pyro", result, lambda other: estimate(other) + offset(), SAMPLED_REPLICATES)


def _answer(task: Task, net: Network, run: _Run) -> Answer:
    question, result = task.single, run.result
    worked_out: list[np.ndarray] = []

    def by_row(estimate: np.ndarray) -> np.ndarray:
        """Where the columns of a batch have no bearing on the targets, an engine gives one row for all."""
        rows = () if question.index is None else (len(question.index),)
        return np.broadcast_to(estimate, rows + readout.shape(question)) if rows else estimate

    def replicates() -> np.ndarray | None:
        if not worked_out and run.again and (draws := net.draws(run.replicates, task.seed)):
            worked_out.append(np.stack([by_row(run.again(draw)) for draw in draws]))
        return worked_out[0] if worked_out else None

    posterior = replicates() if net.bayesian else None
    graph, roles = task.model.graph, (question.outcomes, question.treatments, question.conditions)
    plain = not question.soft and not net.vague and net.known.keys() >= set(question.conditions)
    return Answer(
        question=question,
        engine=run.engine,
        estimate=by_row(result.estimate) if posterior is None else posterior.mean(axis=0),
        replicates=replicates,
        blocks=result.blocks,
        draw=result.draw,
        formula=partial(factorisation, graph, *roles) if plain else None,
        picture=partial(sketch, graph, *roles) if len(graph.nodes) <= MOST_SKETCHED else None,
        assumptions=_forms(net),
        flags=(
            *result.flags,
            *dict.fromkeys(flag for kernel in net.kernels.values() for flag in kernel.flags),
        ),
        diagnostics={**result.diagnostics, **support.provenance(net, result)},
    )


def _forms(net: Network) -> tuple[str, ...]:
    """A table assumes nothing of its node. Any other learned kernel does."""
    learned = [
        f"{n} is {k.label}" for n, k in net.kernels.items() if k.observations and not isinstance(k, Table)
    ]
    return (f"The kernels have the right form: {listing(learned, most=5)}.",) if learned else ()
