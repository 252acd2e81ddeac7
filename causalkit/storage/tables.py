"""Tables in files: CSV, TSV, Excel and Parquet. pandas reads the cells, and nothing is guessed about them."""

import csv
import re
import unicodedata
from collections import Counter
from pathlib import Path

import pandas as pd

from causalkit.errors import CausalKitError, DataError
from causalkit.names import Names, as_names, choose, listing, unknown
from causalkit.storage import files
from causalkit.storage.cells import Spelling

TEXT, EXCEL, PARQUET = (".csv", ".tsv", ".tab", ".txt"), (".xlsx", ".xlsm"), (".parquet", ".pq")
MOST_BYTES = 2_000_000_000
_SEPARATORS = "\t;,|"
_TOTAL = re.compile(r"(grand |sub)?totals?:?|sum|summe|gesamt", re.IGNORECASE)


def read_table(
    path: files.FilePath,
    columns: Names | None = None,
    *,
    decimal: str | None = None,
    thousands: str | None = None,
    missing: Names | None = None,
    encoding: str = "utf-8-sig",
    skip: int = 0,
    sheet: str | None = None,
) -> pd.DataFrame:
    """The table in a CSV, TSV, Excel or Parquet file, or only these `columns` of it.

    `decimal` and `thousands` say how numbers are written, `missing` which words stand for an empty cell,
    `skip` how many lines come above the column names, and `sheet` which sheet of a workbook to read.

    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = (path := pathlib.Path(folder, "trial.csv")).write_text("dose;cured\\n1,5;yes\\n")
    ...     read_table(path, decimal=",").to_dict("records")
    [{'dose': 1.5, 'cured': 'yes'}]
    """
    path = files.existing(path)
    choose("kind of table file", suffix := path.suffix.lower(), (*TEXT, *EXCEL, *PARQUET), DataError)
    files.check_size(path.stat().st_size, MOST_BYTES, path.name, "Open it as a lazy DuckDB or Polars frame.")
    if decimal not in (None, ".", ",") or thousands == (decimal or "."):
        raise DataError("decimal= is '.' or ',', and thousands= must be another sign.")
    try:
        if suffix in PARQUET:
            return _chosen(pd.read_parquet(path), columns, path)
        cells, separator = (
            (_workbook(path, sheet, skip), "") if suffix in EXCEL else _delimited(path, encoding, skip)
        )
    except CausalKitError:
        raise
    except UnicodeError as error:
        raise DataError(
            f"{path.name} is not {encoding.removesuffix('-sig').upper()} text. Save it as 'CSV UTF-8', or "
            "name its encoding, as in encoding='cp1252' or 'utf-16'."
        ) from error
    except ImportError as error:
        raise DataError(
            f"Reading {path.name} needs two more packages: pip install openpyxl pyarrow."
        ) from error
    except pd.errors.EmptyDataError as error:
        raise DataError(f"{path.name} has no rows, and no column names.") from error
    except pd.errors.ParserError as error:
        raise DataError(
            f"The lines of {path.name} do not form one table. {str(error).split('C error: ')[-1].strip()}. "
            "Put cells that hold the separator in quotes, and pass over any title lines with skip=."
        ) from error
    except Exception as error:  # The readers' errors have no base class in common.
        raise DataError(f"Cannot read {path.name} as a {suffix[1:].upper()} table: {error}") from error
    table = _chosen(_headed(cells, path), columns, path)
    # Semicolons come from places where the comma is the decimal sign, so they leave a point in doubt.
    decimal = decimal or (None if separator == ";" else ".")
    spelling = Spelling(decimal, thousands, None if missing is None else as_names(missing))
    return pd.concat([spelling.typed(column) for _, column in table.items()], axis=1)


