"""Effect estimates: their bias, error and coverage, their speed, and their memory."""

import logging
import time
import tracemalloc
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

import causalkit as ck
from benchmarks.harness import race, report, seconds

TRUTH, EFFECT = 2, ck.Effect("x", "y")
ROWS = 1000
RUNS = {
    "doubly robust": 1000,
    "regression": 100,
    "weighting": 100,
    "matching": 100,
    "stratification": 100,
    "dml": 10,
}
DOWHY_RUNS = 100

# The log odds of treatment, the untreated outcome and the effect, from standard normal covariates.
DESIGNS: dict[str, Callable[[np.ndarray], tuple[Any, Any, Any]]] = {
    "linear": lambda z: (0.6 * z[0] - 0.5 * z[1] + 0.3 * z[2], 3 * z[0] + z[1] + z[3], 2),
    "curved": lambda z: (
        0.5 * z[0] + 0.3 * (z[1] ** 2 - 1) + 0.4 * np.sin(2 * z[2]),
        np.exp(z[0] / 1.5) + 2 * z[1] ** 2 + 2 * np.sin(2 * z[2]) + z[0] * z[3],
        2,
    ),
    "heterogeneous": lambda z: (0.8 * z[0] - 0.5, z[0] + z[1], 1 + 2 * z[0] + z[1] ** 2),
    "poor overlap": lambda z: (2.5 * z[0], 2 * z[0] + z[1], 2 + z[0]),
}


def simulated(design: str, rows: int, seed: int, covariates: int = 4) -> pd.DataFrame:
    rng = np.random.default_rng([7, seed])
    z = rng.standard_normal((covariates, rows))
    odds, untreated, effect = DESIGNS[design](z)
    x = rng.binomial(1, expit(odds))
    return pd.DataFrame(z.T).add_prefix("z").assign(x=x, y=untreated + effect * x + rng.standard_normal(rows))


def distorted(rows: int, seed: int) -> pd.DataFrame:
    """The design of Kang and Schafer (2007), whose confounders are seen only through tangled functions."""
    rng = np.random.default_rng([7, seed])
    z = rng.standard_normal((4, rows))
    x = rng.binomial(1, expit([-1, 0.5, -0.25, -0.1] @ z))
    y = 210 + [27.4, 13.7, 13.7, 13.7] @ z + TRUTH * x + rng.standard_normal(rows)
    seen = np.exp(z[0] / 2), z[1] / (1 + np.exp(z[0])), (z[0] * z[2] / 25 + 0.6) ** 3, (z[1] + z[3] + 20) ** 2
    return pd.DataFrame(np.transpose(seen)).add_prefix("z").assign(x=x, y=y)


def fitted(data: pd.DataFrame) -> ck.Model:
    return ck.Model(ck.Graph.from_roles("x", "y", confounders=list(data.columns[:-2]))).fit(data)


class DoWhy:
    """DoWhy with its defaults, as its own tutorials call it."""

    def __init__(self, data: pd.DataFrame, method: str) -> None:
        from dowhy import CausalModel

        self.model = CausalModel(data.copy(), "x", "y", common_causes=list(data.columns[:-2]))
        self.estimand = self.model.identify_effect()
        name = "linear_regression" if method == "regression" else f"propensity_score_{method}"
        self.estimate = self.model.estimate_effect(self.estimand, f"backdoor.{name}")

    def interval(self) -> np.ndarray:
        return np.ravel(self.estimate.get_confidence_intervals())

    def refuted(self, **options: int) -> list[float]:
        names = (
            "placebo_treatment_refuter",
            "dummy_outcome_refuter",
            "random_common_cause",
            "data_subset_refuter",
        )
        results = [
            self.model.refute_estimate(self.estimand, self.estimate, name, **options) for name in names
        ]
        return [float(np.ravel(result)[0].new_effect) for result in results]


def ours(data: pd.DataFrame, method: str) -> tuple[float, ...]:
    answer = fitted(data).query(EFFECT, method=method)
    return (answer.value, *answer.interval, bool(answer.flags)) if answer.identified else (np.nan,) * 4


def theirs(data: pd.DataFrame, method: str) -> tuple[float, ...]:
    peer = DoWhy(data, method)
    return peer.estimate.value, *(peer.interval() if method == "regression" else (np.nan, np.nan)), False


