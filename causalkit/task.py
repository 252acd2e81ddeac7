"""What a route is handed, and the ways to split one task into simpler ones and join their answers."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from causalkit.answer import Answer, Range, Refusal
from causalkit.data import Dataset
from causalkit.errors import ImpossibleEvidence, QueryError
from causalkit.names import listing
from causalkit.query.question import Comparison, Question
from causalkit.seeds import as_seed
from causalkit_adapters.progress import progress

if TYPE_CHECKING:
    from causalkit.model import Model

MOST_UNSEEN = 0.05
"""An answer that rests more than this on cases that the data never showed is a "can't tell"."""


@dataclass(frozen=True, eq=False)
class Task:
    """A resolved question, the model that it is put to, and the user's settings."""

    model: Model
    question: Question | Comparison
    engine: str = "auto"
    method: str | None = None
    assume: frozenset[str] = frozenset()
    seed: int = 0
    options: Mapping[str, Any] = field(default_factory=dict)
    read: set[str] = field(default_factory=set)
    """The options that a route has asked for. The router refuses the rest, so none is ignored."""

    def __post_init__(self) -> None:
        as_seed(self.seed)

    def option(self, name: str, default: Any = None) -> Any:
        """A keyword of `Model.query`. Read it before returning the answer, not in a lazy part."""
        self.read.add(name)
        return self.options.get(name, default)

    @property
    def single(self) -> Question:
        """The question or, of a comparison, the first half."""
        return self.question.halves[0]

    @cached_property
    def rows(self) -> Dataset:
        """The rows that the model was fitted on, less those from experiments."""
        if self.model.rows is None:
            raise QueryError(
                "This question is answered from rows of data, and the model holds none. "
                "Call model.fit(data), or for a saved model ck.load(path, data=data)."
            )
        rows = self.model.rows.natural(self.model.rows.intervened)
        if not rows.total:
            raise QueryError(
                f"An experiment set {listing(self.model.rows.intervened)} in every row, so the data answer "
                "only questions that set the same nodes with do. Add observed rows for the others."
            )
        return rows

    def asking(self, question: Question | Comparison) -> Task:
        return replace(self, question=question)


Route = Callable[[Task], Answer]


def by_halves(route: Route, task: Task) -> Answer:
    """Answer a comparison with a route that takes single questions. The shared seed pairs their errors."""
    question = task.question
    if isinstance(question, Question):
        return route(task)
    first, second = (route(task.asking(half)) for half in question.halves)
    refusals = [a or b for a, b in zip(first.refusals, second.refusals, strict=True)]

    def paired(a: Any, b: Any) -> Any:
        return None if a is None or b is None else question.combine(a, b)

    def replicates() -> np.ndarray | None:
        a, b = (half.replicates and half.replicates() for half in (first, second))
        return None if a is None or b is None else question.combine(a[: len(b)], b[: len(a)])

    estimate = paired(first.estimate, second.estimate)
    if (
        question.scale == "ratio"
        and question.index is None
        and estimate is not None
        and not np.isfinite(estimate).any()
    ):
        raise QueryError("The ratio is undefined, as its second half is 0. Ask for the difference.")
    blocks = [half.estimate if half.blocks is None else half.blocks for half in (first, second)]
    shown = second if any(second.refusals) and not any(first.refusals) else first
    return replace(
        shown.noting(assumptions=second.assumptions, flags=first.flags + second.flags),
        question=question,
        estimate=estimate,
        refusal=refusals,
        limits=_compared_limits(question, first, second),
        replicates=replicates,
        band=None,
        blocks=None if first.blocks is None and second.blocks is None else paired(*blocks),
        diagnostics=_merged([first.diagnostics, second.diagnostics]),
        draw=None,
    )


def row_by_row(route: Route, task: Task) -> Answer:
    """Answer a batch with a route that takes one row at a time. Equal rows are answered once."""
    if task.question.index is None:
        return route(task)
    columns = [
        np.unique(values, axis=0, return_inverse=True)[1] if values.ndim > 1 else values
        for half in task.question.halves
        for _, _, values in half.columns()
    ]
    parts = []
    for rows in progress(_groups(columns, len(task.question.index)), "Answering rows"):
        question = task.question.rows(int(rows[0]))
        try:
            parts.append((rows, route(task.asking(question))))
        except ImpossibleEvidence as error:
            parts.append((rows, Answer(question=question, engine="", refusal=Refusal("data", str(error)))))
    return _stacked(task.question, parts)


