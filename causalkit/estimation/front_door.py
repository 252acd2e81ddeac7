"""The front-door formula by regression (Pearl 1995)."""

from __future__ import annotations

import numpy as np

from causalkit.estimation import overlap
from causalkit.estimation.basis import part
from causalkit.estimation.population import Population, population
from causalkit.estimation.regression import Response
from causalkit.estimation.selection import flexible
from causalkit.estimation.study import Arm, Estimator, Outcome, Study
from causalkit.names import listing
from causalkit.query.question import Question
from causalkit.task import MOST_UNSEEN

MOST_BRIDGED = 2 * MOST_UNSEEN
"""The share of an arm, and so half as much of an effect, that the regression may fill in for unseen cells."""


def estimator(study: Study, outcome: Outcome) -> Estimator:
    """Predict each row's outcome with its own treatment, but with the mediators that the intervention would give.

    Every term of the outcome model is a function of the treatments times one of the mediators, so it is
    enough to regress each of the latter on the treatments. That needs the model to be linear in its terms.
    """
    plan, basis, counts = study.plan, study.basis, study.counts
    linear = Outcome(Response(outcome.response.values, outcome.response.counts), outcome.guides)
    doses = [node for node in plan.mediators if not study.rows.schema[node].discrete]
    terms = [term for node in doses for term in study.dose_model(node, plan.treatments).terms]
    fit = study.outcome_model(linear, plan.predictors, terms)
    own = basis.design([part(term, plan.treatments) for term in fit.terms], study.values)
    carried = [part(term, plan.mediators) for term in fit.terms]
    carriers = {
        term: flexible(
            basis, plan.treatments, study.values, Response(basis.design([term], study.values)[0], counts)
        )
        for term in dict.fromkeys(carried)
    }

    def arm(question: Question) -> Arm:
        people = population(study, question)
        thin = overlap.check(study, question, people) | _mediator_overlap(study, question, people)
        designs = {term: carrier.at(study.under(question)) for term, carrier in carriers.items()}
        design = own * np.array([carriers[term].predict(designs[term]) for term in carried])
        value, influence = people.mean(fit.predict(design))
        weights = fit.weights(design, people.shares)
        for term, coefficient, factor in zip(carried, fit.coefficients, own, strict=True):
            carrier = carriers[term]
            influence += carrier.weights(designs[term], people.shares * coefficient * factor) * carrier.errors
        return overlap.noted(Arm(value, influence + weights * fit.errors, weights, fit.residuals), thin)

    return arm


def _mediator_overlap(study: Study, question: Question, people: Population) -> dict[str, float]:
    """The mediators that one level of the treatment gives must be seen beside each of its other levels."""
    plan, schema, thin = study.plan, study.rows.schema, {}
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
