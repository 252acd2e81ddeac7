"""Generalised linear kernels, for nodes that are choices, counts, amounts or proportions."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from causalkit.data import Dataset, Variable
from causalkit.errors import BackendError, ModelError
from causalkit.kernels.protocol import Family, Values
from causalkit.kernels.regression import Regression
from causalkit.names import Names, choose
from causalkit_adapters import laws
from causalkit_adapters.statsmodels import StatsmodelsAdapter


class _Numbers(NamedTuple):
    """A family for numbers: its law, how it is fitted, what it allows and if it has a dispersion."""

    law: Callable[..., laws.Law]
    fitted_as: str
    support: Any
    allows: Callable[[np.ndarray], np.ndarray]
    dispersed: bool = True


def _whole(values: np.ndarray) -> np.ndarray:
    return (values >= 0) & (values == values.round())


_CHOICES = ("logistic", "multinomial")
_NUMBERS = {
    "poisson": _Numbers(laws.Poisson, "poisson", "count", _whole, dispersed=False),
    "negative binomial": _Numbers(laws.NegativeBinomial, "poisson", "count", _whole),
    "gamma": _Numbers(laws.Gamma, "gamma", "positive", lambda values: values > 0),
    "beta": _Numbers(laws.Beta, "binomial", "positive", lambda values: (values > 0) & (values < 1)),
}
PSEUDO_ROWS = 0.01
"""Rows spread over all the states of a choice, so that separated data have finite log odds."""
WIDEST_ERROR = 5
"""A log odds with a larger standard error is taken to be separated, and gets a pseudo-row a term."""


class GLM(Regression):
    """A regression on the log odds or the log mean, fitted by statsmodels.

    `family` is "logistic", "multinomial", "poisson", "negative binomial", "gamma" or "beta". With
    `coefficients` it is given in full: a logistic one gives the log odds of the second of `states`, and
    a multinomial one has a list of numbers, one for each state, in place of each number.

    >>> GLM("logistic", {"dose": 1.5}, intercept=-2).complete
    True
    """

    saved = ("distribution", "states", "weights", "spread", "covariance", "errors", "levels", "categorical")
    _spread_name = "dispersion"

    def __init__(
        self,
        family: str = "logistic",
        coefficients: Mapping[str, Any] | None = None,
        *,
        intercept: Any = 0,
        dispersion: float | None = None,
        states: Sequence[Any] = (),
        categorical: Names = (),
    ) -> None:
        family = {"binomial": "logistic", "bernoulli": "logistic"}.get(family, family)
        choose("GLM family", family, [*_CHOICES, *_NUMBERS], ModelError)
        if coefficients is None and (np.any(intercept) or dispersion is not None):
            raise ModelError(
                "Give the GLM its coefficients as well ({} if it has no parents), or learn all of it."
            )
        dispersed = family in _NUMBERS and _NUMBERS[family].dispersed
        if coefficients is not None and dispersed != (dispersion is not None and dispersion > 0):
            raise ModelError(f"A {family} GLM takes {'a positive' if dispersed else 'no'} dispersion=.")
        super().__init__(coefficients, intercept, categorical)
        self.distribution, self.spread, self.states = family, dispersion, tuple(states)

    def declares(self, name: str, parents: tuple[str, ...]) -> Variable:
        if self.distribution in _NUMBERS:
            return Variable(name, "continuous", support=_NUMBERS[self.distribution].support)
        if self.states or self._stated is None:
            return Variable(name, "discrete", tuple(self.states))
        return Variable(name, "discrete", tuple(range(max(2, np.size(self._stated[0])))))

    def bind(self, family: Family) -> Self:
        node = family.node
        if node.type != ("discrete" if self.distribution in _CHOICES else "continuous"):
            raise ModelError(f"{self.label} does not suit {node.name}, which is {node}.")
        if node.size == 1:
            raise ModelError(
                f"{node.name} is always {node.states[0]!r}, so nothing can affect it. Drop the node."
            )
        if self.distribution == "logistic" and node.size != 2:
            raise ModelError(
                f'{self.label} needs two states, and {node.name} has {node.size}. Use GLM("multinomial").'
            )
        bound = super().bind(family).replace(states=node.states)
        wanted = (node.size,) if self.distribution == "multinomial" else ()
        if bound.weights is not None and bound.weights.shape[1:] != wanted:
            each = f"a list of {node.size} numbers, one a state" if wanted else "one number"
            raise ModelError(f"Each coefficient of {self.label} for {node.name} must be {each}.")
        return bound

    def law(self, parents: Values) -> laws.Law:
        predictor = self.predictor(parents)
        if self.distribution in _CHOICES:
            return laws.Softmax(predictor) if self.distribution == "multinomial" else laws.Logistic(predictor)
        return _NUMBERS[self.distribution].law(predictor, *([] if self.spread is None else [self.spread]))

    @property
    def label(self) -> str:
        return f'GLM("{self.distribution}"{", curved" if self.curves else ""})'

    def _inflated(self, factor: float) -> float:
        return self.spread * factor**2

    def _estimate(self, design: np.ndarray, rows: Dataset) -> tuple[np.ndarray, np.ndarray, float | None]:
        node = self.family.node
        response, counts = rows[node.name], rows.weights
        try:
            if self.distribution in _CHOICES:
                weights, covariance = _choice(design, np.eye(node.size)[response], counts)
                if self.distribution == "logistic":
                    return weights[:, 1], covariance[1::2, 1::2], None
                return weights, covariance, None
            numbers = _NUMBERS[self.distribution]
            if not (allowed := numbers.allows(response)).all():
                raise ModelError(
                    f"{self.label} does not suit {node.name}, which holds {response[~allowed][0]:g}."
                )
            weights, covariance = StatsmodelsAdapter.fit_glm(design, response, counts, numbers.fitted_as)
        except BackendError as error:
            raise ModelError(
                f"{self.label} could not be fitted for {node.name}: {error}. Choose another kernel."
            ) from error
        if not numbers.dispersed:
            return weights, covariance, None
        return weights, covariance, _dispersion(partial(numbers.law, design @ weights), response, counts)


def _choice(design: np.ndarray, chosen: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Maximum likelihood, unless a state never occurs on one side, when its error would know no bounds."""
    terms, states = design.shape[1], chosen.shape[1]

    def fitted(pseudo_rows: float, least: float) -> tuple[np.ndarray, np.ndarray]:
        blur = pseudo_rows / (counts.sum() + pseudo_rows)
        return StatsmodelsAdapter.fit_choice(design, chosen * (1 - blur) + blur / states, counts, least)

    weights, covariance = fitted(PSEUDO_ROWS, 0)
    blocks = (covariance[state::states, state::states] for state in range(1, states))
    if all(((design @ block) * design).sum(axis=1).max() < WIDEST_ERROR**2 for block in blocks):
        return weights, covariance
    return fitted(terms, terms / (counts.sum() + terms * states))


def _dispersion(law: Callable[[float], laws.Law], values: np.ndarray, counts: np.ndarray) -> float:
    """The most likely dispersion, given the means."""
    from scipy.optimize import minimize_scalar

    def loss(log_dispersion: float) -> float:
        return -counts @ law(np.exp(log_dispersion)).log_prob(values)

    return float(np.exp(minimize_scalar(loss, bounds=(-20, 7), options={"xatol": 1e-7}).x))
