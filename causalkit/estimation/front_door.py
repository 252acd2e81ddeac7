"""The front-door formula by regression (Pearl 1995)."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache

import numpy as np

from causalkit.estimation import overlap
from causalkit.estimation.doubts import bends, doubting, hedged
from causalkit.estimation.population import Population, population
from causalkit.estimation.study import Arm, Estimator, Outcome, Study
from causalkit.names import listing
from causalkit.query.question import Question
from causalkit.regression.basis import Term, part, products
from causalkit.regression.fitting import Fit, Response
from causalkit.regression.selection import flexible
from causalkit.task import MOST_UNSEEN

MOST_BRIDGED = 2 * MOST_UNSEEN
"""The share of an arm, and so half as much of an effect, that the regression may fill in for unseen cells."""


def estimator(study: Study, outcome: Outcome) -> Estimator:
    """Predict each row's outcome from its own treatment, and the mediators that the intervention gives."""
    plan, basis = study.plan, study.basis
    linear = Outcome(Response(outcome.response.values, outcome.response.counts), outcome.guides)
    doses = [node for node in plan.mediators if not study.rows.schema[node].discrete]
    terms = [term for node in doses for term in study.dose_model(node, plan.treatments).terms]
    fit = study.outcome_model(linear, plan.predictors, terms)
    interactions = products(basis.lines(plan.mediators), basis.lines(plan.treatments))
    doubtful = doubting(study, fit, [*basis.squares(plan.mediators), *interactions])

    @cache
    def carrier(term: Term, curves: tuple[Term, ...] = ()) -> Fit:
        response = Response(basis.design([term], study.values)[0], study.counts)
        return flexible(basis, plan.treatments, study.rows, response, curves)

    def arm(question: Question) -> Arm:
        people, curves = population(study, question), bends(study, question, plan.treatments, fit)
        thin = overlap.check(study, question, people) | _mediator_overlap(study, question, people)
        found = hedged(
            _carried(study, question, people, fit, carrier),
            _carried(study, question, people, doubtful, lambda term: carrier(term, curves)),
        )
        return overlap.noted(found, thin)

    return arm


def _carried(
    study: Study, question: Question, people: Population, fit: Fit, carrier: Callable[[Term], Fit]
) -> Arm:
    """Every term of the outcome model is a function of the treatments times one of the mediators, so it is
    enough to have a `carrier` that regresses each of the latter on the treatments.
    """
    plan, values = study.plan, study.under(question)
    own = study.basis.design([part(term, plan.treatments) for term in fit.terms], study.values)
    carriers = [carrier(part(term, plan.mediators)) for term in fit.terms]
    design = own * np.array([model.predict(model.at(values)) for model in carriers])
    value, influence = people.mean(fit.predict(design))
    weights = fit.weights(design, people.shares)
    for model, coefficient, factor in zip(carriers, fit.coefficients, own, strict=True):
        influence += model.weights(model.at(values), people.shares * coefficient * factor) * model.errors
    return Arm(value, influence + weights * fit.errors, weights, fit.residuals)


def _mediator_overlap(study: Study, question: Question, people: Population) -> dict[str, float]:
    """The mediators that one level of the treatment gives must be seen beside each of its other levels."""
    plan, schema = study.plan, study.rows.schema
    thin: dict[str, float] = {}
    for node in plan.mediators:
        if not schema[node].discrete:
            overlap.require_variation(study, node, plan.treatments)
    given = study.having(study.levels(question))
    receiving = Population(study.counts, people.subgroup, given, {}, people.subgroup / (study.counts @ given))
    counted = all(schema[node].discrete for node in plan.mediators)
    for node in study.levels(question):
        for level, share in enumerate(np.bincount(study.values[node], people.shares)):
            if share > MOST_UNSEEN:
                limit = MOST_BRIDGED / share if counted else np.inf
                found = overlap.level_overlap(study, {node: level}, plan.mediators, receiving, limit)
                thin |= {f"{what} at such values of {listing(plan.mediators)}": found[what] for what in found}
    return thin
