"""The cells of a file as numbers, booleans or labels."""

import re
from dataclasses import dataclass

import pandas as pd

from causalkit.errors import DataError

_SPREADSHEET_ERRORS = ("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!")
GAPS = ("NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "<NA>", r"\N", *_SPREADSHEET_ERRORS)
"""Among numbers these are empty cells. Among labels they might be one, as NA is for Namibia."""

# A leading zero marks a code, such as a postcode, and not an amount.
_NUMBER = r"[-+]?((0|[1-9][0-9]*)(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?|[-+]?[iI]nf(inity)?"


@dataclass(frozen=True)
class Spelling:
    """How a file writes numbers and empty cells. None stands for what nothing has settled."""

    decimal: str | None
    thousands: str | None
    missing: tuple[str, ...] | None

    def typed(self, column: pd.Series) -> pd.Series:
        """Numbers or booleans if every cell is one. Otherwise the labels, for `fit` to take or to refuse."""
        positions, found = pd.factorize(column)
        cells = pd.Series(found)
        words = cells.astype(str).str.normalize("NFC").str.strip()
        written = pd.Series([isinstance(cell, str) for cell in found.tolist()], dtype=bool)
        values = words[~words.isin([*GAPS, *(self.missing or ())])]
        self._check_points(column.name, values)
        digits = self._digits(values).where(written, values)
        # missing="-99" also means -99.0, and -99,00.
        codes = pd.to_numeric(self._digits(pd.Series(self.missing, dtype=str)), errors="coerce").dropna()
        if len(codes):
            digits = digits[~pd.to_numeric(digits, errors="coerce").isin(codes)]
        if digits.str.fullmatch(r"-?(0|[1-9][0-9]{0,17})").all():
            typed = digits.astype("int64")
        elif digits.str.fullmatch(_NUMBER).all():
            typed = digits.astype(float)
        elif values.str.lower().isin(["true", "false"]).all():
            typed = values.str.lower() == "true"
        else:
            # Labels that differ only in their spaces stay as they are, for `fit` to ask about.
            labels = words if words.is_unique and written.all() else cells
            typed = labels[~words.isin(self._gaps_among_labels(column.name, words, values))]
        return typed.reindex(positions).reset_index(drop=True).rename(column.name)

    def _digits(self, values: pd.Series) -> pd.Series:
        """The text with a point for its decimal sign, and without the signs that group its digits."""
        digits = values.str.replace("−", "-")
        if self.thousands:
            sign = re.escape(self.thousands)
            grouped = digits.str.fullmatch(rf"[-+]?[0-9]{{1,3}}({sign}[0-9]{{3}})+([^0-9].*)?")
            digits = digits.mask(grouped, digits.str.replace(self.thousands, ""))
        if self.decimal in (None, "."):
            return digits
        return digits.str.translate({ord(self.decimal): ".", ord("."): self.decimal})

    def _check_points(self, name: str, values: pd.Series) -> None:
        """Where a comma may be the decimal sign, 1.200 may be twelve hundred."""
        if self.decimal == "." or self.thousands:
            return
        pointed = values[values.str.contains(".", regex=False)]
        if len(pointed) and values.str.fullmatch(r"0|-?[1-9][0-9]{0,2}(\.[0-9]{3})*").all():
            raise DataError(
                f"Column {name} holds {pointed.iloc[0]}, which reads in two ways. Pass decimal='.' if the "
                "point is a decimal sign, or decimal=',' and thousands='.' if it groups digits."
            )

    def _gaps_among_labels(self, name: str, words: pd.Series, values: pd.Series) -> tuple[str, ...]:
        if not values.str.contains(r"[^0-9.,%$€£ +-]").any():
            return (*GAPS, *(self.missing or ()))
        if self.missing is None and len(doubtful := words[words.isin(GAPS)]):
            raise DataError(
                f"Column {name} holds {doubtful.iloc[0]!r} among its labels. Pass "
                f"missing={doubtful.iloc[0]!r} if that is an empty cell, or missing='' if it is a label."
            )
        return self.missing or ()
