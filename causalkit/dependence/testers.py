"""A data set prepared once for many tests of independence."""

from __future__ import annotations

from functools import cached_property, lru_cache

import numpy as np

from causalkit.data import Dataset
from causalkit.dependence import correlation
from causalkit.dependence.mixed import mixed
from causalkit.dependence.outcome import Nodes, Outcome, untestable
from causalkit.dependence.residuals import Regression
from causalkit.dependence.tables import table_test
from causalkit.errors import DataError, QueryError
from causalkit.names import choose

TESTS = ("chi-square", "g", "fisher-z", "mixed")


class Tester:
    """Tests of independence on one data set, each on the rows that are complete for its variables."""

    def __init__(self, rows: Dataset, test: str | None, seed: int, asymptotic: bool) -> None:
        self.rows = rows if rows.counts is None else rows.take(rows.counts > 0)
        self.test, self.seed, self.asymptotic = test, seed, asymptotic
        self.names = tuple(rows.columns)
        self._position = {name: position for position, name in enumerate(self.names)}
        self._gappy = {name for name in self.names if not self.rows.present([name]).all()}
        self._discrete = {name for name in self.names if rows.schema[name].discrete}
        self._continuous = {name for name in self.names if rows.schema[name].type == "continuous"}
        self._regression = lru_cache(maxsize=4)(self._regress)

    def __call__(self, x: str | Nodes, y: str | Nodes, given: Nodes = ()) -> Outcome:
        """Test whether the columns `x` and `y` are independent given the columns `given`."""
        x, y = (x,) if isinstance(x, str) else x, (y,) if isinstance(y, str) else y
        names = (*x, *y, *given)
        gappy = frozenset(self._gappy.intersection(names))
        rows = self.rows.complete(names) if gappy else self.rows
        if not len(rows):
            return untestable(0, "No row has a value for all of these variables.")
        test = self.chosen(names)
        if test in ("chi-square", "g"):
            return table_test(rows, x, y, given, pearson=test != "g", asymptotic=self.asymptotic)
        if test == "fisher-z":
            if gappy:
                return correlation.fisher_z(
                    correlation.correlations(rows, names), list(range(len(names))), rows.total
                )
            return correlation.fisher_z(self._correlations, [self._position[n] for n in names], rows.total)
        return mixed(self._regression(tuple(sorted(given)), gappy), x, y)

    def p_values(self, triples: np.ndarray) -> np.ndarray:
        """The p-value of each row `(x, y, *given)` of positions in `names`. Fisher z runs them as one."""
        if self.batched:
            partial = correlation.partial_correlations(self._correlations, triples)
            return correlation.z_and_p(partial, self.rows.total - triples.shape[1] - 1)[1]
        named = ([self.names[position] for position in triple] for triple in triples.tolist())
        return np.array([self(x, y, tuple(given)).p_value for x, y, *given in named])

    @cached_property
    def batched(self) -> bool:
        """Whether `p_values` is much faster than a loop, which could stop early."""
        return not self._gappy and self.chosen(self.names) == "fisher-z"

    def chosen(self, names: Nodes) -> str:
        """The test that these columns get."""
        if self.test:
            return self.test
        if self._discrete.issuperset(names):
            return "g"
        return "fisher-z" if self._continuous.issuperset(names) else "mixed"

    @cached_property
    def _correlations(self) -> np.ndarray:
        return correlation.correlations(self.rows, self.names)

    def _regress(self, given: Nodes, gappy: frozenset[str]) -> Regression:
        return Regression(self.rows.take(self.rows.present(gappy)), given)


def tester(rows: Dataset, test: str | None = None, *, seed: int = 0, asymptotic: bool = False) -> Tester:
    """Prepare `rows` for many calls `(x, y, given)` of one test, or of the one that suits the types.

    `asymptotic` makes chi-square and G trust the chi-square distribution even on sparse tables, as
    other libraries do.
    """
    if test is not None:
        choose("test", test, TESTS, QueryError)
    for name, variable in rows.schema.items():
        if test in ("chi-square", "g") and not variable.discrete:
            raise DataError(
                f"The {test} test needs discrete columns, and {name} is {variable}. Leave test= out."
            )
        if test == "fisher-z" and (variable.shape or not (variable.numeric or variable.size == 2)):
            raise DataError(f"The {test} test needs numbers, and {name} is {variable}. Leave test= out.")
    return Tester(rows, test, seed, asymptotic)
