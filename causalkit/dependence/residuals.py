"""What is left of a variable once a flexible regression on the given variables is taken out."""

from functools import cached_property

import numpy as np

from causalkit.data import Dataset
from causalkit.dependence.contingency import joint_states
from causalkit.dependence.outcome import Nodes
from causalkit.dependence.terms import columns, flexible, indicators, spline

MOST_TERMS = 300
MOST_ENTRIES = 50_000_000
"""With very many rows, fewer terms are used, so that the design matrix stays within this size."""

NEGLIGIBLE = 1e-11
"""A direction with less than this share of the variance is rounding error."""

CLEAR_JUMP = 12
"""A jump is fitted when its squared t statistic passes this, which the best of many seldom does by chance."""


class Regression:
    """Least squares on the given variables, prepared once for any number of targets.

    Each combination of the discrete ones has its own intercept. Continuous ones enter as cubic splines
    and, as far as the rows allow, in products with each other and with the discrete ones. Each target
    also gets a few terms of its own, for a link function and for jumps.
    """

    def __init__(self, rows: Dataset, given: Nodes) -> None:
        from scipy.sparse import csr_array

        self.rows, self.weights = rows, rows.weights
        labels = tuple(name for name in given if rows.schema[name].discrete)
        self.strata, count = joint_states(rows, labels)
        sizes = np.bincount(self.strata, self.weights, count)
        shares = self.weights / sizes[self.strata]
        self._means = csr_array((shares, (self.strata, np.arange(len(rows)))), shape=(count, len(rows)))
        self.numbers = self.standardised(columns(rows, tuple(name for name in given if name not in labels)))

        spare = max(rows.total - np.count_nonzero(sizes), 0)
        budget = min(spare / 3, 4 * spare**0.5, MOST_TERMS, max(MOST_ENTRIES / len(rows), 40))
        groups = [rows[name] for name in labels]
        if len(labels) > 1 and count * self.numbers.shape[1] < budget / 5:
            groups = [self.strata]
        terms = flexible(self.numbers, groups, self.weights, int(budget))
        self.basis = self._whitened(self._centred(self.standardised(terms)))
        self.dof = spare - self.basis.shape[1]
        self._leverage = np.einsum("ij,ij->i", self.basis, self.basis) + 1 / sizes[self.strata]
        self._fitted: dict[Nodes, tuple[np.ndarray, np.ndarray]] = {}

    def trends(self, names: Nodes) -> np.ndarray:
        """Orthonormal residuals of these variables, taken as numbers where they are numbers."""
        return self._fit(names)[0]

    def features(self, names: Nodes) -> np.ndarray:
        """Orthonormal residuals of these variables' trends and shapes.

        A number's shape is how far it lies from its fitted value; a rating's is which state it is in.
        """
        return self._fit(names)[1]

    @cached_property
    def contexts(self) -> np.ndarray:
        """The given numbers and strata as uncorrelated columns of variance 1, along which a link may vary."""
        both = np.hstack([self.numbers, self.standardised(indicators(self.strata, self.weights))])
        return self._whitened(both) * np.sqrt(self.rows.total)

    def covariances(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        """The sum over the observations of each column of `left` times each column of `right`."""
        return left.T @ (right if self.rows.counts is None else right * self.weights[:, None])

    def standardised(self, values: np.ndarray) -> np.ndarray:
        """The columns that vary, with mean 0 and a sum of squares of 1."""
        values = values[:, (values != values[:1]).any(axis=0)]
        values = values - self.weights @ values / self.rows.total
        return values / np.sqrt(self.weights @ values**2)

    def _fit(self, names: Nodes) -> tuple[np.ndarray, np.ndarray]:
        if names not in self._fitted:
            if len(names) > 1:
                parts = zip(*(self._fit((name,)) for name in names), strict=True)
                trends, features = (np.hstack(part) for part in parts)
                self._fitted[names] = self._whitened(trends), self._whitened(features)
            else:
                self._fitted[names] = self._fit_one(names[0])
        return self._fitted[names]

    def _fit_one(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        values = self.standardised(columns(self.rows, (name,)))
        own = self._own_terms(values[:, :1]) if self.numbers.size and values.size else values[:, :0]
        trends = self._whitened(self._residuals(values, own))
        if self.rows.schema[name].discrete:
            shapes = indicators(self.rows[name], self.weights)
        else:
            # A row that pulls the fit towards itself has a small residual on both sides of a test.
            left = trends / np.sqrt(np.maximum(1 - self._leverage, 0.01))[:, None]
            shapes = np.exp(-((left / (self.weights @ abs(left) / self.rows.total)) ** 2) / 4)
        return trends, self._whitened(np.hstack([trends, self._residuals(self.standardised(shapes), own)]))

    def _own_terms(self, target: np.ndarray) -> np.ndarray:
        """Curves of the target's straight-line fit and of its flexible fit, and its clearest jumps."""
        left = self._residuals(target)
        if self.weights @ left**2 < NEGLIGIBLE:
            return target[:, :0]
        lines = self._whitened(self._centred(self.numbers))
        straight = target - self._centred(target) + lines @ self.covariances(lines, target)
        terms = self._jumps(left[:, 0])
        if self.numbers.shape[1] > 1 and self.dof >= 30:
            for fit in self.standardised(np.hstack([straight, target - left])).T:
                terms.append(spline(fit, self.weights, self.dof ** (1 / 3) / 2))
        return self._whitened(self._residuals(self.standardised(np.hstack([target[:, :0], *terms]))))

    def _jumps(self, left: np.ndarray) -> list[np.ndarray]:
        """Steps in single variables, at which splines would only ripple, for as long as clear ones remain."""
        steps: list[np.ndarray] = []
        while len(steps) < min(self.dof / 10, 12):
            gains = [(self.weights * left)[order].cumsum() ** 2 / norms for order, norms in self._cuts]
            which, cut = divmod(int(np.argmax(gains)), len(left))
            if gains[which][cut] * self.dof <= max(CLEAR_JUMP * (self.weights @ left**2), NEGLIGIBLE):
                break
            number = self.numbers[:, [which]]
            steps.append(1.0 * (number > number[self._cuts[which][0][cut]]))
            own = self._whitened(self._residuals(np.hstack(steps)))
            left = left - own @ self.covariances(own, left[:, None])[:, 0]
        return steps

    @cached_property
    def _cuts(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each number, its order, and the sum of squares that the basis leaves of a step at each row."""
        cuts = []
        for number in self.numbers.T:
            order = np.argsort(number)
            below = self.weights[order].cumsum()
            explained = (self.basis[order] * self.weights[order, None]).cumsum(axis=0)
            norms = below * (1 - below / below[-1]) - np.einsum("ij,ij->i", explained, explained)
            between_values = np.diff(number[order], append=-np.inf) > 0
            cuts.append((order, np.where(between_values & (norms > 0.1), norms, np.inf)))
        return cuts

    def _residuals(self, targets: np.ndarray, *own: np.ndarray) -> np.ndarray:
        left = self._centred(targets)
        for basis in (self.basis, *own):
            left = left - basis @ self.covariances(basis, left)
        return left

    def _centred(self, values: np.ndarray) -> np.ndarray:
        return values - (self._means @ values)[self.strata]

    def _whitened(self, values: np.ndarray) -> np.ndarray:
        """Orthonormal columns with the same span, for columns that were of about unit length."""
        variances, directions = np.linalg.eigh(self.covariances(values, values))
        kept = variances > NEGLIGIBLE * variances.max(initial=1)
        return values @ (directions[:, kept] / np.sqrt(variances[kept]))
