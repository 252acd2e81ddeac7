"""A query after its check against a model: encoded, and in the one form that engines take."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from causalkit.data import Schema, Variable
from causalkit.query.terms import Between, Key, World, node_of


@dataclass(frozen=True)
class Is:
    """One encoded value."""

    value: Any

    def holds(self, values: np.ndarray) -> np.ndarray:
        return values == self.value


@dataclass(frozen=True, eq=False)
class Among:
    """Any of the states of a discrete node for which `mask` is true."""

    mask: np.ndarray

    def holds(self, values: np.ndarray) -> np.ndarray:
        return self.mask[values]


@dataclass(frozen=True)
class Counts:
    """Any of these values of a count or, if `excluded`, any other."""

    counts: tuple[float, ...]
    excluded: bool = False

    def holds(self, values: np.ndarray) -> np.ndarray:
        return np.isin(values, self.counts, invert=self.excluded)


@dataclass(frozen=True, eq=False)
class Each:
    """One encoded value for each row of a batch. An empty cell leaves the node alone in that row."""

    values: np.ndarray


Condition = Is | Among | Between | Counts | Each
"""What is known of a node. `Between` remains only for continuous ones."""

ROLES = ("do", "given", "factual")


@dataclass(frozen=True, eq=False)
class Question:
    """What is asked of `targets`, after `do`, knowing `given` there and `factual` here.

    `asks` is "distribution" for discrete targets alone; any other target is asked for its "mean".
    A value of `do` is `Is`, `Each`, a `Shift` or a bound kernel. In a question about several worlds,
    `do` is empty and keys are `World`s, whose values are `Is`, a `Shift` or a `World`. `index` labels the
    rows of a batch.
    """

    schema: Schema
    asks: Literal["distribution", "probability", "mean", "mode"]
    targets: tuple[Key, ...]
    event: Mapping[Key, Is | Among | Between | Counts] = field(default_factory=dict)
    do: Mapping[str, Any] = field(default_factory=dict)
    given: Mapping[Key, Condition] = field(default_factory=dict)
    factual: Mapping[str, Condition] = field(default_factory=dict)
    index: pd.Index | None = None

    @property
    def halves(self) -> tuple[Question, ...]:
        """Itself, so that code can treat it as it treats a `Comparison`."""
        return (self,)

    @cached_property
    def outcomes(self) -> tuple[str, ...]:
        """The nodes asked about, whatever their world."""
        return tuple(dict.fromkeys(map(node_of, self.targets)))

    @property
    def treatments(self) -> tuple[str, ...]:
        """The nodes that `do` sets."""
        return tuple(self.do)

    @cached_property
    def conditions(self) -> tuple[str, ...]:
        """The nodes in `given`."""
        return tuple(dict.fromkeys(map(node_of, self.given)))

    @cached_property
    def pinned(self) -> tuple[str, ...]:
        """The nodes in `given` that have one exact value in every row."""
        return tuple(
            node_of(key)
            for key, seen in self.given.items()
            if isinstance(seen, Is)
            or (isinstance(seen, Each) and self.variable(key).present(seen.values).all())
        )

    @cached_property
    def counterfactual(self) -> bool:
        return bool(self.factual) or any(isinstance(key, World) for key in (*self.targets, *self.given))

    @property
    def soft(self) -> bool:
        """Whether an intervention is a shift, a distribution or a policy rather than a value."""
        return not all(isinstance(setting, Is | Each) for setting in self.do.values())

    @property
    def discrete(self) -> bool:
        """Whether every target is."""
        return all(self.variable(key).discrete for key in self.targets)

    @property
    def sizes(self) -> list[int]:
        """The number of states of each target."""
        return [self.variable(key).size for key in self.targets]

    def variable(self, key: Key) -> Variable:
        return self.schema[node_of(key)]

    def columns(self) -> Iterator[tuple[str, Key, np.ndarray]]:
        """The role, node and values of each column of a batch."""
        for role in ROLES:
            for key, condition in getattr(self, role).items():
                if isinstance(condition, Each):
                    yield role, key, condition.values

    def rows(self, positions: np.ndarray | int) -> Question:
        """Some rows of a batch, or one row as a single question, less the columns empty in all of them."""
        assert self.index is not None
        single = not isinstance(positions, np.ndarray)
        parts = {role: dict(getattr(self, role)) for role in ROLES}
        for role, key, values in self.columns():
            parts[role][key] = Is(values[positions]) if single else Each(values[positions])
            if not self.variable(key).present(values[np.atleast_1d(positions)]).any():
                del parts[role][key]
        if not parts["do"] and not replace(self, factual={}).counterfactual:
            parts["given"], parts["factual"] = parts["given"] | parts["factual"], {}
        return replace(self, index=None if single else self.index[positions], **parts)  # type: ignore[arg-type]


@dataclass(frozen=True, eq=False)
class Comparison:
    """The difference or ratio of two questions. `by` names the node whose values are its rows."""

    first: Question
    second: Question
    scale: str = "difference"
    by: str | None = None

    @property
    def halves(self) -> tuple[Question, ...]:
        return self.first, self.second

    @property
    def index(self) -> pd.Index | None:
        return self.first.index

    def rows(self, positions: np.ndarray | int) -> Comparison:
        by = self.by if isinstance(positions, np.ndarray) else None
        return Comparison(self.first.rows(positions), self.second.rows(positions), self.scale, by)

    def combine(self, first: Any, second: Any) -> np.ndarray:
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.subtract(first, second) if self.scale == "difference" else np.divide(first, second)
