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


def screen(rows: Dataset, typed: set[str]) -> tuple[list[str], list[str]]:
    """The columns to search, and warnings about the table.

    A column that others determine tests as independent of everything given them, so it is refused, or
    warned of when it may be a true logical gate. One in `typed` is not taken for an identifier.
    """
    constants = [name for name in rows.columns if _distinct(rows, name) < 2]
    rows = rows.select(name for name in rows.columns if name not in constants)
    if len(rows.columns) < 2:
        raise DataError(f"Discovery needs two columns that vary. Constant here: {listing(constants)}.")
    for name, variable in rows.schema.items():
        if not variable.plain:
            raise DataError(f"Discovery needs labels or numbers, and {name} is {variable}. Drop that column.")
        if name not in typed and _counts_rows(rows, name):
            raise DataError(
                f"{name} looks like an identifier, as it numbers the rows. Drop that column, or keep it "
                f"with types={{{name!r}: 'continuous'}}."
            )
    _refuse_duplicates(rows)
    notes = [f"Constant, and so left without edges: {listing(constants)}."] if constants else []
    if collinear := _collinear(rows):
        fault = f"The columns {listing(collinear)} are collinear: one is a linear function of the others."
        if not all(rows.schema[name].discrete for name in collinear):
            raise DataError(f"{fault} Drop the one that was computed from them.")
        notes.append(f"{fault} Edges at them may be missed.")
    return list(rows.columns), notes


def refuse_missing(rows: Dataset, job: str, advice: str) -> None:
    if gappy := list(filter(rows.has_gaps, rows.columns)):
        raise DataError(
            f"{job} needs complete rows, and there are missing cells in {listing(gappy)}. {advice}"
        )


def _distinct(rows: Dataset, name: str) -> int:
    return len(pd.unique(rows[name][rows.present([name])].ravel()))


def _counts_rows(rows: Dataset, name: str) -> bool:
    """Whether a column is whole numbers that never repeat and leave few gaps. `read` refuses such labels."""
    values = rows[name]
    if rows.schema[name].discrete or len(values) < FEWEST_FOR_IDENTIFIER or (values % 1 != 0).any():
        return False
    return rows.total == _distinct(rows, name) and np.ptp(values) < 2 * len(values)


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


def _collinear(rows: Dataset) -> list[str]:
    names = tuple(name for name, variable in rows.schema.items() if variable.numeric or variable.size == 2)
    complete = rows.complete(names)
    if len(names) < 2 or len(complete) <= len(names):
        return []
    matrix = correlations(complete, names)
    np.fill_diagonal(matrix, 1)  # A column may be constant in the complete rows alone.
    variances, combinations = np.linalg.eigh(matrix)
    weights = np.linalg.norm(combinations[:, variances < COLLINEAR], axis=1)
    return [name for name, weight in zip(names, weights, strict=True) if weight > 1e-4]
