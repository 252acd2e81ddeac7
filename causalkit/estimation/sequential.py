"""The g-formula by one regression for each treatment, from the last back to the first (Bang and Robins 2005).

With a single stage this is regression adjustment, which is the default for a continuous treatment.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from causalkit.estimation import overlap
from causalkit.estimation.population import Population, population
from causalkit.estimation.regression import Fit, Response
from causalkit.estimation.study import Arm, Estimator, Outcome, Study
from causalkit.graph.separation import Nodes
from causalkit.query.question import Question


def estimator(study: Study, outcome: Outcome) -> Estimator:
    stages = _stages(study)
    last = _stage_model(study, outcome, *stages[-1])

    def arm(question: Question) -> Arm:
        fits, designs = [last], [last.at(study.under(question, stages[-1][1]))]
        for past, treatments in reversed(stages[:-1]):
            expected = Outcome(Response(fits[0].predict(designs[0]), study.counts))
            fits.insert(0, _stage_model(study, expected, past, treatments))
            designs.insert(0, fits[0].at(study.under(question, treatments)))
        people = population(study, question, fits[0].terms)
        return overlap.noted(chained(people, fits, designs), overlap.check(study, question, people))

    return arm


def chained(people: Population, fits: Sequence[Fit], designs: Sequence[np.ndarray]) -> Arm:
    """The mean prediction of the first regression, where each was fitted to the predictions of the next."""
    value, influence = people.mean(fits[0].predict(designs[0]))
    weights = people.weights
    for fit, design in zip(fits, designs, strict=True):
        weights = fit.weights(design, people.counts * weights)
        influence = influence + weights * fit.errors
    return Arm(value, influence, weights, fits[-1].residuals)


def _stages(study: Study) -> list[tuple[Nodes, Nodes]]:
    """The past and the treatments of each regression."""
    plan = study.plan
    if not plan.stages:
        return [(plan.covariates, plan.treatments)]
    stages, past = [], plan.covariates
    for added, treatment in zip(plan.stages, plan.treatments, strict=True):
        stages.append((past + added, (treatment,)))
        past += (*added, treatment)
    return stages


def _stage_model(study: Study, outcome: Outcome, past: Nodes, treatments: Nodes) -> Fit:
    """Whatever predicts a dose is included too, so that either model being right removes the confounding
    (Belloni, Chernozhukov and Hansen 2014).
    """
    doses = [node for node in treatments if not study.rows.schema[node].discrete]
    terms = [term for node in doses for term in study.dose_model(node, past).terms]
    return study.outcome_model(outcome, past + treatments, terms)
