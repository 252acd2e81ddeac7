"""From weighted particles to the estimate in each row, with its Monte Carlo error."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from causalkit.counterfactual import particles
from causalkit.counterfactual.particles import Cloud
from causalkit.counterfactual.twin import Twin
from causalkit.engines import gaussian, sampling
from causalkit.engines.network import Result
from causalkit.query import readout
from causalkit.query.question import Question

BLOCKS = 20
ROW_PARTICLES = 2_000
ARRAY_PARTICLES = 16


@dataclass(frozen=True)
class Weighed(Result):
    """A result that also says how many equally weighted particles each row's are worth."""

    effective: Any = np.inf


class _Summary(NamedTuple):
    """Arrays with a first axis over rows."""

    estimate: np.ndarray
    blocks: np.ndarray
    unseen: np.ndarray
    effective: np.ndarray


def default_size(twin: Twin) -> int:
    if particles.has_arrays(twin.network):
        return ARRAY_PARTICLES
    return sampling.PARTICLES if twin.question.index is None else ROW_PARTICLES


def evaluate(twin: Twin, size: int | None, seed: int) -> Weighed:
    """The estimate from `size` particles a row. With no `size` it is exact, or raises `Inexact`."""
    question, parts = twin.question, []
    blocks = 1 if size is None or particles.has_arrays(twin.network) or question.asks == "mode" else BLOCKS
    for cloud in particles.clouds(twin, size, seed):
        parts.append(_summary(question, cloud, blocks))
    whole = parts[0] if len(parts) == 1 else _Summary(*map(np.concatenate, zip(*parts, strict=True)))
    estimate, spread, unseen, effective = whole if question.index is not None else (part[0] for part in whole)
    found = Weighed(
        np.asarray(estimate),
        unseen,
        effective == 0,
        blocks=None if blocks == 1 else np.moveaxis(spread, int(question.index is not None), 0),
        diagnostics={} if size is None else {"samples": size, "effective_samples": round(effective.min())},
        effective=np.inf if size is None else effective,
    )
    return found if question.index is not None or not effective else _with_draws(found, question, cloud, seed)


def _summary(question: Question, cloud: Cloud, blocks: int) -> _Summary:
    rows, shape = len(cloud.rows), readout.shape(question)
    if not len(cloud):
        blank = np.full((rows, blocks, *shape), np.nan)
        return _Summary(blank[:, 0], blank, np.zeros(rows), np.zeros(rows))
    if cloud.one_a_row and blocks == 1 and question.asks == "mean":
        # Laid out target by target, as a frame is, which spares two slow transposing copies.
        numbers = np.stack([question.variable(name).numbers(cloud[name]) for name in question.outcomes])
        estimate = numbers.T if len(numbers) > 1 else numbers[0]
        return _Summary(estimate, estimate[:, None], cloud.unseen * 1.0, np.ones(rows))
    weights = _weights(cloud)
    cells = cloud.row * blocks + cloud.repeat % blocks
    sums = _sums(question, cloud, weights, cells, rows * blocks)
    sums = sums.reshape(rows, blocks, *sums.shape[1:])
    shares = np.bincount(cells, weights, rows * blocks).reshape(rows, blocks, *(1,) * (sums.ndim - 2))
    squares = np.bincount(cloud.row, weights**2, rows)
    estimate = sums.sum(axis=1, keepdims=True)
    spread = estimate + blocks * (sums - estimate * shares)
    if question.asks == "mode":
        estimate = readout.from_table(question, estimate.reshape(rows, 1, *question.sizes))
    estimate[squares == 0] = np.nan
    effective = np.divide(1, squares, out=np.zeros(rows), where=squares > 0)
    return _Summary(estimate[:, 0], spread, np.bincount(cloud.row, weights * cloud.unseen, rows), effective)


def _weights(cloud: Cloud) -> np.ndarray:
    """Weights that add up to one in each row."""
    peaks = np.full(len(cloud.rows), -np.inf)
    np.maximum.at(peaks, cloud.row, cloud.log_weights)
    weights = np.exp(cloud.log_weights - peaks[cloud.row])
    return weights / np.bincount(cloud.row, weights)[cloud.row]


def _sums(question: Question, cloud: Cloud, weights: np.ndarray, cells: np.ndarray, count: int) -> np.ndarray:
    """For each cell, the weighted total of its particles' scores, or of each joint state of the targets."""
    from scipy.sparse import coo_array

    if question.asks in ("probability", "mean"):
        scores = readout.scores(question, cloud)  # type: ignore[arg-type]
        members = coo_array((weights, (cells, np.arange(len(cloud)))), (count, len(cloud)))
        return (members @ scores.reshape(len(cloud), -1)).reshape(count, *scores.shape[1:])
    states = np.ravel_multi_index([cloud[name] for name in question.outcomes], question.sizes)
    return coo_array((weights, (cells, states)), (count, np.prod(question.sizes))).toarray()


def _with_draws(found: Weighed, question: Question, cloud: Cloud, seed: int) -> Weighed:
    weights, targets = _weights(cloud), {name: cloud[name] for name in question.outcomes}
    count = round(found.effective) if np.isfinite(found.effective) else gaussian.DRAWS
    if question.asks == "mean" and not found.estimate.shape:
        squares = (readout.scores(question, targets) - found.estimate) ** 2  # type: ignore[arg-type]
        found = replace(found, diagnostics={**found.diagnostics, "sd": float(np.sqrt(weights @ squares))})
    elif found.estimate.ndim > 1:
        count = min(count, ARRAY_PARTICLES)
    draw: Callable[[], Any] = partial(_resampled, question, targets, weights, count, seed)
    return replace(found, draw=draw)


def _resampled(question: Question, targets: Any, weights: np.ndarray, count: int, seed: int) -> Any:
    even = count == len(weights) and np.ptp(weights) < 1e-12
    chosen = np.arange(count) if even else np.random.default_rng(seed).choice(len(weights), count, p=weights)
    return sampling.as_table(question.schema, {name: values[chosen] for name, values in targets.items()})
