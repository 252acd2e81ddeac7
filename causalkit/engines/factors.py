"""A network whose unknown nodes are all discrete, as factors."""

import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from causalkit.contraction import Factor, check_size
from causalkit.data import MISSING, Variable
from causalkit.engines.network import Network
from causalkit.kernels import Family, Kernel, Table, Values
from causalkit.query.question import Condition, Each

_CHUNK_NUMBERS = 2**22


def tabular(network: Network) -> bool:
    """Whether `factors` applies. What is observed may be continuous, or an image."""
    discrete = all(network.schema[node].discrete for node in network.hidden)
    return discrete and all(kernel.has_density for kernel in network.kernels.values())


def factors(network: Network) -> tuple[list[Factor], np.ndarray]:
    """A factor for each kernel and then for each vague condition, and the log of what was divided out."""
    found, log_scale = [], np.zeros(())
    for kernel in network.kernels.values():
        if isinstance(kernel, Table):
            found.append(restrict(kernel.family.names, kernel.probabilities, network.known))
            continue
        scope, logs = tabulate(kernel.family, network.known, partial(_log_prob, kernel))
        peak = np.nan_to_num(logs.max(axis=tuple(range(-len(scope), 0)), keepdims=True), neginf=0)
        found.append((scope, np.exp(logs - peak)))
        log_scale = log_scale + peak.reshape(logs.shape[: logs.ndim - len(scope)])
    found += [allowed(network.schema[node], seen) for node, seen in network.vague.items()]
    return found, log_scale


def restrict(names: tuple[str, ...], table: np.ndarray, known: Values) -> Factor:
    """A table at the known values of its nodes, with a batch axis if they differ by row."""
    fixed = [axis for axis, name in enumerate(names) if name in known]
    if not fixed:
        return names, table
    free = [axis for axis, name in enumerate(names) if name not in known]
    rows = tuple(values if len(values := known[names[axis]]) > 1 else values[0] for axis in fixed)
    return tuple(names[axis] for axis in free), table.transpose(fixed + free)[(*rows, ...)]


def tabulate(family: Family, known: Values, function: Callable[[Values], Any]) -> Factor:
    """`function` of the family's values, for every state of its unknown members."""
    free = [variable for variable in (*family.parents, family.node) if variable.name not in known]
    fixed = {name: known[name] for name in family.names if name in known}
    rows = max(map(len, fixed.values()), default=1)
    shape = (rows, *(variable.size for variable in free))
    check_size(cells := math.prod(shape))
    step = max(1, _CHUNK_NUMBERS // (len(free) + sum(np.size(values[0]) for values in fixed.values())))
    pieces = []
    for start in range(0, cells, step):
        row, *states = np.unravel_index(np.arange(start, min(start + step, cells)), shape)
        values = {name: column[row % len(column)] for name, column in fixed.items()}
        values |= {variable.name: codes for variable, codes in zip(free, states, strict=True)}
        pieces.append(np.broadcast_to(function(values), row.shape))
    table = np.concatenate(pieces).reshape(shape)
    return tuple(variable.name for variable in free), table if rows > 1 else table[0, ...]


def allowed(variable: Variable, seen: Condition) -> Factor:
    """One for each state that the evidence allows."""
    states = np.arange(variable.size)
    if isinstance(seen, Each):
        return (variable.name,), ((seen.values[:, None] == states) | (seen.values[:, None] == MISSING)) * 1.0
    return (variable.name,), seen.holds(states) * 1.0


def seen_only(network: Network) -> Mapping[str, Factor]:
    """For each kernel with parents that the data never showed, a factor that is zero there."""
    masks = {}
    for node, kernel in network.kernels.items():
        if not kernel.covered:
            scope, unseen = tabulate(kernel.family, network.known, kernel.unseen)
            if unseen.any():
                masks[node] = (scope, 1.0 - unseen)
    return masks


def _log_prob(kernel: Kernel, values: Values) -> np.ndarray:
    parents = {name: values[name] for name in kernel.family.inputs}
    return kernel.law(parents).log_prob(values[kernel.family.node.name])
