"""Two-stage least squares, with errors that allow for unequal variances and for clusters."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from causalkit.estimation import constant_effect
from causalkit.estimation.intervals import covariance
from causalkit.estimation.plan import Unanswerable
from causalkit.estimation.population import whole_rows
from causalkit.estimation.study import Arm, Estimator, Outcome, Study
from causalkit.names import listing
from causalkit.query.question import Question
from causalkit.regression.fitting import Fit, Response, regress
from causalkit_adapters.statsmodels import StatsmodelsAdapter

WEAK = 10
"""The usual floor for the first stage's F statistic (Staiger and Stock 1997)."""


def estimator(study: Study, outcome: Outcome) -> Estimator:
    plan, basis = study.plan, study.basis
    dose, y = constant_effect.dose(study), outcome.response.values

    def arm(question: Question) -> Arm:
        people = whole_rows(study, question)
        standing = constant_effect.recorded(study) * people.subgroup
        counts = study.counts * standing
        held = regress(basis, basis.lines(plan.covariates), study.values, Response(dose, counts))
        first = regress(basis, [*held.terms, *basis.lines(plan.instruments)], study.values, held.response)
        moved = first.fitted - held.fitted
        explained, total = counts @ moved**2, counts @ (dose - np.average(dose, weights=counts)) ** 2
        if explained <= 1e-14 * total or not np.ptp(dose[counts > 0]):
            raise Unanswerable(
                "data", f"{listing(plan.instruments)} does not move {plan.treatments[0]} in these rows."
            )
        slope = StatsmodelsAdapter.two_stage_slope(y, dose, held.design.T, first.design.T, counts)
        lever = standing * moved / explained
        errors = held.of(y - slope * dose).residuals
        found = constant_effect.arm(study, question, people, y, slope, lever, errors, first.of(y).residuals)
        strength = _strength(study, first, len(held.terms), standing)
        flag = (
            f"Weak instrument: the first-stage F of {listing(plan.instruments)} is {strength:.3g}, "
            f"below {WEAK}. The estimate may be far off, and its interval cannot be trusted."
        )
        return replace(
            found, flags=(flag,) if strength < WEAK else (), diagnostics={"first_stage_F": strength}
        )

    return arm


def _strength(study: Study, first: Fit, held: int, standing: np.ndarray) -> float:
    """The robust F statistic of the instruments, which are the terms after the first `held`."""
    spread = covariance(study, first.inverse[held:] @ first.design * (standing * first.residuals))
    if not spread.any():
        return np.inf
    coefficients = first.coefficients[held:]
    return float(coefficients @ np.linalg.pinv(spread) @ coefficients / np.linalg.matrix_rank(spread))
