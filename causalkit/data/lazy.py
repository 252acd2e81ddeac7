"""Lazy DuckDB, Polars and Dask frames. Their engine does the counting, and only the counts are loaded."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd

from causalkit.data.columns import MOST_LEVELS, Encoded, read_column
from causalkit.data.dataset import Dataset
from causalkit.data.deferred import Deferred, Summary
from causalkit.data.frames import engine_errors, to_pandas
from causalkit.data.variable import Schema
from causalkit.errors import DataError
from causalkit.names import listing
from causalkit_adapters.progress import progress

MOST_LOADED_CELLS = 100_000_000
SMALL_JOINT = 100_000
"""Columns with no more combinations than this are counted together once, and the frame is then let go."""
SAMPLE = 10_000
_COUNT = "(count)"

Reader = Callable[..., Encoded]
"""`read_column`, with what is stated and declared of each column filled in."""


@engine_errors()
def collected(frame: Any, names: Sequence[str]) -> pd.DataFrame:
    """These columns row by row, for work that counts cannot do."""
    _check_size(_length(frame), names, "Only discrete columns can be counted in place")
    return _run(frame.select(*names))


@engine_errors()
def counted(frame: Any, names: Sequence[str], counts: str | None, reader: Reader) -> Dataset | None:
    """The rows as counts, made for each set of columns when first needed. None unless all are discrete."""
    sample = _run(frame.select(*names).head(SAMPLE))
    if sample.empty:
        raise DataError("The data have no rows.")
    if any(sample[n].nunique() > MOST_LEVELS and not reader(n, sample[n])[0].discrete for n in names):
        return None
    weight = nw.len() if counts is None else _checked_counts(frame, counts).sum()
    schema, gaps = {}, []
    for name in progress(names, "Reading columns"):
        schema[name], codes = reader(name, _grouped(frame, [name], weight)[name], tallied=True)
        if not schema[name].discrete:
            return None
        gaps += [name] if codes.min() < 0 else []
    empty = {name: _empty(name, frame.collect_schema()[name]) for name in gaps}
    if len(empty) == len(names):
        frame = frame.filter(~nw.all_horizontal(*empty.values(), ignore_nulls=True))
        gaps = [name for name in names if _length(frame.filter(empty[name]))]
    total = _scalar(frame, weight)
    if not total:
        raise DataError("The data have no rows with both a value and a count above 0.")
    fetch = lru_cache(maxsize=256)(_Counter(frame, schema, weight, _length(frame), total).fetch)
    if math.prod(variable.size for variable in schema.values()) <= SMALL_JOINT:
        return fetch(tuple(names))
    incomplete = (
        _scalar(frame.filter(nw.any_horizontal(*empty.values(), ignore_nulls=True)), weight) if gaps else 0
    )
    return _Counted(schema, Summary(total, incomplete, gaps, {}, "", counted=True), fetch)


class _Counted(Deferred):
    @property
    def fingerprint(self) -> str:
        """From the counts of neighbouring columns, as the engines share no hash of whole rows."""
        prints = [self.select(pair).fingerprint for pair in pairwise(self.schema)]
        return hashlib.sha256("".join(prints).encode()).hexdigest()


@dataclass(frozen=True, eq=False)
class _Counter:
    frame: Any
    schema: Schema
    weight: Any
    length: int
    total: float

    @engine_errors()
    def fetch(self, names: tuple[str, ...]) -> Dataset:
        """One row for each combination of these columns that occurs, with its count."""
        if not names:
            return Dataset({}, {}, np.array([self.total]))
        combinations = math.prod(self.schema[name].size + 1 for name in names)
        _check_size(
            min(combinations, self.length), names, "These have too many combinations to count together"
        )
        groups = _grouped(self.frame, names, self.weight)
        counts = groups[_COUNT].to_numpy(dtype=float)
        if not math.isclose(counts.sum(), self.total):
            raise DataError("The table has changed since it was first read. Fit the model again.")
        columns = {name: read_column(name, groups[name], declared=self.schema[name])[1] for name in names}
        # Engines return groups in any order; `distinct` sorts them, so that seeded results repeat.
        return Dataset({name: self.schema[name] for name in names}, columns, counts).distinct()


def _grouped(frame: Any, names: Sequence[str], weight: Any) -> pd.DataFrame:
    return _run(frame.group_by(*names).agg(weight.alias(_COUNT)))


def _checked_counts(frame: Any, counts: str) -> Any:
    weights = nw.col(counts).cast(nw.Float64)
    if not frame.collect_schema()[counts].is_numeric() or _length(
        frame.filter(weights.is_null() | ~weights.is_finite() | (weights < 0))
    ):
        raise DataError(f"counts= needs a number that is 0 or more in every row of column {counts}.")
    return nw.col(counts)


def _empty(name: str, dtype: Any) -> Any:
    column = nw.col(name)
    if dtype == nw.String:
        return column.is_null() | (column.str.strip_chars() == "")
    return column.is_null() | column.is_nan() if dtype.is_float() else column.is_null()


def _check_size(rows: int, names: Sequence[str], why: str) -> None:
    if rows * len(names) > MOST_LOADED_CELLS:
        raise DataError(
            f"This would load up to {rows:,} rows of {listing(names, most=6)} from a lazy frame; the limit "
            f"is {MOST_LOADED_CELLS:,} cells. {why}. Bin, sample or drop columns in the frame, or collect it "
            "yourself."
        )


def _length(frame: Any) -> int:
    return int(_scalar(frame, nw.len()))


def _scalar(frame: Any, expression: Any) -> float:
    return float(np.nan_to_num(_run(frame.select(expression.alias(_COUNT)))[_COUNT].astype(float).sum()))


def _run(frame: Any) -> pd.DataFrame:
    options = {"engine": "streaming"} if frame.implementation.is_polars() else {}
    return to_pandas(frame.collect(**options))
