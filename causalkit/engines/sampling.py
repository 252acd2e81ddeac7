"""Inference by sampling, through Pyro."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from causalkit.data import Schema, Variable
from causalkit.display.images import Gallery
from causalkit.engines.network import Network, Result
from causalkit.errors import QueryError
from causalkit.kernels import Kernel, Values
from causalkit.names import listing
from causalkit.query import readout
from causalkit.query.question import Is, Question
from causalkit.query.terms import Key, node_of
from causalkit.seeds import generator
from causalkit_adapters.laws import Site
from causalkit_adapters.pyro import PyroAdapter

METHODS = ("importance", "nuts", "svi")
PARTICLES = 20_000
MOST_PARTICLES = 20_000_000
ARRAY_PARTICLES = 1_000
CHAIN_DRAWS = 1_000
ENOUGH_EFFECTIVE = 1_000
FEWEST_EFFECTIVE = 100
BLOCKS = 100


def sites(kernels: Mapping[str, Kernel], fixed: Any = ()) -> list[Site]:
    """A program's sites: the nodes set from outside, and then the kernels."""
    return [*map(Site, fixed), *(Site(node, k.family.inputs, k.law) for node, k in kernels.items())]


def default_size(network: Network) -> int:
    heavy = not all(network.schema[node].plain for node in network.kernels)
    return ARRAY_PARTICLES if heavy else PARTICLES


def evaluate(network: Network, question: Question, seed: int, method: str, size: int | None) -> Result:
    """Sample the question's targets. With no `size`, a thin first sample is followed by a larger one."""
    if size is not None and not (isinstance(size, int | np.integer) and BLOCKS <= size <= MOST_PARTICLES):
        raise QueryError(
            f"samples= must be a whole number from {BLOCKS} to {MOST_PARTICLES:,}, not {size!r}."
        )
    if method != "importance":
        return _guided(network, question, seed, method, size)
    values, log_weights = particles(network, size or default_size(network), seed)
    if size is None and network.observed and effective_size(log_weights) < ENOUGH_EFFECTIVE:
        values, log_weights = particles(network, 25 * default_size(network), seed)
    return _with_unseen(summarise(question, values, log_weights, seed), network, values, log_weights)


def estimate(network: Network, question: Question, seed: int, size: int) -> np.ndarray:
    """The estimate alone, for the many networks behind an interval."""
    values, log_weights = particles(network, size, seed)
    return readout.from_samples(question, values, _weights(log_weights))


def particles(network: Network, size: int, seed: int) -> tuple[dict[Any, np.ndarray], np.ndarray]:
    """Encoded samples of every node, and their log weights."""
    known = {node: np.broadcast_to(v, (size, *v.shape[1:])) for node, v in network.known.items()}
    do = {node: values for node, values in known.items() if node not in network.kernels}
    observed, vague = {}, dict(network.vague)
    for node in network.kernels.keys() & known.keys():
        if network.kernels[node].has_density:
            observed[node] = known[node]
        elif network.schema[node].type in ("discrete", "text"):
            vague[node] = Is(known[node])
        else:
            raise QueryError(
                f"The kernel of {node} has no density, so an exact value of {node} cannot be weighed. "
                "Give a range, or give the kernel noise (and an Equation its inverse)."
            )
    rngs = {node: generator(seed, node) for node in network.kernels}
    values, log_weights = PyroAdapter.weigh(
        sites(network.kernels, do), size, do, dict(sorted(observed.items())), rngs
    )
    for node, seen in vague.items():
        log_weights = np.where(seen.holds(values[node]), log_weights, -np.inf)  # type: ignore[union-attr]
    return values, log_weights


def effective_size(log_weights: np.ndarray) -> float:
    """How many equally weighted samples these are worth (Kish)."""
    return float(1 / np.sum(_weights(log_weights) ** 2)) if log_weights.max() > -np.inf else 0.0


def summarise(
    question: Question, values: Mapping[Key, np.ndarray], log_weights: np.ndarray, seed: int
) -> Result:
    """The estimate from weighted samples, with its Monte Carlo error. Too thin a sample is an error."""
    size, effective = len(log_weights), effective_size(log_weights)
    if not effective >= min(FEWEST_EFFECTIVE, 0.99 * size):
        raise QueryError(
            f"The evidence is impossible, or so rare that {size:,} samples were worth {effective:.0f}. "
            'Try method="nuts" or method="svi" if it is continuous, or a larger samples=.'
        )
    weights, targets = _weights(log_weights), {key: values[key] for key in question.targets}
    found = readout.from_samples(question, targets, weights)
    if not np.isfinite(found).all():
        raise QueryError(
            f"The kernels gave values of {listing(targets)} that are not finite. Check their formulas."
        )

    flags: tuple[str, ...] = ()
    if question.asks in ("probability", "distribution"):
        found = found.round(12)
        if question.asks == "probability" and found in (0, 1):
            flags = (
                f"All the samples agree, so a chance below about {3 / effective:.1g} cannot be ruled out.",
            )

    def block(rows: np.ndarray) -> np.ndarray:
        part = readout.from_samples(question, {key: v[rows] for key, v in targets.items()}, weights[rows])
        return found + BLOCKS * (part - found * weights[rows].sum())

    def draw() -> Any:
        count = round(effective)
        chosen = (
            np.arange(size) if count == size else np.random.default_rng(seed).choice(size, count, p=weights)
        )
        return as_table(question.schema, {key: v[chosen] for key, v in targets.items()})

    blocks = (
        None if question.asks == "mode" else np.array([*map(block, np.array_split(np.arange(size), BLOCKS))])
    )
    diagnostics = {"samples": size, "effective_samples": round(effective)}
    if question.asks == "mean" and not found.shape:
        diagnostics["sd"] = float(np.sqrt(weights @ (readout.scores(question, targets) - found) ** 2))  # type: ignore[assignment]
    return Result(found, blocks=blocks, draw=draw, flags=flags, diagnostics=diagnostics)


