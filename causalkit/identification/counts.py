"""The counts behind a formula: as seen, with empty cells filled in, and redrawn for an interval."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from causalkit.data import MISSING, Dataset
from causalkit.identification.evaluation import Tally

MOST_COMPLETIONS = 200_000
"""The ways to fill in all the incomplete rows. Past this, the emptiest rows are left out."""

MOST_ITERATIONS = 2_000
_CHUNK_CELLS = 2**22


@dataclass(frozen=True, eq=False)
class Counts:
    """Distinct `rows` of discrete columns, the complete `cells` that they may be, and which `fits` which."""

    rows: Dataset
    cells: Dataset
    fits: Any = None
    """A sparse matrix, or None when the rows are complete and so are the cells themselves."""

    @classmethod
    def of(cls, data: Dataset) -> Counts:
        rows = data.distinct()
        rows = rows.take(rows.weights > 0)
        gaps = np.column_stack([rows[node] == MISSING for node in rows.columns])
        if not gaps.any():
            return cls(rows, rows)
        ways = np.where(gaps, [float(rows.schema[node].size) for node in rows.columns], 1).prod(axis=1)
        order = np.argsort(ways, kind="stable")
        affordable = (ways[order] - 1).cumsum() <= MOST_COMPLETIONS
        rows = rows.take(order[affordable & ~gaps.all(axis=1)[order]])
        return cls(rows, *_completions(rows))

    @cached_property
    def expected(self) -> np.ndarray:
        """The count of each cell, by maximum likelihood if values are missing at random."""
        if self.fits is None:
            return self.rows.weights
        independent = np.prod(
            [self.rows.tally([node])[self.cells[node]] + 0.5 for node in self.rows.columns], axis=0
        )
        return self._filled(self.rows.weights, independent, tolerance=1e-11)

    def redrawn(self, times: int, rng: np.random.Generator, width: int) -> Iterator[np.ndarray]:
        """Bayesian bootstraps of `expected` (Rubin 1981), as many at once as suit tables of `width` cells."""
        step = max(1, _CHUNK_CELLS // max(width, len(self.rows), len(self.cells)))
        for start in range(0, times, step):
            weights = rng.standard_gamma(self.rows.weights, (min(step, times - start), len(self.rows)))
            yield weights if self.fits is None else self._filled(weights, self.expected, tolerance=1e-5)

    def _filled(self, weights: np.ndarray, start: np.ndarray, tolerance: float) -> np.ndarray:
        """EM: share each row out among the cells that it may be, in proportion to their counts."""
        counts = start
        for _ in range(MOST_ITERATIONS):
            room = np.maximum(counts @ self.fits.T, np.finfo(float).tiny ** 0.5)
            counts, before = counts * ((weights / room) @ self.fits), counts
            if np.abs(counts - before).sum(axis=-1).max() < tolerance * self.rows.total:
                break
        return counts


@dataclass(frozen=True, eq=False)
class Tables:
    """Tables from `counts`. The axis of a node in `only` holds that one state, which keeps tables small."""

    counts: Counts
    only: Mapping[str, int]
    _seen: dict[tuple[str, ...], np.ndarray] = field(default_factory=dict)

    def shape(self, scope: tuple[str, ...]) -> tuple[int, ...]:
        return tuple(1 if node in self.only else self.counts.rows.schema[node].size for node in scope)

    def seen(self, scope: tuple[str, ...]) -> np.ndarray:
        """The tally of the rows that have all of these nodes."""
        if scope not in self._seen:
            self._seen[scope] = self._summed(self.counts.rows, self.counts.rows.weights, scope)
        return self._seen[scope]

    def expected(self, scope: tuple[str, ...]) -> np.ndarray:
        """The tally of all the rows, with their empty cells filled in."""
        if self.counts.fits is None:
            return self.seen(scope)
        return self._summed(self.counts.cells, self.counts.expected, scope)

    def redrawn(self, weights: np.ndarray, rng: np.random.Generator) -> Tally:
        """The tally of bootstrap `weights`, and one more row spread over each stratum.

        Without that row, a stratum of one or two cases would look certain.
        """

        def tally(scope: tuple[str, ...]) -> np.ndarray:
            drawn = self._summed(self.counts.cells, weights, scope)
            seen, filled = (table(scope).sum(axis=-1, keepdims=True) for table in (self.seen, self.expected))
            row = np.divide(filled, seen, out=np.maximum(filled, 1), where=seen > 0)
            return drawn + row * rng.standard_gamma(1 / drawn.shape[-1], drawn.shape)

        return tally

    def _summed(self, rows: Dataset, weights: np.ndarray, scope: tuple[str, ...]) -> np.ndarray:
        counted, cell = rows.present(scope), np.zeros(len(rows), dtype=np.int64)
        for node in scope:
            if node in self.only:
                counted &= rows[node] == self.only[node]
            else:
                cell = cell * rows.schema[node].size + rows[node]
        shape, batch = self.shape(scope), weights.shape[:-1]
        cells, tables = math.prod(shape), math.prod(batch)
        slots = np.arange(tables)[:, None] * cells + cell[counted]
        return np.bincount(slots.ravel(), weights[..., counted].ravel(), tables * cells).reshape(
            batch + shape
        )


def _completions(rows: Dataset) -> tuple[Dataset, Any]:
    """Each distinct way to fill in the rows, and the matrix of which row allows which."""
    from scipy.sparse import csr_array

    origin, table = np.arange(len(rows)), np.column_stack(list(rows.columns.values())).astype(np.int32)
    for column, node in enumerate(rows.columns):
        times = np.where(table[:, column] == MISSING, rows.schema[node].size, 1)
        origin, table = origin.repeat(times), table.repeat(times, axis=0)
        states = np.arange(len(table)) - (times.cumsum() - times).repeat(times)
        table[:, column] = np.where(table[:, column] == MISSING, states, table[:, column])
    cells, which = np.unique(table, axis=0, return_inverse=True)
    fits = csr_array((np.ones(len(origin)), (origin, which)), shape=(len(rows), len(cells)))
    return Dataset(rows.schema, dict(zip(rows.columns, cells.T, strict=True))), fits
