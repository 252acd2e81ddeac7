"""Bounds from the kernels, over every way in which the copies of a node could go together.

Mass flows through the network, causes first. At a node with unknown structure it may split in any way
that gives each copy its own kernel, whatever came before, and gives equal values for equal parents.
Every structural model does so, which makes the bounds valid. For one such node in two worlds they are
those of Tian and Pearl (2000) within each stratum of its other parents, and sharp.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np

from causalkit import contraction
from causalkit.answer import Range
from causalkit.counterfactual import copies, programs
from causalkit.counterfactual.twin import Twin
from causalkit.engines import factors
from causalkit.engines.network import Network
from causalkit.kernels import Kernel, Values
from causalkit.kernels.equation import agree

Group = tuple[str, ...]


def applies(twin: Twin, loose: Sequence[Group]) -> bool:
    schema = twin.network.schema
    names = [*twin.question.outcomes, *(name for group in loose for name in group)]
    return factors.tabular(twin.network) and all(schema[name].discrete for name in names)


def limits(twin: Twin, loose: Sequence[Group]) -> Range:
    """The bounds when the copies in each `loose` group may go together in any way. May raise `TooLarge`."""
    net, targets = twin.network, twin.question.outcomes
    free = _free(net, loose)
    later = _downstream(net, free)
    flow = _source(net, later, targets)
    for position, name in enumerate(later):
        if name not in free:
            flow = _through(flow, name, net.kernels[name])
        elif name == free[name][0]:
            flow = _coupled(flow, {name: net.kernels[name] for name in free[name]})
        if name in net.vague:
            flow = flow.weighed(net.vague[name].holds(flow[name]))  # type: ignore[union-attr]
        waiting = later[position + 1 :]
        flow = flow.keeping({*targets, *waiting, *_inputs(net, waiting)})
    gain = programs.gains(twin.question, {name: flow[name] for name in targets})
    totals = (flow.mass.T @ gain.reshape(len(gain), -1)).reshape(-1, *gain.shape[1:])
    return programs.extremes(totals, flow.mass.sum(axis=0), zero=flow.equations())


@dataclass(frozen=True)
class _Flow:
    """Cases of the copies that still matter. Row by row, `mass` gives each as a sum of the unknowns."""

    known: Values
    cases: Values
    mass: Any
    constraints: tuple[Any, ...] = ()

    def __len__(self) -> int:
        return self.mass.shape[0]

    def __getitem__(self, name: str) -> np.ndarray:
        if name in self.cases:
            return self.cases[name]
        return np.broadcast_to(self.known[name], (len(self), *self.known[name].shape[1:]))

    def parents(self, kernel: Kernel) -> Values:
        return {name: self[name] for name in kernel.family.inputs}

    def branched(self, case: np.ndarray, states: Values, mass: Any) -> _Flow:
        """Row by row, an old `case` with the `states` of some more copies, and its new `mass`."""
        cases = {name: values[case] for name, values in self.cases.items()}
        return replace(self, cases={**cases, **states}, mass=mass)

    def weighed(self, weights: np.ndarray) -> _Flow:
        """Scaled so that the largest weight is 1, since the solver takes tiny numbers for zero."""
        if not weights.any():
            raise programs.Infeasible
        kept = np.flatnonzero(weights)
        return self.branched(kept, {}, (self.mass[kept] * (weights[kept, None] / weights.max())).tocsr())

    def keeping(self, names: Collection[str]) -> _Flow:
        """With the other copies summed out."""
        kept = {name: values for name, values in self.cases.items() if name in names}
        table = np.column_stack([np.zeros(len(self), dtype=int), *kept.values()])
        _, first, which = np.unique(table, axis=0, return_index=True, return_inverse=True)
        _check_size(len(first))
        cases = {name: values[first] for name, values in kept.items()}
        return replace(self, cases=cases, mass=_ones(which, np.arange(len(self)), len(first)) @ self.mass)

    def equations(self) -> Any:
        from scipy import sparse

        return sparse.vstack([_widened(part, self.mass.shape[1]) for part in self.constraints])


def _free(net: Network, loose: Sequence[Group]) -> dict[str, Group]:
    """The group of each copy that is loose, or whose table has rows that no data reached."""
    gaps = [(name,) for name in factors.seen_only(net) if net.schema[name].discrete]
    position = list(net.kernels).index
    return {name: tuple(sorted(group, key=position)) for group in (*gaps, *loose) for name in group}


def _downstream(net: Network, free: Collection[str]) -> list[str]:
    found: dict[str, None] = {}
    for name, kernel in net.kernels.items():
        if name in free or not found.keys().isdisjoint(kernel.family.inputs):
            found[name] = None
    return list(found)


def _inputs(net: Network, names: Sequence[str]) -> set[str]:
    return {parent for name in names for parent in net.kernels[name].family.inputs}


def _source(net: Network, later: Sequence[str], targets: Sequence[str]) -> _Flow:
    """All that comes before the first free copy, summed down to what the rest reads."""
    from scipy import sparse

    before = {name: kernel for name, kernel in net.kernels.items() if name not in later}
    early = replace(net, kernels=before, vague={n: seen for n, seen in net.vague.items() if n in before})
    read = tuple(name for name in early.hidden if name in {*targets, *_inputs(net, later)})
    table, _ = contraction.contract_scaled(factors.factors(early)[0], read)
    cases = dict(zip(read, np.indices(table.shape).reshape(len(read), table.size), strict=True))
    return _Flow(net.known, cases, sparse.csr_array(np.ones((table.size, 1)))).weighed(table.ravel())


def _through(flow: _Flow, name: str, kernel: Kernel) -> _Flow:
    if name in flow.known:
        logs = np.broadcast_to(kernel.law(flow.parents(kernel)).log_prob(flow[name]), len(flow))
        return flow.weighed(np.exp(logs - np.nan_to_num(logs.max(), neginf=0)))
    chances = copies.chances(kernel, flow.parents(kernel), len(flow))
    case, state = np.nonzero(chances)
    return flow.branched(case, {name: state}, flow.mass[case]).weighed(chances[case, state])


def _coupled(flow: _Flow, kernels: dict[str, Any]) -> _Flow:
    """A new unknown for each case and each joint state of the copies."""
    size, before = next(iter(kernels.values())).family.node.size, flow.mass.shape[1]
    _check_size(before + len(flow) * size ** len(kernels))
    case, *columns = np.indices((len(flow), *[size] * len(kernels))).reshape(len(kernels) + 1, -1)
    consistent = np.ones(len(case), dtype=bool)
    for (a, first), (b, second) in combinations(zip(kernels.values(), columns, strict=True), 2):
        alike = np.all([agree(flow[a.wiring[parent]], flow[b.wiring[parent]]) for parent in a.wiring], axis=0)
        consistent &= (first == second) | ~alike[case]
    case, states = case[consistent], {name: c[consistent] for name, c in zip(kernels, columns, strict=True)}
    unknown, total = before + np.arange(len(case)), before + len(case)
    arriving = _widened(flow.mass, total)

    constraints = [_ones(case, unknown, len(flow), total) - arriving]
    for name, kernel in kernels.items():
        chances = copies.chances(kernel, flow.parents(kernel), len(flow))
        unseen = kernel.unseen(flow.parents(kernel))
        informed = np.flatnonzero(~np.broadcast_to(False if unseen is None else unseen, len(flow)))
        for state in range(size - 1):
            leaving = _ones(case[states[name] == state], unknown[states[name] == state], len(flow), total)
            constraints.append((leaving - arriving * chances[:, [state]]).tocsr()[informed])

    mass = _ones(np.arange(len(case)), unknown, len(case), total)
    flow = replace(flow.branched(case, states, mass), constraints=(*flow.constraints, *constraints))
    for name in kernels.keys() & flow.known.keys():
        flow = flow.weighed(flow[name] == flow.known[name])
    return flow


def _check_size(unknowns: int) -> None:
    if unknowns > programs.MOST_UNKNOWNS:
        raise contraction.TooLarge("The bounds need too large a linear program.")


def _ones(rows: np.ndarray, columns: np.ndarray, height: int, width: int | None = None) -> Any:
    from scipy import sparse

    return sparse.csr_array((np.ones(len(rows)), (rows, columns)), (height, width or len(columns)))


def _widened(matrix: Any, width: int) -> Any:
    wider = matrix.copy()
    wider.resize(matrix.shape[0], width)
    return wider
