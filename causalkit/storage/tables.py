"""Tables in files: CSV, TSV, Excel and Parquet. pandas reads the cells, and nothing is guessed about them."""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Integral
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
    if not isinstance(skip, Integral) or skip < 0:
        raise DataError(f"skip= is the number of lines above the column names, not {skip!r}.")
    if sheet is not None and suffix not in EXCEL:
        raise DataError(f"{path.name} is not a workbook, and has no sheets. Leave sheet= out.")
    if suffix in PARQUET and (decimal or thousands or skip or missing is not None):
        raise DataError(
            f"{path.name} states its own types and empty cells. Leave out decimal=, thousands=, missing= and "
            "skip=, and change the table after reading it."
        )
    with _reader_errors(path, encoding):
        if suffix in PARQUET:
            return _chosen(_parquet(path), columns, path)
        if suffix in EXCEL:
            cells, decimal = _workbook(path, sheet).iloc[skip:], decimal or "."
        else:
            separator = _separator(path, encoding, skip)
            cells = _delimited(path, separator, encoding, skip)
            decimal = decimal or (None if _may_use_decimal_commas(cells, separator) else ".")
    table = _chosen(_headed(cells, path), columns, path)
    spelling = Spelling(decimal, thousands, None if missing is None else as_names(missing))
    return pd.concat([spelling.typed(column) for _, column in table.items()], axis=1)


@contextmanager
def _reader_errors(path: Path, encoding: str) -> Iterator[None]:
    try:
        yield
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
            f"The lines of {path.name} do not form one table. {error}. "
            "Put cells that hold the separator in quotes, and pass over any title lines with skip=."
        ) from error
    except Exception as error:  # The readers' errors have no base class in common.
        raise DataError(f"Cannot read {path.name} as a {path.suffix[1:].upper()} table: {error}") from error


def _separator(path: Path, encoding: str, skip: int) -> str:
    """The sign that most of the first lines hold outside quotes. `csv.Sniffer` prefers a decimal comma."""
    with path.open(encoding=encoding) as file:
        lines = re.sub('"[^"]*"', "", "".join(file.readlines(100_000)[skip:])).splitlines()[:20]
    return max(_SEPARATORS, key=lambda sign: sum(sign in line for line in lines))


def _delimited(path: Path, separator: str, encoding: str, skip: int) -> pd.DataFrame:
    """The cells as text. Only the Python engine tells a line that was cut short from one with empty cells."""
    cells = pd.read_csv(
        path,
        sep=separator,
        engine="python",
        header=None,
        dtype=str,
        na_filter=False,
        encoding=encoding,
        skiprows=skip,
        skipinitialspace=separator != "\t",
    )
    if not cells.iloc[0, -1]:  # The column names close with a separator, which other lines need not.
        return cells
    for _, row in cells[cells.iloc[:, -1].isna()].iterrows():
        if "".join(line := row.dropna()).strip():
            raise DataError(
                f"The line {separator.join(line)!r:.80} of {path.name} has {len(line)} of the {len(row)} "
                "cells. Complete it, or if it is a note, delete it."
            )
    return cells


def _may_use_decimal_commas(cells: pd.DataFrame, separator: str) -> bool:
    """Semicolons come from places where the comma is the decimal sign, and so does a cell such as 1,5."""
    return separator == ";" or cells.head(1000).stack().str.fullmatch(r"-?\d+,\d\d?").any()


def _workbook(path: Path, sheet: str | None) -> pd.DataFrame:
    """The cells of one sheet. A cell that is merged down a column holds its value in each of those rows."""
    with pd.ExcelFile(path, engine="openpyxl", engine_kwargs={"read_only": False}) as workbook:
        sheets = pd.read_excel(workbook, None, header=None, dtype=object, na_filter=False)
        if sheet is None:
            sheet, *others = [name for name, cells in sheets.items() if cells.size] or list(sheets)[:1]
            if others:
                names = listing(map(repr, [sheet, *others]))
                raise DataError(f"{path.name} has the sheets {names}. Choose one with sheet=.")
        choose("sheet", sheet, sheets, DataError)
        cells = sheets[sheet]
        for merged in workbook.book[sheet].merged_cells.ranges:
            top, column = merged.min_row - 1, merged.min_col - 1
            if top in cells.index and column in cells:
                cells.iloc[top : merged.max_row, column] = cells.iloc[top, column]
    return cells


def _parquet(path: Path) -> pd.DataFrame:
    """A column that pandas saved as its index is a column again."""
    table = pd.read_parquet(path)
    return table.reset_index([name for name in table.index.names if name is not None and name not in table])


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
