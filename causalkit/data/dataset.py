"""Encoded rows."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from causalkit.data.variable import Schema, Variable

THIN_CELL = 5
"""A stratum with fewer rows than this says little about what happens in it."""


@dataclass(frozen=True, eq=False)
class Dataset:
    """A private, encoded copy of the user's rows.

    `counts` says how often each row occurred (None means once each). `intervened` marks, for a node,
    the rows in which an experiment set it. `clusters` numbers groups of rows that are not independent.
    """

    schema: Schema
    columns: Mapping[str, np.ndarray]
    counts: np.ndarray | None = None
    intervened: Mapping[str, np.ndarray] = field(default_factory=dict)
    clusters: np.ndarray | None = None

    def __len__(self) -> int:
        return len(next(iter(self.columns.values()), ()))

    def __getitem__(self, name: str) -> np.ndarray:
        return self.columns[name]

    @property
    def weights(self) -> np.ndarray:
        """How often each row occurred."""
        return np.ones(len(self)) if self.counts is None else self.counts

    @property
    def total(self) -> float:
        """The number of observations."""
        return float(len(self) if self.counts is None else self.counts.sum())

    @property
    def clustered(self) -> bool:
        return self.clusters is not None

    @property
    def incomplete(self) -> float:
        """The number of observations with an empty cell."""
        return float(self.weights @ ~self.present(self.schema))

    @property
    def fingerprint(self) -> str:
        """A hash that tells whether two data sets have the same rows in the same order, and no more."""
        digest = hashlib.sha256()
        flags = [self.intervened[name] for name in sorted(self.intervened)]
        for array in (*(self[name] for name in sorted(self.schema)), self.counts, self.clusters, *flags):
            if array is None or array.dtype == object:
                digest.update(ascii(array if array is None else list(map(str, array))).encode())
            else:
                # Adding 0 makes -0.0 into 0.0; `where` gives every NaN the same bits.
                digest.update(np.where(array == array, array + 0, np.nan).astype("<f8").tobytes())
        return digest.hexdigest()

    def has_gaps(self, name: str) -> bool:
        """Whether a column has an empty cell."""
        if name not in self._gaps:
            variable, column = self.schema[name], self[name]
            found = column.min(initial=0) < 0 if variable.discrete else not variable.present(column).all()
            self._gaps[name] = bool(found)
        return self._gaps[name]

    def span(self, name: str) -> tuple[float, float]:
        """The least and the greatest value of a continuous column."""
        return float(np.fmin.reduce(self[name])), float(np.fmax.reduce(self[name]))

    def present(self, names: Iterable[str]) -> np.ndarray:
        """Which rows have a value for every one of `names`."""
        present = np.ones(len(self), dtype=bool)
        for name in filter(self.has_gaps, names):
            present &= self.schema[name].present(self[name])
        return present

    def select(self, names: Iterable[str]) -> Dataset:
        """These columns alone."""
        columns = {name: self[name] for name in names}
        return replace(self, schema={name: self.schema[name] for name in columns}, columns=columns)

    def with_column(self, variable: Variable, values: np.ndarray) -> Dataset:
        """These rows with one more column, or with a new one in place of its namesake."""
        name = variable.name
        return replace(self, schema={**self.schema, name: variable}, columns={**self.columns, name: values})

    def take(self, rows: np.ndarray) -> Dataset:
        """These rows alone, given as positions or as a mask."""
        if rows.dtype == bool and rows.all():
            return self
        return Dataset(
            self.schema,
            {name: column[rows] for name, column in self.columns.items()},
            None if self.counts is None else self.counts[rows],
            {name: mask[rows] for name, mask in self.intervened.items()},
            None if self.clusters is None else self.clusters[rows],
        )

    def complete(self, names: Sequence[str]) -> Dataset:
        """These columns, in the rows that have all of them."""
        chosen = self.select(names)
        return chosen.take(chosen.present(names)) if any(map(self.has_gaps, names)) else chosen

    def natural(self, names: Iterable[str]) -> Dataset:
        """The rows in which no experiment set any of `names`."""
        masks = [self.intervened[name] for name in names if name in self.intervened]
        return self.take(~np.any(masks, axis=0)) if masks else self

    def split(self, *masks: np.ndarray) -> list[Dataset]:
        """The rows in groups in which the same nodes were set, and on which each of `masks` is constant."""
        flags = np.column_stack([np.zeros(len(self)), *masks, *self.intervened.values()])
        patterns, which = np.unique(flags, axis=0, return_inverse=True)
        return [self.take(which == number) for number in range(len(patterns))]

    def occurring(self) -> Dataset:
        """The rows whose count is not 0."""
        return self if self.counts is None else self.take(self.counts > 0)

    def expanded(self, most: float = math.inf) -> Dataset | None:
        """One row for each observation, or None if the counts are not whole or sum to more than `most`."""
        if self.counts is None:
            return self
        if (self.counts % 1).any() or self.total > most:
            return None
        return replace(self.take(np.arange(len(self)).repeat(self.counts.astype(int))), counts=None)

    def distinct(self) -> Dataset:
        """One row for each different row of these discrete columns, with its count."""
        keys = np.zeros(len(self), dtype=np.int64)
        for column in (*self.columns.values(), *self.intervened.values()):
            if keys.max(initial=0) > 2**31:
                keys = pd.factorize(keys)[0]
            keys = keys * (int(column.max(initial=0)) + 2) + column + 1
        _, first, which = np.unique(keys, return_index=True, return_inverse=True)
        return replace(self.take(first), counts=np.bincount(which, self.weights))

    def tally(self, names: Sequence[str]) -> np.ndarray:
        """How often each combination of these discrete columns occurs, with one axis for each."""
        if not names:
            return np.array(self.total)
        rows, shape = self.complete(names), [self.schema[name].size for name in names]
        cells = np.zeros(len(rows), dtype=np.min_scalar_type(-math.prod(shape) - 1))
        for name, size in zip(names, shape, strict=True):
            cells *= size
            cells += rows[name].astype(cells.dtype)
        return _bincount(cells, rows.counts, math.prod(shape)).reshape(shape).astype(float)

    def sparse(self, names: Sequence[str]) -> bool:
        """Whether strata of these discrete columns are so thin that a regression should stand in.

        A few empty cells among a handful of labels do not count: smoothing over those would hide a
        real lack of data.
        """
        variables = [self.schema[name] for name in names]
        cells = math.prod(variable.size for variable in variables)
        if len(names) > 1 and cells >= 32 and self.total < THIN_CELL * cells:
            return True
        scales = any(variable.numeric and variable.size > 2 for variable in variables)
        if len(names) < 2 or not (scales or cells >= 32) or self.total >= 50 * cells:
            return False
        return all(v.numeric for v in variables if not scales) and bool((self.tally(names) < THIN_CELL).any())

    def numbers(self, name: str) -> np.ndarray:
        """A numeric column as floats, with NaN for an empty cell."""
        return self.schema[name].numbers(self[name])

    def to_frame(self) -> pd.DataFrame:
        """The rows in the user's own labels."""
        return pd.DataFrame({name: self.schema[name].column(self[name]) for name in self.columns}, copy=False)

    @cached_property
    def _gaps(self) -> dict[str, bool]:
        return {}


def _bincount(cells: np.ndarray, counts: np.ndarray | None, size: int) -> np.ndarray:
    """`np.bincount`, which takes half the time when a long column of bytes is read two at a time."""
    if counts is not None or cells.itemsize > 1 or len(cells) < 200_000:
        return np.bincount(cells, counts, size)
    odd = len(cells) % 2
    pairs = np.bincount(cells[odd:].view(np.uint16), minlength=256 * size).reshape(size, 256)[:, :size]
    return pairs.sum(axis=0) + pairs.sum(axis=1) + np.bincount(cells[:odd], minlength=size)
