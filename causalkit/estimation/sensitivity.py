"""How strong a hidden confounder would have to be to explain an estimate away."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from causalkit.display import effects_refutation
from causalkit.display.card import Card, Shown
from causalkit.errors import QueryError
from causalkit.estimation.estimating import Finding
from causalkit.estimation.intervals import Estimate, combine
from causalkit.estimation.plan import Unanswerable
from causalkit.estimation.study import Study
from causalkit.regression.fitting import gram, pseudo_inverse

if TYPE_CHECKING:
    from matplotlib.figure import Figure

LOG_RISK_PER_SD = 0.91
"""VanderWeele and Ding's (2017) conversion from a standardised difference to a log risk ratio."""


@dataclass(frozen=True, eq=False, repr=False)
class Sensitivity(Shown):
    """A confounder's strength is the share that it explains of what the covariates leave unexplained.

    `robustness_value` is the strength, with both ends of `link`, at which it could bring the difference to 0
    (Cinelli and Hazlett 2020; Chernozhukov et al. 2022 for any estimator). `e_value` is the risk ratio, with
    both, that could (VanderWeele and Ding 2017). Their `interval_` twins bring the interval to 0 instead.
    `benchmarks` has the strengths of the measured covariates, for scale.
    """

    difference: float
    scale: float
    link: tuple[str, str]
    robustness_value: float
    interval_robustness_value: float
    e_value: float | None
    interval_e_value: float | None
    benchmarks: pd.DataFrame

    def adjusted(self, treatment: Any, outcome: Any) -> Any:
        """The difference once a confounder of these two strengths, working against it, is allowed for."""
        if not np.all((treatment >= 0) & (treatment < 1) & (outcome >= 0) & (outcome <= 1)):
            raise QueryError("A strength is a share from 0 to below 1. For 5%, pass 0.05.")
        bias = self.scale * np.sqrt(outcome * treatment / (1 - treatment))
        return self.difference - np.sign(self.difference) * bias

    def plot(self) -> Figure:
        """Contours of `adjusted`, with the measured covariates marked."""
        return effects_refutation.contours(self)

    def _card(self) -> Card:
        return Card("Sensitivity to hidden confounding", facts=effects_refutation.sensitivity_facts(self))


def sensitivity(study: Study, finding: Finding, chance: bool) -> Sensitivity:
    """For the difference of a finding's two arms. With `chance`, they are probabilities."""
    plan, (first, second) = study.plan, finding.arms
    difference = combine(study, finding.arms, "difference", chance)
    weights = first.weights - second.weights
    residuals = np.where(np.abs(first.weights) >= np.abs(second.weights), first.residuals, second.residuals)
    # The outcome's unexplained variance times the mean square of the Riesz representer.
    noise = np.average(
        residuals**2, weights=study.counts * study.observed * ((weights != 0) | ~weights.any())
    )
    scale = math.sqrt(noise * study.rows.total * (study.counts @ weights**2))
    margin = max(difference.low, -difference.high, 0)
    exposures = plan.instruments or plan.mediators or plan.treatments or plan.covariates
    ratios = None if plan.instruments or plan.mediators else _risk_ratios(study, finding, difference, chance)
    return Sensitivity(
        difference.value,
        scale,
        (", ".join(exposures) or "the treatment", study.outcomes[0]),
        _robustness(abs(difference.value), scale),
        _robustness(margin, scale),
        ratios and _e_value(ratios[0]),
        ratios and _e_value(ratios[1]),
        _benchmarks(study, exposures),
    )


def _robustness(bias: float, scale: float) -> float:
    """The strength r for which scale * r / sqrt(1 - r) is `bias`."""
    return 2 * bias / (bias + math.hypot(bias, 2 * scale)) if bias else 0.0


def _e_value(ratio: float) -> float:
    return ratio + math.sqrt(ratio * (ratio - 1))


def _risk_ratios(
    study: Study, finding: Finding, difference: Estimate, chance: bool
) -> tuple[float, float] | None:
    """The risk ratio and the end of its interval that is nearer 1, both turned to be 1 or more."""
    if chance:
        try:
            ratio = combine(study, sorted(finding.arms, key=lambda arm: -arm.value), "ratio", chance)
        except Unanswerable:
            return None
        return ratio.value, max(ratio.low, 1)
    rows = study.rows.complete(study.outcomes)
    spread = math.sqrt(np.cov(rows.numbers(study.outcomes[0]), aweights=rows.counts, ddof=0))
    sizes = np.array([abs(difference.value), max(difference.low, -difference.high, 0)])
    return tuple(np.exp(np.minimum(LOG_RISK_PER_SD * sizes / spread, 300)).tolist()) if spread else None


def _benchmarks(study: Study, exposures: tuple[str, ...]) -> pd.DataFrame:
    """Each covariate's partial R² with the exposure and with the outcome, in linear regressions."""
    basis, nodes, outcome = study.basis, study.plan.covariates, study.rows.schema[study.outcomes[0]]
    y = study.values[outcome.name]
    y = np.where(study.observed, outcome.numbers(y) if outcome.numeric else y, 0)
    covariates, counts = [(), *basis.lines(nodes)], study.counts * study.observed
    terms = list(dict.fromkeys([*covariates, *basis.lines(exposures)]))
    moments = gram(np.vstack([basis.design(terms, study.values), y - np.average(y, weights=counts)]), counts)

    def strength(node: str, target: int, size: int) -> float:
        others = [k for k, term in enumerate(terms[:size]) if not term or term[0][0] != node]
        full, reduced = (_unexplained(moments, target, kept) for kept in (list(range(size)), others))
        return max(1 - full / reduced, 0) if reduced > 0 else 0

    strengths = [
        (strength(node, len(covariates), len(covariates)), strength(node, len(terms), len(terms)))
        for node in nodes
    ]
    return pd.DataFrame(strengths, list(nodes), ["treatment", "outcome"], dtype=float)


def _unexplained(moments: np.ndarray, target: int, predictors: list[int]) -> float:
    shared = moments[target, predictors]
    return moments[target, target] - shared @ pseudo_inverse(moments[np.ix_(predictors, predictors)]) @ shared
