"""Intervals that stay honest when a regression has left out a term too weak to be noticed.

An estimate by regression alone has no weights to make up for such a term. So its value comes from the
selected terms, and its interval from a second fit that includes the doubtful ones regardless, much as in
the robust bias correction of Calonico, Cattaneo and Titiunik (2014).
"""

from collections.abc import Sequence
from dataclasses import replace

from causalkit.estimation.basis import Term
from causalkit.estimation.regression import Fit, Response, regress
from causalkit.estimation.selection import ROWS_A_TERM
from causalkit.estimation.study import Arm, Study
from causalkit.query.question import Question
from causalkit.query.terms import Shift

LONGEST_SHIFT = 2
"""In standard deviations. A longer shift is read as a slope, per unit, and is flagged as extrapolation."""


def bends(study: Study, question: Question, treatments: Sequence[str]) -> tuple[Term, ...]:
    """The curves in each dose that matter to a question. A shift averages over all but the square."""
    terms = []
    for node in treatments:
        setting = question.do[node]
        if study.rows.schema[node].discrete:
            continue
        if not isinstance(setting, Shift):
            terms += study.basis.curves([node], study.rows.total)
        elif abs(setting.by) <= LONGEST_SHIFT * study.basis.nodes[node].spread:  # type: ignore[union-attr]
            terms += study.basis.squares([node])
    return tuple(terms)


def doubting(study: Study, fit: Fit, terms: Sequence[Term], response: Response | None = None) -> Fit:
    """The fit, or its terms for another `response`, with as many of `terms` as the rows can bear."""
    room = max(int(fit.response.counts.sum() / ROWS_A_TERM) - len(fit.terms), 0)
    added = [term for term in dict.fromkeys(terms) if term not in fit.terms][:room]
    if response is None and not added:
        return fit
    return regress(study.basis, [*fit.terms, *added], study.values, response or fit.response)


def hedged(selected: Arm, doubtful: Arm) -> Arm:
    """The value of the first arm, with the interval of the second."""
    return replace(selected, influence=doubtful.influence, offset=doubtful.value - selected.value)
