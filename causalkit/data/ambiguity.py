"""Columns that cannot be read without guessing. Each refusal names the column and the fix."""

import datetime
import re
import unicodedata
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from causalkit.errors import DataError
from causalkit.names import listing

FEW = 20
"""In a table no longer than this, it is no surprise that every value differs."""

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?|[-+]?inf(inity)?", re.IGNORECASE)
_DRESSED_NUMBER = re.compile(
    r"[-+−(']?[$€£¥₹]?\s?[-−]?\d([\d.,'’\s]*\d)?(e[-+]?\d+)?\s?[%$€£)-]?", re.IGNORECASE
)
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    rf"(\d{{4}}([-/.])\d\d?\2\d\d?|\d\d?([-/.])\d\d?\3\d\d(\d\d)?|\d\d?[- ]{_MONTH}[- ]\d{{2,4}}"
    rf"|{_MONTH} \d\d?,? \d{{4}})([T, ]+\d\d?:\d\d.*)?",
    re.IGNORECASE,
)
_IDENTIFIER = re.compile(r"(?i:(.*[\W_])?(id|uuid|seqn)|unnamed: \d+|row[\W_]?(number|no)?)|.*[a-z]I[dD]")
_TIME = re.compile(r"(.*[\W_])?(year|quarter|month|week|day|hour|time|period|age|t)s?", re.IGNORECASE)
_NO_VALUE = {
    "na",
    "n/a",
    "#n/a",
    "nan",
    "<na>",
    "null",
    "none",
    "missing",
    "unknown",
    "?",
    "-",
    "--",
    ".",
    "–",
    "—",
}
_PRINTED_GAPS = {"nan", "NaN", "<NA>"}


def check_labels(name: str, labels: Sequence[Any]) -> None:
    """Refuse labels that are the same but for spelling or type, and gaps that were turned into text."""
    seen: dict[str, Any] = {}
    for label in labels:
        if (twin := seen.setdefault(_bare(label), label)) is not label:
            spelt = (
                ascii
                if unicodedata.normalize("NFC", str(twin)) == unicodedata.normalize("NFC", str(label))
                else repr
            )
            raise DataError(
                f"Column {name} holds both {spelt(twin)} and {spelt(label)}. If they mean the same, spell "
                f"them alike, as data[{name!r}].str.strip().str.lower() may. If not, "
                f"{_say(name, 'discrete')}."
            )
        if label in _PRINTED_GAPS:
            raise DataError(
                f"Column {name} holds the text {label!r}. If that is an empty cell, write "
                f"data[{name!r}].replace({label!r}, None). If it is a label, {_say(name, 'discrete')}."
            )


def check_not_numbers(name: str, labels: Sequence[Any]) -> None:
    """Refuse text that is all numbers, or so nearly that the rest must be gaps or slips."""
    texts = [str(label).strip() for label in labels]
    words = [text for text in texts if not (_NUMBER.fullmatch(text) or _DRESSED_NUMBER.fullmatch(text))]
    real_words = [word for word in words if word.casefold() not in _NO_VALUE]
    numbers = len(texts) - len(words)
    if numbers > 3 * len(real_words) + 10 or (numbers and not real_words):
        raise DataError(f"{as_text(name, labels)} If they are labels, {_say(name, 'discrete')}.")


def as_text(name: str, labels: Sequence[Any]) -> str:
    """What keeps a column of text from being numbers, and how to mend it."""
    odd = [text for label in labels if not _NUMBER.fullmatch(text := str(label).strip())]
    words = [text for text in odd if not _DRESSED_NUMBER.fullmatch(text)]
    if words:
        return (
            f"Column {name} should hold numbers, and holds {listing(map(repr, words), most=3)}. Correct "
            f"those cells or leave them empty, as pd.to_numeric(data[{name!r}], errors='coerce') does."
        )
    if commas := [text for text in odd if "," in text]:
        return (
            f"Column {name} holds numbers as text with commas, such as {commas[0]!r}. Read the file with "
            "decimal=',' if those are decimal commas, or with thousands=',' if they group digits."
        )
    if odd:
        return (
            f"Column {name} holds numbers as text, such as {odd[0]!r}. Keep only the digits, sign and point."
        )
    return (
        f"Column {name} holds numbers as text, such as {labels[0]!r}. "
        f"Convert it with pd.to_numeric(data[{name!r}])."
    )


def check_not_dates(name: str, labels: Sequence[Any]) -> None:
    """Refuse dates, times and durations, as objects or as text."""
    times = (datetime.date, datetime.time, datetime.timedelta, pd.Period)
    if all(isinstance(label, times) or _DATE.fullmatch(str(label).strip()) for label in labels):
        raise DataError(
            f"Column {name} holds dates or times, such as {labels[0]}. Leave it out, or derive what matters: "
            f"days since a start, or the month. To make each one a state, {_say(name, 'discrete')}."
        )


def check_not_keys(name: str, distinct: int, rows: int) -> None:
    """Refuse labels that name rows, not groups of rows."""
    if distinct > max(FEW, rows / 2):
        raise DataError(
            f"Column {name} has {distinct:,} labels in {rows:,} rows, as an identifier or free text does. "
            f"Leave it out, or group its labels. To use it as it is, {_say(name, 'discrete')} (or 'text')."
        )


def check_not_serial(name: str, numbers: np.ndarray) -> None:
    """Refuse whole numbers that count the rows off, or whose column is named as an identifier is.

    Years and the like run one by one too, and are measurements.
    """
    if _TIME.fullmatch(name):
        return
    consecutive = len(numbers) > FEW and np.ptp(numbers) + 1 == len(numbers) == len(np.unique(numbers))
    if consecutive or _IDENTIFIER.fullmatch(name):
        why = "numbers the rows one by one" if consecutive else "has the name of one, and whole numbers"
        raise DataError(
            f"Column {name} looks like an identifier: it {why}. Leave it out. "
            f"If it is a measurement, {_say(name, 'continuous')}."
        )


def check_finite(name: str, numbers: np.ndarray) -> None:
    if infinite := np.count_nonzero(np.isinf(numbers)):
        raise DataError(
            f"Column {name} is infinite in {infinite:,} of its cells. Correct them, or leave them empty: "
            f"data[{name!r}].replace([np.inf, -np.inf], np.nan)."
        )


def _bare(label: Any) -> str:
    """A label without its case, its spaces (invisible ones too) and any closing punctuation."""
    folded = unicodedata.normalize("NFKC", str(label)).casefold()
    return re.sub(r"[\s\u200b\u200e\u200f\u2060\ufeff]|(?<=\w)[.,;]\s*$", "", folded)


def _say(name: str, stated: str) -> str:
    return f"say so with types={{{name!r}: {stated!r}}}"
