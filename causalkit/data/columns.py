"""The type of one column, and its values in that type's encoding."""

from decimal import Decimal
from numbers import Real
from typing import Any, Literal

import numpy as np
import pandas as pd

from causalkit.data import ambiguity
from causalkit.data.variable import MISSING, Variable
from causalkit.errors import DataError, QueryError
from causalkit.names import choose

MOST_LEVELS = 10
"""A column of whole numbers with more values than this is continuous."""
MOST_STATES = 100_000
TYPES = ("discrete", "continuous", "text")

Encoded = tuple[Variable, np.ndarray]


def read_column(
    name: str, values: Any, stated: str | None = None, declared: Variable | None = None, tallied: bool = False
) -> Encoded:
    """A column's variable and its encoded values.

    `stated` is the user's word on its type, which settles every doubt. `declared` is what a kernel needs
    it to be; a discrete one with no states takes them from the data. `tallied` rows stand for several each.
    """
    if stated is not None:
        choose(f"type for {name}", stated, TYPES, DataError)
    try:
        if (declared and declared.shape) or np.ndim(values) > 1:
            return _array(name, values, declared)
        if np.ndim(values) == 0:
            raise DataError(f"Column {name} must hold one value for each row, not {values!r:.80}.")
        column = _plain(pd.Series(values, copy=False))
        wanted = declared.type if declared else stated
        if wanted == "text":
            return Variable(name, "text"), column.to_numpy(dtype=object, copy=True)
        if wanted == "continuous" or (wanted is None and _looks_continuous(column)):
            return _continuous(name, column, stated, declared, doubt=wanted is None and not tallied)
        codes, labels = _factorised(name, column)
    except (TypeError, ValueError, OverflowError, NotImplementedError) as error:
        raise DataError(
            f"Column {name} must hold one number or label in each cell ({error}). "
            "For images or vectors, pass a dict of arrays with the rows along the first axis."
        ) from None
    if declared and declared.states:
        return declared, _matched(declared, codes, labels)
    if not labels:
        raise _empty(name)
    if stated is None and not _holds_numbers(column):
        _check_text(name, column, labels, guessed=declared is None, tallied=tallied)
    return Variable(name, "discrete", tuple(labels)), codes


def _plain(column: pd.Series) -> pd.Series:
    """The column with its numbers in a numpy array, however they were stored."""
    if isinstance(column.dtype, pd.SparseDtype):
        column = column.sparse.to_dense()
    if isinstance(column.dtype, pd.ArrowDtype) and hasattr(column.dtype.pyarrow_dtype, "ordered"):
        return column.array.__arrow_array__().to_pandas()
    if column.dtype == object:
        first = next((cell for cell in column.to_numpy() if np.ndim(cell) or not pd.isna(cell)), None)
        if not isinstance(first, Real | Decimal) or isinstance(first, bool):
            return column
        if not all(isinstance(cell, Real | Decimal) for cell in column.dropna().unique()):
            return column
    elif isinstance(column.dtype, np.dtype) or not _holds_numbers(column):
        return column
    whole = pd.api.types.infer_dtype(column) == "integer" and not column.hasnans
    return pd.Series(column.to_numpy(np.int64) if whole else column.to_numpy(float, na_value=np.nan))


def _holds_numbers(column: pd.Series) -> bool:
    labelled = isinstance(column.dtype, pd.CategoricalDtype | pd.StringDtype)
    return not labelled and pd.api.types.is_any_real_numeric_dtype(column.dtype)


def _looks_continuous(column: pd.Series) -> bool:
    if not _holds_numbers(column):
        return False
    numbers = column.to_numpy()
    if numbers.dtype.kind != "f" and int(numbers.max()) - int(numbers.min()) < MOST_LEVELS:
        return False
    for part in (numbers[:1000], numbers):
        levels = pd.unique(part).astype(float)
        levels = levels[~np.isnan(levels)]
        if len(levels) > MOST_LEVELS or (levels != levels.round()).any():
            return True
    return False


def _continuous(
    name: str, column: pd.Series, stated: str | None, declared: Variable | None, doubt: bool
) -> Encoded:
    if _holds_numbers(column):
        numbers = column.to_numpy(dtype=float, copy=True)
    else:
        numbers = _converted(name, column, allowed=stated is not None or _categorical(column))
    ambiguity.check_finite(name, numbers)
    if declared:
        return declared, numbers
    present = numbers[~np.isnan(numbers)]
    if not len(present):
        raise _empty(name)
    support = _support(present)
    if doubt and support == "count":
        ambiguity.check_not_serial(name, present)
    return Variable(name, "continuous", support=support), numbers


