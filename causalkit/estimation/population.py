"""Over whom an estimate averages: everyone, a subgroup, the treated, or those near a value of a modifier."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from causalkit.estimation.plan import Unanswerable
from causalkit.estimation.study import Study
from causalkit.names import listing
from causalkit.query.question import Is, Question
from causalkit.regression.basis import Term, part, products
from causalkit.regression.fitting import Fit, Response, regress


@dataclass(frozen=True, eq=False)
class Population:
    """`subgroup` marks the rows that meet the question's conditions, and `members` those of them that also
    received the levels in `factual`. `shape` is the weight that an observation would have were it a member.
    """

    counts: np.ndarray
    subgroup: np.ndarray
    members: np.ndarray
    factual: dict[str, int]
    shape: np.ndarray
    smoother: Fit | None = None

    @cached_property
    def weights(self) -> np.ndarray:
        """The weight of one observation in each row. Over all observations they sum to 1."""
        return self.shape * self.members

    @cached_property
    def shares(self) -> np.ndarray:
        """The weight of each row."""
        return self.weights * self.counts

    def share_of(self, marked: np.ndarray) -> float:
        """How much of the average rests on the marked rows. A curve gives some rows a negative weight."""
        sizes = np.abs(self.shares)
        return float(sizes / sizes.sum() @ marked)

    def mean(self, values: np.ndarray) -> tuple[float, np.ndarray]:
        """The average of `values`, and each observation's influence on it."""
        mean = float(self.shares @ values)
        errors = values - mean if self.smoother is None else self.smoother.of(values).errors
        return mean, self.weights * errors


def population(study: Study, question: Question, terms: Sequence[Term] = ()) -> Population:
    """The population of a question.

    No row has exactly the value of a continuous modifier that is asked about, so the average is read off a
    curve fitted along it (Semenova and Chernozhukov 2021). The curve bends wherever the outcome's `terms` do.
    """
    point = {node: np.array([value]) for node, value in continuous_conditions(question).items()}
    subgroup = np.ones(len(study.counts), dtype=bool)
    for node in question.conditions:
        if node not in point:
            subgroup &= question.given[node].holds(study.values[node])  # type: ignore[union-attr]
    factual = {node: int(seen.value) for node, seen in question.factual.items() if isinstance(seen, Is)}
    members = subgroup & study.having(factual)
    total = float(study.counts @ members)
    curve = _curve(study, list(point), total, terms)
    if total < 2 * (1 + len(curve)):
        about = listing([*question.conditions, *factual])
        raise Unanswerable("data", f"Too few rows ({total:g}) meet the condition on {about}.")
    if not point:
        return Population(study.counts, subgroup, members, factual, subgroup / total)
    smoother = regress(
        study.basis, curve, study.values, Response(np.zeros(len(members)), study.counts * members)
    )
    shape = smoother.at(point)[:, 0] @ smoother.inverse @ smoother.design * subgroup
    return Population(study.counts, subgroup, members, factual, shape, smoother)


def continuous_conditions(question: Question) -> dict[str, float]:
    """The continuous nodes that the question holds at one value."""
    return {
        node: seen.value
        for node in question.conditions
        if isinstance(seen := question.given[node], Is) and not question.variable(node).discrete
    }


def whole_rows(study: Study, question: Question) -> Population:
    """The population, for an estimator that can only count a row in or out."""
    if point := continuous_conditions(question):
        raise Unanswerable(
            "method",
            f"method={study.plan.method!r} cannot follow the effect along the continuous {listing(point)}. "
            "Ask about a range of it, or leave method= out.",
        )
    return population(study, question)


def _curve(study: Study, nodes: Sequence[str], total: float, terms: Sequence[Term]) -> list[Term]:
    lines = study.basis.lines(nodes)
    waves = study.basis.curves(nodes, total)
    pairs = [term for term in products(lines, lines) if term[0] != term[1]]
    return [term for term in dict.fromkeys([*waves, *pairs, *(part(term, nodes) for term in terms)]) if term]
