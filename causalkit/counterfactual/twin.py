"""Parallel worlds as one ordinary network, which the engines then answer (Balke and Pearl 1994)."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from causalkit.counterfactual import copies, structure
from causalkit.counterfactual.worlds import Worlds, fresh
from causalkit.data import Variable
from causalkit.engines.network import Network
from causalkit.kernels import Family, Kernel, Linear, Structural, Table
from causalkit.kernels.equation import Equation
from causalkit.query.question import Among, Question
from causalkit.query.terms import Shift


@dataclass(frozen=True)
class Twin:
    """A network of copies and noises, and the question in its names. `origin` gives the node behind each."""

    network: Network
    question: Question
    origin: Mapping[str, str]


@dataclass(frozen=True)
class _Both:
    conditions: Sequence[Any]

    def holds(self, values: np.ndarray) -> np.ndarray:
        return np.all([seen.holds(values) for seen in self.conditions], axis=0)


def compiled(
    worlds: Worlds, kernels: Mapping[str, Kernel], question: Question, loose: Collection[str] = ()
) -> Twin:
    """The network under these kernels. The copies of a `loose` node are left independent of one another."""
    origin = {name: worlds.node(name) for name in (*worlds.copies, *worlds.constants)}
    schema = {name: replace(question.schema[node], name=name) for name, node in origin.items()}
    found: dict[str, Kernel] = {}
    for names in worlds.groups():
        copy = worlds.copies[names[0]]
        if isinstance(copy.setting, Shift):
            group = {names[0]: _moved(schema[names[0]], schema[copy.parents[copy.node]], copy.setting.by)}
        else:
            kernel = kernels[copy.node] if copy.setting is None else copy.setting
            wirings = {name: worlds.copies[name].parents for name in names}
            group = _group(kernel, wirings, schema, names[0] in worlds.known, copy.node in loose)
        found |= group
        origin |= dict.fromkeys(group, copy.node)

    targets: list[str] = []
    for name in worlds.targets:
        # Two keys may turn out to be one copy, and engines want their targets distinct.
        targets.append(alias := fresh(name, schema) if name in targets else name)
        if alias != name:
            schema[alias], origin[alias] = replace(schema[name], name=alias), origin[name]
            found[alias] = _moved(schema[alias], schema[name], 0)
    event: Any = dict(zip(targets, question.event.values(), strict=False))
    vague = {name: _jointly(seen, schema[name]) for name, seen in worlds.vague.items()}
    asked = Question(schema, question.asks, tuple(targets), event, index=question.index)
    return Twin(Network(schema, found, worlds.known, vague), asked, origin)


def _group(
    kernel: Kernel, wirings: Mapping[str, copies.Wiring], schema: dict[str, Variable], seen: bool, loose: bool
) -> dict[str, Kernel]:
    """The kernels for the copies of one node. If any copy was `seen`, the first was."""
    (first, wiring), *later = wirings.items()
    discrete = kernel.family.node.discrete
    if isinstance(kernel, Linear):
        lead, *rest = (copies.linear(kernel, schema, name, its) for name, its in wirings.items())
        return {first: lead} | {k.family.node.name: copies.same_residual(lead, k) for k in rest}
    plain: dict[str, Kernel] = {
        name: copies.Renamed(kernel, schema, name, its) for name, its in wirings.items()
    }
    if loose or structure.deterministic(kernel):
        return plain
    if isinstance(kernel, Equation) and kernel.finite is not None and (later or not discrete):
        return _with_finite_noise(kernel, wirings, schema, seen)
    if not later and not (seen and isinstance(kernel, Structural) and not kernel.has_density):
        return plain
    if isinstance(kernel, Structural) or not discrete:
        return _with_noise(kernel, wirings, schema, seen)
    earlier = {first: wiring}
    for name, its in later:
        inputs = [*earlier, *(parent for before in earlier.values() for parent in before.values())]
        plain[name] = copies.Ranked(kernel, schema, name, its, *inputs).replace(earlier=dict(earlier))
        earlier[name] = its
    return plain


def _with_finite_noise(
    kernel: Equation, wirings: Mapping[str, copies.Wiring], schema: dict[str, Variable], seen: bool
) -> dict[str, Kernel]:
    (first, wiring), *later = wirings.items()
    noise = _noise(kernel.source.family.node, first, schema)
    if not seen:
        prior = copies.Renamed(kernel.source, schema, noise, {})
        return {noise: prior} | _predicted(kernel, kernel, dict(wirings), schema, noise)
    abducted = {
        first: copies.Renamed(kernel, schema, first, wiring),
        noise: copies.Explanation(kernel, schema, noise, wiring, first),
    }
    return abducted | _predicted(kernel, kernel, dict(later), schema, noise)


def _with_noise(
    kernel: Kernel, wirings: Mapping[str, copies.Wiring], schema: dict[str, Variable], seen: bool
) -> dict[str, Kernel]:
    (first, wiring), *later = wirings.items()
    noise, equation = _noise(Variable("noise", "continuous"), first, schema), structure.structural(kernel)
    drawn = (
        copies.Noise(kernel, schema, noise, wiring, first)
        if seen
        else copies.Noise(kernel, schema, noise, {})
    )
    rest = _predicted(kernel, equation, dict(later if seen else wirings), schema, noise)
    return {noise: drawn.replace(equation=equation)} | rest


def _noise(variable: Variable, copy: str, schema: dict[str, Variable]) -> str:
    name = fresh(f"noise of {copy}", schema)
    schema[name] = replace(variable, name=name)
    return name


def _predicted(
    kernel: Kernel,
    equation: Structural,
    wirings: dict[str, copies.Wiring],
    schema: dict[str, Variable],
    noise: str,
) -> dict[str, Kernel]:
    return {
        name: copies.Predicted(kernel, schema, name, wiring, noise).replace(equation=equation)
        for name, wiring in wirings.items()
    }


def _moved(variable: Variable, source: Variable, by: float) -> Kernel:
    """The kernel of a copy that is `source` plus `by`."""
    kernel = (
        Table(np.eye(variable.size)) if variable.discrete else Linear({source.name: 1}, intercept=by, sd=0)
    )
    return kernel.bind(Family(variable, (source,)))


def _jointly(conditions: Sequence[Any], variable: Variable) -> Any:
    both = _Both(conditions)
    return Among(both.holds(np.arange(variable.size))) if variable.discrete else both
