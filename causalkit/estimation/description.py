"""What an estimate says about itself: its estimator, assumptions, diagnostics and flags."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from causalkit.estimation import misfit
from causalkit.estimation.estimating import Finding
from causalkit.estimation.intervals import effective_size
from causalkit.estimation.plan import Plan
from causalkit.estimation.study import Study
from causalkit.identification import Identification
from causalkit.identification.strategies import by_front_door
from causalkit.names import listing
from causalkit.query.question import Question

FEW = 20
"""With fewer clusters or effective rows than this, an interval is rough."""

NAMES = {
    "doubly robust": "doubly robust",
    "scale regression": "regression along the scale, as the rows are few",
    "regression": "linear regression",
    "weighting": "inverse probability weighting",
    "matching": "propensity score matching",
    "stratification": "propensity score stratification",
    "dml": "double machine learning",
    "front door": "front door, by regression",
    "g-formula": "g-formula, by sequential regression",
    "iv": "two-stage least squares",
}


class Notes:
    """The diagnostics of a question or, over the rows of a batch, the worst of each."""

    def __init__(self, study: Study) -> None:
        self.study = study
        self.sizes: tuple[float, ...] = (np.inf,)
        self.clusters = study.clusters
        self.worst: dict[str, float] = {}
        self.raised: dict[str, str] = {}

    def add(self, findings: Sequence[Finding]) -> bool:
        """Take in one row, and say whether it rests on the fewest observations so far."""
        for arm in (arm for finding in findings for arm in finding.arms):
            for name, value in arm.diagnostics.items():
                worse = min if name == "first_stage_F" else max
                self.worst[name] = worse(value, self.worst.get(name, value))
            self.clusters = min(self.clusters, self.study.clusters_among(arm.weights != 0))
            # Flags that differ only in their figures say the same thing.
            self.raised = {
                "".join(c for c in flag if not c.isdigit()): flag for flag in arm.flags
            } | self.raised
        sizes = tuple(effective_size(self.study, arm) for arm in findings[0].arms)
        fewest = min(sizes) < min(self.sizes)
        self.sizes = sizes if fewest else self.sizes
        return fewest

    def flags(self) -> tuple[str, ...]:
        study, flags = self.study, list(reversed(self.raised.values()))
        for fit in study.fits.get(("outcome", study.plan.predictors), [])[:1]:
            flags += misfit.flags(study, fit)
        if study.discrete and not study.plan.instruments and min(self.sizes) < FEW:
            flags.append(
                f"An arm rests on the equivalent of {min(self.sizes):.0f} rows, so the interval is rough."
            )
        if 0 < study.clusters < FEW:
            flags.append(f"There are only {study.clusters} clusters, so the interval is rough.")
        elif 0 < self.clusters < FEW / 2:
            flags.append(f"An arm has only {self.clusters} clusters, so the interval is rough.")
        if left_out := sample(study).get("rows_left_out"):
            needed = [node for node in study.rows.columns if node not in study.outcomes]
            lacking = filter(study.source.has_gaps, needed)
            flags.append(f"{left_out:,} rows were left out for lack of {listing(lacking)}.")
        return tuple(flags)

    def diagnostics(self, balance: pd.DataFrame | None) -> dict[str, Any]:
        plan = self.study.plan
        roles = {
            "adjustment_set": (*plan.covariates, *sum(plan.stages, ())),
            "for_precision": plan.precision,
            "mediators": plan.mediators,
            "instruments": plan.instruments,
        }
        roles = {role: nodes for role, nodes in roles.items() if nodes or role == "adjustment_set"}
        by_dose = plan.method == "doubly robust" and not self.study.discrete
        name = "doubly robust regression, by double selection" if by_dose else NAMES[plan.method]
        facts = {"estimator": name, **roles, **sample(self.study), **self.worst}
        if "poor_overlap" in facts:
            share = self.worst["poor_overlap"]
            facts["overlap"] = f"{1 - share:.1%} of the population is well covered"
            del facts["poor_overlap"]
        facts["effective_sample_size"] = tuple(round(size, 1) for size in self.sizes)
        if balance is not None:
            before, after = balance.abs().max()
            facts |= {"largest_imbalance": f"{before:.2f} before, {after:.2f} after", "balance": balance}
        return facts


def sample(study: Study) -> dict[str, float]:
    """How many observations went in."""
    counts = {"rows_used": study.rows.total}
    if not study.observed.all():
        counts["rows_with_outcome"] = float(study.counts @ study.observed)
    if left_out := float(study.source.weights @ ~study.kept):
        counts["rows_left_out"] = left_out
    if study.clusters:
        counts["clusters"] = study.clusters
    return {name: int(count) if count % 1 == 0 else count for name, count in counts.items()}


def assumptions(study: Study) -> tuple[str, ...]:
    plan, lines = study.plan, []
    x, y = listing(plan.treatments), listing(study.outcomes)
    if plan.method == "iv":
        lines.append(
            f"Beyond the graph, the instrument needs the effect of {x} to be linear and the same for "
            "everyone (homogeneity), and the covariates to act linearly. If the effect varies, but the "
            "instrument moves no one the opposite way (monotonicity), this is the effect on those it moves."
        )
    elif plan.method == "regression":
        lines.append(f"{y} is linear in the treatment and the covariates.")
    elif plan.method == "dml" and not study.discrete:
        lines.append(f"Each unit of {x} has the same effect.")
    elif plan.method in ("weighting", "matching", "stratification"):
        lines.append(f"The model of {x} is right.")
    elif plan.method in ("front door", "g-formula", "scale regression") or not study.discrete:
        lines.append("The regressions, which allow for curves and interactions, are right.")
    elif plan.covariates and plan.treatments:
        lines.append(f"The model of {x} or that of {y} is right.")
    if not study.observed.all():
        lines.append(
            f"Whether {y} is missing depends only on the other columns used here (missing at random)."
        )
    if "rows_left_out" in sample(study):
        lines.append("The rows left out are like those kept.")
    return tuple(lines)


def estimand(plan: Plan, question: Question, found: Identification) -> Any:
    """The formula that was estimated, which a method chosen by name can change."""
    x, y = plan.treatments, question.outcomes
    if plan.instruments:
        z, given = listing(plan.instruments), f" | {', '.join(plan.covariates)}" if plan.covariates else ""
        z = z if len(plan.instruments) == 1 else f"E[{x[0]} | {z}]"
        return f"Cov({listing(y)}, {z}{given}) / Cov({x[0]}, {z}{given}) for each unit of {x[0]}"
    if plan.mediators and not found.mediators:
        return by_front_door(replace(found, targets=y), plan.mediators).formula
    return found.formula
