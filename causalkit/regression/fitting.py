"""Linear and logistic regression, with the weight of each row in whatever is worked out from the fit."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from causalkit.regression.basis import Basis, Term, Values, chunks

MOST_STEPS = 40


@dataclass(frozen=True, eq=False)
class Response:
    """What a regression predicts. `counts` is 0 in the rows that it must not learn from.

    With `bounds` the values are one or the other of two, and the regression is logistic. `ridge` is the
    precision of a normal prior on its slopes.
    """

    values: np.ndarray
    counts: np.ndarray
    bounds: tuple[float, float] | None = None
    ridge: float = 0

    def mean(self, predictor: np.ndarray) -> np.ndarray:
        from scipy.special import expit

        if self.bounds is None:
            return predictor
        low, high = self.bounds
        return low + (high - low) * expit(predictor)

    def slope(self, mean: np.ndarray) -> np.ndarray | float:
        """How fast the mean moves with the linear predictor."""
        if self.bounds is None:
            return 1.0
        low, high = self.bounds
        return (mean - low) * (high - mean) / (high - low)


@dataclass(frozen=True, eq=False)
class Fit:
    """A fitted regression. `inverse` is the inverse of its information matrix."""

    basis: Basis
    terms: tuple[Term, ...]
    values: Values
    design: np.ndarray
    response: Response
    coefficients: np.ndarray
    inverse: np.ndarray

    @cached_property
    def fitted(self) -> np.ndarray:
        return self.predict(self.design)

    @cached_property
    def residuals(self) -> np.ndarray:
        return np.where(self.response.counts > 0, self.response.values - self.fitted, 0)

    @cached_property
    def errors(self) -> np.ndarray:
        """The residuals, enlarged by as much as fitting a row shrinks its own (HC2)."""
        blocks = (self.design[:, rows] for rows in chunks(len(self.fitted)))
        leverage = np.concatenate([np.einsum("kn,kn->n", self.inverse @ block, block) for block in blocks])
        return self.residuals / np.sqrt(np.maximum(1 - leverage * self.response.slope(self.fitted), 0.01))

    def at(self, values: Values, terms: Sequence[Term] | None = None) -> np.ndarray:
        """The design for other values, or other terms. What is built from the very same arrays is reused."""
        terms = self.terms if terms is None else terms
        same = {node for node, column in self.values.items() if values.get(node) is column}
        known = {term: k for k, term in enumerate(self.terms) if same and all(n in same for n, _ in term)}
        new = [k for k, term in enumerate(terms) if term not in known]
        if len(new) == len(terms):
            return self.basis.design(terms, values)
        if not new and terms == self.terms:
            return self.design
        design = self.design[[known.get(term, 0) for term in terms]]
        design[new] = self.basis.design([terms[k] for k in new], values)
        return design

    def predict(self, design: np.ndarray) -> np.ndarray:
        return self.response.mean(self.coefficients @ design)

    def weights(self, design: np.ndarray, shares: np.ndarray) -> np.ndarray:
        """How much `shares @ predict(design)` moves with the response of one observation in each row."""
        slope = 1 if self.response.bounds is None else self.response.slope(self.predict(design))
        return (self.inverse @ (design @ (shares * slope))) @ self.design * (self.response.counts > 0)

    def of(self, values: np.ndarray) -> Fit:
        """The same linear regression, with other values as its response."""
        response = replace(self.response, values=values)
        coefficients = self.inverse @ (self.design @ (response.counts * values))
        return replace(self, response=response, coefficients=coefficients)


def regress(
    basis: Basis, terms: Sequence[Term], values: Values, response: Response, start: Fit | None = None
) -> Fit:
    """Regress `response` on an intercept and `terms`, from `start` if they begin with that fit's terms."""
    terms = tuple(dict.fromkeys([(), *terms]))
    design = basis.design(terms, values) if start is None else replace(start, basis=basis).at(values, terms)
    if start and design is start.design and np.array_equal(response.counts, start.response.counts):
        if response.bounds is None and start.response.bounds is None:
            return start.of(response.values)
        if np.array_equal(response.values, start.response.values):
            return start
    coefficients = np.zeros(len(terms))
    if response.bounds is None:
        inverse = pseudo_inverse(gram(design, response.counts))
        return Fit(basis, terms, values, design, response, coefficients, inverse).of(response.values)
    if start is not None:
        coefficients[: len(start.terms)] = start.coefficients
    solution = _newton(design, response, response.bounds, coefficients)
    return Fit(basis, terms, values, design, response, *solution)


def gram(design: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The weighted sum over rows of the products of the terms."""
    roots = np.sqrt(weights)
    blocks = (design[:, rows] * roots[rows] for rows in chunks(len(weights)))
    return sum((block @ block.T for block in blocks), np.zeros((len(design), len(design))))


def pseudo_inverse(information: np.ndarray) -> np.ndarray:
    """An inverse that passes over terms which repeat others, whatever their sizes."""
    sizes = np.sqrt(np.diag(information))
    scale = np.divide(1, sizes, out=np.zeros_like(sizes), where=sizes > 0)
    spectrum, directions = np.linalg.eigh(information * np.outer(scale, scale))
    kept = spectrum > 1e-12 * spectrum[-1]
    root = scale[:, None] * directions[:, kept] / np.sqrt(spectrum[kept])
    return root @ root.T


def _newton(
    design: np.ndarray, response: Response, bounds: tuple[float, float], coefficients: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Maximum likelihood by damped Newton steps. Under separation the fitted values run to the bounds."""
    width = bounds[1] - bounds[0]
    counts, shares = response.counts, (response.values - bounds[0]) / width
    penalty = np.where(np.arange(len(design)) > 0, response.ridge, 0)

    def evaluate(trial: np.ndarray) -> tuple[float, np.ndarray]:
        predictor = (trial @ design).clip(-300, 300)
        odds = np.exp(predictor)
        return counts @ (np.log1p(odds) - shares * predictor) + penalty @ trial**2 / 2, odds / (1 + odds)

    loss, chances = evaluate(coefficients)
    for _ in range(MOST_STEPS):
        inverse = pseudo_inverse(gram(design, counts * chances * (1 - chances)) + np.diag(penalty))
        gradient = design @ (counts * (shares - chances)) - penalty * coefficients
        step = inverse @ gradient
        if step @ gradient < 1e-4:
            return coefficients + step, inverse / width
        while (tried := evaluate(coefficients + step))[0] > loss:
            step /= 2
        coefficients, (loss, chances) = coefficients + step, tried
    return coefficients, inverse / width
