"""The columns from which regressions are built. None depends on the data's units."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from causalkit.data import Dataset

Values = Mapping[str, np.ndarray]
Factor = tuple[str, int]
"""A node, and which of its columns."""
Term = tuple[Factor, ...]
"""A product of columns. The empty one is the intercept."""

WAVES, STEPS = 8, 256
QUANTILES = (0.003, 0.02, 0.085, 0.246, 0.5, 0.754, 0.915, 0.98, 0.997)
"""Evenly spaced for a normal variable, and closer together wherever a skewed one is crowded."""
LARGEST_SQUARE = 50
"""In standard units, so that one wild value cannot take over the square's coefficient."""
CHUNK = 8192
"""Rows are multiplied this many at a time, which keeps temporary arrays in the processor's cache."""


@dataclass(frozen=True, eq=False)
class Smooth:
    """The columns of a continuous node: a line, a square, and cosine waves along its quantiles.

    After those `size` columns comes a step at each of `cuts`.
    """

    centre: float
    spread: float
    knots: np.ndarray
    cuts: np.ndarray
    labels: tuple[str, ...]
    """A name for each column that is a main effect. These come first."""
    size = 2 + WAVES
    numeric = True

    def columns(self, values: np.ndarray, which: Sequence[int], dtype: type = float) -> list[np.ndarray]:
        line: np.ndarray = ((values - self.centre) / self.spread).astype(dtype, copy=False)
        if any(1 < k < self.size for k in which):
            angle: np.ndarray = np.interp(values, self.knots, np.linspace(0, np.pi, len(self.knots)))
            angle = angle.astype(dtype, copy=False)

        def column(k: int) -> np.ndarray:
            if k < 2:
                return np.minimum(line * line, LARGEST_SQUARE) if k else line
            return np.cos((k - 1) * angle) if k < self.size else (values > self.cuts[k - self.size]) - 0.5

        return list(map(column, which))

    def best_step(self, values: np.ndarray, residuals: np.ndarray) -> int:
        """The column of the step that has the largest sum of residuals to one side."""
        bins = np.bincount(np.searchsorted(self.cuts, values), residuals, len(self.cuts) + 1)
        return self.size + int(np.abs(bins[:-1].cumsum()).argmax())


@dataclass(frozen=True, eq=False)
class Tabled:
    """The columns of a discrete node, by state: indicators and, for a scale, a line and a square first."""

    table: np.ndarray
    labels: tuple[str, ...]
    numeric: bool

    @property
    def size(self) -> int:
        return len(self.table)

    def columns(self, values: np.ndarray, which: Sequence[int], dtype: type = float) -> list[np.ndarray]:
        return [self.table[k].astype(dtype)[values] for k in which]


