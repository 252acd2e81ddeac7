"""A data set prepared once for many tests of independence."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from causalkit.data import Dataset, Variable
from causalkit.data.dataset import THIN_CELL
from causalkit.dependence import contingency, correlation
from causalkit.dependence.equivalence import equivalence
from causalkit.dependence.kernel import kernel
from causalkit.dependence.mixed import mixed
from causalkit.dependence.outcome import Nodes, Outcome, Triple, untestable
from causalkit.dependence.permutation import permutation
from causalkit.dependence.prediction import prediction
from causalkit.dependence.residuals import Regression
from causalkit.dependence.tables import table_tests
from causalkit.errors import DataError, QueryError
from causalkit.names import choose
from causalkit.seeds import as_seed

TESTS = ("chi-square", "g", "fisher-z", "mixed", "permutation", "kernel", "prediction", "equivalence")
ON_TABLES = ("chi-square", "g")
ON_SINGLE_ROWS = ("permutation", "kernel", "prediction")
MARGIN = 0.1
MOST_REPEATED_ROWS = 2_000_000


@dataclass(frozen=True, eq=False)
class Tester:
    """Tests of independence on one data set, each on the rows that are complete for its variables.

    With no `test`, the types decide, and `curved` says whether continuous columns get the mixed test or
    Fisher's z. `asymptotic` makes chi-square and G trust the chi-square distribution even on sparse
    tables, as other libraries do. `margin` is the equivalence test's, and `shuffles` the most that the
    permutation test draws.
    """

    rows: Dataset
    test: str | None = None
    seed: int = 0
    curved: bool = False
    asymptotic: bool = False
    margin: float = MARGIN
    shuffles: int = 999

    @cached_property
    def names(self) -> Nodes:
        """The columns, in the order that `p_values` numbers them."""
        return tuple(self.rows.columns)

    def __call__(self, x: str | Nodes, y: str | Nodes, given: Nodes = ()) -> Outcome:
        """Test whether the columns `x` and `y` are independent given the columns `given`."""
        x, y = (x,) if isinstance(x, str) else x, (y,) if isinstance(y, str) else y
        names = (*x, *y, *given)
        gappy = self._gappy.intersection(names)
        rows = self.rows.complete(names) if gappy else self.rows
        if not len(rows):
            return untestable(0, "No row has a value for all of these variables.")
        test = self.chosen(names)
        if test in ON_TABLES:
            return self._table_tests([contingency.stratified(rows, x, y, given)])[0]
        if test == "fisher-z":
            matrix = correlation.correlations(rows, names) if gappy else self._correlations
            positions = range(len(names)) if gappy else map(self._positions.__getitem__, names)
            return correlation.fisher_z(matrix, list(positions), rows.total)
        if test == "prediction":
            return prediction(_one_row_each(rows, test), x, y, given, self.seed)
        regression = self._regression(given, gappy)
        if test == "permutation":
            return permutation(regression, x, y, self.shuffles, self.seed)
        if test == "kernel":
            return kernel(regression, x, y, given, self.seed)
        return mixed(regression, x, y) if test == "mixed" else equivalence(regression, x, y, self.margin)

    def many(self, triples: Sequence[Triple]) -> list[Outcome]:
        """The outcome of each `(x, y, given)`. Tests on tables share their work."""
        names = {(x, y, given): (*x, *y, *given) for x, y, given in triples}
        whole = [t for t, n in names.items() if self._gappy.isdisjoint(n) and self.chosen(n) in ON_TABLES]
        found = dict(
            zip(whole, self._table_tests(contingency.stratified_together(self.rows, whole)), strict=True)
        )
        rest = sorted(names.keys() - found.keys(), key=lambda triple: sorted(triple[2]))
        found.update((triple, self(*triple)) for triple in rest)
        return [found[triple] for triple in triples]

    def p_values(self, triples: np.ndarray) -> np.ndarray:
        """The p-value of each row `(x, y, *given)` of positions in `names`, on a `batched` tester."""
        partial = correlation.partial_correlations(self._correlations, triples)
        return correlation.z_and_p(partial, self.rows.total - triples.shape[1] - 1)[1]

    @cached_property
    def batched(self) -> bool:
        """Whether every test is Fisher's z on the same rows, so that `p_values` can run many as one."""
        return not self._gappy and self.chosen(self.names) == "fisher-z"

    def chosen(self, names: Nodes) -> str:
        """The test that these columns get."""
        if self.test:
            return self.test
        if self._typed["discrete"].issuperset(names):
            return "mixed" if self.curved and self._thin_ratings(names) else "g"
        if self._typed["continuous"].issuperset(names):
            return "mixed" if self.curved else "fisher-z"
        plain = self._typed["array"].isdisjoint(names) and self._typed["text"].isdisjoint(names)
        return "mixed" if plain else "prediction"

    def _thin_ratings(self, names: Nodes) -> bool:
        """Whether these are scales of numbers whose table is so thin that only a trend could show."""
        if not self._typed["numeric"].issuperset(names):
            return False
        sizes = [self.rows.schema[name].size for name in names]
        return max(sizes) > 2 and self.rows.total < THIN_CELL * math.prod(sizes)

    @cached_property
    def _typed(self) -> dict[str, set[str]]:
        typed: dict[str, set[str]] = defaultdict(set)
        for name, variable in self.rows.schema.items():
            typed[variable.type].add(name)
            typed["numeric" if variable.numeric else "labels"].add(name)
        return typed

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.names)}

    @cached_property
    def _gappy(self) -> frozenset[str]:
        return frozenset(filter(self.rows.has_gaps, self.names))

    @cached_property
    def _correlations(self) -> np.ndarray:
        return correlation.correlations(self.rows, self.names)

    @cached_property
    def _recent(self) -> dict[tuple[frozenset[str], frozenset[str]], Regression]:
        return {}

    def _regression(self, given: Nodes, gappy: frozenset[str]) -> Regression:
        """The regression on `given`, which is kept for as long as the next tests want the same one."""
        key = frozenset(given), gappy
        if key not in self._recent:
            rows = self.rows.take(self.rows.present(gappy))
            self._recent.clear()
            rows = _one_row_each(rows, self.test) if self.test in ON_SINGLE_ROWS else rows
            self._recent[key] = Regression(rows, tuple(sorted(given)))
        return self._recent[key]

    def _table_tests(self, tables: Sequence[np.ndarray]) -> list[Outcome]:
        return table_tests(tables, pearson=self.test == "chi-square", asymptotic=self.asymptotic)


