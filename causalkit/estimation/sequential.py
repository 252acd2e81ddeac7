"""The g-formula by one regression for each treatment, from the last back to the first (Bang and Robins 2005).

With a single stage this is regression adjustment, which is the default for a continuous treatment.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache

from causalkit.estimation import overlap
from causalkit.estimation.doubts import bends, doubting, hedged, require_reach
from causalkit.estimation.population import Population, population
from causalkit.estimation.study import Arm, Estimator, Outcome, Study
from causalkit.graph.separation import Nodes
from causalkit.query.question import Question
from causalkit.regression.basis import Term, Values, products
from causalkit.regression.fitting import Fit, Response


def estimator(study: Study, outcome: Outcome) -> Estimator:
    stages = study.plan.steps
    last = _stage_model(study, outcome, *stages[-1])
    doubtful_last = cache(lambda terms: doubting(study, last, terms))

    def arm(question: Question) -> Arm:
        require_reach(study, question, last)
        settings = [study.under(question, treatments) for _, treatments in stages]
        doubts = [_doubts(study, question, last, *stage) for stage in stages]
        fits = _backwards(
            study, last, settings, lambda k, later: _stage_model(study, Outcome(later), *stages[k])
        )
        doubtful = _backwards(
            study,
            doubtful_last(doubts[-1]),
            settings,
            lambda k, later: doubting(study, fits[k], doubts[k], later),
        )
        people = population(study, question, fits[0].terms)
        found = hedged(chained(people, fits, settings), chained(people, doubtful, settings))
        return overlap.noted(found, overlap.check(study, question, people))

    return arm


def chained(people: Population, fits: Sequence[Fit], settings: Sequence[Values]) -> Arm:
    """The mean prediction of the first regression, where each was fitted to the predictions of the next."""
    weights = people.weights
    for stage, (fit, values) in enumerate(zip(fits, settings, strict=True)):
        design = fit.at(values)
        if stage == 0:
            value, influence = people.mean(fit.predict(design))
        weights = fit.weights(design, people.counts * weights)
        influence = influence + weights * fit.errors
    return Arm(value, influence, weights, fits[-1].residuals)


def _backwards(
    study: Study, last: Fit, settings: Sequence[Values], fit: Callable[[int, Response], Fit]
) -> list[Fit]:
    """A regression for each stage, of what the next one predicts once its treatment is set."""
    fits = [last]
    for stage in reversed(range(len(settings) - 1)):
        expected = fits[0].predict(fits[0].at(settings[stage + 1]))
        fits.insert(0, fit(stage, Response(expected, study.counts)))
    return fits


def _stage_model(study: Study, outcome: Outcome, past: Nodes, treatments: Nodes) -> Fit:
    """Whatever predicts a dose is included too, so that either model being right removes the confounding
    (Belloni, Chernozhukov and Hansen 2014).
    """
    doses = [node for node in treatments if not study.rows.schema[node].discrete]
    terms = [term for node in doses for term in study.dose_model(node, past).terms]
    return study.outcome_model(outcome, past + treatments, terms)


def _doubts(study: Study, question: Question, fit: Fit, past: Nodes, treatments: Nodes) -> tuple[Term, ...]:
    """With several treatments, each may also interact with what came before it."""
    lines, several = study.basis.lines, len(study.plan.treatments) > 1
    return (
        *bends(study, question, treatments, fit),
        *(products(lines(treatments), lines(past)) if several else ()),
    )
