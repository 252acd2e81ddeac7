from collections import Counter

import numpy as np
import pytest

import causalkit as ck
from causalkit.graph.projection import districts, project, with_latents
from causalkit.identification import criteria, general, identify_nodes
from causalkit.identification.evaluation import evaluate
from tests.oracles.classes import random_pdag, subsets
from tests.oracles.formulas import World, random_question
from tests.oracles.graphs import random_admg, random_dag


@pytest.mark.parametrize(
    ("graph", "query", "strategy", "formula"),
    [
        ("Z -> X -> Y <- Z", "P(Z | do(X))", "observation", "P(Z)"),
        ("Z -> X -> Y <- Z", "P(Y | do(X))", "adjustment", "Σ_{Z} P(Y | X, Z) P(Z)"),
        ("X <- A <- B -> Y <- X", "P(Y | do(X))", "adjustment", "Σ_{B} P(Y | X, B) P(B)"),
        ("X <- Z -> Y <- X; W -> Z", "E[Y | do(X=1), W]", "adjustment", "Σ_{Z} P(Y | X, W, Z) P(Z | W)"),
        ("X -> Y; B -> Z; X <-> B", "P(Y | do(X, B))", "adjustment", "P(Y | X)"),
        ("A -> L -> B -> Y; L -> Y", "P(Y | do(B, A))", "g-formula", "Σ_{L} P(Y | A, L, B) P(L | A)"),
        ("X -> M -> Y; X <-> Y", "P(Y[X=1])", "front door", "Σ_{M} P(M | X) Σ_{X'} P(Y | X', M) P(X')"),
    ],
)
def test_the_simplest_strategy_is_chosen(graph, query, strategy, formula):
    found = ck.identify(graph, query)
    assert (found.identified, found.reason, found.strategy) == (True, None, strategy)
    assert str(found.formula) == formula


def test_random_formulas_match_enumeration():
    rng, strategies = np.random.default_rng(0), Counter()
    for _ in range(400):
        graph = random_admg(rng, rng.integers(5, 9), 0.45, 0.15, latent=rng.integers(2))
        y, x, w = random_question(rng, graph)
        found = identify_nodes(graph, y, x, w)
        strategies[found.strategy] += 1
        if found.identified:
            world = World(rng, graph)
            for formula in (found.formula, general.derive(project(graph), y, x, w)[0]):
                assert set(formula.nodes) <= set(graph.observed)
                assert np.allclose(evaluate(formula, world.tally, x + w + y), world.answers(y, x, w))
    assert min(strategies[name] for name in (None, "observation", "adjustment", "general")) > 20
    assert strategies["g-formula"]


def test_every_refusal_has_a_true_hedge_and_remedies_that_work():
    rng, refused = np.random.default_rng(1), 0
    for _ in range(120):
        graph = random_admg(rng, 6, 0.5, 0.3)
        y, x, _ = random_question(rng, graph)
        found = identify_nodes(graph, y, x)
        if found.identified:
            continue
        refused += 1
        for nodes in found.hedge:
            part = ck.Graph([edge for edge in graph.edges if {edge[0], edge[2]} <= set(nodes)], nodes=nodes)
            assert len(districts(part)) == 1
            assert set(part.ancestors(found.hedge.core)) == set(nodes)
        assert set(x) & set(found.hedge.nodes) and not set(x) & set(found.hedge.core)
        assert set(found.hedge.core) <= set(graph.do(x).ancestors(y))
        explicit = with_latents(graph)
        for measured in found.measurements:
            richer = ck.Graph(
                explicit.edges, nodes=explicit.nodes, latent=set(explicit.latent) - set(measured)
            )
            assert identify_nodes(richer, y, x).identified
    assert refused > 30


def test_the_reason_names_a_measurement_and_a_surrogate_experiment():
    bow = ck.identify(ck.Graph("X <- U -> Y <- X; V -> X", latent=["U", "V"]), ck.Effect("X", "Y"))
    assert (bow.identified, bow.formula, bow.measurements) == (False, None, [("U",)])
    assert "measure U" in bow.reason and "#ffedd0" in bow._repr_html_()
    diet = ck.identify("Z -> X -> Y; Z <-> X; Z <-> Y", "P(Y | do(X))")
    assert diet.experiments == [("X",), ("Z",)]
    assert ck.identify("Z -> X -> Y; Z <-> X; X <-> Y", "P(Y | do(X))").experiments == [("X",)]


def test_the_adjustment_set_is_the_smallest():
    rng, large = np.random.default_rng(2), 0
    for _ in range(120):
        graph = random_admg(rng, 10, 0.4, 0.04)
        x, y = graph.order[6], graph.order[-1]
        found, sets = criteria.adjustment_set(graph, (x,), (y,)), list(graph.adjustment_sets(x, y))
        assert (found is None) == (not sets)
        if sets:
            assert found in sets and len(found) == min(map(len, sets))
            large += len(found) < max(map(len, sets))
    assert large > 5


