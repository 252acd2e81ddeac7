"""One question of independence, asked of a user's table."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

from causalkit.data import read
from causalkit.dependence.testers import MARGIN, tester
from causalkit.display.card import Card, Shown
from causalkit.errors import QueryError
from causalkit.graph.independencies import Independency
from causalkit.names import Names, as_names, listing


@dataclass(frozen=True, repr=False)
class IndependenceTest(Shown):
    """The result of testing `claim` on `rows` observations, after `left_out` incomplete ones.

    `effect_size` runs from 0 to 1, as the size of a correlation does. When the rows could not have shown
    a dependence, `testable` is False, `dof` is 0, `p_value` is 1 and `note` says why.
    """

    claim: Independency
    test: str
    statistic: float
    dof: float
    p_value: float
    effect_size: float
    rows: float
    note: str
    testable: bool
    left_out: float

    def _card(self) -> Card:
        from causalkit.display import falsification

        return falsification.independence_card(self)


def independence(
    data: Any,
    x: Names,
    y: Names,
    given: Names = (),
    *,
    test: str | None = None,
    margin: float = MARGIN,
    types: Mapping[str, str] | None = None,
    counts: Any = None,
    seed: int = 0,
) -> IndependenceTest:
    """Test whether `x` and `y` are independent once `given` is known, on the rows that have them all.

    `test` is "chi-square", "g", "fisher-z", "mixed", "permutation", "kernel", "prediction" or
    "equivalence". Left out, it is G for discrete columns, the prediction test for arrays and text, and
    otherwise the mixed test, which allows for curvature (Shah and Peters 2020). The equivalence test turns
    the question round: its null hypothesis is a dependence of `margin` or more.

    >>> from causalkit import datasets
    >>> result = independence(datasets.load("college_plans"), "sex", "iq", test="chi-square")
    >>> result.dof, result.p_value > 0.05
    (3, True)
    """
    claim = Independency(as_names(x), as_names(y), as_names(given))
    names = (*claim.x, *claim.y, *claim.given)
    if not (claim.x and claim.y):
        raise QueryError("A test of independence needs at least one column in x and one in y.")
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise QueryError(f"x, y and given must not overlap, and they share {listing(twice)}.")
    if test == "fisher-z" and len(claim.x) + len(claim.y) > 2:
        raise QueryError("The fisher-z test compares one column with one other. For sets, leave test= out.")
    check_fraction("margin", margin)
    if margin != MARGIN and test != "equivalence":
        raise QueryError("Only the equivalence test has a margin. Add test='equivalence', or leave it out.")
    rows = read(data, names, types=types, counts=counts)
    run = tester(rows, test, seed=seed, curved=True, margin=margin)
    outcome = run(claim.x, claim.y, claim.given)
    return IndependenceTest(
        claim, run.chosen(names), *outcome, outcome.testable, rows.select(names).incomplete
    )


def check_fraction(option: str, value: Any) -> None:
    """Refuse a level or a margin that does not lie between 0 and 1."""
    if not (isinstance(value, Real) and 0 < float(value) < 1):
        raise QueryError(f"{option}= must be a number between 0 and 1, not {value!r}.")
