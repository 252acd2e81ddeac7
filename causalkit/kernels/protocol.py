"""The one protocol behind every kernel."""

from __future__ import annotations

import copy
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Protocol, Self, runtime_checkable

import numpy as np

from causalkit.data import Dataset, Variable
from causalkit.display.card import Card, Shown
from causalkit.errors import ModelError
from causalkit.names import listing
from causalkit_adapters.laws import Law

Values = Mapping[str, np.ndarray]
"""Encoded values by node, one row a case (see `Variable`)."""


@dataclass(frozen=True)
class Family:
    """A node and its parents."""

    node: Variable
    parents: tuple[Variable, ...] = ()

    @cached_property
    def inputs(self) -> tuple[str, ...]:
        """The names of the parents."""
        return tuple(parent.name for parent in self.parents)

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The names of the parents, and the node last."""
        return (*self.inputs, self.node.name)

    @cached_property
    def discrete(self) -> bool:
        return all(variable.discrete for variable in (*self.parents, self.node))

    @cached_property
    def shape(self) -> tuple[int, ...]:
        """The number of states of each of `names`."""
        return tuple(variable.size for variable in (*self.parents, self.node))

    def decode(self, parents: Values) -> dict[str, np.ndarray]:
        """The parents' values in the user's own labels."""
        return {parent.name: parent.decode(parents[parent.name]) for parent in self.parents}


class Kernel(Shown, ABC):
    """How a node follows from its parents. Subclass it and write `law`; write `fit` too if it learns.

    Kernels are immutable: `bind` and `fit` return copies, made with `replace`.
    """

    family: Family
    """The node and its parents, once a model has bound the kernel."""

    observations: float = 0
    """How many rows it was learned from. The model sets this."""

    posterior: tuple[Any, ...] = ()
    """After a Bayesian fit, copies drawn from the posterior, in an order that all kernels share."""

    flags: tuple[str, ...] = ()
    """What users must know of the fit, such as that it was cut short. Answers repeat it."""

    differentiable: ClassVar[bool] = False
    """Whether `law` also works on torch tensors, as NUTS and SVI need."""

    semi_supervised: ClassVar[bool] = False
    """Whether `fit` wants the rows with empty cells too."""

    saved: ClassVar[tuple[str, ...]] = ()
    """The attributes that make up `record`. A kernel that holds code has none."""

    @abstractmethod
    def law(self, parents: Values) -> Law:
        """The node's distribution in each row: an object with `sample(size, rng)` and `log_prob(values)`."""

    def fit(self, rows: Dataset, seed: int) -> Self:
        """A copy that has learned from `rows`, which hold the family's columns with no empty cell."""
        return self

    @property
    def complete(self) -> bool:
        """Whether there is nothing left to learn."""
        return type(self).fit is Kernel.fit or self.observations > 0

    @property
    def has_density(self) -> bool:
        """Whether the law has `log_prob`. Without it, exact evidence on a continuous node is refused."""
        return True

    @property
    def inputs(self) -> tuple[str, ...]:
        """The parents that the kernel reads, where it names them before it is bound."""
        return self.family.inputs if hasattr(self, "family") else ()

    def declares(self, name: str, parents: tuple[str, ...]) -> Variable | None:
        """The node's type, if the kernel settles it. With no states, the data supply them."""
        return self.family.node if hasattr(self, "family") else None

    def bind(self, family: Family) -> Self:
        """A copy for this node and these parents. Raises `ModelError` if it does not suit them."""
        if self.observations and hasattr(self, "family"):
            _check_carried(self.family, family)
            return self.replace(family=Family(family.node, self.family.parents))
        return self.replace(family=family)

    def draws(self, count: int, rng: np.random.Generator) -> Sequence[Self] | None:
        """Copies that vary as far as the data allow, for intervals. None if that is not known."""
        return None if self.observations else [self] * count

    def unseen(self, parents: Values) -> np.ndarray | None:
        """Which rows have parents that the data never showed, or None if no row can."""
        return None

    @cached_property
    def covered(self) -> bool:
        """Whether `unseen` can never find a row."""
        probe = {p.name: np.zeros((1, *p.shape), int if p.discrete else float) for p in self.family.parents}
        return not self.observations or self.unseen(probe) is None

    def record(self) -> dict[str, Any] | None:
        """What to save, as JSON values and arrays. None if the kernel holds code."""
        return {name: getattr(self, name) for name in self.saved} or None

    @classmethod
    def restore(cls, record: Mapping[str, Any], family: Family) -> Self:
        """The bound kernel that `record` describes."""
        return cls.__new__(cls).replace(family=family, **{name: record[name] for name in cls.saved})

    def replace(self, **attributes: Any) -> Self:
        """A copy with some attributes changed, and with no cached property carried over."""
        twin = copy.copy(self)
        for name in vars(self):
            if isinstance(getattr(type(self), name, None), cached_property):
                del vars(twin)[name]
        vars(twin).update(attributes)
        return twin

    @property
    def label(self) -> str:
        """The kernel's form in a few words, for tables and messages."""
        return type(self).__name__

    def _card(self) -> Card:
        return Card(self._title(), self.flags)

    def _title(self) -> str:
        if not hasattr(self, "family"):
            return self.label
        given = f" given {listing(self.family.inputs)}" if self.family.parents else ""
        return f"{self.label} for {self.family.node.name}{given}"


@runtime_checkable
class Structural(Protocol):
    """A kernel that says how the node follows from its parents and its noise, which fixes counterfactuals."""

    def noise(self, size: int, rng: np.random.Generator) -> np.ndarray:
        """Draws of the noise, one a row."""

    def forward(self, parents: Values, noise: np.ndarray) -> np.ndarray:
        """The encoded value of the node in each row."""

    def abduct(
        self, parents: Values, values: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Noise that gives `values` in each row, and the log likelihood of those values."""


def _check_carried(old: Family, new: Family) -> None:
    """A learned kernel means nothing under other parents or other states."""
    if set(old.inputs) != set(new.inputs):
        raise ModelError(
            f"The kernel for {new.node.name} was learned with the parents {listing(old.inputs)}, "
            f"but in this graph they are {listing(new.inputs)}. Fit a new one."
        )
    now = {variable.name: variable for variable in new.parents}
    for before, after in [(old.node, new.node), *((parent, now[parent.name]) for parent in old.parents)]:
        if (before.type, before.states, before.shape) != (after.type, after.states, after.shape):
            raise ModelError(
                f"The kernel for {new.node.name} was learned where {before.name} was {before}, but here "
                f"it is {after}. Give it the same states in the same order, or fit a new kernel."
            )
