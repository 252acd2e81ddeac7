"""Abduct, act and predict on weighted particles, for every row of a batch at once.

Discrete unknowns are enumerated while that is affordable. If nothing is then left to chance, as when
every node was seen and every kernel inverts, the answer is exact.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from causalkit.counterfactual import copies
from causalkit.counterfactual.twin import Twin
from causalkit.engines.network import Network
from causalkit.errors import QueryError
from causalkit.kernels import Kernel, Linear, Values
from causalkit.kernels.equation import agree
from causalkit.seeds import generator

MOST_NUMBERS = 2**21
"""The size of the largest array of particles. A batch is cut into parts that keep to it."""

MOST_BRANCHES = 64
"""The ways in which an image's unknown labels are enumerated. Its likelihood is too peaked to sample them."""


class Inexact(Exception):
    """Something was left to chance, or there are too many cases to enumerate."""


@dataclass(frozen=True)
class Cloud:
    """Weighted particles for `rows` of a batch. `row` says whose each is, and `repeat` which of its draws."""

    rows: range
    known: Values
    row: np.ndarray
    repeat: np.ndarray
    log_weights: np.ndarray
    unseen: np.ndarray
    hidden: dict[str, np.ndarray]
    one_a_row: bool = False

    def __len__(self) -> int:
        return len(self.row)

    def __getitem__(self, name: str) -> np.ndarray:
        if name in self.hidden:
            return self.hidden[name]
        values = self.known[name]
        if len(values) == 1:
            return np.broadcast_to(values, (len(self), *values.shape[1:]))
        values = values[self.rows.start : self.rows.stop]
        return values if self.one_a_row else values.take(self.row, axis=0)

    def take(self, chosen: np.ndarray) -> Cloud:
        parts = {name: getattr(self, name)[chosen] for name in ("row", "repeat", "log_weights", "unseen")}
        hidden = {name: values[chosen] for name, values in self.hidden.items()}
        return replace(self, **parts, hidden=hidden, one_a_row=False)

    def weighed(self, log_likelihood: Any) -> Cloud:
        """The particles that are still possible, with their new weights."""
        cloud = replace(self, log_weights=self.log_weights + log_likelihood)
        possible = cloud.log_weights > -np.inf
        return cloud if possible.all() else cloud.take(np.flatnonzero(possible))


def has_arrays(network: Network) -> bool:
    return not all(network.schema[name].plain for name in network.kernels)


def clouds(twin: Twin, size: int | None, seed: int) -> Iterator[Cloud]:
    """`size` particles a row, for part of the batch at a time. With no `size`: every case, or `Inexact`."""
    net = twin.network
    rows = 1 if twin.question.index is None else len(twin.question.index)
    ways = math.prod(net.schema[name].size for name in net.hidden if _branches(net.kernels[name]))
    if size is None and rows > 1 and rows * ways > 100 * MOST_NUMBERS:
        raise Inexact
    branch = size is None or (has_arrays(net) and ways <= MOST_BRANCHES)
    width = max((math.prod(net.schema[name].shape) for name in net.kernels), default=1)
    step = max(1, MOST_NUMBERS // (width * (size or 1) * (ways if branch else 1)))
    rngs = {node: generator(seed, node) for node in {twin.origin[name] for name in net.kernels}}
    for start in range(0, rows, step):
        yield _run(twin, range(start, min(start + step, rows)), size, branch, rngs)


def _run(twin: Twin, rows: range, size: int | None, branch: bool, rngs: Mapping[str, Any]) -> Cloud:
    net = twin.network
    row, repeat = np.indices((len(rows), size or 1)).reshape(2, -1)
    cloud = Cloud(
        rows, net.known, row, repeat, np.zeros(len(row)), np.zeros(len(row), dtype=bool), {}, size is None
    )
    for name, kernel in net.kernels.items():
        if not len(cloud):
            break
        rng = rngs[twin.origin[name]]
        before = rng.bit_generator.state
        cloud = _step(cloud, name, kernel, branch, rng)
        if size is None and (rng.bit_generator.state != before or len(cloud) > MOST_NUMBERS):
            raise Inexact
        if name in net.vague:
            cloud = cloud.weighed(np.where(net.vague[name].holds(cloud[name]), 0, -np.inf))  # type: ignore[union-attr]
    return cloud


def _step(cloud: Cloud, name: str, kernel: Kernel, branch: bool, rng: np.random.Generator) -> Cloud:
    parents = {parent: cloud[parent] for parent in dict.fromkeys(kernel.family.inputs)}
    if not kernel.covered and (unseen := kernel.unseen(parents)) is not None:
        cloud = replace(cloud, unseen=cloud.unseen | unseen)
    if isinstance(kernel, copies.Noise):
        cloud.hidden[name], log_likelihood = kernel.weighed(parents, len(cloud), rng)
        return cloud.weighed(log_likelihood)
    if isinstance(kernel, Linear) and kernel.sd and cloud.known.keys() >= {name, *parents}:
        return cloud  # This evidence is always possible, and weighs all of a row's particles alike.
    if name in cloud.known:
        return cloud.weighed(_log_likelihood(kernel, parents, cloud[name], rng))
    if branch and _branches(kernel):
        chances = copies.chances(kernel, parents, len(cloud))
        particle, state = np.nonzero(chances)
        cloud = cloud.take(particle)
        cloud.hidden[name] = state
        return cloud.weighed(np.log(chances[particle, state]))
    if isinstance(kernel, Linear) and not kernel.sd:
        cloud.hidden[name] = np.broadcast_to(kernel.predictor(parents), len(cloud))
    else:
        cloud.hidden[name] = kernel.law(parents).sample(len(cloud), rng)
    return cloud


def _log_likelihood(
    kernel: Kernel, parents: Values, values: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    if isinstance(kernel, Linear):
        return kernel.abduct(parents, values, rng)[1]
    if kernel.has_density:
        return kernel.law(parents).log_prob(values)
    if kernel.family.node.type not in ("discrete", "text"):
        raise QueryError(f"{kernel.family.node.name} has no density, so its exact value cannot be weighed.")
    return np.where(agree(kernel.law(parents).sample(len(values), rng), values), 0, -np.inf)


def _branches(kernel: Kernel) -> bool:
    return kernel.family.node.discrete and kernel.has_density and not isinstance(kernel, copies.Predicted)
