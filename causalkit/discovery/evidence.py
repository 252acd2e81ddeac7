"""The p-values that a constraint-based search runs on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Real
from typing import Any, Literal

import numpy as np

from causalkit.data import Dataset
from causalkit.dependence.contingency import joint_states
from causalkit.dependence.outcome import Nodes
from causalkit.dependence.testers import ON_TABLES, Tester, tester
from causalkit.discovery.experiments import regimes
from causalkit.errors import QueryError
from causalkit_adapters.progress import progress

Test = str | Callable[[str, str, tuple[str, ...]], float] | None
"""The name of a test, or a function from `(x, y, given)` to a p-value."""

Triple = tuple[int, ...]
"""`(x, y, *given)`, as positions of columns."""


@dataclass
class Evidence:
    """Tests of independence, each run once. A test that the rows cannot carry has the p-value NaN.

    Experiments change the distribution, so a test runs within each regime, and Fisher's method then
    combines the p-values.
    """

    rows: Dataset
    test: Test
    seed: int
    _known: dict[Triple, float] = field(default_factory=dict)

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(self.rows.columns)

    @cached_property
    def pace(self) -> Literal["bulk", "plain", "slow"]:
        """Tests in bulk are too cheap to remember, and slow ones each need a regression."""
        if callable(self.test):
            return "plain"
        if all(each.batched for each in self._testers):
            return "bulk"
        return "plain" if self._testers[0].chosen(self.names) in (*ON_TABLES, "fisher-z") else "slow"

    def __call__(self, x: int, y: int, given: Sequence[int]) -> float:
        return float(self.p_values(np.array([(x, y, *given)]))[0])

    def p_values(self, triples: np.ndarray) -> np.ndarray:
        """The p-value of each row `(x, y, *given)`."""
        if self.pace == "bulk":
            return _combined([_in_bulk(each, triples) for each in self._testers])
        keys = [(*sorted(triple[:2]), *sorted(triple[2:])) for triple in triples.tolist()]
        fresh = list(dict.fromkeys(key for key in keys if key not in self._known))
        self._known.update(zip(fresh, self._run(fresh), strict=True))
        return np.array([self._known[key] for key in keys])

    def run_ahead(self, triples: np.ndarray, label: str) -> None:
        """Run tests in an order that puts together those that share a regression."""
        together = triples[np.lexsort(triples.T)]
        for chunk in progress(np.array_split(together, len(together) // 100 + 1), label):
            self.p_values(chunk)

    def _run(self, triples: list[Triple]) -> list[float]:
        named = [tuple(self.names[position] for position in triple) for triple in triples]
        if callable(self.test):
            return [_p_value(self.test(names[0], names[1], names[2:])) for names in named]
        return _combined([_one_by_one(each, named) for each in self._testers]).tolist()

    @cached_property
    def _testers(self) -> list[Tester]:
        # Tables get Pearson's test as the textbook has it. Its lean towards dependence on thin tables
        # offsets the many chances that a search has to drop an edge.
        discrete = all(variable.discrete for variable in self.rows.schema.values())
        name = self.test if isinstance(self.test, str) else "chi-square" if discrete else None
        parts = [self.rows.take(mask) for mask in regimes(self.rows).values()]
        return [tester(part, name, seed=self.seed, asymptotic=name == "chi-square") for part in parts]


def _p_value(returned: Any) -> float:
    if not isinstance(returned, Real | np.bool_) or float(returned) < 0 or float(returned) > 1:
        raise QueryError(f"The function in test= must return a p-value from 0 to 1, not {returned!r}.")
    return float(returned)


def _one_by_one(each: Tester, triples: list[Nodes]) -> list[float]:
    outcomes = each.many([(names[:1], names[1:2], names[2:]) for names in triples])
    return [
        outcome.p_value if outcome.testable or _vary_apart(each.rows, names) else np.nan
        for names, outcome in zip(triples, outcomes, strict=True)
    ]


def _vary_apart(rows: Dataset, names: Nodes) -> bool:
    """Whether both sides vary, though never in the same stratum.

    That leaves no degree of freedom, yet it is independence. A side that never varies shows nothing.
    """
    if not all(rows.schema[name].discrete for name in names):
        return False
    rows, (x, y, *given) = rows.complete(names), names
    cells = [len(np.unique(joint_states(rows, (*given, *side))[0])) for side in ((), (x,), (y,))]
    return cells[0] < min(cells[1:])


def _in_bulk(each: Tester, triples: np.ndarray) -> np.ndarray:
    if each.rows.total <= triples.shape[1] + 1:
        return np.full(len(triples), np.nan)
    return each.p_values(triples)


def _combined(p_values: Sequence[Sequence[float] | np.ndarray]) -> np.ndarray:
    from scipy.special import chdtrc

    each = np.array(p_values, dtype=float)
    if len(each) == 1:
        return each[0]
    # A p-value of exactly 1 comes from a regime that held one side constant.
    tested = (each < 1).sum(axis=0)
    statistic = -2 * np.nansum(np.log(each.clip(1e-300)), axis=0)
    return np.where(tested > 0, chdtrc(2 * np.maximum(tested, 1), statistic), np.fmax.reduce(each))