def tester(rows: Dataset, test: str | None = None, *, seed: int = 0, **options: Any) -> Tester:
    """Prepare `rows` for many calls `(x, y, given)` of one test. The options are those of `Tester`."""
    if test is not None:
        choose("test", test, TESTS, QueryError)
        for variable in rows.schema.values():
            _check_suits(test, variable)
    return Tester(rows.occurring(), test, as_seed(seed), **options)


def refuse_equivalence(test: object) -> None:
    """Its small p-values mean independence, so whatever reads them as dependence would get all backwards."""
    if test == "equivalence":
        raise QueryError(
            "The equivalence test can support an independence but not refute it. Leave test= out."
        )


def _check_suits(test: str, variable: Variable) -> None:
    if test in ON_TABLES:
        needs, suits = "discrete columns", variable.discrete
    elif test == "fisher-z":
        needs, suits = "numbers", correlation.suits(variable)
    else:
        needs, suits = "plain columns", test == "prediction" or variable.plain
    if not suits:
        raise DataError(
            f"The {test} test needs {needs}, and {variable.name} is {variable}. "
            "Leave test= out to get one that suits the types."
        )


def _one_row_each(rows: Dataset, test: str | None) -> Dataset:
    """Each row repeated as often as it occurred, for tests that shuffle or split the observations."""
    if (each := rows.expanded(MOST_REPEATED_ROWS)) is None:
        raise DataError(
            f"The {test} test works on single observations, so counts= must be whole numbers that sum to "
            f"at most {MOST_REPEATED_ROWS:,}. For plain columns, test='mixed' takes any counts."
        )
    return each