def by_pattern(route: Route, task: Task, ignoring: Callable[[str, Any], bool] | None = None) -> Answer:
    """Answer a batch with a route that takes no empty cell, except in the columns that it is `ignoring`."""
    patterns = [
        present
        for half in task.question.halves
        for role, key, values in half.columns()
        if not (present := half.variable(key).present(values)).all()
        and not (ignoring and ignoring(role, key))
    ]
    if not patterns:
        return route(task)
    groups = _groups(patterns, len(patterns[0]))
    return _stacked(task.question, [(rows, route(task.asking(task.question.rows(rows)))) for rows in groups])


def _groups(columns: list[np.ndarray], length: int) -> list[np.ndarray]:
    """The positions of the rows that are alike in every column."""
    frame = pd.DataFrame(dict(enumerate([np.zeros(length), *columns])))
    return list(frame.groupby(list(frame.columns), dropna=False, sort=False).indices.values())


def _stacked(question: Question | Comparison, parts: list[tuple[np.ndarray, Answer]]) -> Answer:
    answers = [answer for _, answer in parts]
    shown = next((answer for answer in answers if answer.estimate is not None), answers[0])
    whole = Answer(question=question, engine=shown.engine, formula=shown.formula, picture=shown.picture)
    refusals = np.empty(len(whole.refusals), dtype=object)
    for rows, answer in parts:
        refusals[rows] = answer.refusals

    def gather(pieces: Sequence[np.ndarray | None]) -> np.ndarray:
        estimate = whole.filled(None)
        for (rows, _), piece in zip(parts, pieces, strict=True):
            estimate[rows] = np.nan if piece is None else piece
        return estimate

    def ranges(pieces: Sequence[Range | None]) -> Range | None:
        lows, highs = zip(*(piece or (None, None) for piece in pieces), strict=True)
        return (gather(lows), gather(highs)) if any(pieces) else None

    def layers(pieces: Sequence[np.ndarray | None]) -> np.ndarray | None:
        depths = [len(piece) for piece in pieces if piece is not None]
        full = [
            [a.estimate] * min(depths, default=0) if p is None else p
            for p, a in zip(pieces, answers, strict=True)
        ]
        return np.stack([gather(layer) for layer in zip(*full, strict=False)]) if depths else None

    return replace(
        whole,
        estimate=gather([answer.estimate for answer in answers]),
        refusal=list(refusals),
        limits=ranges([answer.limits for answer in answers]),
        band=lambda: ranges([answer.ends for answer in answers]),
        replicates=lambda: layers([answer.replicates and answer.replicates() for answer in answers]),
        blocks=layers([answer.blocks for answer in answers]),
        diagnostics=_merged([answer.diagnostics for answer in answers]),
    ).noting(
        assumptions=[line for answer in answers for line in answer.assumptions],
        flags=[line for answer in answers for line in answer.flags],
    )


def _merged(diagnostics: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """The diagnostics of several parts, with the worst value where they differ."""
    merged = {name: value for part in reversed(diagnostics) for name, value in part.items()}
    for name, worst in (("unseen", max), ("effective_samples", min), ("rows_used", min)):
        if name in merged:
            merged[name] = worst(part[name] for part in diagnostics if name in part)
    return merged


def _compared_limits(question: Comparison, first: Answer, second: Answer) -> Range | None:
    if first.limits is None and second.limits is None:
        return None
    (a, b), (c, d) = (half.limits or (half.filled(half.estimate),) * 2 for half in (first, second))
    corners = np.array([question.combine(x, y) for x in (a, b) for y in (c, d)])
    if np.isnan(corners).all() or (question.scale == "ratio" and (c < 0).any()):
        return None
    return np.fmin.reduce(corners), np.fmax.reduce(corners)