class Basis:
    """The columns of each of `nodes`. Of the `treatments`, none is taken for a scale.

    A node that `earlier` has keeps its columns, so that a term means the same in both.
    """

    def __init__(
        self,
        rows: Dataset,
        nodes: Iterable[str],
        treatments: Collection[str] = (),
        stepless: Collection[str] = (),
        earlier: Basis | None = None,
    ) -> None:
        def columns(node: str) -> Smooth | Tabled:
            if earlier and node in earlier.nodes:
                return earlier.nodes[node]
            return (
                _tabled(rows, node, node in treatments) if rows.schema[node].discrete else _smooth(rows, node)
            )

        self.stepless = stepless
        self.nodes: dict[str, Smooth | Tabled] = {node: columns(node) for node in nodes}

    def lines(self, nodes: Iterable[str]) -> list[Term]:
        """The main effects."""
        return [((node, k),) for node in nodes for k in range(len(self.nodes[node].labels))]

    def squares(self, nodes: Iterable[str]) -> list[Term]:
        return [((node, 1),) for node in nodes if self.nodes[node].numeric]

    def factors(self, nodes: Iterable[str]) -> list[Factor]:
        """Every column of these nodes."""
        return [(node, k) for node in nodes for k in range(self.nodes[node].size)]

    def labels(self, nodes: Iterable[str]) -> list[str]:
        """The names of `lines`."""
        return [label for node in nodes for label in self.nodes[node].labels]

    def curves(self, nodes: Sequence[str], rows: float) -> list[Term]:
        """A series in each node that lengthens with the fifth root of the number of rows."""
        width = max(round(rows ** (1 / 5) / max(len(nodes), 1)), 2)
        return [(factor,) for factor in self.factors(nodes) if factor[1] < width]

    def steps(self, nodes: Iterable[str], values: Values, residuals: np.ndarray) -> list[Term]:
        """For each continuous node but the `stepless`, the step that goes most with `residuals`."""
        smooth = {node: columns for node in nodes if isinstance(columns := self.nodes[node], Smooth)}
        return [
            ((node, columns.best_step(values[node], residuals)),)
            for node, columns in smooth.items()
            if node not in self.stepless
        ]

    def roughness(self, term: Term) -> int:
        """How fast the waves in a term are, times its number of factors. A step counts as the fastest."""
        return len(term) * sum(
            min(k, WAVES) for node, k in term if k > 1 and isinstance(self.nodes[node], Smooth)
        )

    def design(self, terms: Sequence[Term], values: Values, dtype: type = float) -> np.ndarray:
        """One row for each term, and one column for each row of `values`."""
        needed: dict[str, list[int]] = {}
        for node, k in dict.fromkeys(factor for term in terms for factor in term):
            needed.setdefault(node, []).append(k)
        design: np.ndarray = np.ones((len(terms), len(next(iter(values.values())))), dtype)
        for rows in chunks(design.shape[1]):
            columns = {
                (node, k): column
                for node, ks in needed.items()
                for k, column in zip(ks, self.nodes[node].columns(values[node][rows], ks, dtype), strict=True)
            }
            for row, term in zip(design[:, rows], terms, strict=True):
                for factor in term:
                    row *= columns[factor]
        return design


def chunks(length: int) -> Iterator[slice]:
    return (slice(start, start + CHUNK) for start in range(0, length, CHUNK))


def products(first: Iterable[Term], second: Sequence[Term]) -> list[Term]:
    """Each of the first terms times each of the second."""
    return [tuple(sorted(a + b)) for a in first for b in second]


def part(term: Term, nodes: Collection[str]) -> Term:
    """The factors of `term` that belong to `nodes`."""
    return tuple(factor for factor in term if factor[0] in nodes)


def _smooth(rows: Dataset, node: str) -> Smooth | Tabled:
    values = rows[node]
    if values.min() == values.max():
        return Tabled(np.empty((0, 0)), (), False)
    centre = float(np.average(values, weights=rows.counts))
    spread = float(np.sqrt(np.average((values - centre) ** 2, weights=rows.counts)))
    levels = np.concatenate([QUANTILES, np.arange(1, STEPS) / STEPS])
    if rows.counts is None:
        quantiles = np.sort(values)[np.ceil(levels * len(values)).astype(int) - 1]
    else:
        quantiles = np.quantile(values, levels, weights=rows.counts, method="inverted_cdf")
    knots, cuts = map(np.unique, np.split(quantiles, [len(QUANTILES)]))
    return Smooth(centre, spread, knots, cuts, (node,))


def _tabled(rows: Dataset, node: str, by_level: bool) -> Tabled:
    variable = rows.schema[node]
    shares = np.bincount(rows[node], rows.counts, variable.size) / rows.total
    seen = np.flatnonzero(shares)
    indicators = np.equal.outer(seen, np.arange(variable.size)) - shares[seen, None]
    if by_level or not variable.numeric or len(seen) < 3:
        return Tabled(indicators[1:], tuple(f"{node}={variable.states[code]}" for code in seen[1:]), False)
    line = variable.numbers(np.arange(variable.size))
    line = line - shares @ line
    line /= np.sqrt(shares @ line**2)
    return Tabled(np.vstack([line, line**2, indicators]), (node,), True)
