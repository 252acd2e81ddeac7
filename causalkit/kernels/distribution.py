"""Any Pyro distribution of the parents as a kernel."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from causalkit.data import Variable
from causalkit.errors import ModelError
from causalkit.kernels.protocol import Kernel, Values
from causalkit.kernels.regression import Term
from causalkit_adapters.laws import Law
from causalkit_adapters.pyro import PyroAdapter


class Distribution(Kernel):
    """`function(parents)` returns the node's Pyro distribution, from a mapping of tensors.

    Parents arrive as numbers. One with labels arrives as the position of its state, and can be compared
    with a label, as in `parents["town"] == "big"`. A Bernoulli or a categorical
    makes the node discrete, with `states` or 0, 1, ... as its states. `priors` maps the
    names of unknown parameters to Pyro distributions: `function` then takes them as keywords too,
    and `fit` learns their posterior.

    >>> import pyro.distributions as dist
    >>> Distribution(lambda parents: dist.Poisson(parents["rate"])).complete
    True
    """

    differentiable = True

    def __init__(
        self,
        function: Callable[..., Any],
        *,
        priors: Mapping[str, Any] | None = None,
        states: Sequence[Any] = (),
    ) -> None:
        if not (callable(function) or hasattr(function, "log_prob")):
            raise ModelError(
                f"Distribution takes a Pyro distribution or a function that returns one, not {function!r}."
            )
        self.function, self.priors, self.states = function, dict(priors or {}), tuple(states)
        self.parameters: Mapping[str, Any] = {}

    @property
    def complete(self) -> bool:
        return self.parameters.keys() == self.priors.keys()

    def declares(self, name: str, parents: tuple[str, ...]) -> Variable:
        size, support, shape = PyroAdapter.describe_distribution(self.function, parents, self.priors, name)
        if self.states and len(self.states) != size:
            raise ModelError(
                f"The Distribution for {name} has {size or 'no'} states, not {len(self.states)}."
            )
        if size:
            return Variable(name, "discrete", self.states or tuple(range(size)))
        return (
            Variable(name, "array", shape=shape) if shape else Variable(name, "continuous", support=support)
        )

    def law(self, parents: Values) -> Law:
        numbers = {
            parent.name: Term(parent).column(parents) if parent.numeric else parents[parent.name]
            for parent in self.family.parents
        }
        node = self.family.node
        labels = {p.name: p.code for p in self.family.parents if p.discrete and not p.numeric}
        return PyroAdapter.law(self.function, numbers, self.parameters, node.name, node.discrete, labels)
