"""How well a graph explains a table, less the price of its parameters."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from causalkit.data import Dataset, read
from causalkit.dependence.contingency import joint_states
from causalkit.discovery.screening import refuse_missing
from causalkit.errors import DataError, GraphError, QueryError
from causalkit.graph import Graph, equivalence
from causalkit.names import choose, listing

SCORES = ("bic", "bdeu")
RIDGE = 1e-10
"""This share of its variance is added to each column, so that an exact fit has a finite score."""


def score(
    graph: Graph,
    data: Any,
    method: str = "bic",
    *,
    intervened: Any = (),
    types: Mapping[str, str] | None = None,
    counts: Any = None,
) -> float:
    """The score of a DAG, or of any DAG of a pattern, on the scale of a log-likelihood. Higher is better.

    `method` is `"bic"` (Schwarz 1978) or, for discrete columns, `"bdeu"` with a prior worth one row
    (Heckerman, Geiger and Chickering 1995).

    >>> from causalkit import Graph, datasets
    >>> data = datasets.load("college_plans")
    >>> score(Graph("pe -> cp"), data) > score(Graph("pe; cp"), data)
    True
    """
    graph = Graph(graph)
    graph.require("dag", "cpdag", "pdag", to="score a graph")
    if graph.latent:
        raise GraphError(
            f"A score needs every node measured, and not so {listing(graph.latent)}. Use falsify."
        )
    rows = read(data, graph.nodes, types=types, counts=counts, intervened=intervened)
    refuse_missing(rows, "A score", "Drop those rows, so that every graph is scored on the same ones.")
    local, dag = LocalScore(rows, method), equivalence.member(graph)
    position = {name: index for index, name in enumerate(rows.columns)}
    return sum(
        local(position[node], [position[parent] for parent in dag.parents(node)]) for node in dag.nodes
    )


@dataclass
class LocalScore:
    """The score of a node given its parents, all by position, in the rows where no experiment set it.

    Discrete data gets tables. Other data gets linear regressions, in which a discrete column is its
    indicators (Andrews, Ramsey and Cooper 2019). Equivalent DAGs get the same total either way.
    """

    rows: Dataset
    method: str = "bic"
    penalty: float = 1
    _known: dict[tuple[int, frozenset[int]], float] = field(default_factory=dict)
    _covariances: dict[str | None, np.ndarray] = field(default_factory=dict)

    def __post_init__(self) -> None:
        choose("score", self.method, SCORES, QueryError)
        self._names = tuple(self.rows.columns)
        self._continuous = [name for name in self._names if not self.rows.schema[name].discrete]
        self._price = self.penalty * math.log(self.rows.total) / 2
        if self.method == "bdeu" and self._continuous:
            raise DataError(
                f"BDeu needs discrete columns, and not so {listing(self._continuous)}. Use 'bic'."
            )

    def __call__(self, node: int, parents: Collection[int]) -> float:
        key = node, frozenset(parents)
        if key not in self._known:
            family = self._regression if self._continuous else self._table
            self._known[key] = family(node, sorted(parents)) if self._natural[node].total else 0.0
        return self._known[key]

    @cached_property
    def _natural(self) -> list[Dataset]:
        return [self.rows.natural([name]) for name in self._names]

    def _table(self, node: int, parents: list[int]) -> float:
        from scipy.special import gammaln, xlogy

        rows, name, given = self._natural[node], self._names[node], tuple(self._names[p] for p in parents)
        states, strata = rows.schema[name].size, math.prod(float(rows.schema[p].size) for p in given)
        codes, size = joint_states(rows, given)
        table = np.bincount(codes * states + rows[name], rows.counts, size * states).reshape(size, states)
        totals = table.sum(axis=1)
        if self.method == "bic":
            likelihood = xlogy(table, table).sum() - xlogy(totals, totals).sum()
            return float(likelihood - self._price * strata * (states - 1))
        stratum, cell = 1 / strata, 1 / strata / states
        return float(
            (gammaln(table + cell) - gammaln(cell)).sum()
            - (gammaln(totals + stratum) - gammaln(stratum)).sum()
        )

    def _regression(self, node: int, parents: list[int]) -> float:
        own, given = self._columns[node], [column for parent in parents for column in self._columns[parent]]
        family = np.array(given + own, dtype=np.intp)
        spreads = np.linalg.cholesky(self._covariance(node)[family[:, None], family]).diagonal()[len(given) :]
        per_row = sum(map(math.log, spreads)) + len(own) * (1 + math.log(2 * math.pi)) / 2
        parameters = len(own) * (len(given) + 1) + len(own) * (len(own) + 1) / 2
        return -self._natural[node].total * per_row - self._price * parameters

    @cached_property
    def _blocks(self) -> list[np.ndarray]:
        """Each column as numbers: itself, or an indicator for every state that occurs but the first."""
        return [
            column[:, None] if name in self._continuous else column[:, None] == np.unique(column)[1:]
            for name, column in self.rows.columns.items()
        ]

    @cached_property
    def _columns(self) -> list[list[int]]:
        ends = np.cumsum([block.shape[1] for block in self._blocks])
        return [list(range(end - block.shape[1], end)) for block, end in zip(self._blocks, ends, strict=True)]

    def _covariance(self, node: int) -> np.ndarray:
        """Nodes that no experiment set share one matrix."""
        name = self._names[node] if self._names[node] in self.rows.intervened else None
        if name not in self._covariances:
            values = np.hstack(self._blocks, dtype=float)
            weights = self.rows.weights * (~self.rows.intervened[name] if name else 1)
            covariance = np.atleast_2d(np.cov(values.T, aweights=weights, ddof=0))
            spread = values.var(axis=0)
            self._covariances[name] = covariance + np.diag(RIDGE * np.where(spread > 0, spread, 1))
        return self._covariances[name]
