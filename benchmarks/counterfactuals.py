"""Counterfactuals for many units beside DoWhy's gcm, and how often attribution finds a planted fault."""

import numpy as np
import pandas as pd

import causalkit as ck
from benchmarks.harness import race, report
from causalkit_adapters.guard import backend

NODES = [f"N{i}" for i in range(10)]
RUNS = 100


def random_weights(rng, low, high):
    """A chain of ten nodes, so that each is a cause of the last, with a fifth of the other arrows."""
    arrows = np.triu(rng.random((10, 10)) < 0.2, 2) | np.eye(10, k=1, dtype=bool)
    weights = arrows * rng.uniform(low, high, (10, 10))
    return weights / np.maximum(1, arrows.sum(axis=0))


def rows(weights, noise):
    return pd.DataFrame(noise @ np.linalg.inv(np.eye(10) - weights), columns=NODES)


def fitted(weights, rng):
    graph = ck.Graph([(NODES[a], NODES[b]) for a, b in np.argwhere(weights)])
    data = rows(weights, rng.normal(size=(2_000, 10)))
    return ck.Model(graph, dict.fromkeys(NODES, ck.Linear())).fit(data), data


def peer(model, data):
    from dowhy import gcm

    gcm.config.disable_progress_bars()
    scm = gcm.InvertibleStructuralCausalModel(model.graph.arrows.copy())
    for node in NODES:
        linear = gcm.AdditiveNoiseModel(gcm.ml.create_linear_regressor())
        scm.set_causal_mechanism(node, linear if model.graph.parents(node) else gcm.EmpiricalDistribution())
    gcm.fit(scm, data)
    return gcm, scm


def speed():
    rng = np.random.default_rng(0)
    weights = random_weights(rng, 0.5, 1.5)
    model, data = fitted(weights, rng)
    gcm, scm = peer(model, data)
    for size in (1, 1_000, 100_000):
        units = rows(weights, rng.normal(size=(size, 10)))
        yield race(
            f"All ten nodes for {size:,} unit{'s' * (size > 1)}",
            lambda units=units: model.query(ck.Query(NODES, do={"N1": 1.0}, factual=units)).value,
            "DoWhy",
            lambda units=units: gcm.counterfactual_samples(scm, {"N1": lambda _: 1.0}, observed_data=units),
            agree=lambda ours, theirs: np.allclose(ours[NODES], theirs[NODES]),
            repeats=5,
        )


def planted(size, culprit, rng):
    """Whether the outcome is unusual, and whether the culprit is ranked first and has the largest share."""
    weights = random_weights(rng, 0.5, 1.5)
    model, data = fitted(weights, rng)
    noise = rng.normal(size=(1, 10))
    noise[0, culprit] = size * rng.choice([-1, 1])
    found = model.attribute("N9", rows(weights, noise))
    firsts = found.shares.index[0], (found.shares * np.sign(found.total)).idxmax()
    return abs(found.total) > 2 * data["N9"].std(), *(first == NODES[culprit] for first in firsts)


def faults():
    for size in (3, 4, 6, 10):
        rng = np.random.default_rng(size)
        unusual, ranked, largest = np.array([planted(size, run % 10, rng) for run in range(RUNS)]).T
        yield {
            "Fault": f"{size} sd",
            "Ranked first, all runs": f"{ranked.mean():.0%}",
            "Ranked first, outcome unusual": f"{ranked[unusual].mean():.0%} of {unusual.sum()}",
            "Largest share, all runs": f"{largest.mean():.0%}",
        }


def main():
    with backend("DoWhy"):
        timings = list(speed())
    report(
        "Counterfactuals",
        "A random ten-node linear model, fitted by both libraries on the same 2,000 rows. Each unit is "
        "seen in full, one node is set, and the answers are checked to agree.",
        timings,
    )
    report(
        "Finding a planted fault",
        f"{RUNS} random ten-node linear models for each size of fault, each fitted on 2,000 rows. One node's "
        "noise is replaced by the fault, and the last node is explained. Many faults fade on the way and "
        "leave the outcome within two standard deviations of its mean; the rest count as unusual. "
        "The goal is 90% ranked first. The last column ranks by share alone, which `attribute` does not.",
        list(faults()),
    )


if __name__ == "__main__":
    main()
