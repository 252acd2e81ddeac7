"""One description of a result, rendered as text for a terminal and as HTML for a notebook."""

import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from html import escape
from numbers import Integral, Real
from typing import Any

import pandas as pd

MOST_ROWS = 20

# The two classes keep MathJax from reading a user's dollar signs as mathematics.
_FRAME = '<div class="tex2jax_ignore mathjax_ignore" style="line-height:1.45">{}</div>'
_COLUMNS = '<div style="display:flex;flex-wrap:wrap;gap:.5em 2.5em;align-items:flex-start">{}</div>'
_FLAG = '<div style="border-left:3px solid #d97706;padding-left:.6em;margin:.4em 0;max-width:46em">{}</div>'
_FACTS = '<div style="display:grid;grid-template-columns:auto 1fr;gap:0 1em;max-width:46em">{}</div>'


@dataclass(frozen=True)
class Card:
    """A title, warnings, tables, labelled facts and pictures. All text is escaped.

    A fact is a number, text, or anything with `_repr_html_`, such as a formula; empty ones are left
    out. A picture has `_repr_svg_`, or is a function that makes such a thing, and is drawn in HTML alone.
    """

    title: str
    flags: Sequence[str] = ()
    tables: Sequence[pd.DataFrame] = ()
    facts: Mapping[str, Any] = field(default_factory=dict)
    pictures: Sequence[Any] = ()
    most_rows: int = MOST_ROWS

    def text(self) -> str:
        facts = self._facts()
        width = max(map(len, facts), default=0)
        tables = [table.to_string(max_rows=self.most_rows, float_format=number) for table in self.tables]
        lines = [
            *(line for flag in self.flags for line in _wrapped("! ", flag)),
            *(line.rstrip() for table in tables for line in table.splitlines()),
            *(
                line
                for label, fact in facts.items()
                for line in _wrapped(f"{label:<{width}}  ", number(fact))
            ),
        ]
        return "\n  ".join([self.title, *lines])

    def html(self) -> str:
        facts = [
            f'<span style="opacity:.65">{escape(label)}</span><span>{_html(fact)}</span>'
            for label, fact in self._facts().items()
        ]
        words = [
            f'<div style="font-weight:600;font-size:1.1em;margin-bottom:.3em">{escape(self.title)}</div>',
            *(_FLAG.format(escape(flag)) for flag in self.flags),
            *(table.to_html(max_rows=self.most_rows, float_format=number, border=0) for table in self.tables),
            _FACTS.format("".join(facts)),
        ]
        pictures = [picture() if callable(picture) else picture for picture in self.pictures]
        columns = ["".join(words), *(picture._repr_svg_() or "" for picture in pictures)]
        boxes = (f'<div style="max-width:100%;overflow-x:auto">{column}</div>' for column in columns)
        return _FRAME.format(_COLUMNS.format("".join(boxes)))

    def _facts(self) -> dict[str, Any]:
        return {label: fact for label, fact in self.facts.items() if fact is not None and str(fact)}


class Shown:
    """A result that shows itself through the `Card` that it describes."""

    def _card(self) -> Card:
        raise NotImplementedError

    def __repr__(self) -> str:
        return self._card().text()

    def _repr_html_(self) -> str:
        return self._card().html()


def number(value: Any) -> str:
    """A number to four significant figures, or whole when it is large. Anything else as it prints."""
    if isinstance(value, bool) or not isinstance(value, Real):
        return str(value)
    whole = isinstance(value, Integral) or 1000 <= abs(float(value)) < 1e15
    return f"{value:,.0f}" if whole else f"{float(value) + 0.0:.4g}"


def _wrapped(label: str, text: str) -> list[str]:
    lines = [
        part
        for line in text.splitlines()
        for part in textwrap.wrap(line, 100 - len(label), break_on_hyphens=False)
    ]
    return [(" " * len(label) if position else label) + line for position, line in enumerate(lines)]


def _html(fact: Any) -> str:
    return fact._repr_html_() if hasattr(fact, "_repr_html_") else escape(number(fact)).replace("\n", "<br>")
