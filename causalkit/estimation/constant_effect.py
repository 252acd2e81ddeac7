"""Arms under a model in which every unit of the treatment has the same effect."""

from __future__ import annotations

import numpy as np

from causalkit.estimation.plan import Unanswerable
from causalkit.estimation.population import Population
from causalkit.estimation.study import Arm, Study
from causalkit.query.question import Question


def dose(study: Study, question: Question | None = None) -> np.ndarray:
    """The one treatment as a number, as it was or as `question` sets it. Two labels are 0 and 1."""
    variable = study.rows.schema[study.plan.treatments[0]]
    if len(study.plan.treatments) > 1 or (variable.size > 2 and not variable.numeric):
        raise Unanswerable(
            "method",
            f"Here method={study.plan.method!r} takes one treatment, which is a number or has two levels.",
        )
    values = (study.values if question is None else study.under(question))[variable.name]
    return variable.numbers(values) if variable.numeric else values.astype(float)


def recorded(study: Study) -> np.ndarray:
    """How many observations each stands for, once those without an outcome are gone."""
    return study.observed / study.follow_up({})


def arm(
    study: Study,
    question: Question,
    people: Population,
    outcome: np.ndarray,
    slope: float,
    lever: np.ndarray,
    errors: np.ndarray,
    residuals: np.ndarray,
) -> Arm:
    """Move each row's outcome by `slope` times the change in its dose.

    `lever` is how much the slope moves with an observation's outcome, and `errors` is what the model with
    that slope leaves unexplained.
    """
    change = dose(study, question) - dose(study)
    weights = people.weights * recorded(study)
    weights = weights / (study.counts @ weights)
    moved = outcome + slope * change
    value, distance = float((study.counts * weights) @ moved), (study.counts * weights) @ change
    return Arm(
        value, weights * (moved - value) + distance * lever * errors, weights + distance * lever, residuals
    )
