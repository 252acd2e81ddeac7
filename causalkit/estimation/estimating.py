"""Runs a study's estimator on one question."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from causalkit.data import Dataset
from causalkit.estimation import classical, cross_fitting, doubly_robust, front_door, instrumental, sequential
from causalkit.estimation.intervals import Estimate, combine
from causalkit.estimation.plan import THROUGH_DOWHY, Plan
from causalkit.estimation.study import Arm, Estimator, Outcome, Study, expanded
from causalkit.query.question import Comparison, Question

ESTIMATORS: dict[str, Callable[[Study, Outcome], Estimator]] = {
    "doubly robust": doubly_robust.estimator,
    "scale regression": sequential.estimator,
    "regression": classical.regression,
    "weighting": classical.weighting,
    "matching": classical.matching,
    "stratification": classical.stratification,
    "dml": cross_fitting.estimator,
    "front door": front_door.estimator,
    "g-formula": sequential.estimator,
    "iv": instrumental.estimator,
}


@dataclass(frozen=True, eq=False)
class Finding:
    """One number of an answer, and the arms that it comes from."""

    estimate: Estimate
    arms: list[Arm]


class Analysis:
    """A plan carried out on some rows. Its models are fitted once, and serve every row of a batch."""

    def __init__(
        self,
        rows: Dataset,
        plan: Plan,
        question: Question | Comparison,
        seed: int,
        earlier: Study | None = None,
    ) -> None:
        first = question.halves[0]
        rows = rows.select(
            [*plan.predictors, *first.outcomes, *(n for half in question.halves for n in half.factual)]
        )
        if plan.method in (*THROUGH_DOWHY, "dml"):
            rows = expanded(rows, f"method={plan.method!r}")
        self.study = study = Study(rows, plan, first, seed, earlier)
        self._fitted: list[tuple[Outcome, Estimator]] = []
        outcomes = [study.asked(half) for half in question.halves]
        self._estimators = [[self._estimator(outcome) for outcome in half] for half in outcomes]
        self.chances = [
            all(half.asks != "mean" or _is_indicator(half, k) for half in question.halves)
            for k in range(len(outcomes[0]))
        ]

    def findings(self, question: Question | Comparison) -> list[Finding]:
        """One for each number in the answer to a question that is no batch."""
        scale = question.scale if isinstance(question, Comparison) else "difference"
        by_half = [
            [estimator(half) for estimator in estimators]
            for half, estimators in zip(question.halves, self._estimators, strict=True)
        ]
        return [
            Finding(combine(self.study, arms, scale, chance), arms)
            for chance, *arms in zip(self.chances, *by_half, strict=True)
        ]

    def _estimator(self, outcome: Outcome) -> Estimator:
        for known, estimator in self._fitted:
            if np.array_equal(known.response.values, outcome.response.values):
                return estimator
        self._fitted.append((outcome, ESTIMATORS[self.study.plan.method](self.study, outcome)))
        return self._fitted[-1][1]


def _is_indicator(question: Question, position: int) -> bool:
    """Whether a target is 0 or 1, so that its mean is a probability."""
    variable = question.variable(question.targets[position])
    return variable.discrete and set(variable.states) <= {0, 1}
