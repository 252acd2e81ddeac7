"""The parts of a question: what is asked, what was seen and what is done. Each prints as query text."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from causalkit.errors import QueryError
from causalkit.names import Names, as_names, choose, quoted

SETS = (set, frozenset, list)
"""Evidence of one of these types means "any of these values"."""


@dataclass(frozen=True, init=False)
class World:
    """A node in the world where `do` was done: a potential outcome. A value may be another `World`.

    >>> print(World("Y", {"X": 1, "M": World("M", {"X": 0})}))
    Y[M=M[X=0], X=1]
    """

    node: str
    do: tuple[tuple[str, Any], ...]

    def __init__(self, node: str, do: Mapping[str, Any] | None = None, /, **more: Any) -> None:
        settings = {str(name): value for name, value in {**(do or {}), **more}.items()}
        object.__setattr__(self, "node", str(node))
        object.__setattr__(self, "do", tuple(sorted(settings.items())))

    def __str__(self) -> str:
        return f"{quoted(self.node)}[{spell_settings(dict(self.do))}]"


Key = str | World
"""A node, or a node in another world."""


def node_of(key: Key) -> str:
    return key.node if isinstance(key, World) else key


def as_key(key: Any) -> Key:
    return key if isinstance(key, World) else str(key)


def as_keys(keys: Key | Iterable[Key]) -> tuple[Key, ...]:
    if isinstance(keys, set | frozenset):
        keys = sorted(keys, key=str)
    several = isinstance(keys, Iterable) and not isinstance(keys, str)
    found = tuple(dict.fromkeys(map(as_key, keys if several else [keys])))  # type: ignore[arg-type]
    if not found:
        raise QueryError("A question needs at least one node to ask about.")
    return found


@dataclass(frozen=True, init=False)
class Event:
    """Asks for the probability that every condition holds.

    A condition is a value, a set of values, `Between` or `Not`.

    >>> print(Event(T="car", age=Between(30, 40)))
    T=car, 30 <= age <= 40
    """

    conditions: Mapping[Key, Any]

    def __init__(self, conditions: Mapping[Any, Any] | None = None, /, **more: Any) -> None:
        merged = {**(conditions or {}), **more}
        object.__setattr__(self, "conditions", dict(zip(as_keys(merged), merged.values(), strict=True)))

    def __hash__(self) -> int:
        return hash(frozenset(self.conditions))

    def __str__(self) -> str:
        return spell_conditions(self.conditions)


@dataclass(frozen=True)
class Mean:
    """Asks for the expected value of a node that holds numbers."""

    node: Key

    def __str__(self) -> str:
        return spell_key(self.node)


@dataclass(frozen=True, init=False)
class MostProbable:
    """Asks for the jointly most probable states of discrete nodes."""

    nodes: tuple[Key, ...]

    def __init__(self, nodes: Key | Iterable[Key]) -> None:
        object.__setattr__(self, "nodes", as_keys(nodes))

    def __str__(self) -> str:
        return ", ".join(map(spell_key, self.nodes))


@dataclass(frozen=True)
class Between:
    """A range of numbers. `closed` says which ends belong: "both", "left", "right" or "neither"."""

    low: float = -math.inf
    high: float = math.inf
    closed: str = "both"

    def __post_init__(self) -> None:
        choose("value of closed=", self.closed, ("both", "left", "right", "neither"), QueryError)
        if not (isinstance(self.low, Real) and isinstance(self.high, Real) and self.low <= self.high):
            raise QueryError(
                f"A range needs two numbers, the lower first, not {self.low!r} and {self.high!r}."
            )

    def holds(self, values: np.ndarray) -> np.ndarray:
        above = values >= self.low if self.closed in ("both", "left") else values > self.low
        below = values <= self.high if self.closed in ("both", "right") else values < self.high
        return above & below

    def about(self, name: str) -> str:
        left = "=" if self.closed in ("both", "left") else ""
        right = "=" if self.closed in ("both", "right") else ""
        if self.high == math.inf:
            return f"{name} >{left} {self.low}"
        start = "" if self.low == -math.inf else f"{self.low} <{left} "
        return f"{start}{name} <{right} {self.high}"


@dataclass(frozen=True)
class Not:
    """Any state but this one."""

    value: Any


@dataclass(frozen=True)
class Shift:
    """An intervention that adds `by` to the value that a continuous node would have taken."""

    by: float


@dataclass(frozen=True, init=False)
class Policy:
    """An intervention that sets a node by a rule.

    `rule` takes a mapping from each of `inputs` to an array of its values, and returns an array of the
    node's values. No input may be an effect of the node.
    """

    rule: Callable[[Mapping[str, np.ndarray]], Any]
    inputs: tuple[str, ...]

    def __init__(self, rule: Callable[[Mapping[str, np.ndarray]], Any], inputs: Names) -> None:
        object.__setattr__(self, "rule", rule)
        object.__setattr__(self, "inputs", as_names(inputs))


def spell_key(key: Key) -> str:
    return str(key) if isinstance(key, World) else quoted(key)


def spell_value(value: Any) -> str:
    if isinstance(value, np.ndarray) and value.ndim:
        return f"<array {'×'.join(map(str, value.shape))}>"
    if isinstance(value, Policy):
        return f"policy({', '.join(map(quoted, value.inputs))})"
    if isinstance(value, Real | World | np.generic | Mapping) and not isinstance(value, str):
        return str(value)
    return (
        f"<{type(value).__name__}>" if hasattr(value, "law") or hasattr(value, "rvs") else quoted(str(value))
    )


def spell_settings(do: Mapping[str, Any]) -> str:
    return ", ".join(
        f"{quoted(node)} += {value.by}"
        if isinstance(value, Shift)
        else f"{quoted(node)}={spell_value(value)}"
        for node, value in do.items()
    )


def spell_conditions(conditions: Mapping[Key, Any]) -> str:
    def spell(name: str, condition: Any) -> str:
        if isinstance(condition, Between):
            return condition.about(name)
        if isinstance(condition, Not):
            return f"{name} != {spell_value(condition.value)}"
        if isinstance(condition, SETS):
            return f"{name} in {{{', '.join(sorted(map(spell_value, condition)))}}}"
        return f"{name}={spell_value(condition)}"

    return ", ".join(spell(spell_key(key), condition) for key, condition in conditions.items())
