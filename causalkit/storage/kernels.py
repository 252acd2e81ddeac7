"""Kernels as plain data. One that holds the user's code is left out, and known again by what it does."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from causalkit.data import Schema, Variable
from causalkit.graph import Graph
from causalkit.kernels import GLM, Family, Kernel, Linear, Table
from causalkit.kernels.additive import Additive
from causalkit.kernels.deep import VAE, Flow, Neural
from causalkit.kernels.deep.neural import GaussianNeural
from causalkit.kernels.hurdle import Hurdle
from causalkit.kernels.levels import Levels
from causalkit.storage import values

CLASSES: dict[str, Any] = {
    kind.__name__: kind
    for kind in (Table, Linear, GLM, Additive, Hurdle, Levels, Neural, GaussianNeural, Flow, VAE)
}
"""The kernels that are data. A file can choose among these, and name nothing else."""
PROBE_ROWS = 2000


def describe(kernel: Kernel, schema: Schema) -> dict[str, Any] | None:
    """What to save of a kernel, or None if it holds code."""
    if CLASSES.get(type(kernel).__name__) is not type(kernel):
        return None
    entry: dict[str, Any] = {"class": type(kernel).__name__}
    if not hasattr(kernel, "family") or not kernel.complete:
        entry["settings"] = {name: value for name, value in vars(kernel).items() if name != "family"}
    elif (record := kernel.record()) is None:
        return None
    else:
        family = (*kernel.family.parents, kernel.family.node)
        entry |= {
            "family": [
                variable.name if schema.get(variable.name) == variable else variable for variable in family
            ],
            "record": record,
            "observations": kernel.observations,
            "flags": kernel.flags,
            "posterior": [draw.record() for draw in kernel.posterior],
        }
    return entry if values.is_data(entry) else None


def rebuild(entry: Mapping[str, Any], schema: Schema) -> Kernel:
    """The kernel that `describe` was given."""
    kind = CLASSES[entry["class"]]
    if "settings" in entry:
        return kind.__new__(kind).replace(**entry["settings"])
    *parents, node = (part if isinstance(part, Variable) else schema[part] for part in entry["family"])
    kernel, *draws = (
        kind.restore(record, Family(node, tuple(parents))).replace(observations=entry["observations"])
        for record in (entry["record"], *entry["posterior"])
    )
    return kernel.replace(posterior=tuple(draws), flags=entry["flags"])


def signatures(
    graph: Graph, schema: Schema, kernels: Mapping[str, Kernel], nodes: Collection[str]
) -> dict[str, list[float] | None]:
    """For each of `nodes`, a few numbers that sum up what its kernel draws in one seeded run of the model."""
    relevant = set(graph.ancestors(list(nodes)))
    drawn: dict[str, np.ndarray] = {}
    found: dict[str, list[float] | None] = {}
    weights = np.random.default_rng(0).random(PROBE_ROWS)
    for node in (node for node in graph.order if node in relevant and node in schema):
        rng, found[node] = np.random.default_rng(len(drawn) + 1), None
        drawn[node] = _arbitrary(schema[node], rng)
        try:
            kernel = kernels[node]
            drawn[node] = kernel.law({name: drawn[name] for name in kernel.family.inputs}).sample(
                PROBE_ROWS, rng
            )
            numbers = np.nan_to_num(np.asarray(drawn[node], dtype=float).reshape(PROBE_ROWS, -1)).mean(axis=1)
            found[node] = [float(weights @ np.abs(numbers)), float(weights @ numbers), float(numbers.std())]
        except Exception:  # The node has no kernel, or the user's code refuses these made-up parents.
            continue
    return {node: signature for node, signature in found.items() if node in nodes}


def alike(saved: list[float] | None, now: list[float] | None) -> bool:
    """Whether two signatures differ by no more than two machines' rounding."""
    if saved is None or now is None:
        return saved is now
    return bool(np.allclose(saved, now, rtol=1e-6, atol=1e-9 * saved[0], equal_nan=True))


def _arbitrary(variable: Variable, rng: np.random.Generator) -> np.ndarray:
    if variable.discrete:
        return rng.integers(variable.size, size=PROBE_ROWS)
    return rng.random((PROBE_ROWS, *variable.shape))
