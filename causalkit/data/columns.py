"""The type of one column."""

from typing import Any, Literal

import numpy as np
import pandas as pd

from causalkit.data.variable import Variable
from causalkit.errors import DataError, QueryError
from causalkit.names import choose

MOST_LEVELS = 10
"""A column of whole numbers with more values than this is continuous."""


def read_column(
    name: str, values: Any, stated: str | None, declared: Variable | None
) -> tuple[Variable, np.ndarray]:
    """A column's variable and its encoded values."""
    if declared is not None:
        try:
            return declared, declared.encode(values)
        except (QueryError, ValueError) as error:
            raise DataError(f"Column {name} does not match the model. {error}") from None
    if stated is not None:
        choose(f"type for {name}", stated, ("discrete", "continuous", "text"), DataError)
    if np.ndim(values) > 1:
        array = np.array(values, dtype=np.float32)
        return Variable(name, "array", shape=array.shape[1:]), array
    column = pd.Series(values)
    if stated == "text":
        return Variable(name, "text"), column.to_numpy(dtype=object, copy=True)
    if stated == "discrete" or (stated is None and _looks_discrete(column)):
        return _discrete(name, column)
    numbers = Variable(name, "continuous").encode(column)
    return Variable(name, "continuous", support=_support(numbers[~np.isnan(numbers)])), numbers


def _looks_discrete(column: pd.Series) -> bool:
    if not pd.api.types.is_any_real_numeric_dtype(column):
        return True
    if column.iloc[:1000].nunique() > MOST_LEVELS:
        return False
    levels = np.asarray(column.dropna().unique(), dtype=float)
    return len(levels) <= MOST_LEVELS and bool((levels == levels.round()).all())


def _discrete(name: str, column: pd.Series) -> tuple[Variable, np.ndarray]:
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes, labels = column.cat.codes.to_numpy(), column.cat.categories
    else:
        codes, labels = pd.factorize(column, sort=True)
    states = [int(s) if isinstance(s, float) and s.is_integer() else s for s in labels.tolist()]
    return Variable(name, "discrete", tuple(states)), codes.astype(np.int32)


def _support(numbers: np.ndarray) -> Literal["real", "positive", "non-negative", "count"]:
    lowest = numbers.min(initial=np.inf)
    if lowest < 0:
        return "real"
    if (numbers == numbers.round()).all():
        return "count"
    return "positive" if lowest > 0 else "non-negative"
