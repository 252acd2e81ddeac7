"""An estimator's findings as an `Answer`, with what an analyst needs to defend it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import astuple, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from causalkit.answer import Answer, Refusal
from causalkit.display import effects
from causalkit.estimation import description
from causalkit.estimation.balance import balance
from causalkit.estimation.choice import choose_plan
from causalkit.estimation.estimating import Analysis, Finding
from causalkit.estimation.intervals import contributions
from causalkit.estimation.plan import THROUGH_DOWHY, Unanswerable
from causalkit.estimation.population import continuous_conditions
from causalkit.estimation.study import Arm
from causalkit.identification import Identification
from causalkit.query.question import Comparison, Question
from causalkit.task import Task
from causalkit_adapters.progress import progress

REPLICATES = 1000
ENGINES = {**dict.fromkeys(THROUGH_DOWHY, "dowhy"), "iv": "statsmodels"}


def answer(task: Task, found: Identification) -> Answer:
    """Estimate a mean or a probability under `do`, or the contrast of two; for a batch, in each row."""
    try:
        analysis = Analysis(task.rows, choose_plan(task, found), task.question, task.seed)
    except Unanswerable as reason:
        return replace(_blank(task, found), refusal=reason.refusal)
    return reported(task, found, analysis)


def reported(task: Task, found: Identification, analysis: Analysis) -> Answer:
    """The answer that an analysis gives."""
    blank, plan = _blank(task, found), analysis.study.plan
    study, numbers, refusals = analysis.study, [], []
    notes, shown = description.Notes(study), None
    for question, findings in _rows(analysis, task.question):
        refusals.append(findings if isinstance(findings, Refusal) else None)
        if not isinstance(findings, Refusal):
            numbers.append([astuple(finding.estimate) for finding in findings])
            if notes.add(findings):
                shown = question, findings[0].arms
    if shown is None:
        return replace(blank, refusal=refusals, diagnostics=description.sample(study))
    value, error, low, high = (
        _placed(blank, refusals, part) for part in np.moveaxis(np.array(numbers), -1, 0)
    )
    if task.single.asks == "distribution" and isinstance(task.question, Question):
        value /= value.sum(axis=-1, keepdims=True)
    table = _balance(analysis, *shown)
    return replace(
        blank,
        engine=ENGINES.get(plan.method, "estimator"),
        estimate=value,
        refusal=refusals,
        band=lambda: (np.minimum(low, value), np.maximum(high, value)),
        replicates=partial(_replicates, task, analysis, value)
        if isinstance(task.question, Question)
        else None,
        formula=lambda: description.estimand(plan, task.single, found),
        assumptions=description.assumptions(study),
        flags=notes.flags(),
        diagnostics=notes.diagnostics(table) | {"standard_error": float(error) if error.ndim == 0 else error},
        plots=effects.plots(study, shown[0].halves, [arm.weights for arm in shown[1]], table),
    )


def _blank(task: Task, found: Identification) -> Answer:
    return Answer(question=task.question, engine="", formula=lambda: found.formula)


def _rows(
    analysis: Analysis, question: Question | Comparison
) -> Iterator[tuple[Any, list[Finding] | Refusal]]:
    size = 0 if question.index is None else len(question.index)
    singles = progress(map(question.rows, range(size)), "Estimating", size) if size else [question]
    for single in singles:
        try:
            yield single, analysis.findings(single)
        except Unanswerable as reason:
            yield single, reason.refusal


def _balance(analysis: Analysis, question: Question | Comparison, arms: list[Arm]) -> pd.DataFrame | None:
    """The question's balance or, as one point of a curve has too few rows to show any, that of them all."""
    study, plan = analysis.study, analysis.study.plan
    if not plan.treatments or not study.basis.lines(plan.covariates):
        return None
    halves = list(question.halves)
    if point := continuous_conditions(halves[0]):
        halves = [replace(h, given={k: v for k, v in h.given.items() if k not in point}) for h in halves]
        everyone = Comparison(halves[0], halves[1]) if len(halves) > 1 else halves[0]
        try:
            arms = analysis.findings(everyone)[0].arms
        except Unanswerable:
            return None
    return balance(study, halves, arms)


def _placed(blank: Answer, refusals: Sequence[Refusal | None], numbers: np.ndarray) -> np.ndarray:
    """The numbers of the answered rows in the shape of an estimate, with NaN in the others."""
    shape = blank.filled(None).shape
    placed = np.full((len(refusals), numbers.shape[-1]), np.nan)
    placed[[refusal is None for refusal in refusals]] = numbers
    return placed.reshape(shape)


def _replicates(task: Task, analysis: Analysis, value: np.ndarray) -> np.ndarray:
    """A multiplier bootstrap, which pairs this arm's error with that of another question's."""
    units = [
        contributions(analysis.study, finding.arms[0].influence)
        for _, findings in _rows(analysis, task.question)
        if not isinstance(findings, Refusal)
        for finding in findings
    ]
    rng, errors = np.random.default_rng(task.seed), np.zeros((REPLICATES, value.size))
    matrix = np.array(units)
    errors[:, ~np.isnan(value).ravel()] = [matrix @ rng.standard_normal(matrix.shape[1]) for _ in errors]
    return value + errors.reshape(-1, *value.shape)