def test_a_front_door_is_found_whenever_one_exists():
    def meets(graph, x, y, z):
        def without(nodes):
            return ck.Graph([e for e in graph.edges if e[1] != "->" or e[0] not in nodes], nodes=graph.nodes)

        open_path = y in without(z).descendants(x)
        return not open_path and without([x]).separated(x, z) and without(z).separated(z, y, x)

    rng, doors = np.random.default_rng(3), 0
    for _ in range(200):
        base = random_admg(rng, 6, 0.4, 0.05)
        x, y = base.order[0], base.order[-1]
        graph = ck.Graph([*(e for e in base.edges if e != (x, "->", y)), (x, "<->", y)], nodes=base.nodes)
        if y in graph.descendants(x):
            valid = [
                z for z in subsets([n for n in graph.nodes if n not in (x, y)]) if z and meets(graph, x, y, z)
            ]
            found = criteria.front_door(graph, (x,), (y,))
            assert found in valid if valid else found is None
            doors += bool(valid)
    assert doors > 20


def test_a_pattern_gives_a_formula_exactly_when_its_members_agree():
    rng, verdicts = np.random.default_rng(4), Counter()
    for trial in range(160):
        pattern = random_pdag(rng, 5, 0.45) if trial % 2 else random_dag(rng, 5, 0.45).cpdag()
        (y, x, w), members = random_question(rng, pattern), list(pattern.dags())[:60]
        world = World(rng, members[0])
        answers = [world.refitted(member).answers(y, x, w) for member in members]
        found = identify_nodes(pattern, y, x, w)
        assert found.identified == all(np.abs(answer - answers[0]).max() < 1e-11 for answer in answers)
        assert not found.identified or np.allclose(
            evaluate(found.formula, world.tally, x + w + y), answers[0]
        )
        verdicts[found.identified] += 1
    assert min(verdicts.values()) > 40


def test_a_pag_gives_only_true_formulas_and_claims_no_proof():
    rng, strategies = np.random.default_rng(5), Counter()
    for _ in range(250):
        graph = random_admg(rng, 7, 0.3, 0.1)
        y, x, w = random_question(rng, graph)
        found = identify_nodes(graph.pag(), y, x[:1], w)
        strategies[found.strategy] += 1
        if found.identified:
            world = World(rng, graph)
            assert np.allclose(
                evaluate(found.formula, world.tally, x[:1] + w + y), world.answers(y, x[:1], w)
            )
        else:
            assert "not shown to be identifiable" in found.reason
    assert strategies["adjustment"] > 5


def test_a_conflict_elsewhere_does_not_stop_an_adjustment():
    pattern = "A -- B -- C -- D -- A; Z -> X -> Y <- Z; W -> X"
    assert ck.identify(pattern, "P(Y | do(X))").adjustment == ("Z",)
    assert "not shown" in ck.identify(pattern, "P(B | do(A))").reason


def test_a_range_of_evidence_needs_its_own_distribution():
    graph = "X -> W -> Y; X <-> W"
    assert ck.identify(graph, "P(Y | do(X), W)").identified
    assert not ck.identify(graph, "P(Y | do(X), W in {1, 2})").identified


def test_a_counterfactual_is_not_passed_off_as_an_intervention():
    for query in ("P(Y[X=1] | X=0, Y=0)", "P(Y[X=1]=1, Y[X=0]=0)", "E[Y[X=1, M=M[X=0]]]"):
        assert "not shown" in ck.identify("X -> M -> Y <- X", query).reason
    treated = ck.identify("Z -> X -> Y <- Z", ck.Effect("X", "Y", population="treated"))
    assert str(treated.formula) == "Σ_{Z} P(Y | X, Z) P(Z | X_seen)"


def test_a_latent_node_is_never_asked_about():
    graph = ck.Graph("X <- U -> Y <- X", latent="U")
    for query in ("P(U)", "P(Y | do(U))", "P(Y | do(X), U)"):
        assert "latent" in ck.identify(graph, query).reason


def test_an_unknown_node_offers_the_nearest():
    with pytest.raises(ck.CausalKitError, match="Did you mean 'dose'"):
        ck.identify("dose -> Y", "P(Y | do(dos))")


def test_nested_napkins_need_no_exponential_work():
    """Each layer adds a round of summing and dividing, which doubles the formula as a tree."""
    edges = ["W0 -> Z0 -> X -> Y; W0 <-> X; W0 <-> Y"]
    edges += [f"W{i} -> Z{i} -> W{i - 1}; W{i} <-> Z{i - 1}; W{i} <-> Y" for i in range(1, 110)]
    found = ck.identify("; ".join(edges), "P(Y | do(X))")
    assert found.strategy == "general" and len(str(found)) < 50_000 and len(found.formula.nodes) == 222


def test_a_target_that_is_set_is_still_named():
    assert repr(ck.identify("X -> Y", "P(X | do(X))")).startswith("P(X | do(X))")