def as_table(schema: Schema, values: Mapping[Any, np.ndarray]) -> Any:
    """Encoded samples as users get them: a frame, or a dict of arrays when a node is an image."""
    variables = {key: schema[node_of(key)] for key in values}
    if any(variable.shape for variable in variables.values()):
        return Gallery(
            {readout.label(schema, key): np.array(v.decode(values[key])) for key, v in variables.items()}
        )
    columns = {
        readout.label(schema, key): _column(variable, values[key]) for key, variable in variables.items()
    }
    return pd.DataFrame(columns, copy=False)


def _column(variable: Variable, values: np.ndarray) -> Any:
    if variable.support == "count" and np.array_equal(values, values.round()):
        return values.astype(int)
    return variable.column(np.require(values, requirements="W"))


def unseen_rows(kernels: Mapping[str, Kernel], values: Values) -> Any:
    """Which samples passed through parents that the data never showed."""
    masks = [kernel.unseen(values) for kernel in kernels.values() if not kernel.covered]
    return sum((mask for mask in masks if mask is not None), 0) > 0


def _weights(log_weights: np.ndarray) -> np.ndarray:
    with np.errstate(invalid="ignore"):
        weights = np.exp(log_weights - log_weights.max())
    return weights / weights.sum()


def _with_unseen(result: Result, network: Network, values: Values, log_weights: np.ndarray) -> Result:
    return replace(result, unseen=float(np.sum(_weights(log_weights) * unseen_rows(network.kernels, values))))


def _guided(network: Network, question: Question, seed: int, method: str, size: int | None) -> Result:
    """NUTS or SVI proposes the causes of the evidence, and the rest is sampled forwards from those."""
    upstream = {node for node in network.kernels if node in network.known}
    for node in reversed(list(network.kernels)):
        if node in upstream:
            upstream.update(network.kernels[node].family.inputs)
    kernels = {node: kernel for node, kernel in network.kernels.items() if node in upstream}
    hidden = [network.schema[node] for node in kernels if node not in network.known]
    if all(variable.discrete for variable in hidden):
        raise QueryError(f'{method} is for evidence with continuous unknown causes. Use method="importance".')
    stuck = [n for n, kernel in kernels.items() if not (kernel.differentiable and kernel.has_density)]
    if stuck := stuck + [variable.name for variable in hidden if variable.support == "count"]:
        raise QueryError(
            f'{method} needs gradients, which {listing(stuck)} cannot give. Use method="importance".'
        )

    fixed = [node for node in network.known if node not in kernels]
    posterior = PyroAdapter.nuts if method == "nuts" else PyroAdapter.svi
    size = size or (CHAIN_DRAWS if method == "nuts" else PARTICLES)
    proposed, log_proposal, checks = posterior(sites(kernels, fixed), network.known, size, seed)
    # A chain's draws already follow the posterior. A guide's are corrected by weighing them.
    rest = {n: kernel for n, kernel in network.kernels.items() if method == "svi" or n not in kernels}
    known = {**network.known, **proposed}
    values, log_weights = particles(replace(network, kernels=rest, known=known), size, seed)
    result = summarise(question, values, log_weights := log_weights - log_proposal, seed)
    if method == "svi":
        _check_mass(network, log_weights, seed)
    result = replace(result, diagnostics={**result.diagnostics, **checks})
    return _with_unseen(result, network, values, log_weights)


def _check_mass(network: Network, log_weights: np.ndarray, seed: int) -> None:
    """Both samplers estimate the probability of the evidence. A guide that finds less has missed a mode."""
    _, plain = particles(network, 10 * default_size(network), seed)
    ours, theirs = (np.logaddexp.reduce(logs) - np.log(len(logs)) for logs in (log_weights, plain))
    if (effective := effective_size(plain)) >= 20 and theirs - ours > 0.1 + 4 / np.sqrt(effective):
        raise QueryError(
            'SVI found only part of the posterior, which may have several modes. Use method="importance".'
        )
