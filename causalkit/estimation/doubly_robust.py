"""Augmented inverse probability weighting (Robins, Rotnitzky and Zhao 1994): the default under adjustment."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from causalkit.estimation import overlap, sequential
from causalkit.estimation.population import Population, population
from causalkit.estimation.study import Arm, Estimator, Outcome, Study
from causalkit.query.question import Question

CAP = 1.5


def estimator(study: Study, outcome: Outcome) -> Estimator:
    """Predict the outcome under the treatment, and add the weighted errors of the rows that had it."""
    if not study.discrete:
        return sequential.estimator(study, outcome)
    plan = study.plan
    fit = study.outcome_model(outcome, plan.predictors)

    def arm(question: Question) -> Arm:
        people, levels = population(study, question, fit.terms), study.levels(question)
        thin = overlap.check(study, question, people)
        chances = study.chances(levels, plan.covariates)
        belonging = study.propensity(people.factual, plan.covariates if levels else ())
        design = fit.at(study.under(question))
        found = augmented(study, people, levels, belonging / chances, fit.predict(design), fit.residuals)
        # Weights that leave a term unbalanced let the error in its coefficient through.
        through = fit.weights(design, people.shares - study.counts * found.weights)
        influence = found.influence + (found.weights + through) * fit.errors - found.weights * fit.residuals
        return overlap.noted(replace(found, influence=influence), thin)

    return arm


def augmented(
    study: Study,
    people: Population,
    levels: dict[str, int],
    odds: np.ndarray,
    predicted: np.ndarray,
    residuals: np.ndarray,
) -> Arm:
    """The mean of `predicted`, plus the residuals at `levels`, where each row stands for `odds` rows.

    The cap on a weight grows with the square root of the arm's size, so its bias fades (Ionides 2008).
    """
    recorded = study.having(levels) & study.observed & people.subgroup
    size = study.counts @ recorded
    largest = (study.counts @ people.members) / np.sqrt(size) * CAP
    weights = np.where(recorded, people.shape * np.minimum(odds, largest), 0)
    capped = int(study.counts @ (recorded & (odds > largest)))
    mean, influence = people.mean(predicted)
    flag = (
        f"The weights of {capped} of the {size:,.0f} rows with {study.spell(levels)} were capped, as each "
        f"stood for over {largest:.3g} rows. The outcome model speaks for the rest."
    )
    return Arm(
        mean + (study.counts * weights) @ residuals,
        influence + weights * residuals,
        weights,
        residuals,
        flags=(flag,) if capped else (),
        diagnostics={"weights_capped": capped} if capped else {},
    )
