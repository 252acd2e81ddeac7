import numpy as np
import pytest

from causalkit import Graph, GraphError
from causalkit.graph.projection import with_latents
from tests.oracles.classes import adjusts_by_definition, dags_by_definition, random_pdag, subsets
from tests.oracles.graphs import random_admg, random_dag


def question(rng, graph):
    """One or two treatments and outcomes, the outcomes mostly later."""
    chosen = rng.permutation(graph.observed)[: rng.integers(2, 5)].tolist()
    chosen = sorted(chosen, key=graph.order.index) if rng.random() < 0.7 else chosen
    split = rng.integers(1, len(chosen))
    return chosen[:split], chosen[split:]


def check(graph, members, x, y):
    candidates = list(subsets([node for node in graph.observed if node not in x + y]))
    valid = [z for z in candidates if all(adjusts_by_definition(dag, x, y, z) for dag in members)]
    minimal = [z for z in valid if not any(set(other) < set(z) for other in valid)]
    assert [z for z in candidates if graph.is_adjustment_set(x, y, z)] == valid
    assert next(graph.adjustment_sets(x, y), None) in (minimal or [None])
    assert graph.efficient_adjustment_set(x, y) in (valid or [None])
    assert sorted(graph.adjustment_sets(x, y)) == sorted(minimal)


def test_graphs_with_hidden_causes():
    rng = np.random.default_rng(0)
    for _ in range(400):
        graph = random_admg(rng, 6, 0.4, bidirected=0.1, latent=1)
        check(graph, [with_latents(graph)], *question(rng, graph))


def test_patterns_with_and_without_knowledge():
    rng = np.random.default_rng(1)
    for _ in range(50):
        pdag = random_pdag(rng, 6, 0.45)
        for graph in (pdag, pdag.cpdag()):
            check(graph, dags_by_definition(graph), *question(rng, graph))


def test_a_set_that_is_valid_in_a_pag_is_valid_in_its_mag_and_its_dag():
    rng = np.random.default_rng(2)
    found = 0
    for _ in range(80):
        dag = random_dag(rng, 10, 0.3, latent=2)
        x, y = question(rng, dag)
        for z in dag.pag().adjustment_sets(x, y):
            assert dag.mag().is_adjustment_set(x, y, z)
        for z in dag.mag().adjustment_sets(x, y):
            assert adjusts_by_definition(dag, x, y, z)
            found += 1
    assert found > 20


def test_the_efficient_set_has_the_least_variance():
    rng = np.random.default_rng(3)
    for _ in range(30):
        dag = random_dag(rng, 6, 0.5)
        x, y = dag.order[2], dag.order[4]
        at = {node: index for index, node in enumerate(dag.nodes)}
        weights = np.zeros((6, 6))
        for a, _, b in dag.edges:
            weights[at[b], at[a]] = rng.uniform(0.5, 1.5)
        mixing = np.linalg.inv(np.eye(6) - weights)
        covariance = mixing @ mixing.T
        variances = {}
        for z in subsets([node for node in dag.nodes if node not in (x, y)]):
            if dag.is_adjustment_set(x, y, z):
                rows = [at[node] for node in (y, x, *z)]
                block = covariance[np.ix_(rows, rows)]
                variances[z] = np.linalg.inv(block[1:, 1:])[0, 0] / np.linalg.inv(block)[0, 0]
        if y in dag.descendants(x):
            assert variances[dag.efficient_adjustment_set(x, y)] == pytest.approx(min(variances.values()))


def test_a_conflict_matters_only_to_the_questions_that_turn_on_it():
    graph = Graph("A -> B -- C <- D; Z -> X -> Y <- Z; B -> X; C -> W")
    assert list(graph.adjustment_sets("X", "Y")) == [("Z",)]
    assert list(graph.adjustment_sets("B", "C")) == []
    assert list(graph.adjustment_sets("B", "W")) == []


def test_bad_questions():
    graph = Graph("X <- U -> Y; X -> Y", latent="U")
    assert not graph.is_adjustment_set("X", "Y", "U")
    with pytest.raises(GraphError, match="hold X"):
        graph.adjustment_sets("X", ["X", "Y"])
    with pytest.raises(GraphError, match="needs a treatment"):
        graph.adjustment_sets([], "Y")
