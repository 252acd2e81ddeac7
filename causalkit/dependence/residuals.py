"""What is left of a variable once a flexible regression on the given variables is taken out."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from causalkit.data import Dataset
from causalkit.dependence.outcome import Nodes
from causalkit.dependence.tables import joint_states

MOST_STATES = 20
"""The states of a discrete variable beyond its commonest so many are treated as one."""

MOST_TERMS = 200
ROWS_A_TERM = 8
NEGLIGIBLE = 1e-11
"""A direction with less than this share of the variance is rounding error."""


class Regression:
    """Least squares on the given variables, prepared once for any number of targets.

    Each combination of the discrete ones has its own intercept. Continuous ones enter as cubic splines
    and then, as far as the rows allow, in products with each other and with the discrete ones.
    """

    def __init__(self, rows: Dataset, given: Nodes) -> None:
        from scipy.sparse import csr_array

        self.rows, self.weights = rows, rows.weights
        labels = tuple(name for name in given if rows.schema[name].discrete)
        self.strata, size = joint_states(rows, labels)
        sizes = np.bincount(self.strata, self.weights, size)
        shares = self.weights / sizes[self.strata]
        self._means = csr_array((shares, (self.strata, np.arange(len(rows)))), shape=(size, len(rows)))
        self.numbers = self.standardised(columns(rows, [name for name in given if name not in labels]))
        self.dof = rows.total - np.count_nonzero(sizes)
        terms = self._terms(labels, min(self.dof / ROWS_A_TERM, MOST_TERMS))
        self.basis = self.whitened(self._centred(terms))
        self.dof -= self.basis.shape[1]
        self._leverage = np.einsum("ij,ij->i", self.basis, self.basis) + 1 / sizes[self.strata]
        self._features: dict[Nodes, tuple[np.ndarray, np.ndarray]] = {}

    def residuals(self, targets: np.ndarray) -> np.ndarray:
        """Each column of `targets`, less its fitted values."""
        centred = self._centred(targets)
        return centred - self.basis @ (self.basis.T @ (centred * self.weights[:, None]))

    def features(self, names: Nodes) -> tuple[np.ndarray, np.ndarray]:
        """Orthonormal residuals of these variables' trends alone, and of their trends and shapes.

        A number's shape is how far it lies from its fitted value; a rating's is which state it is in.
        """
        if names not in self._features:
            trends = self.residuals(self.standardised(columns(self.rows, names)))
            trends = self.whitened(trends, NEGLIGIBLE * self.rows.total)
            shapes = self.residuals(np.hstack([self._shape(name) for name in names]))
            both = np.hstack([trends, shapes / np.sqrt(self.rows.total)])
            self._features[names] = trends, self.whitened(both, NEGLIGIBLE)
        return self._features[names]

    def standardised(self, values: np.ndarray) -> np.ndarray:
        """The columns that vary, with mean 0 and variance 1."""
        values = values[:, (values != values[:1]).any(axis=0)]
        values = values - self.weights @ values / self.rows.total
        return values / np.sqrt(self.weights @ values**2 / self.rows.total)

    def whitened(self, values: np.ndarray, floor: float = 0) -> np.ndarray:
        """Orthonormal columns with the same span, less the directions whose variance is under `floor`."""
        products = values.T @ (values if self.rows.counts is None else values * self.weights[:, None])
        variances, directions = np.linalg.eigh(products)
        kept = variances > max(floor, NEGLIGIBLE * variances.max(initial=0))
        return values @ (directions[:, kept] / np.sqrt(variances[kept]))

    def _centred(self, values: np.ndarray) -> np.ndarray:
        return values - (self._means @ values)[self.strata]

    def _shape(self, name: str) -> np.ndarray:
        if self.rows.schema[name].discrete:
            return indicators(self.rows[name], self.weights)
        left = self.residuals(self.standardised(columns(self.rows, [name])))
        left = left[:, self.weights @ left**2 > NEGLIGIBLE * self.rows.total]
        # A row that pulls the fit towards itself has a small residual on both sides of a test.
        left = left / np.sqrt(np.maximum(1 - self._leverage, 0.01))[:, None]
        return np.exp(-((left / (self.weights @ abs(left) / self.rows.total)) ** 2) / 4)

    def _terms(self, labels: Nodes, budget: float) -> np.ndarray:
        terms = [self.numbers]
        for block in self._blocks(labels, budget):
            room = int(budget) - sum(term.shape[1] for term in terms)
            if room <= 0:
                break
            terms.append(block[:, :room])
        stacked = np.hstack(terms)
        return stacked / np.maximum(np.linalg.norm(stacked, axis=0), NEGLIGIBLE)

    def _blocks(self, labels: Nodes, budget: float) -> Iterator[np.ndarray]:
        """The terms beyond straight lines, the most needed first."""
        numbers = list(self.numbers.T)
        if not numbers:
            return
        pieces = min(self.rows.total**0.35, 0.6 * budget / len(numbers) - 2)
        yield from (_spline(number, self.weights, int(pieces)) for number in numbers)
        lines = [number[:, None] for number in numbers]
        groups = [indicators(self.rows[name], self.weights) for name in labels]
        curves = [_spline(number, self.weights, 2) for number in numbers]
        for forms in (lines, curves):
            yield from (products(a, b) for a, b in combinations(forms, 2))
            yield from (products(group, form) for group in groups for form in forms)
            if len(groups) > 1:
                yield from (products(indicators(self.strata, self.weights), form) for form in forms)
            for a, b in combinations(forms, 2):
                yield from (products(products(a, b), group) for group in groups)
            yield from (products(products(a, b), c) for a, b, c in combinations(forms, 3))


def columns(rows: Dataset, names: Nodes | list[str]) -> np.ndarray:
    """These variables side by side as numbers. Labels become indicators, and arrays are flattened."""
    blocks = [
        rows.numbers(name).reshape(len(rows), -1)
        if rows.schema[name].numeric
        else indicators(rows[name], rows.weights)
        for name in names
    ]
    return np.hstack([np.empty((len(rows), 0)), *blocks])


def indicators(codes: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """A 0/1 column for each of the commonest states but the rarest of them."""
    sizes = np.bincount(codes, weights)
    common = np.argsort(-sizes, kind="stable")[: min(np.count_nonzero(sizes), MOST_STATES) - 1]
    return (codes[:, None] == common).astype(float)


def products(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Every column of `a` times every column of `b`."""
    return (a[:, :, None] * b[:, None, :]).reshape(len(a), -1)


def _spline(values: np.ndarray, weights: np.ndarray, pieces: int) -> np.ndarray:
    """A cubic B-spline basis, less one column since it sums to one."""
    from scipy.interpolate import BSpline

    # Knots crowd towards the extreme quantiles, where rows are few but the curve has far to go.
    levels = (1 - np.cos(np.linspace(0, np.pi, max(pieces, 1) + 1))) / 2
    knots = np.unique(np.quantile(values, levels, weights=weights, method="inverted_cdf"))
    return BSpline.design_matrix(values, np.pad(knots, 3, "edge"), 3, extrapolate=True).toarray()[:, 1:]
