"""Why one case is unusual: swap its own noise for usual noise, one mechanism after another."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from causalkit.attribution import surprise
from causalkit.attribution.result import Attribution
from causalkit.counterfactual import structure
from causalkit.counterfactual.inference import FEWEST_EFFECTIVE
from causalkit.engines import sampling, support
from causalkit.engines.network import Network, rows_of
from causalkit.errors import ImpossibleEvidence, NotIdentified, QueryError
from causalkit.graph import Graph
from causalkit.kernels import Structural, Values
from causalkit.names import listing
from causalkit.query import encoding, readout
from causalkit.query.question import Is
from causalkit.seeds import generator
from causalkit.task import MOST_UNSEEN, Task
from causalkit_adapters.dowhy import DoWhyAdapter

SAMPLES = 5_000
ARRAY_SAMPLES = 200
REMEMBERED = 1_000
RARE_SAMPLES = 500_000
"""An unusual case with empty cells needs this many draws of them, to find some that fit it."""


def explain(task: Task, nodes: Sequence[str], case: Any) -> Attribution:
    """The shares of `nodes`, the outcome's causes in order, in its distance from the mean."""
    question = task.single
    net = Network(task.model.schema, {node: task.model.kernels[node] for node in nodes})
    assumptions = _assumptions(task, net)
    equations = {node: structure.structural(kernel) for node, kernel in net.kernels.items()}
    size = ARRAY_SAMPLES if any(net.schema[node].shape for node in nodes) else SAMPLES
    known = _values(task, nodes, case)
    usual = {node: equations[node].noise(size, generator(task.seed, node)) for node in nodes}
    own = _abducted(net, equations, known, size, np.random.default_rng(task.seed))
    run = _mixtures(net, equations, own, usual, task.model.graph)

    def mean(kept: np.ndarray) -> float:
        return float(readout.scores(question, run(kept)).mean())  # type: ignore[arg-type]

    ends = everyone, this_one = [np.full(len(nodes), kept) for kept in (False, True)]
    if max(np.mean(sampling.unseen_rows(support.with_gaps(net), run(end))) for end in ends) > MOST_UNSEEN:
        raise NotIdentified(
            "Can't tell: this rests on parents that the data never showed. More rows would help."
        )
    shares = pd.Series(DoWhyAdapter.shapley(mean, len(nodes), task.seed), nodes, name="share")
    shares[shares.abs() < 1e-12 * shares.abs().max()] = 0
    seen = {node: value.repeat(size, axis=0) for node, value in known.items()}
    surprises = _surprises(net, {**run(this_one), **seen}, task.seed)
    flags = []
    if gaps := [node for node in nodes if node not in known and node not in task.model.graph.latent]:
        flags.append(f"The case lacks {listing(gaps)}, so the shares are averages over its likely values.")
    outcomes = listing(question.outcomes)
    return Attribution(
        outcomes if question.asks == "mean" else f"the event on {outcomes}",
        mean(everyone),
        mean(this_one),
        surprise.ranked(shares, surprises).rename_axis("mechanism"),
        ("usual", "this case"),
        tuple(assumptions),
        tuple(flags),
        surprises.dropna(),
    )


def _mixtures(
    net: Network, equations: Mapping[str, Structural], own: Values, usual: Values, graph: Graph
) -> Callable[[np.ndarray], Values]:
    """The nodes' values for a mask of those that keep the case's `own` noise.

    Every mask has the same usual draws, so a node is worked out again only if the mask of its causes is new.
    """
    nodes, values = list(equations), dict[str, np.ndarray]()
    causes = {node: np.isin(nodes, graph.ancestors(node)) for node in nodes}

    @lru_cache(REMEMBERED)
    def forward(node: str, keeps: bool, _: bytes) -> np.ndarray:
        return equations[node].forward(_parents(net, node, values), (own if keeps else usual)[node])

    def run(kept: np.ndarray) -> Values:
        for node, keeps in zip(nodes, kept, strict=True):
            values[node] = forward(node, keeps, kept[causes[node]].tobytes())
        return dict(values)

    return run


