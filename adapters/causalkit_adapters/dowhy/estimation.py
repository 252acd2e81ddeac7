"""DoWhy's estimators, asked for the mean of one arm at a time.

Each call builds a fresh frame of floats, since DoWhy writes scores into its input and reuses them, and
truncates a treatment value to its column's type. Propensity scores are handed in, since its own are
penalised and clipped.
"""

from typing import Any

import numpy as np
import pandas as pd

from causalkit_adapters.dowhy.session import entered


@entered()
def regression(design: np.ndarray, outcome: np.ndarray, at: np.ndarray) -> float:
    """The linear regression's prediction for the row `at`. The design has no column for the intercept."""
    from dowhy.causal_estimators.linear_regression_estimator import LinearRegressionEstimator

    names = ["treatment", *(f"covariate{k}" for k in range(1, design.shape[1]))]
    frame = pd.DataFrame(design, columns=names).assign(outcome=outcome)
    estimator = LinearRegressionEstimator(_estimand(names[1:])).fit(frame, effect_modifier_names=[])
    return float(estimator.predict(pd.DataFrame([at], columns=names))[0])


def weighting(outcome: np.ndarray, weights: np.ndarray) -> float:
    """The mean of an arm's outcomes under these inverse probability weights."""
    scores = 1 / (1 + weights / weights.mean())
    return _standardised("weighting", outcome, scores, np.array([0.5]), min_ps_score=0, max_ps_score=1)


def matching(outcome: np.ndarray, scores: np.ndarray, population: np.ndarray) -> float:
    """The mean outcome of the arm's rows whose `scores` are nearest to each score in the `population`."""
    return _standardised("matching", outcome, scores, population)


def stratification(outcome: np.ndarray, strata: np.ndarray, population: np.ndarray) -> float:
    """The arm's mean outcome in each of its `strata`, averaged over the strata of the `population`."""
    # Offered as many strata as rows, DoWhy keeps ours apart, and drops none that holds both kinds of row.
    rows = len(strata) + len(population)
    return _standardised("stratification", outcome, strata, population, num_strata=rows, clipping_threshold=0)


@entered()
def _standardised(
    method: str, outcome: np.ndarray, arm: np.ndarray, population: np.ndarray, **options: Any
) -> float:
    """DoWhy gives only differences, so the population stands as controls whose outcome is 0."""
    from dowhy.causal_estimators import get_class_object

    frame = pd.DataFrame(
        {
            "treatment": np.repeat([1.0, 0.0], [len(arm), len(population)]),
            "outcome": np.concatenate([outcome, np.zeros(len(population))]),
            "propensity_score": np.concatenate([arm, population]).astype(float),
        }
    )
    estimator = get_class_object(f"propensity_score_{method}_estimator")(
        _estimand(["propensity_score"]), **options
    )
    return float(
        estimator.fit(frame, effect_modifier_names=[]).estimate_effect(frame, target_units="atc").value
    )


def _estimand(covariates: list[str]) -> Any:
    from dowhy.causal_identifier import IdentifiedEstimand

    return IdentifiedEstimand(
        None,
        "treatment",
        "outcome",
        backdoor_variables={"backdoor": covariates},
        identifier_method="backdoor",
    )