def _delimited(path: Path, encoding: str, skip: int) -> tuple[pd.DataFrame, str]:
    """The cells as text, and the sign that separates them."""
    with path.open(encoding=encoding) as file:
        lines = [file.readline(10_000) for _ in range(skip + 12)][skip:]
    if "\0" in "".join(lines):
        raise UnicodeError
    separator = max(_SEPARATORS, key=lambda sign: _evenness(lines, sign))
    spaces = separator != "\t"
    cells = pd.read_csv(
        path,
        sep=separator,
        header=None,
        dtype=str,
        na_filter=False,
        encoding=encoding,
        skiprows=skip,
        skipinitialspace=spaces,
    )
    # pandas pads a short line with empty cells, which would hide a file that was cut off.
    if cells.iloc[0, -1] and (cells.iloc[:, -1] == "").any():
        with path.open(encoding=encoding, newline="") as file:
            reader = csv.reader(file, delimiter=separator, skipinitialspace=spaces)
            for row in reader:
                if reader.line_num > skip and len(row) < cells.shape[1] and "".join(row).strip():
                    raise DataError(
                        f"Line {reader.line_num} of {path.name} has {len(row)} of the {cells.shape[1]} "
                        "cells. Complete it, or if it is a note, delete it."
                    )
    return cells, separator


def _evenness(lines: list[str], sign: str) -> tuple[bool, int]:
    """Whether a sign splits the column names, and how many lines it splits into the same number of cells."""
    widths = [len(row) for row in csv.reader(lines, delimiter=sign, skipinitialspace=True) if row] or [1]
    return widths[0] > 1, max(Counter(width for width in widths if width > 1).values(), default=0)


def _workbook(path: Path, sheet: str | None, skip: int) -> pd.DataFrame:
    sheets = pd.read_excel(path, sheet_name=None, header=None, dtype=object, na_filter=False, skiprows=skip)
    if sheet is not None:
        choose("sheet", sheet, sheets, DataError)
        return sheets[sheet]
    filled = [name for name, cells in sheets.items() if cells.size] or list(sheets)[:1]
    if len(filled) > 1:
        raise DataError(f"{path.name} has the sheets {listing(map(repr, filled))}. Choose one with sheet=.")
    return sheets[filled[0]]


def _headed(cells: pd.DataFrame, path: Path) -> pd.DataFrame:
    """The rows under the first one that is not blank, which names the columns."""
    filled = cells.notna() & cells.apply(lambda column: column.astype(str).str.strip() != "")
    rows, columns = filled.any(axis=1), filled.any()
    cells, filled = cells.where(filled).loc[rows, columns], filled.loc[rows, columns]
    if len(cells) < 2:
        raise DataError(f"{path.name} has no rows under its column names.")
    named, widths = filled.iloc[0], filled.sum(axis=1)
    if (~named).sum() > 1 or not named.iloc[-1]:
        raise DataError(
            f"The first line of {path.name}, which starts {cells.iloc[0].dropna().iloc[0]!r}, names only "
            f"{named.sum()} of the {len(named)} columns. Name each, or if it is a title, pass over it with "
            "skip=."
        )
    names = [
        unicodedata.normalize("NFC", str(name).strip()) if has else "Unnamed: 0"
        for name, has in zip(cells.iloc[0], named, strict=True)
    ]
    body = cells.iloc[1:].set_axis(names, axis=1)
    if (cells.iloc[1:] == cells.iloc[0]).loc[:, named].all(axis=1).any():
        raise DataError(f"{path.name} repeats its column names among its rows. Delete those lines.")
    last = body.iloc[-1].dropna().iloc[0]
    stray = _TOTAL.fullmatch(str(last).strip()) or (widths.iloc[-1] == 1 and " " in str(last).strip())
    if stray and len(names) > 1 and (body == last).to_numpy().sum() == 1:
        raise DataError(f"The last line of {path.name}, {last!r}, looks like a total or a note. Delete it.")
    return body


def _chosen(table: pd.DataFrame, columns: Names | None, path: Path) -> pd.DataFrame:
    if columns is None:
        return table
    for name in as_names(columns):
        if name not in table:
            raise DataError(unknown(f"column of {path.name}", name, table))
    return table[list(as_names(columns))]
