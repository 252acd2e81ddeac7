"""Trying to refute a graph with data."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from causalkit.data import read
from causalkit.dependence import tester
from causalkit.dependence.outcome import Outcome
from causalkit.dependence.question import check_fraction
from causalkit.dependence.testers import refuse_equivalence
from causalkit.display.card import Card, Shown
from causalkit.errors import GraphError
from causalkit.falsification import implications
from causalkit.falsification.mending import Mend, mends
from causalkit.falsification.verma import verma_test
from causalkit.graph import Graph
from causalkit.graph.edges import spelt
from causalkit_adapters.statsmodels import StatsmodelsAdapter

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_CONSTRAINTS = 100
"""A graph can have exponentially many Verma constraints."""

VERDICTS = ("violated", "consistent", "untestable")


@dataclass(frozen=True, eq=False, repr=False)
class Falsification(Shown):
    """How a graph's implications fared. `table` has a row for each, the largest violation first.

    `mend` is the one addition that removes the most violations, as edges for `Graph.edit(add=...)`, and
    `mended` is how many it removes. `notes` says what the tests could not cover.
    """

    graph: Graph
    table: pd.DataFrame
    alpha: float
    mend: str
    mended: int
    notes: tuple[str, ...]

    @property
    def p_value(self) -> float:
        """The p-value of the graph as a whole: the smallest adjusted one, or 1 if nothing was testable."""
        return float(self.table["adjusted_p"].to_numpy().min(initial=1))

    @property
    def refuted(self) -> bool:
        """Whether the data contradict the graph. A true graph is refuted with chance `alpha` at most."""
        return self.p_value <= self.alpha

    @property
    def violations(self) -> pd.DataFrame:
        """The rows of `table` that the data contradict."""
        return self.table[self.table["verdict"] == "violated"]

    def plot(self) -> Figure:
        """The size of the largest departures from the graph, with the edge that would mend each violation."""
        from causalkit.display import falsification

        return falsification.plot(self)

    def _card(self) -> Card:
        from causalkit.display import falsification

        return falsification.falsification_card(self)


def falsify(
    graph: Graph | str,
    data: Any,
    *,
    query: Any = None,
    test: str | None = None,
    alpha: float = 0.05,
    types: Mapping[str, str] | None = None,
    counts: Any = None,
    seed: int = 0,
) -> Falsification:
    """Test the independencies and the Verma constraints (Tian and Pearl 2002) that a graph implies.

    With `query`, only the implications among the nodes that its answer can rest on are tested. `test` is
    as in `independence`. The p-values are corrected so that `refuted` tests the whole graph at level `alpha`.

    >>> from causalkit import Graph, datasets
    >>> graph = Graph("ses -> iq; sex -> pe; ses -> pe; iq -> pe; ses -> cp; pe -> cp")
    >>> result = falsify(graph, datasets.load("college_plans"))
    >>> result.refuted, result.mend
    (True, 'iq -> cp')
    """
    if not isinstance(graph, Graph | str):
        raise GraphError(f"falsify takes a Graph first and the data second, not a {type(graph).__name__}.")
    graph = Graph(graph) if isinstance(graph, str) else graph
    refuse_equivalence(test)
    check_fraction("alpha", alpha)
    nodes = implications.relevant(graph, query)
    rows = read(data, nodes, types=types, counts=counts)
    claims = implications.independencies(graph, nodes)
    constraints = list(islice(implications.constraints(graph, nodes), MOST_CONSTRAINTS + 1))
    notes = [] if query is None else [f"Only what bears on {query} was tested."]
    if constraints[MOST_CONSTRAINTS:]:
        del constraints[MOST_CONSTRAINTS:]
        notes.append(f"Only the first {MOST_CONSTRAINTS} Verma constraints were tested.")

    # With fewer shuffles than this, no permutation p-value could survive the correction.
    shuffles = max(999, math.ceil(2 * (len(claims) + len(constraints)) / alpha))
    run = tester(rows, test, seed=seed, curved=True, shuffles=shuffles)
    outcomes = run.many([(claim.x, claim.y, claim.given) for claim in claims])
    outcomes += [verma_test(run.rows, constraint) for constraint in constraints]
    tests = [run.chosen(claim.x + claim.y + claim.given) for claim in claims] + ["verma"] * len(constraints)
    every_row = rows.total * (1 - 1e-9)
    if incomplete := sum(outcome.rows < every_row for outcome in outcomes):
        notes.append(
            f"{incomplete:,} of the tests left out rows with empty cells; `rows` says how many remain."
        )

    table, best = _tabulated(graph, [*claims, *constraints], tests, outcomes, alpha)
    return Falsification(graph, table, alpha, _text(best), best.removes, tuple(notes))


def _tabulated(
    graph: Graph, stated: Sequence[Any], tests: Sequence[str], outcomes: Sequence[Outcome], alpha: float
) -> tuple[pd.DataFrame, Mend]:
    """The violations by size, then the other tests by p-value, then the untestable; and the best mend."""
    numbers = np.array([outcome[:-1] for outcome in outcomes]).reshape(-1, len(Outcome._fields) - 1)
    statistic, dof, p_value, effect_size, rows = numbers.T
    adjusted = np.ones(len(outcomes))
    if dof.any():
        adjusted[dof > 0] = StatsmodelsAdapter.adjusted_p_values(p_value[dof > 0])
    standing = np.select([adjusted <= alpha, dof > 0], [0, 1], 2)
    order = np.lexsort((np.where(standing == 0, -effect_size, p_value), standing))
    places = order.tolist()
    repairs = mends(graph, [stated[place] for place in order[standing[order] == 0]])
    table = {
        "implication": [str(stated[place]) for place in places],
        "verdict": [VERDICTS[code] for code in standing[order].tolist()],
        "effect_size": effect_size[order],
        "p_value": p_value[order],
        "adjusted_p": adjusted[order],
        "mend": [*map(_text, repairs), *[""] * (len(order) - len(repairs))],
        "test": [tests[place] for place in places],
        "statistic": statistic[order],
        "dof": dof[order],
        "rows": rows[order],
        "note": [outcomes[place].note for place in places],
    }
    return pd.DataFrame(table), max(repairs, key=lambda repair: repair.removes, default=Mend((), 0))


def _text(mend: Mend) -> str:
    return "; ".join(map(spelt, mend.edges))
