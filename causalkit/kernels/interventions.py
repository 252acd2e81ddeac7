"""The kernels that interventions put in place of a node's own."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from causalkit.errors import QueryError
from causalkit.kernels.linear import Linear
from causalkit.kernels.protocol import Family, Kernel, Values
from causalkit.kernels.table import Table
from causalkit.names import listing
from causalkit_adapters.laws import Law, Point


class Rule(Kernel):
    """Sets the node to a function of other nodes."""

    def __init__(self, rule: Callable[[Values], Any], inputs: tuple[str, ...]) -> None:
        self.rule, self._inputs = rule, inputs

    @property
    def inputs(self) -> tuple[str, ...]:
        return self._inputs

    @property
    def has_density(self) -> bool:
        return self.family.node.discrete

    def law(self, parents: Values) -> Point:
        node = self.family.node
        try:
            chosen = self.rule(self.family.decode(parents))
        except Exception as error:
            raise QueryError(
                f"The policy for {node.name} raised {error!r}. It gets a mapping of whole arrays "
                f"for its inputs ({listing(self.inputs)}) alone. Write a choice with numpy.where."
            ) from error
        return Point(node.encode(np.atleast_1d(chosen)))


class Drawn(Kernel):
    """Draws the node from a frozen scipy.stats distribution."""

    def __init__(self, distribution: Any) -> None:
        self.distribution = distribution

    def law(self, parents: Values) -> Law:
        return self

    def sample(self, size: int, rng: np.random.Generator) -> np.ndarray:
        return self.family.node.encode(self.distribution.rvs(size=size, random_state=rng))

    def log_prob(self, values: np.ndarray) -> np.ndarray:
        density = getattr(self.distribution, "logpmf", None) or self.distribution.logpdf
        return density(self.family.node.numbers(values))


def constant(family: Family, value: Any) -> Kernel:
    """The kernel of a node that was set to an encoded value."""
    node = family.node
    if node.discrete:
        return Table(np.eye(node.size)[value], states=node.states).bind(family)
    if node.type == "continuous":
        return Linear(intercept=value, sd=0).bind(family)
    return Rule(lambda _: [value], ()).bind(family)


def shifted(kernel: Kernel, by: float) -> Kernel:
    """The kernel with `by` added to its node. A linear one stays linear, and so exact."""
    posterior = tuple(shifted(draw, by) for draw in kernel.posterior)
    if isinstance(kernel, Linear):
        return kernel.replace(
            weights=kernel.weights + by * np.eye(len(kernel.weights))[0], posterior=posterior
        )
    return _Shifted(kernel, by).replace(
        family=kernel.family, observations=kernel.observations, posterior=posterior
    )


class _Shifted(Kernel):
    def __init__(self, kernel: Kernel, by: float) -> None:
        self.kernel, self.by = kernel, by

    @property
    def has_density(self) -> bool:
        return self.kernel.has_density

    def law(self, parents: Values) -> Law:
        return _Moved(self.kernel.law(parents), self.by)

    def draws(self, count: int, rng: np.random.Generator) -> Sequence[Self] | None:
        draws = self.kernel.draws(count, rng)
        return None if draws is None else [self.replace(kernel=draw) for draw in draws]

    def unseen(self, parents: Values) -> np.ndarray | None:
        return self.kernel.unseen(parents)

    @property
    def label(self) -> str:
        return f"{self.kernel.label} {self.by:+g}"


@dataclass(frozen=True)
class _Moved:
    law: Law
    by: float

    def sample(self, size: int, rng: np.random.Generator) -> np.ndarray:
        return self.law.sample(size, rng) + self.by

    def log_prob(self, values: np.ndarray) -> np.ndarray:
        return self.law.log_prob(values - self.by)
