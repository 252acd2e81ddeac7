"""The default kernel for a number that takes only a few values, such as the midpoints of age bands."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from causalkit.data import Dataset, Variable
from causalkit.kernels.glm import GLM
from causalkit.kernels.protocol import Family, Kernel, Values
from causalkit.kernels.table import Table
from causalkit_adapters.laws import Law


class Levels(Kernel):
    """A `choice` among `values`, by a table or a regression."""

    def __init__(self, values: np.ndarray, choice: Kernel) -> None:
        self.values, self.choice = values, choice

    def fit(self, rows: Dataset, seed: int) -> Self:
        choice = self.choice.fit(coded(rows, self.family.node.name, self.values), seed)
        return self.replace(choice=choice.replace(observations=rows.total))

    def law(self, parents: Values) -> Law:
        return _Valued(self.choice.law(parents), self.values)

    def draws(self, count: int, rng: np.random.Generator) -> Sequence[Self]:
        return [self.replace(choice=choice) for choice in self.choice.draws(count, rng) or ()]

    def unseen(self, parents: Values) -> np.ndarray | None:
        return self.choice.unseen(parents)

    def record(self) -> dict[str, Any]:
        return {"values": self.values, "choice": self.choice.record(), "rows": self.choice.observations}

    @classmethod
    def restore(cls, record: Mapping[str, Any], family: Family) -> Self:
        kind = Table if "probabilities" in record["choice"] else GLM
        choice = kind.restore(
            record["choice"], replace(family, node=as_states(family.node.name, record["values"]))
        )
        return cls(record["values"], choice.replace(observations=record["rows"])).replace(family=family)

    @property
    def label(self) -> str:
        return f"{self.choice.label} on {len(self.values)} values"


def as_states(name: str, values: np.ndarray) -> Variable:
    return Variable(name, "discrete", tuple(values.tolist()))


def coded(rows: Dataset, name: str, values: np.ndarray) -> Dataset:
    """The rows with a column of these sorted values made discrete."""
    codes = np.searchsorted(values, rows[name]).astype(np.int32)
    return rows.with_column(as_states(name, values), codes)


@dataclass(frozen=True)
class _Valued:
    choice: Law
    values: np.ndarray

    def sample(self, size: int, rng: np.random.Generator) -> np.ndarray:
        return self.values[self.choice.sample(size, rng)]

    def log_prob(self, values: np.ndarray) -> np.ndarray:
        codes = np.searchsorted(self.values, values).clip(max=len(self.values) - 1)
        return np.where(self.values[codes] == values, self.choice.log_prob(codes), -np.inf)
