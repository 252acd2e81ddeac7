"""The counts behind a formula: as seen, with empty cells filled in, and redrawn for an interval."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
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
        rows = data.distinct().occurring()
        gaps = np.column_stack([rows[node] == MISSING for node in rows.columns])
        if not gaps.any():
            return cls(rows, rows)
        ways = np.where(gaps, [float(rows.schema[node].size) for node in rows.columns], 1).prod(axis=1)
        order = np.argsort(ways, kind="stable")
        affordable = (ways[order] - 1).cumsum() <= MOST_COMPLETIONS
        rows = rows.take(order[affordable & ~gaps[order].all(axis=1)])
        return cls(rows, *_completions(rows))

    def with_copy(self, node: str, name: str) -> Counts:
        """The same counts, in which `name` is a second name for `node`."""

        copy = replace(self.rows.schema[node], name=name)
        rows, cells = (part.with_column(copy, part[node]) for part in (self.rows, self.cells))
        return Counts(rows, cells, self.fits)

    @cached_property
    def expected(self) -> np.ndarray:
        """The count of each cell, by maximum likelihood if values are missing at random."""
        if self.fits is None:
            return self.rows.weights
        independent = np.prod(
            [self.rows.tally([node])[self.cells[node]] + 0.5 for node in self.rows.columns], axis=0
        )
        return self._filled(self.rows.weights, independent, tolerance=1e-11 * self.rows.total)

    def tally(self, scope: tuple[str, ...]) -> np.ndarray:
        """The table of all the rows, with their empty cells filled in."""
        return self._summed(self.expected, scope)

    def redrawn(self, times: int, seed: int, width: int) -> Iterator[tuple[int, Tally]]:
        """Bayesian bootstraps of `tally` (Rubin 1981), as many at once as suit tables of `width` cells."""
        step = max(1, _CHUNK_CELLS // max(width, len(self.rows), len(self.cells)))
        rng, tolerance = np.random.default_rng(seed), math.sqrt(self.rows.total) / 100  # Of a standard error.
        for start in range(0, times, step):
            weights = rng.standard_gamma(self.rows.weights, (min(step, times - start), len(self.rows)))
            counts = weights if self.fits is None else self._filled(weights, self.expected, tolerance)
            yield len(counts), partial(self._with_extra_row, counts, rng)

    def _with_extra_row(
        self, counts: np.ndarray, rng: np.random.Generator, scope: tuple[str, ...]
    ) -> np.ndarray:
        """One more row, spread over each stratum, keeps one or two cases from looking certain."""
        drawn = self._summed(counts, scope)
        seen, filled = (tally(scope).sum(axis=-1, keepdims=True) for tally in (self.rows.tally, self.tally))
        row = np.divide(filled, seen, out=np.maximum(filled, 1), where=seen > 0)
        return drawn + row * rng.standard_gamma(1 / drawn.shape[-1], drawn.shape)

    def _summed(self, counts: np.ndarray, scope: tuple[str, ...]) -> np.ndarray:
        shape, batch = tuple(self.cells.schema[node].size for node in scope), counts.shape[:-1]
        size, tables = math.prod(shape), math.prod(batch)
        cells = np.ravel_multi_index([self.cells[node] for node in scope], shape)
        slots = np.arange(tables)[:, None] * size + cells
        return np.bincount(slots.ravel(), counts.ravel(), tables * size).reshape(batch + shape)

    def _filled(self, weights: np.ndarray, start: np.ndarray, tolerance: float) -> np.ndarray:
        """EM: share each row out among the cells that it may be, in proportion to their counts."""
        counts = start
        for _ in range(MOST_ITERATIONS):
            room = np.maximum(counts @ self.fits.T, np.finfo(float).tiny ** 0.5)
            counts, before = counts * ((weights / room) @ self.fits), counts
            if np.abs(counts - before).sum(axis=-1).max() < tolerance:
                break
        return counts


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
