"""Python values as JSON and arrays, and back with their types. Nothing in a file can name code."""

import datetime
import math
from collections.abc import Callable, Mapping
from dataclasses import asdict
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from causalkit.data import Variable
from causalkit.errors import ModelError

TAG = "$"

# For each tag: the type, its parts, and the way back from them. A subclass comes before its base.
_FORMS: dict[str, tuple[Any, Callable[[Any], Any], Callable[[Any], Any]]] = {
    "float": (float, lambda number: str(float(number)), float),
    "tuple": (tuple, list, tuple),
    "set": (set | frozenset, lambda items: sorted(items, key=str), frozenset),
    "pairs": (Mapping, lambda mapping: [list(pair) for pair in mapping.items()], dict),
    "objects": (np.ndarray, np.ndarray.tolist, lambda cells: np.array(cells, dtype=object)),
    "variable": (Variable, asdict, lambda fields: Variable(**fields)),
    "interval": (pd.Interval, lambda span: [span.left, span.right, span.closed], lambda p: pd.Interval(*p)),
    "timestamp": (datetime.datetime, lambda moment: moment.isoformat(), pd.Timestamp),
    "date": (datetime.date, datetime.date.isoformat, datetime.date.fromisoformat),
    "duration": (datetime.timedelta, lambda duration: pd.Timedelta(duration).isoformat(), pd.Timedelta),
    "period": (pd.Period, lambda period: [str(period), period.freqstr], lambda parts: pd.Period(*parts)),
    "decimal": (Decimal, str, Decimal),
    "index": (
        pd.Index,
        lambda index: [index.tolist(), list(index.names)],
        lambda parts: pd.Index(parts[0], tupleize_cols=len(parts[1]) > 1).set_names(parts[1]),
    ),
}


class Unsavable(ModelError):
    """A value is neither data nor made of data."""


def pack(value: Any, arrays: list[np.ndarray]) -> Any:
    """`value` as JSON. Its arrays are appended to `arrays`, and named by their position there."""
    if isinstance(value, np.number | np.bool_):
        value = value.item()
    if value is None or isinstance(value, str | int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    if isinstance(value, list):
        return [pack(item, arrays) for item in value]
    if isinstance(value, Mapping) and all(isinstance(key, str) and key != TAG for key in value):
        return {key: pack(item, arrays) for key, item in value.items()}
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        arrays.append(value)
        return {TAG: "array", "of": len(arrays) - 1}
    for tag, (kind, parts, _) in _FORMS.items():
        if isinstance(value, kind):
            return {TAG: tag, "of": pack(parts(value), arrays)}
    raise Unsavable(
        f"Cannot save {value!r}, a {type(value).__name__}. If it is a state, use text or a number in its "
        "place."
    )


def is_data(value: Any) -> bool:
    try:
        pack(value, [])
    except Unsavable:
        return False
    return True


def unpack(packed: Any, array: Callable[[int], np.ndarray]) -> Any:
    """The value that `pack` was given. `array` reads an array by its position."""
    if isinstance(packed, list):
        return [unpack(item, array) for item in packed]
    if not isinstance(packed, dict):
        return packed
    if TAG not in packed:
        return {key: unpack(item, array) for key, item in packed.items()}
    restore = array if packed[TAG] == "array" else _FORMS[packed[TAG]][2]
    return restore(unpack(packed["of"], array))
