"""Columns that would mislead a search."""

import numpy as np
import pandas as pd

from causalkit.data import Dataset
from causalkit.dependence.correlation import correlations
from causalkit.errors import DataError
from causalkit.names import listing

FEWEST_FOR_IDENTIFIER = 20
COLLINEAR = 1e-10
"""Standardised columns are collinear when a combination of them has less variance than this."""


def constants(rows: Dataset) -> list[str]:
    """The columns that never vary."""
    return [name for name in rows.columns if _distinct(rows, name) < 2]


def refuse_misleading(rows: Dataset, typed: set[str]) -> None:
    """Refuse identifiers, and columns that others determine: given the others, those test as independent.

    A column in `typed` had its type stated, so it is not taken for an identifier.
    """
    for name, variable in rows.schema.items():
        if variable.type not in ("discrete", "continuous"):
            raise DataError(f"Discovery needs labels or numbers, and {name} is {variable}. Drop that column.")
        if name not in typed and _is_identifier(rows, name):
            raise DataError(
                f"{name} looks like an identifier: it has {_distinct(rows, name):,} values in {len(rows):,} "
                f"rows. Drop that column, or keep it with types={{{name!r}: {variable.type!r}}}."
            )
    _refuse_duplicates(rows)
    _refuse_collinear(rows)


def refuse_missing(rows: Dataset, job: str, advice: str) -> None:
    gappy = [name for name in rows.columns if not rows.present([name]).all()]
    if gappy:
        raise DataError(
            f"{job} needs complete rows, and there are missing cells in {listing(gappy)}. {advice}"
        )


def _distinct(rows: Dataset, name: str) -> int:
    return len(pd.unique(rows[name][rows.present([name])].ravel()))


def _is_identifier(rows: Dataset, name: str) -> bool:
    """Labels that seldom repeat, or whole numbers that count the rows."""
    if rows.schema[name].discrete:
        return _distinct(rows, name) > max(FEWEST_FOR_IDENTIFIER, rows.total / 2)
    values = rows[name]
    if len(values) < FEWEST_FOR_IDENTIFIER or rows.counts is not None or (values % 1 != 0).any():
        return False
    return _distinct(rows, name) == len(values) and np.ptp(values) < 2 * len(values)


def _refuse_duplicates(rows: Dataset) -> None:
    """Labels are renumbered as they first appear, so a recoded copy counts as a duplicate."""
    first: dict[bytes, str] = {}
    for name, column in rows.columns.items():
        content = pd.factorize(column)[0] if rows.schema[name].discrete else column
        original = first.setdefault(content.tobytes(), name)
        if original != name:
            raise DataError(
                f"The columns {original} and {name} are duplicates of each other. Drop one of them."
            )


def _refuse_collinear(rows: Dataset) -> None:
    names = tuple(name for name, variable in rows.schema.items() if variable.numeric or variable.size == 2)
    complete = rows.complete(names)
    if len(names) < 2 or len(complete) <= len(names):
        return
    matrix = correlations(complete, names)
    np.fill_diagonal(matrix, 1)  # A column may be constant in the complete rows alone.
    variances, combinations = np.linalg.eigh(matrix)
    if variances[0] < COLLINEAR:
        involved = [
            name for name, weight in zip(names, combinations[:, 0], strict=True) if abs(weight) > 1e-4
        ]
        raise DataError(
            f"The columns {listing(involved)} are collinear: one is a linear function of the others. "
            "Drop the one that was computed from them."
        )
