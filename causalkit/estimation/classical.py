"""The classical estimators. DoWhy gives the value, and an influence function its error."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np

from causalkit.estimation import overlap, sequential
from causalkit.estimation.basis import products
from causalkit.estimation.plan import Unanswerable
from causalkit.estimation.population import Population, population, whole_rows
from causalkit.estimation.regression import Response, regress
from causalkit.estimation.study import Arm, Estimator, Outcome, Study
from causalkit.query.question import Question
from causalkit_adapters.dowhy import estimation as dowhy

ROWS_A_STRATUM = 5
MOST_STRATA = 200

Pairing = Callable[[np.ndarray, np.ndarray, np.ndarray], tuple[float, np.ndarray]]
"""From an arm's outcomes and scores and the population's scores: a mean, and each outcome's weight in it."""


def regression(study: Study, outcome: Outcome) -> Estimator:
    """A linear regression.

    The effect varies with the covariates if they are discrete, or the question is about part of the rows.
    """
    plan, basis = study.plan, study.basis
    response = Response(outcome.response.values, outcome.response.counts)
    labels = all(study.rows.schema[node].discrete for node in plan.covariates)
    treatments, covariates = basis.lines(plan.treatments), basis.lines(plan.covariates)
    affordable = 10 * len(treatments) * len(covariates) < study.rows.total

    def arm(question: Question) -> Arm:
        varying = covariates if question.factual or question.given or (labels and affordable) else []
        fit = regress(
            basis, [*treatments, *covariates, *products(treatments, varying)], study.values, response
        )
        people, values = population(study, question), study.under(question)
        thin = overlap.check(study, question, people)
        found = sequential.chained(people, [fit], [values])
        if treatments:
            rows = study.observed
            value = dowhy.regression(
                fit.design[1:, rows].T, response.values[rows], fit.at(values)[1:] @ people.shares
            )
            found = replace(found, value=value)
        return overlap.noted(found, thin)

    return arm


def weighting(study: Study, outcome: Outcome) -> Estimator:
    """Inverse probability weighting, unclipped. Its error allows for the weights having been estimated."""
    _require_levels(study)
    y = outcome.response.values
    chance_model = cache(
        lambda *levels: study.chance_model(study.having(dict(levels)), study.plan.covariates)
    )

    def arm(question: Question) -> Arm:
        people, levels = whole_rows(study, question), study.levels(question)
        thin = overlap.check(study, question, people)
        weights = _inverse_weights(study, people, levels)
        rows = weights > 0
        value = dowhy.weighting(y[rows], weights[rows])
        errors = weights * (y - value)
        models = [(-1, study.follow_up_model)] + [
            (power, chance_model(*some.items()))
            for power, some in ((-1, levels), (1, people.factual))
            if some
        ]
        influence = errors + sum(
            power * model.weights(model.design, errors / np.maximum(model.fitted, 1e-15)) * model.errors
            for power, model in models
            if model is not None
        )
        residuals = study.outcome_model(outcome, study.plan.predictors).residuals
        return overlap.noted(Arm(value, influence, weights, residuals), thin)

    return arm


def matching(study: Study, outcome: Outcome) -> Estimator:
    """Each row is matched, with replacement, to the nearest by propensity score. Ties go at random."""
    jitter = 1e-9 * np.random.default_rng(study.seed).random(len(study.counts))

    def match(y: np.ndarray, scores: np.ndarray, people: np.ndarray) -> tuple[float, np.ndarray]:
        order = np.argsort(scores)
        nearest = order[np.searchsorted((scores[order][1:] + scores[order][:-1]) / 2, people)]
        return dowhy.matching(y, scores, people), np.bincount(nearest, minlength=len(y)) / len(people)

    return _by_score(study, outcome, match, jitter)


def stratification(study: Study, outcome: Outcome) -> Estimator:
    """Strata of the propensity score, cut so that each holds rows of the arm and none is dropped."""

    def stratify(y: np.ndarray, scores: np.ndarray, people: np.ndarray) -> tuple[float, np.ndarray]:
        distinct = np.unique(scores)
        wanted = np.quantile(np.concatenate([scores, people]), np.linspace(0, 1, MOST_STRATA + 1)[1:-1])
        ranked = np.sort(scores)
        starts = np.unique(np.searchsorted(ranked, wanted) // ROWS_A_STRATUM * ROWS_A_STRATUM)
        firsts = np.unique(np.searchsorted(distinct, ranked[starts[starts <= len(ranked) - ROWS_A_STRATUM]]))
        cuts = (distinct[firsts[firsts > 0]] + distinct[firsts[firsts > 0] - 1]) / 2
        strata, theirs = np.searchsorted(cuts, scores), np.searchsorted(cuts, people)
        shares = np.bincount(theirs, minlength=len(cuts) + 1) / len(people)
        return dowhy.stratification(y, strata, theirs), shares[strata] / np.bincount(strata)[strata]

    return _by_score(study, outcome, stratify, 0)


def _by_score(study: Study, outcome: Outcome, pairing: Pairing, jitter: np.ndarray | float) -> Estimator:
    """The bootstrap fails for matching, so the error is in closed form, after Abadie and Imbens (2006)."""
    _require_levels(study)
    fit = study.outcome_model(outcome, study.plan.predictors)

    def arm(question: Question) -> Arm:
        people, levels = whole_rows(study, question), study.levels(question)
        thin = overlap.check(study, question, people)
        smooth = _inverse_weights(study, people, levels)
        rows, weights = smooth > 0, np.zeros(len(smooth))
        scores = study.chances(levels, study.plan.covariates)
        if people.factual:
            scores = scores / (scores + study.propensity(people.factual, study.plan.covariates))
        scores = scores.round(10) + jitter
        value, weights[rows] = pairing(outcome.response.values[rows], scores[rows], scores[people.members])
        predicted = fit.predict(fit.at(study.under(question)))
        # What the covariates predict beyond the score is balanced on average, but not in any one pairing.
        powers = np.vander(np.log(scores + 1e-9) - np.log(1 + 1e-8 - scores), 4)
        beyond = predicted - powers @ np.linalg.lstsq(powers, predicted)[0]
        influence = people.mean(predicted)[1] + weights * fit.errors + (weights - smooth) * beyond
        return overlap.noted(Arm(value, influence, weights, fit.residuals), thin)

    return arm


def _inverse_weights(study: Study, people: Population, levels: dict[str, int]) -> np.ndarray:
    covariates = study.plan.covariates
    odds = study.propensity(people.factual, covariates) / study.chances(levels, covariates)
    weights = np.where(study.having(levels) & study.observed & people.subgroup, odds, 0)
    return weights / weights.sum()


def _require_levels(study: Study) -> None:
    if not study.discrete:
        raise Unanswerable(
            "method",
            f"method={study.plan.method!r} needs a discrete treatment. For a continuous one, "
            "leave method= out, or choose 'regression' or 'dml'.",
        )
