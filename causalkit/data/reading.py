"""From a user's table to a `Dataset`."""

import os
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pandas as pd

from causalkit.data.columns import Encoded, read_column
from causalkit.data.dataset import Dataset
from causalkit.data.frames import Frame
from causalkit.data.variable import Schema
from causalkit.errors import DataError
from causalkit.names import Names, as_names, choose

MOST_THREADS = 4


def read(
    data: Any,
    nodes: Names | None = None,
    *,
    types: Mapping[str, str] | None = None,
    counts: Any = None,
    intervened: Any = (),
    clusters: Any = None,
    declared: Schema | None = None,
    defer: bool = False,
) -> Dataset:
    """Encode the columns `nodes` of a frame or a dict of arrays; by default, all that hold data.

    `counts` and `clusters` are column names or arrays. `intervened` names the nodes that an experiment
    set in every row, or maps each to a true/false column (a name or an array). `declared` holds what
    kernels have settled, and `types` overrides what the other columns are taken to be. With `defer`, a
    lazy frame is counted one set of columns at a time, as each is needed. A row with no value is no row.
    """
    if isinstance(data, Dataset):
        return data if nodes is None else data.select(as_names(nodes))
    if not isinstance(types, Mapping | None):
        raise DataError(f"types= maps columns to types, as in {{'dose': 'continuous'}}, not {types!r}.")
    frame, stated, settled = Frame(data), {str(n): t for n, t in (types or {}).items()}, declared or {}
    flags = intervened if isinstance(intervened, Mapping) else dict.fromkeys(as_names(intervened), True)
    spent = _spent(
        frame, [("counts", counts), ("clusters", clusters), *(("intervened", f) for f in flags.values())]
    )
    names = [name for name in frame.names if name not in spent] if nodes is None else as_names(nodes)
    if not names:
        raise DataError("The data have no columns to read.")
    frame.require(needed := list(dict.fromkeys([*names, *spent])))
    for name in stated:
        choose("column in types=", name, frame.names, DataError)
    for name in flags:
        choose("node in intervened=", name, names, DataError)

    def reader(name: str, values: Any, tallied: bool = counts is not None) -> Encoded:
        return read_column(name, values, stated.get(name), settled.get(name), tallied)

    if frame.lazy:
        from causalkit.data import lazy

        countable = not flags and clusters is None and isinstance(counts, str | None)
        if countable and (rows := lazy.counted(frame.source, names, counts, reader)) is not None:
            return rows if defer else rows.select(names)
        frame = Frame(lazy.collected(frame.source, needed))
    table = frame.columns(needed)
    _check_alike(table)
    return _assembled(_encoded(table, names, reader), table, counts, flags, clusters)


def _encoded(table: Mapping[str, Any], names: Sequence[str], reader: Callable[..., Encoded]) -> Dataset:
    """Long columns are read side by side: hashing text is most of a fit, and Arrow lets go of the GIL."""
    with ThreadPoolExecutor(min(MOST_THREADS, os.cpu_count() or 1)) as pool:
        each = pool.map if len(table[names[0]]) >= 200_000 else map
        variables, columns = zip(*each(reader, names, [table[name] for name in names]), strict=True)
    return Dataset(dict(zip(names, variables, strict=True)), dict(zip(names, columns, strict=True)))


def _spent(frame: Frame, options: Sequence[tuple[str, Any]]) -> list[str]:
    """The columns that options name, which describe the rows and are no nodes."""
    named = [(option, source) for option, source in options if isinstance(source, str)]
    for option, source in named:
        choose(f"column in {option}=", source, frame.names, DataError)
    return [source for _, source in named]


def _check_alike(table: Mapping[str, Any]) -> None:
    """Every column must have the same rows, and some."""
    lengths = {}
    for name, column in table.items():
        try:
            lengths[name] = len(column)
        except TypeError:
            raise DataError(f"Column {name} must hold one value for each row, not {column!r}.") from None
        _check_order(f"Column {name}", column, table)
    shortest, longest = (pick(lengths, key=lengths.__getitem__) for pick in (min, max))
    if not lengths[longest]:
        raise DataError("The data have no rows. Check the file, and any filter that was applied to it.")
    if lengths[shortest] < lengths[longest]:
        raise DataError(
            f"Every column needs the same rows, but {longest} has {lengths[longest]:,} "
            f"and {shortest} has {lengths[shortest]:,}."
        )


def _check_order(what: str, values: Any, table: Mapping[str, Any]) -> None:
    """Rows are matched by position, where pandas would match a reordered Series by label."""
    first = next((column for column in table.values() if isinstance(column, pd.Series)), None)
    if first is None or not isinstance(values, pd.Series) or values.index.equals(first.index):
        return
    if len(values) == len(first) and values.index.isin(first.index).all():
        raise DataError(
            f"{what} has the same index as the other columns, in another order. "
            "Match them by label with .reindex(), or by position with .to_numpy()."
        )


def _assembled(
    rows: Dataset, table: Mapping[str, Any], counts: Any, flags: Mapping[str, Any], clusters: Any
) -> Dataset:
    """The rows that hold a value, with what the options say of each."""
    kept = np.ones(len(rows), dtype=bool)
    if all(map(rows.has_gaps, rows.schema)):
        kept = np.any([_has_value(rows, name) for name in rows.schema], axis=0)

    def column(option: str, source: Any) -> pd.Series:
        values = (
            table[source] if isinstance(source, str) else np.ones(len(rows)) if source is True else source
        )
        _check_order(f"{option}=", values, table)
        if np.ndim(values) != 1 or len(values) != len(rows):
            raise DataError(f"{option}= needs a column name, or a value for each of the {len(rows):,} rows.")
        return pd.Series(values, name=source if isinstance(source, str) else None)[kept]

    rows = Dataset(
        rows.schema,
        rows.take(kept).columns,
        None if counts is None else _amounts("counts", column("counts", counts)),
        {name: _amounts("intervened", column("intervened", flag)) > 0 for name, flag in flags.items()},
        None if clusters is None else _groups(column("clusters", clusters)),
    )
    if not rows.total:
        raise DataError("The data have no rows with both a value and a count above 0.")
    return rows


def _has_value(rows: Dataset, name: str) -> np.ndarray:
    """An image with a few empty pixels is incomplete, not absent."""
    if rows.schema[name].shape:
        return ~np.isnan(rows[name]).reshape(len(rows), -1).all(axis=1)
    return rows.present([name])


def _amounts(option: str, column: pd.Series) -> np.ndarray:
    numbers = pd.to_numeric(column, errors="coerce").to_numpy(dtype=float, na_value=np.nan, copy=True)
    if len(wrong := np.flatnonzero(~(np.isfinite(numbers) & (numbers >= 0)))):
        where = "it" if column.name is None else f"column {column.name}"
        raise DataError(
            f"{option}= needs a number that is 0 or more in every row, and {where} holds "
            f"{column.iloc[wrong[0]]} in row {column.index[wrong[0]]}. Correct or drop such rows."
        )
    return numbers


def _groups(column: pd.Series) -> np.ndarray:
    if column.hasnans:
        raise DataError(f"clusters= needs a label in every row, and row {column.isna().idxmax()} has none.")
    return pd.factorize(column)[0]
