"""The classical estimators. DoWhy gives the value, and an influence function its error."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np

from causalkit.estimation import overlap, sequential
from causalkit.estimation.plan import Unanswerable
from causalkit.estimation.population import population, whole_rows
from causalkit.estimation.study import LEAST_CHANCE, Arm, Estimator, Outcome, Study
from causalkit.query.question import Question
from causalkit.regression.basis import Term, part, products
from causalkit.regression.fitting import Fit, Response, regress
from causalkit.regression.selection import ROWS_A_TERM, flexible
from causalkit_adapters.dowhy import DoWhyAdapter

ROWS_A_STRATUM = 5
MOST_STRATA = 200
MISFIT = "The data show curves or interactions that the linear regression leaves out. The default has them."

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
    affordable = ROWS_A_TERM * len(treatments) * len(covariates) < study.rows.total

    @cache
    def misfit(terms: tuple[Term, ...]) -> tuple[str, ...]:
        if study.earlier:
            return ()
        grown = flexible(basis, plan.predictors, study.rows, response, terms)
        return (MISFIT,) if len(grown.terms) > len(terms) else ()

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
            value = DoWhyAdapter.regression(
                fit.design[1:, rows].T, response.values[rows], fit.at(values)[1:] @ people.shares
            )
            found = replace(found, value=value, flags=misfit(fit.terms))
        return overlap.noted(found, thin)

    return arm


def weighting(study: Study, outcome: Outcome) -> Estimator:
    """Inverse probability weighting, unclipped. Its error allows for the weights having been estimated."""
    fit, score_model = _models(study, outcome)
    y = outcome.response.values

    def arm(question: Question) -> Arm:
        people, levels = whole_rows(study, question), study.levels(question)
        thin = overlap.check(study, question, people)
        # A weight is the chance of being in the population, over those of the level and of an outcome.
        factors = [(1, score_model(people.factual)), (-1, score_model(levels)), (-1, study.follow_up_model)]
        models = [(power, model, np.maximum(model.fitted, LEAST_CHANCE)) for power, model in factors if model]
        rows = study.having(levels) & study.observed & people.subgroup
        weights = rows * np.prod([chances**power for power, _, chances in models], axis=0)
        weights = weights / weights.sum()
        value = DoWhyAdapter.weighting(y[rows], weights[rows])
        errors = weights * (y - value)
        influence = errors + sum(
            power * model.weights(model.design, errors / chances) * model.errors
            for power, model, chances in models
        )
        return overlap.noted(Arm(value, influence, weights, fit.residuals), thin)

    return arm


def matching(study: Study, outcome: Outcome) -> Estimator:
    """Each row is matched, with replacement, to the nearest by propensity score. Ties go at random."""
    jitter = 1e-9 * np.random.default_rng(study.seed).random(len(study.counts))

    def match(y: np.ndarray, scores: np.ndarray, people: np.ndarray) -> tuple[float, np.ndarray]:
        order = np.argsort(scores)
        nearest = order[np.searchsorted((scores[order][1:] + scores[order][:-1]) / 2, people)]
        return DoWhyAdapter.matching(y, scores, people), np.bincount(nearest, minlength=len(y)) / len(people)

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
        return DoWhyAdapter.stratification(y, strata, theirs), shares[strata] / np.bincount(strata)[strata]

    return _by_score(study, outcome, stratify, 0)


def _by_score(study: Study, outcome: Outcome, pairing: Pairing, jitter: np.ndarray | float) -> Estimator:
    """The bootstrap fails for matching, so the interval is in closed form. It is centred on the estimate less
    the bias that the outcome model sees in the imperfect pairs (Abadie and Imbens 2011).
    """
    fit, score_model = _models(study, outcome)

    def chances(levels: dict[str, int]) -> np.ndarray:
        model = score_model(levels)
        return np.ones(len(study.counts)) if model is None else np.maximum(model.fitted, LEAST_CHANCE)

    def arm(question: Question) -> Arm:
        people, levels = whole_rows(study, question), study.levels(question)
        thin = overlap.check(study, question, people)
        rows, weights = study.having(levels) & study.observed & people.subgroup, np.zeros(len(study.counts))
        scores = chances(levels) * study.follow_up(levels)
        if people.factual:
            scores = scores / (scores + chances(people.factual))
        scores = scores.round(10) + jitter
        value, weights[rows] = pairing(outcome.response.values[rows], scores[rows], scores[people.members])
        design = fit.at(study.under(question))
        predicted = fit.predict(design)
        mean, influence = people.mean(predicted)
        influence += (weights + fit.weights(design, people.shares - weights)) * fit.errors
        return overlap.noted(Arm(value, influence, weights, fit.residuals, mean - weights @ predicted), thin)

    return arm


def _models(study: Study, outcome: Outcome) -> tuple[Fit, Callable[[dict[str, int]], Fit | None]]:
    """The outcome model, and for any levels a model of having them, unless every row does.

    These estimators remove only the confounding that the score holds, so it takes the outcome's terms too.
    """
    if not study.discrete:
        raise Unanswerable(
            "method",
            f"method={study.plan.method!r} needs a discrete treatment. For a continuous one, "
            "leave method= out, or choose 'regression' or 'dml'.",
        )
    fit, covariates = study.outcome_model(outcome, study.plan.predictors), study.plan.covariates
    terms = [part(term, covariates) for term in fit.terms]

    @cache
    def model(*levels: tuple[str, int]) -> Fit | None:
        members = study.having(dict(levels))
        return None if members.all() else study.chance_model(("score", *levels), members, covariates, terms)

    return fit, lambda levels: model(*levels.items())
