"""The default kernel for an amount that is often exactly zero, such as spending."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from causalkit.data import Dataset, Variable
from causalkit.kernels.glm import GLM
from causalkit.kernels.protocol import Family, Kernel, Values
from causalkit_adapters.laws import Law


class Hurdle(Kernel):
    """A logistic regression for whether the node is above zero, and a gamma one for how far."""

    def __init__(self, categorical: tuple[str, ...] = ()) -> None:
        self.gate, self.amount = (
            GLM("logistic", categorical=categorical),
            GLM("gamma", categorical=categorical),
        )

    def parts(self, rows: Dataset) -> tuple[tuple[GLM, Dataset], tuple[GLM, Dataset]]:
        """Each regression, with the rows that teach it."""
        name = self.family.node.name
        above = rows[name] > 0
        crossed = rows.with_column(_gated(self.family).node, above.astype(np.int32))
        return (self.gate.bind(_gated(self.family)), crossed), (
            self.amount.bind(self.family),
            rows.take(above),
        )

    def fit(self, rows: Dataset, seed: int) -> Self:
        gate, amount = (part.fit(its, seed).replace(observations=its.total) for part, its in self.parts(rows))
        return self.replace(gate=gate, amount=amount)

    def law(self, parents: Values) -> Law:
        return _Gated(self.gate.law(parents), self.amount.law(parents))

    def draws(self, count: int, rng: np.random.Generator) -> Sequence[Self]:
        pairs = zip(self.gate.draws(count, rng) or (), self.amount.draws(count, rng) or (), strict=True)
        return [self.replace(gate=gate, amount=amount) for gate, amount in pairs]

    def unseen(self, parents: Values) -> np.ndarray | None:
        return self.gate.unseen(parents)

    def record(self) -> dict[str, Any]:
        parts = {"gate": self.gate, "amount": self.amount}
        return {
            name: {**(part.record() or {}), "observations": part.observations} for name, part in parts.items()
        }

    @classmethod
    def restore(cls, record: Mapping[str, Any], family: Family) -> Self:
        gate, amount = (
            GLM.restore(record[name], its).replace(observations=record[name]["observations"])
            for name, its in (("gate", _gated(family)), ("amount", family))
        )
        return cls().replace(family=family, gate=gate, amount=amount)

    @property
    def label(self) -> str:
        return "Hurdle(logistic, gamma)"


def _gated(family: Family) -> Family:
    return replace(family, node=Variable(family.node.name, "discrete", (0, 1)))


@dataclass(frozen=True)
class _Gated:
    gate: Law
    amount: Law

    def sample(self, size: int, rng: np.random.Generator) -> np.ndarray:
        return self.gate.sample(size, rng) * self.amount.sample(size, rng)

    def log_prob(self, values: np.ndarray) -> np.ndarray:
        above = values != 0
        return self.gate.log_prob(above.astype(int)) + np.where(above, self.amount.log_prob(values), 0)
