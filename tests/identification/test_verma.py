import json
from itertools import combinations

import numpy as np

import causalkit as ck
from causalkit.identification.evaluation import evaluate, marginals
from tests.oracles.formulas import World
from tests.oracles.graphs import random_admg


def spread(constraint, tally):
    """How much the constraint's formula varies over the nodes that it should not depend on."""
    axes = [*constraint.independent_of, *constraint.given, constraint.node]
    return np.ptp(
        evaluate(constraint.formula, tally, axes), axis=tuple(range(len(constraint.independent_of)))
    ).max()


def test_the_smoking_graph_has_one():
    [constraint] = ck.Graph("C -> S -> T -> L; S <- D -> L", latent="D").verma_constraints()
    assert (constraint.node, constraint.independent_of, constraint.given) == ("L", ("C",), ("T",))
    assert str(constraint.formula) == "Σ_{S} P(L | C, S, T) P(S | C)"


def test_each_holds_in_the_graph_and_fails_in_a_distribution_that_ignores_it():
    rng, count = np.random.default_rng(0), 0
    for _ in range(300):
        graph = random_admg(rng, 7, 0.45, 0.2)
        arbitrary = marginals(rng.random([2] * 7), graph.nodes)
        for constraint in graph.verma_constraints():
            assert spread(constraint, World(rng, graph).tally) < 1e-12 < 1e-5 < spread(constraint, arbitrary)
            count += 1
    assert count > 20


def test_graphs_without_any_finish_at_once():
    names = [f"V{index}" for index in range(30)]
    tangle = [(a, "<->", b) for a, b in combinations(names, 2) if int(a[1:]) + int(b[1:]) != 29]
    for graph in (ck.Graph(tangle), ck.Graph(combinations(names, 2)), ck.Graph("A -- B -- C")):
        assert not list(graph.verma_constraints())


def test_published_parameter_counts(shared):
    for case in json.loads((shared / "conformance/cases/verma.json").read_text())["cases"]:
        graph = ck.Graph(map(tuple, case["graph"]["edges"]), nodes=case["graph"]["nodes"])
        assert bool(list(graph.verma_constraints())) == (case["nested_dim"] < case["ordinary_dim"])
