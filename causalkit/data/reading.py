"""From a user's table to a `Dataset`."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from causalkit.data.columns import read_column
from causalkit.data.dataset import Dataset
from causalkit.data.variable import Schema
from causalkit.errors import DataError
from causalkit.names import Names, as_names, choose, unknown


def read(
    data: Any,
    nodes: Names | None = None,
    *,
    types: Mapping[str, str] | None = None,
    counts: Any = None,
    intervened: Any = (),
    clusters: Any = None,
    declared: Schema | None = None,
) -> Dataset:
    """Encode the columns `nodes` of a frame or a dict of arrays; by default, all that hold data.

    `counts` and `clusters` are column names or arrays. `intervened` names the nodes that an experiment set in every
    row, or maps each to a true/false column (a name or an array). `declared` holds the variables that
    are already settled, and `types` overrides what the others are taken to be.
    """
    if isinstance(data, Dataset):
        return data if nodes is None else data.select(as_names(nodes))
    if not isinstance(data, pd.DataFrame | Mapping):
        raise DataError(f"The data must be a data frame or a dict of arrays, not {type(data).__name__}.")
    table = {str(name): column for name, column in data.items()}
    flags = intervened if isinstance(intervened, Mapping) else dict.fromkeys(as_names(intervened), True)
    spent = [source for source in (counts, clusters, *flags.values()) if isinstance(source, str)]
    names = [name for name in table if name not in spent] if nodes is None else as_names(nodes)
    for name in names:
        if name not in table:
            raise DataError(
                f"{unknown('column', name, table)} Rename the column, or if {name} was not measured, "
                f"say so with Graph(..., latent={name!r})."
            )
    types, declared = types or {}, declared or {}
    for name in types:
        choose("column in types=", name, table, DataError)
    for name in flags:
        choose("node in intervened=", name, names, DataError)

    read_columns = {n: read_column(n, table[n], types.get(n), declared.get(n)) for n in names}
    lengths = {len(column) for _, column in read_columns.values()}
    if len(lengths) != 1 or lengths == {0}:
        raise DataError(f"The data must have rows, and as many in each column; found {sorted(lengths)}.")
    [length] = lengths
    return Dataset(
        {name: variable for name, (variable, _) in read_columns.items()},
        {name: column for name, (_, column) in read_columns.items()},
        None if counts is None else _per_row("counts", counts, table, length),
        {name: _per_row("intervened", flag, table, length) > 0 for name, flag in flags.items()},
        None if clusters is None else _clusters(clusters, table, length),
    )


def _clusters(source: Any, table: Mapping[str, Any], length: int) -> np.ndarray:
    if isinstance(source, str):
        choose("column in clusters=", source, table, DataError)
        source = table[source]
    codes = pd.factorize(pd.Series(source))[0]
    if len(codes) != length or (codes < 0).any():
        raise DataError(f"clusters= needs a label for each of the {length} rows.")
    return codes


def _per_row(option: str, source: Any, table: Mapping[str, Any], length: int) -> np.ndarray:
    if isinstance(source, str):
        choose(f"column in {option}=", source, table, DataError)
        source = table[source]
    values = np.ones(length) if source is True else np.array(source, dtype=float)
    if values.shape != (length,) or not (np.isfinite(values) & (values >= 0)).all():
        raise DataError(f"{option}= needs a number that is 0 or more for each of the {length} rows.")
    return values
