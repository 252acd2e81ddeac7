"""Stress tests of an effect estimate."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import astuple, dataclass, replace
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from causalkit.answer import Answer
from causalkit.display import effects_refutation
from causalkit.display.card import Card, Shown
from causalkit.errors import NotIdentified, QueryError
from causalkit.estimation.answering import reported
from causalkit.estimation.choice import by_instrument, choose_plan
from causalkit.estimation.estimating import Analysis
from causalkit.estimation.intervals import Estimate
from causalkit.estimation.plan import METHODS, THROUGH_DOWHY, Unanswerable
from causalkit.estimation.refuters import REFUTERS, Refuter
from causalkit.estimation.sensitivity import Sensitivity, sensitivity
from causalkit.estimation.study import Study, expanded
from causalkit.falsification import falsify
from causalkit.identification import Identification, identify_nodes
from causalkit.names import Names, as_names, choose, listing
from causalkit.parallel import repeat
from causalkit.query import readout
from causalkit.query.parser import as_query
from causalkit.query.question import Comparison
from causalkit.query.resolution import resolve
from causalkit.seeds import as_seed
from causalkit.task import Task

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from causalkit.model import Model

CHECKS = (*REFUTERS, "other estimators", "graph implications")
MOST_ERRORS = 3
"""A refuter fails when most runs miss by more standard errors than this. Runs share their rows, so they are
not independent, and a test that grew stricter with their number would fail sound estimates."""


@dataclass(frozen=True, eq=False, repr=False)
class Refutation(Shown):
    """How an estimate fared. `table` has each check's verdict, and what it cannot detect.

    `estimates` has the value and interval under each estimator that applies, and `implications` is the
    result of `falsify` for the question.
    """

    answer: Answer
    table: pd.DataFrame
    estimates: pd.DataFrame
    implications: Any
    sensitivity: Sensitivity

    @property
    def refuted(self) -> bool:
        """Whether any check failed. Passing them all does not show that there is no hidden confounder."""
        return bool((self.table["verdict"] == "failed").any())

    def plot(self, kind: str = "sensitivity") -> Figure:
        """The contours of "sensitivity", or the "estimates" side by side."""
        choose("plot", kind, ("sensitivity", "estimates"), QueryError)
        return self.sensitivity.plot() if kind == "sensitivity" else effects_refutation.estimates(self)

    def _card(self) -> Card:
        return effects_refutation.card(self)


def refute(
    model: Model, query: Any, *, runs: int = 10, checks: Names = CHECKS, seed: int = 0, **options: Any
) -> Refutation:
    """Run the `checks` on an effect, each refuter `runs` times. `options` are those of `query`.

    >>> from causalkit import Effect, Linear, Model
    >>> truth = Model("X -> Y", {"X": Linear(sd=1), "Y": Linear({"X": 2}, sd=1)})
    >>> Model("X -> Y").fit(truth.sample(200)).refute(Effect("X", "Y"), checks="subsets").refuted
    False
    """
    checks, query = as_names(checks), as_query(query)
    for check in checks:
        choose("check", check, CHECKS, QueryError)
    if not isinstance(runs, Integral) or runs < 1:
        raise QueryError(f"runs must be a whole number, 1 or more, not {runs!r}.")
    task, found = _posed(model, query, as_seed(seed), options)
    try:
        if not found.identified and not by_instrument(task):
            raise Unanswerable("graph", str(found.reason))
        analysis = Analysis(task.rows, choose_plan(task, found), task.question, task.seed)
        [finding] = analysis.findings(task.question)
    except Unanswerable as obstacle:
        reason = obstacle.refusal.reason
        raise NotIdentified(f"Can't tell {query}, so there is no estimate to refute. {reason}") from None
    if strays := task.options.keys() - task.read:
        raise QueryError(f"refute has no use for {listing(strays)}. It takes runs, checks, seed and method.")
    given = replace(reported(task, found, analysis), query=query)
    rows = {
        name: _refuted(refuter, analysis.study, task, finding.estimate.value, runs)
        for name, refuter in REFUTERS.items()
        if name in checks
    }
    estimates = _estimates(task, found, analysis.study, finding.estimate, checks)
    if "other estimators" in checks:
        rows["other estimators"] = _agreement(estimates)
    implications = None
    if "graph implications" in checks:
        implications = falsify(task.model.graph, task.rows, query=query, seed=seed)
        rows["graph implications"] = _implied(implications)
    table = pd.DataFrame(
        list(rows.values()), list(rows), ["verdict", "expected", "found", "detail", "cannot detect"]
    )
    return Refutation(
        given, table, estimates, implications, sensitivity(analysis.study, finding, analysis.chances[0])
    )


def _posed(model: Model, query: Any, seed: int, options: dict[str, Any]) -> tuple[Task, Identification]:
    engine, method = options.pop("engine", "auto"), options.pop("method", None)
    choose("method", method or METHODS[0], METHODS, QueryError)
    task = model.task(resolve(query, model), engine, method, frozenset(), seed, options)
    question = task.single
    if not isinstance(task.question, Comparison):
        raise QueryError(
            f"refute takes an effect, and {query} compares nothing. Pass Effect(treatment, outcome)."
        )
    if question.index is not None or readout.shape(question):
        raise QueryError(
            f"refute takes an effect that is one number, and {query} is not. Leave by= out, and for an "
            "outcome with labels name one of them, as in P(Y=yes | do(X=1)) - P(Y=yes | do(X=0))."
        )
    if len(question.outcomes) > 1:
        raise QueryError(f"refute takes one outcome, and {query} has several.")
    return task, identify_nodes(task.model.graph, question.outcomes, question.treatments, question.conditions)


def _refuted(refuter: Refuter, study: Study, task: Task, value: float, runs: int) -> dict[str, Any]:
    """Estimate on changed data, and see how far the results are from what they should be.

    The first run refits the terms that the estimate chose, and the others start from its fits.
    """
    question = task.question
    assert isinstance(question, Comparison)
    expected = float(question.scale == "ratio") if refuter.removes else value
    row = {"verdict": "not run", "expected": expected, "cannot detect": refuter.blind}
    earlier = study.without_outcome_models() if refuter.new_outcome else study
    if study.source.counts is not None:
        try:
            study = Study(expanded(study.source, "This check"), study.plan, task.single, task.seed, earlier)
        except Unanswerable:
            return row | {"detail": "counts not whole, or too many"}

    def run(rng: np.random.Generator) -> tuple[Study, Estimate | None]:
        try:
            analysis = Analysis(*refuter.change(study, rng), question, task.seed, earlier)
            return analysis.study, analysis.findings(question)[0].estimate
        except Unanswerable:
            return earlier, None

    earlier, first = run(np.random.default_rng(task.seed))
    others = repeat(lambda rng: run(rng)[1], runs - 1, task.seed, "Refuting")
    results = [astuple(estimate) for estimate in (first, *others) if estimate]
    if not results:
        return row | {"detail": "the changed data gave no answer"}
    values, errors, lows, highs = np.transpose(results)
    rounding = 1e-9 * abs(value)
    astray = np.abs(values - expected) > MOST_ERRORS * errors + rounding
    misses = int(np.sum((lows > expected + rounding) | (highs < expected - rounding)))
    return row | {
        "verdict": "failed" if astray.mean() > 0.5 else "passed",
        "found": values.mean(),
        "detail": f"{len(results) - misses} of {len(results)} intervals hold it",
    }


def _estimates(
    task: Task, found: Identification, study: Study, own: Estimate, checks: Collection[str]
) -> pd.DataFrame:
    """The estimate under each method that applies, the one being tested first. Slow learners are left out."""
    estimates = {study.plan.method: own}
    others = ("doubly robust", *THROUGH_DOWHY, "front door") if "other estimators" in checks else ()
    for method in (method for method in others if method not in estimates and found.identified):
        try:
            plan = choose_plan(replace(task, engine="auto", method=method, options={}), found)
            estimates[method] = (
                Analysis(task.rows, plan, task.question, task.seed).findings(task.question)[0].estimate
            )
        except Unanswerable:
            continue
    return pd.DataFrame(map(astuple, estimates.values()), list(estimates), ["value", "error", "low", "high"])


def _agreement(estimates: pd.DataFrame) -> dict[str, Any]:
    own, others = estimates.iloc[0], estimates.iloc[1:]
    row = {"expected": own["value"], "cannot detect": "a wrong graph, as they all rely on it"}
    if others.empty:
        return row | {"verdict": "not run", "detail": "no other applies"}
    rounding = 1e-6 * abs(own["value"])
    apart = others.index[(others["low"] > own["high"] + rounding) | (others["high"] < own["low"] - rounding)]
    return row | {
        # A simpler estimator that misses a curve is no evidence against one that the rest bear out.
        "verdict": "failed" if 2 * len(apart) > len(others) else "mixed" if len(apart) else "passed",
        "found": others["value"].median(),
        "detail": f"no overlap with {listing(apart)}"
        if len(apart)
        else f"{len(others)} of {len(others)} intervals overlap",
    }


def _implied(implications: Any) -> dict[str, Any]:
    tested = int((implications.table["verdict"] != "untestable").sum())
    return {
        "verdict": "failed" if implications.refuted else "passed" if tested else "not run",
        "detail": f"{len(implications.violations)} of {tested} violated" if tested else "none can be tested",
        "cannot detect": "a hidden cause of two nodes that an arrow already joins",
    }
