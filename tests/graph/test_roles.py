from itertools import combinations

import networkx as nx
import numpy as np
import pytest

from causalkit import Graph, GraphError
from tests.oracles.graphs import random_dag


def test_a_graph_from_roles_claims_no_independence_among_covariates():
    graph = Graph.from_roles("X", "Y", confounders=["C", "D"], instruments="Z", mediators="M", modifiers="V")
    assert not any(graph.separators(a, b) for a, b in combinations("CDZV", 2))
    assert graph.is_adjustment_set("X", "Y", ["C", "D", "V"])
    assert [graph.roles("X", "Y")[node] for node in "CZM"] == ["confounder", "instrument", "mediator"]


def test_an_instrument_stays_one_when_a_confounder_is_hidden():
    graph = Graph.from_roles("X", "Y", confounders=["U", "C"], instruments="Z", latent="U")
    assert not graph.adjustment_sets("X", "Y")
    assert graph.roles("X", "Y")["Z"] == "instrument"


def test_a_node_has_one_role():
    with pytest.raises(GraphError, match="More than one role was given to Z"):
        Graph.from_roles("X", "Y", confounders="Z", instruments="Z")


def test_each_role():
    graph = Graph(
        "Z -> X -> M -> Y; X <- C -> W -> Y; P -> Y -> D; X -> K <- Y; M -> N; X -> E; "
        "X <- B <-> Y; H -> X; H [latent]; O"
    )
    assert graph.roles("X", "Y") == {
        "X": "treatment", "Y": "outcome", "Z": "instrument", "M": "mediator", "C": "confounder",
        "W": "on a back-door path", "B": "on a back-door path", "P": "cause of the outcome",
        "H": "cause of the treatment", "K": "collider", "D": "effect of the outcome",
        "N": "effect of a mediator", "E": "effect of the treatment", "O": "other",
    }  # fmt: skip


def test_an_outcome_that_causes_the_treatment_has_no_instrument():
    assert Graph("Y -> Z -> X").roles("X", "Y")["Z"] != "instrument"


def test_common_causes_match_enumeration():
    rng = np.random.default_rng(0)
    for _ in range(100):
        graph = random_dag(rng, 7, 0.35, latent=4)
        within = nx.DiGraph([(a, b) for a, _, b in graph.edges if a in graph.latent])
        within.add_nodes_from(graph.nodes)
        wanted = []
        for node in graph.latent:
            routes = [set(path[1:]) for path in nx.all_simple_paths(within, node, graph.observed)]
            wanted += [node] if any(a.isdisjoint(b) for a, b in combinations(routes, 2)) else []
        assert graph.common_causes() == tuple(wanted)
        assert graph.is_sufficient(graph.observed) == (not wanted)


def test_unrolling_feedback():
    graph = Graph.unroll("P -> P; S -> P; U [latent]", steps=2, instant="U -> P -> S")
    wanted = "{P_0 S_0} -> P_1; U_0 -> P_0 -> S_0; U_1 -> P_1 -> S_1"
    assert graph == Graph(wanted, latent=["U_0", "U_1"])
    with pytest.raises(GraphError, match="instant="):
        Graph.unroll("A <-> B", steps=2)


def test_editing_returns_a_new_graph():
    graph = Graph("A -> B -> C; A <-> C; U -> A; U [latent]")
    edited = graph.edit(remove="C <-> A", add=[("C", "D")], drop="U", latent="B", rename={"A": "C", "C": "A"})
    assert edited == Graph("C -> B -> A -> D", latent="B")
    assert graph == Graph("A -> B -> C; A <-> C; U -> A; U [latent]") == graph.edit()
    assert graph.edit(latent="B").latent == ("B", "U") and graph.edit(observed="U").latent == ()
    assert Graph("A -> B o-o C").edit(drop="C").kind == "pag"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"remove": "B -> A"}, "no edge B -> A"),
        ({"remove": "A"}, "drop="),
        ({"add": "B -> A"}, "cycle"),
        ({"rename": {"A": "B"}}, "both be named B"),
        ({"drop": "a"}, "Did you mean 'A'"),
    ],
)
def test_bad_edits_are_refused(change, message):
    with pytest.raises(GraphError, match=message):
        Graph("A -> B").edit(**change)


def test_the_factorisation_gives_a_hidden_cause_its_own_kernel():
    terms = Graph("X -> Y <-> X").factorisation().terms
    assert {(term.targets[0], len(term.given)) for term in terms} == {("U(Y, X)", 0), ("X", 1), ("Y", 2)}