def scored(design: str, name: str, results: list[tuple[float, ...]]) -> dict[str, Any]:
    table = pd.DataFrame(results, columns=["value", "low", "high", "flagged"], dtype=float)
    answered = table.dropna(subset="value")
    errors = answered["value"] - TRUTH
    covered = ((answered["low"] <= TRUTH) & (answered["high"] >= TRUTH))[answered["low"].notna()]
    unflagged = covered[answered["flagged"][covered.index] == 0]
    return {
        "Design": design,
        "Estimator": name,
        "Runs": len(table),
        "Bias": f"{errors.mean():.3f}",
        "RMSE": f"{np.sqrt(np.mean(errors**2)):.3f}",
        "Coverage": f"{covered.mean():.1%}" if len(covered) else "",
        "Flagged or refused": f"{np.mean(table['flagged'] != 0):.0%}",
        "Coverage if unflagged": f"{unflagged.mean():.1%}" if len(unflagged) else "",
    }


def accuracy() -> None:
    rows = []
    for design in DESIGNS:
        for method, runs in RUNS.items():
            rows.append(
                scored(design, method, [ours(simulated(design, ROWS, k), method) for k in range(runs)])
            )
        for method in ("regression", "weighting", "matching"):
            results = [theirs(simulated(design, ROWS, k), method) for k in range(DOWHY_RUNS)]
            rows.append(scored(design, f"DoWhy's {method}", results))
    results = [ours(distorted(ROWS, k), "doubly robust") for k in range(100)]
    rows.append(scored("Kang-Schafer", "doubly robust", results))
    report(
        "Effects: bias, error and coverage",
        f"Fresh samples of {ROWS:,} rows, with four covariates and a true effect of {TRUTH}. The default "
        "is doubly robust. DoWhy runs with its own defaults; its bootstrap intervals take too long to "
        "simulate. A coverage is good to about 1.4 points over 1,000 runs, and 4 over 100.",
        rows,
    )


def speed() -> None:
    large, small = simulated("linear", 100_000, 0), simulated("linear", 5000, 1)

    rows = [
        race(
            "An effect with its interval, 100,000 rows",
            lambda: fitted(large).query(EFFECT).interval,
            "DoWhy's weighting",
            lambda: DoWhy(large, "weighting").interval(),
            agree=lambda a, b: np.allclose(a, b, atol=0.1),
            goal=50,
        )
    ]
    for method, runs in (("regression", 100), ("weighting", 100), ("regression", 10)):
        rows.append(
            race(
                f"Four refuters, 5,000 rows, {runs} runs each",
                partial(refuted, small, runs),
                f"DoWhy's {method}",
                partial(dowhy_refuted, small, method, runs),
                agree=lambda a, b: np.allclose(a[1:], b[1:], atol=0.25),
                goal=5,
            )
        )
    report(
        "Effects: speed",
        "From the data frame to the result, on the linear design. By default causalkit runs each refuter 10 "
        "times and DoWhy 100. Each of our runs refits both models, on terms chosen once. DoWhy's weighting "
        "reuses its scores, which makes its placebo effect wrong, so that one figure is not compared.",
        rows,
    )


def refuted(data: pd.DataFrame, runs: int) -> pd.Series:
    checks = ["placebo treatment", "dummy outcome", "random common cause", "subsets"]
    return fitted(data).refute(EFFECT, runs=runs, checks=checks).table["found"]


def dowhy_refuted(data: pd.DataFrame, method: str, runs: int) -> list[float]:
    return DoWhy(data, method).refuted(num_simulations=runs)


def scale() -> None:
    rows = []
    for size in (100_000, 300_000, 1_000_000):
        tracemalloc.start()
        data = simulated("linear", size, 2, covariates=30)
        start = time.perf_counter()
        answer = fitted(data).query(EFFECT)
        duration, peak = time.perf_counter() - start, tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        rows.append(
            {
                "Rows": f"{size:,}",
                "Estimate": f"{answer.value:.3f}",
                "Time": seconds(duration),
                "Time a row": f"{1e6 * duration / size:.1f} µs",
                "Peak memory": f"{peak / 1e9:.2f} GB",
            }
        )
    report(
        "Effects: scale",
        "The default estimate with 30 covariates. Memory is all that is allocated, the data included.",
        rows,
    )


def main() -> None:
    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore")
    accuracy()
    speed()
    scale()


if __name__ == "__main__":
    main()
