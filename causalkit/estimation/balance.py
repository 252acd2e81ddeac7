"""How far the covariates differ with the treatment, before and after the estimator has done its work."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from causalkit.estimation.population import population
from causalkit.estimation.study import Arm, Study
from causalkit.query.question import Question


def balance(study: Study, questions: Sequence[Question], arms: Sequence[Arm]) -> pd.DataFrame:
    """Each covariate's difference between the arms, in standard deviations.

    A lone arm is set against its population. Without levels to compare, the measure is the covariate's
    correlation with the dose or the instrument.
    """
    basis, nodes, counts = study.basis, study.plan.covariates, study.counts
    columns = basis.design(basis.lines(nodes), study.values)
    spreads = np.sqrt(np.einsum("kn,kn,n->k", columns, columns, counts) / counts.sum())
    if study.discrete and not study.plan.instruments:
        people = [population(study, question) for question in questions]
        before = [study.having(study.levels(q)) & p.subgroup for q, p in zip(questions, people, strict=True)]
        after = [arm.weights for arm in arms]
        contrasts = [_contrast([*sides, people[0].weights], counts) for sides in (before, after)]
    else:
        line = basis.lines(study.plan.instruments or study.plan.treatments)[:1]
        [exposure] = basis.design(line, study.values)
        other = arms[1] if len(arms) > 1 else population(study, questions[0])
        contrasts = [_unit(exposure, counts), _unit(arms[0].weights - other.weights, counts)]
    table = columns @ np.transpose(contrasts) / spreads[:, None]
    return pd.DataFrame(table.round(12), basis.labels(nodes), ["before", "after"])


def _contrast(sides: Sequence[np.ndarray], counts: np.ndarray) -> np.ndarray:
    first, second = (counts * side / (counts @ side) for side in sides[:2])
    return first - second


def _unit(values: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Weights that turn a centred column into its covariance with the standardised `values`."""
    size = np.sqrt(counts @ values**2 * counts.sum())
    return counts * values / size if size > 1e-9 else np.zeros(len(counts))