def _converted(name: str, column: pd.Series, allowed: bool) -> np.ndarray:
    """Booleans as numbers; and text too, if that is `allowed` and it reads in only one way."""
    codes, labels = _labelled(column)
    if not all(isinstance(label, Real) for label in labels):
        ambiguity.check_not_dates(name, labels)
        if not allowed or pd.to_numeric(pd.Series(labels, dtype=object), errors="coerce").hasnans:
            raise DataError(ambiguity.as_text(name, labels))
    return np.array([*labels, np.nan], dtype=float)[codes]


def _support(numbers: np.ndarray) -> Literal["real", "positive", "non-negative", "count"]:
    lowest = numbers.min()
    if lowest < 0:
        return "real"
    if (numbers == numbers.round()).all():
        return "count"
    return "positive" if lowest > 0 else "non-negative"


def _factorised(name: str, column: pd.Series) -> tuple[np.ndarray, list[Any]]:
    if column.dtype.kind in "fc":
        ambiguity.check_finite(name, column.to_numpy())
    codes, labels = _small_integers(column) or _labelled(column)
    if len(labels) > MOST_STATES:
        raise DataError(
            f"Column {name} has {len(labels):,} states; the limit is {MOST_STATES:,}. "
            "If it is an identifier, leave it out. If not, group its values."
        )
    if any(isinstance(label, complex) for label in labels):
        raise DataError(f"Column {name} holds complex numbers. Split it into two real columns.")
    return codes, labels


def _small_integers(column: pd.Series) -> tuple[np.ndarray, list[Any]] | None:
    """Codes by subtraction, which is several times faster than hashing."""
    if column.dtype.kind not in "iu":
        return None
    numbers = column.to_numpy()
    low, high = int(numbers.min()), int(numbers.max())
    if high - low > 255 or max(-low, high) >= 2**31:
        return None
    codes = np.subtract(numbers, low, dtype=np.int32, casting="unsafe")
    # Most columns show every value in their first rows, which spares a count of the rest.
    seen = np.bincount(codes[:10_000], minlength=high - low + 1) > 0
    seen = seen if seen.all() else np.bincount(codes) > 0
    labels = [low + int(offset) for offset in np.flatnonzero(seen)]
    return codes if seen.all() else (seen.cumsum(dtype=np.int32) - 1)[codes], labels


def _labelled(column: pd.Series) -> tuple[np.ndarray, list[Any]]:
    """Codes and labels: in a categorical's own order, and otherwise sorted. Blank text is an empty cell."""
    if _categorical(column):
        codes, found = column.array.codes, column.cat.categories.tolist()
    else:
        codes, uniques = pd.factorize(column)
        found = uniques.tolist()
    found = [label.item() if isinstance(label, np.number | np.bool_ | np.str_) else label for label in found]
    found = [int(label) if isinstance(label, float) and label.is_integer() else label for label in found]
    order = [code for code, label in enumerate(found) if not isinstance(label, str) or label.strip()]
    if not _categorical(column):
        order.sort(key=lambda code: (isinstance(found[code], str), found[code]))
    if order == list(range(len(found))):
        return codes.astype(np.int32), found
    recoded = np.full(len(found) + 1, MISSING, dtype=np.int32)
    recoded[order] = range(len(order))
    return recoded.take(codes), [found[code] for code in order]


def _categorical(column: pd.Series) -> bool:
    return isinstance(column.dtype, pd.CategoricalDtype)


def _matched(declared: Variable, codes: np.ndarray, labels: list[Any]) -> np.ndarray:
    """The codes of the declared states. A category that no row uses need not be one."""
    used = np.bincount(codes + 1, minlength=len(labels) + 1)[1:]
    try:
        found = [declared.code(label) if rows else MISSING for label, rows in zip(labels, used, strict=True)]
    except QueryError as error:
        raise DataError(f"Column {declared.name} does not match the model. {error}") from None
    return np.array([*found, MISSING], dtype=np.int32).take(codes)


def _check_text(name: str, column: pd.Series, labels: list[Any], guessed: bool, tallied: bool) -> None:
    """A categorical, like a discrete kernel, says that numbers and dates are labels."""
    if guessed and not _categorical(column):
        ambiguity.check_not_dates(name, labels)
        if any(isinstance(label, str) for label in labels):
            ambiguity.check_not_numbers(name, labels)
    if len(labels) > ambiguity.FEW and not tallied:
        ambiguity.check_not_keys(name, column.nunique(), column.count())
    ambiguity.check_labels(name, labels)


def _array(name: str, values: Any, declared: Variable | None) -> Encoded:
    array = np.asarray(values, dtype=np.float32).copy()
    ambiguity.check_finite(name, array)
    if declared and declared.shape != array.shape[1:]:
        raise DataError(
            f"Column {name} has rows of shape {array.shape[1:]}, but in the model it is {declared}."
        )
    return declared or Variable(name, "array", shape=array.shape[1:]), array


def _empty(name: str) -> DataError:
    return DataError(
        f"Column {name} is empty. Leave it out, or if {name} was not measured, "
        f"say so with Graph(..., latent={name!r})."
    )