def _parents(net: Network, node: str, values: Values) -> Values:
    return {parent: values[parent] for parent in net.kernels[node].family.inputs}


def _surprises(net: Network, values: Values, seed: int) -> pd.Series:
    found = {
        node: surprise.in_sd(kernel, _parents(net, node, values), values[node], generator(seed, node))
        for node, kernel in net.kernels.items()
    }
    return pd.Series(found)


def _assumptions(task: Task, net: Network) -> list[str]:
    kernels = [k for k in net.kernels.values() if k.family.parents and not structure.deterministic(k)]
    grounds = {kernel: structure.ground(task.model, kernel, task.assume) for kernel in kernels}
    if loose := [kernel for kernel, why in grounds.items() if not why]:
        raise NotIdentified(f"Can't tell what made this case what it is. {structure.remedy(loose)}")
    return structure.assumptions(grounds)


def _values(task: Task, nodes: Sequence[str], case: Any) -> Values:
    """The case's encoded values, each as one row. An empty cell is unknown.

    Other columns are ignored, but a stray key in a mapping that lacks a node is taken for a misspelling.
    """
    if isinstance(case, pd.DataFrame) and len(case) == 1:
        case = pd.Series({name: column.iloc[0] for name, column in case.items()}, dtype=object)
    if not isinstance(case, Mapping | pd.Series):
        raise QueryError(
            "A case is a mapping or one row of a frame. To compare many rows, pass them as after=."
        )
    given = {str(name): value for name, value in case.items() if not np.all(pd.isna(value))}
    if isinstance(case, Mapping):
        graph, keys = task.model.graph, list(map(str, case))
        if set(graph.observed).intersection(nodes).difference(keys):
            graph.known(keys)
    if lacking := [node for node in task.single.outcomes if node not in given]:
        raise QueryError(f"The case has no value of {listing(lacking)}, so there is nothing to explain.")
    schema = task.model.schema
    return {node: rows_of(Is(encoding.value(schema[node], given[node]))) for node in nodes if node in given}


def _abducted(
    net: Network, equations: Mapping[str, Structural], known: Values, size: int, rng: np.random.Generator
) -> Values:
    """Equally weighted draws of the case's own noise."""
    noise, log_weights = _weighed(net, equations, known, size, rng)
    if not np.ptp(np.nan_to_num(log_weights)) and log_weights[0] > -np.inf:
        return noise
    if size == SAMPLES and sampling.effective_size(log_weights) < sampling.ENOUGH_EFFECTIVE:
        noise, log_weights = _weighed(net, equations, known, RARE_SAMPLES, rng)
    if (effective := sampling.effective_size(log_weights)) < (FEWEST_EFFECTIVE if size == SAMPLES else 1):
        raise QueryError(
            f"This case is so rare that {len(log_weights):,} samples were worth {effective:.0f}. Give its "
            f"values of {listing(node for node in equations if node not in known)} too."
        )
    weights = np.exp(log_weights - log_weights.max())
    chosen = rng.choice(len(weights), size, p=weights / weights.sum())
    return {node: draws[chosen] for node, draws in noise.items()}


def _weighed(
    net: Network, equations: Mapping[str, Structural], known: Values, size: int, rng: np.random.Generator
) -> tuple[Values, np.ndarray]:
    """Draws of the noise that give the known values, and the log-likelihood of each."""
    values: dict[str, np.ndarray] = {}
    noise, log_weights = {}, np.zeros(size)
    for node, equation in equations.items():
        parents = _parents(net, node, values)
        if node in known:
            values[node] = known[node].repeat(size, axis=0)
            noise[node], log_likelihood = equation.abduct(parents, values[node], rng)
            if not np.any(log_likelihood > -np.inf) and known.keys() >= parents.keys():
                raise ImpossibleEvidence(
                    f"The kernel of {node} cannot give this case's value: look there first."
                )
            log_weights = log_weights + log_likelihood
        else:
            noise[node] = equation.noise(size, rng)
            values[node] = equation.forward(parents, noise[node])
    return noise, log_weights
