"""Changes to the data under which a sound estimate has a known value."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from causalkit.data import Dataset, Variable
from causalkit.estimation.plan import Plan
from causalkit.estimation.study import Study

SUBSET = 0.8

Change = Callable[[Study, np.random.Generator], tuple[Dataset, Plan]]


@dataclass(frozen=True)
class Refuter:
    """A `change` that `removes` the effect or leaves it as it was, and what the check is `blind` to."""

    change: Change
    removes: bool
    blind: str
    new_outcome: bool = False
    """Whether the outcome is replaced, so that the terms of its model must be chosen again."""


def _placebo(study: Study, rng: np.random.Generator) -> tuple[Dataset, Plan]:
    """Instruments are shuffled along with the treatment, so that they still move it."""
    order, plan = rng.permutation(len(study.rows)), study.plan
    shuffled = {node: study.values[node][order] for node in (*plan.treatments, *plan.instruments)}
    return replace(study.rows, columns={**study.values, **shuffled}), plan


def _dummy_outcome(study: Study, rng: np.random.Generator) -> tuple[Dataset, Plan]:
    """An outcome that the covariates drive as they do the real one, and the treatment does not.

    Each row takes the real outcome whose rank its prediction plus a shuffled residual has.
    """
    [node], fit = study.outcomes, study.linear_outcome
    # Both are shuffled, so that ties are broken at random.
    seen, others = (rng.permutation(np.flatnonzero(study.observed)) for _ in range(2))
    dummy = study.values[node].copy()
    dummy[seen[np.argsort(fit.fitted[seen] + fit.residuals[others])]] = np.sort(dummy[seen])
    return study.rows.with_column(study.rows.schema[node], dummy), study.plan


def _random_common_cause(study: Study, rng: np.random.Generator) -> tuple[Dataset, Plan]:
    name = "noise" + "".join(study.values)
    rows = study.rows.with_column(Variable(name, "continuous"), rng.standard_normal(len(study.rows)))
    return rows, replace(study.plan, covariates=(*study.plan.covariates, name))


def _subset(study: Study, rng: np.random.Generator) -> tuple[Dataset, Plan]:
    """Clusters are kept or dropped whole."""
    rows = study.rows
    units = np.arange(len(rows)) if rows.clusters is None else rows.clusters
    return rows.take((rng.permutation(units.max() + 1) < SUBSET * (units.max() + 1))[units]), study.plan


REFUTERS = {
    "placebo treatment": Refuter(_placebo, True, "confounding of any kind, as shuffling removes it"),
    "dummy outcome": Refuter(
        _dummy_outcome, True, "hidden confounders, which do not drive the dummy", new_outcome=True
    ),
    "random common cause": Refuter(_random_common_cause, False, "a real common cause that was left out"),
    "subsets": Refuter(_subset, False, "a bias that every subset shares"),
}
