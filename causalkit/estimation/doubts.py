"""Intervals that stay honest when a regression has left out a term too weak to be noticed.

An estimate by regression alone has no weights to make up for such a term. So its value comes from the
selected terms, and its interval from a second fit that includes the doubtful ones regardless, much as in
the robust bias correction of Calonico, Cattaneo and Titiunik (2014).
"""

from collections.abc import Sequence
from dataclasses import replace

from causalkit.estimation.plan import Unanswerable
from causalkit.estimation.study import Arm, Study
from causalkit.query.question import Question
from causalkit.query.terms import Shift
from causalkit.regression.basis import Smooth, Term, part
from causalkit.regression.fitting import Fit, Response, regress
from causalkit.regression.selection import ROWS_A_TERM

LONGEST_SHIFT = 2
"""In standard deviations. A longer shift is read as a slope per unit, which only a straight line has."""


def bends(study: Study, question: Question, treatments: Sequence[str], fit: Fit) -> tuple[Term, ...]:
    """The curves in each dose that matter to a question.

    A response that `fit` found to bend at all may bend in any way. Of the others, a shift averages over all
    but the square.
    """
    basis, terms = study.basis, list[Term]()
    for node in treatments:
        if _is_long_shift(study, question, node):
            continue
        if study.rows.schema[node].discrete or _is_curved(fit, node):
            terms += [(factor,) for factor in basis.factors([node])]
        elif isinstance(question.do[node], Shift):
            terms += basis.squares([node])
        else:
            terms += basis.curves([node], study.rows.total)
    return tuple(terms)


def require_reach(study: Study, question: Question, fit: Fit) -> None:
    """Refuse a long shift along a curve, which would be followed far beyond the data."""
    for node in study.plan.treatments:
        if _is_curved(fit, node) and _is_long_shift(study, question, node):
            raise Unanswerable(
                "data",
                f"The response to {node} is curved, and a shift of {question.do[node].by:g} takes it far "
                f"beyond the data. Compare two of its values, with treated= and control=, or rescale {node}.",
            )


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


def _is_curved(fit: Fit, node: str) -> bool:
    return any(part(term, [node]) not in ((), ((node, 0),)) for term in fit.terms)


def _is_long_shift(study: Study, question: Question, node: str) -> bool:
    setting, columns = question.do[node], study.basis.nodes[node]
    shifted = isinstance(setting, Shift) and isinstance(columns, Smooth)
    return shifted and abs(setting.by) > LONGEST_SHIFT * columns.spread  # type: ignore[union-attr]
