"""How an answer shows itself."""

from __future__ import annotations

from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from causalkit.display.card import Card, number
from causalkit.display.images import Thumbnails
from causalkit.names import Names, listing

if TYPE_CHECKING:
    from causalkit.answer import Answer
    from causalkit.graph import Graph

MOST_SHOWN = 30
"""Past this many rows or states, a card leaves out the interval and a plot is cut short."""

MOST_SKETCHED = 25
MOST_TERMS = 15


def sketch(graph: Graph, targets: Names, do: Names, given: Names) -> Any:
    """The question on its graph: what is asked about, what was set and what was seen."""
    return graph.draw(highlight=targets, do=do, adjusted=given)


def card(answer: Answer) -> Card:
    title, tables = title_of(answer), []
    facts: dict[str, Any] = {}
    columns = columns_of(answer)
    reasons = list(dict.fromkeys(refusal.reason for refusal in answer.refusals if refusal))
    if all(answer.refusals):
        title += ": can't tell"
    pictures: list[Any] = [answer.picture] if answer.picture else []
    if is_array(answer):
        pictures = [] if answer.estimate is None else [Thumbnails(answer)]
        if answer.estimate is not None and answer.estimate.size <= MOST_SHOWN:
            facts["value"] = np.array2string(answer.estimate, precision=4)
    elif all(isinstance(column, float) for column in columns.values()):
        title += f" = {number(columns['value'])}" if "value" in columns else ""
        facts["95% interval"] = _span(columns, "2.5%", "97.5%")
        facts["bounds"] = _span(columns, "at least", "at most")
        facts["Monte Carlo error"] = columns.get("± sampling")
    else:
        tables.append(as_table(columns))
    if _unmeasured(answer):
        facts["95% interval"] = "none: the error of learning these kernels from the rows is not counted"
    facts |= {"engine": answer.engine, "estimand": _formula(answer.estimand)}
    facts |= {name.replace("_", " "): _fact(name, value) for name, value in answer.diagnostics.items()}
    facts["assumes"] = "\n".join(answer.assumptions)
    tables += [
        value
        for value in answer.diagnostics.values()
        if isinstance(value, pd.DataFrame) and all(answer.refusals)
    ]
    return Card(title, [*reasons[:3], *answer.flags], tables, facts, pictures)


def _span(columns: dict[str, Any], low: str, high: str) -> str | None:
    return f"{number(columns[low])} to {number(columns[high])}" if low in columns else None


def _unmeasured(answer: Answer) -> bool:
    """Whether a number that came from data has no interval, so that its Monte Carlo error could mislead."""
    small = answer.estimate is not None and answer.estimate.size <= 2 * MOST_SHOWN
    learned = "rows_used" in answer.diagnostics and answer.question.halves[0].asks != "mode"
    return small and learned and answer.ends is None


def title_of(answer: Answer) -> str:
    """The query. The value of P(Y) is a mean when Y is continuous, and must not read as a probability."""
    asked = getattr(answer.query, "first", answer.query)
    implied = answer.question.halves[0].asks == "mean" and isinstance(getattr(asked, "target", None), tuple)
    return f"Mean of {answer.query}" if implied else str(answer.query)


def is_array(answer: Answer) -> bool:
    question = answer.question.halves[0]
    return question.asks == "mean" and bool(question.variable(question.targets[0]).shape)


def columns_of(answer: Answer) -> dict[str, Any]:
    """The value and whatever goes with it, each in the shape of the value."""
    columns = {}
    if not all(answer.refusals):
        columns["value"] = answer.value
        if np.size(answer.estimate) <= 2 * MOST_SHOWN:  # type: ignore[arg-type]
            columns |= zip(("2.5%", "97.5%"), answer.interval or (), strict=False)
        if answer.error is not None:
            columns["± sampling"] = answer.error
    return columns | dict(zip(("at least", "at most"), answer.bounds or (), strict=False))


def as_table(columns: dict[str, Any]) -> pd.DataFrame:
    first = next(iter(columns.values()))
    if not isinstance(first, pd.DataFrame):
        return pd.DataFrame(columns)
    if len(columns) == 1:
        return first
    return pd.DataFrame(
        {name: frame.stack(list(range(frame.columns.nlevels))) for name, frame in columns.items()}
    )


def _formula(estimand: Any) -> Any:
    terms = len(getattr(estimand, "terms", ()))
    return estimand if terms <= MOST_TERMS else f"a formula of {terms:,} terms: see .estimand"


def _fact(name: str, value: Any) -> Any:
    if name == "unseen":
        return f"{value:.1%} of the answer rests on cases that the data never showed" if value else None
    if isinstance(value, tuple | list):
        return listing(map(number, value))
    return value if isinstance(value, str | Real) else None
