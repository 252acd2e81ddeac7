from itertools import permutations

import numpy as np
import pytest

import causalkit as ck
from causalkit.discovery import skeleton
from tests.oracles.discovery import ends, with_oracle
from tests.oracles.graphs import random_dag

# No set of neighbours separates X from Y, so only FCI's second search can.
BEYOND_NEIGHBOURS = "Z -> U -> Y; Z -> V -> X; X <-> U; Y <-> V"


@pytest.fixture(autouse=True)
def on_arrays(monkeypatch):
    """test_methods.py shows that causal-learn's adjacency search, which is slower, finds the same."""
    monkeypatch.setattr(skeleton, "MOST_FOR_BACKEND", 0)


def test_pc_finds_the_cpdag():
    rng = np.random.default_rng(0)
    for _ in range(200):
        dag = random_dag(rng, int(rng.integers(3, 8)), 0.4)
        assert with_oracle(dag) == dag.cpdag()


def test_fci_finds_the_pag():
    rng = np.random.default_rng(1)
    for _ in range(200):
        dag = random_dag(rng, int(rng.integers(6, 10)), 0.35, latent=3)
        found = with_oracle(dag, "fci")
        assert found == dag.pag() and not found.notes


@pytest.mark.parametrize(
    "truth",
    [
        BEYOND_NEIGHBOURS,
        "F -> B -> E; C -> D -> A; H -> D; C -> B; A <-> B; D <-> E; F -> H",
        "B -> A; B -> C; B -> D; C -> A; C -> D; C -> E; A -> E",
        "A -> E; B -> A; B -> D; B -> E; C -> E; D -> A; D -> C",
    ],
)
def test_graphs_that_are_hard_for_fci(truth):
    assert with_oracle(truth, "fci") == ck.Graph(truth).pag()


def test_depth_limits_both_searches():
    assert ("X", "Y") in ends(with_oracle(BEYOND_NEIGHBOURS, "fci", depth=2))
    assert ("X", "Y") not in ends(with_oracle(BEYOND_NEIGHBOURS, "fci", depth=3))


def test_a_search_that_would_take_too_long_says_where_it_stopped(monkeypatch):
    monkeypatch.setitem(skeleton.MOST_TESTS, "plain", 50)
    hub = [(f"X{index}", "Y") for index in range(6)]
    assert "stopped at separating sets of 1" in with_oracle(hub).notes[0]
    assert not with_oracle(hub, depth=5).notes


@pytest.mark.parametrize(("method", "latent"), [("pc", 0), ("fci", 2)])
def test_true_knowledge_holds_and_never_misleads(method, latent):
    rng = np.random.default_rng(2)
    for _ in range(100):
        dag = random_dag(rng, 6 + latent, 0.4, latent)
        direct = {(a, b) for a, mark, b in ck.graph.projection.project(dag).edges if mark == "->"}
        required = [edge for edge in sorted(direct) if rng.random() < 0.15]
        forbidden = [e for e in permutations(dag.observed, 2) if e not in direct and rng.random() < 0.3]
        timed = [node for node in dag.order if node in dag.observed and rng.random() < 0.5]
        found = with_oracle(dag, method, required=required, forbidden=forbidden, tiers=[timed[:2], timed[2:]])
        marks, truth, plain = ends(found), ends(dag.mag()), ends(dag.pag() if latent else dag.cpdag())
        assert marks.keys() == truth.keys() and not found.conflicts
        assert all(end in ("o", truth[at]) for at, end in marks.items())
        assert all(marks[at] == end for at, end in plain.items() if end == ">")
        assert all(found.arrows.has_edge(*edge) for edge in required)
        assert not any(found.arrows.has_edge(*edge) for edge in forbidden)
        assert all(marks.get((a, b), ">") == ">" for a in timed[:2] for b in timed[2:])


def test_forbidding_an_absent_edge_makes_no_collider():
    forbidden = [("A", "C"), ("C", "A")]
    assert with_oracle("A -> B -> C", forbidden=forbidden) == ck.Graph("A -- B -- C")
    assert with_oracle("A -> B -> C", "fci", forbidden=forbidden) == ck.Graph("A o-o B o-o C")


@pytest.mark.parametrize("method", ["pc", "fci"])
def test_a_required_edge_is_added_and_the_dissent_reported(method):
    found = with_oracle("A -> C <- B", method, required=[("A", "B")])
    assert ("A", "->", "B") in found.edges
    assert "Required, but independent in the data: A with B." in found.notes


def test_knowledge_matches_whole_names():
    found = with_oracle("X1 -> X2; X10 -> X25", forbidden="X1 -> X2")
    assert found == ck.Graph("X2 -> X1; X10 -- X25")


def test_tiers_are_no_causal_claim():
    assert with_oracle("A <-> B", "fci", tiers=["A", "B"]) == ck.Graph("A o-> B")


def test_knowledge_overrules_a_collider_aloud():
    found = with_oracle("A -> C <- B", tiers=["C", ["A", "B"]])
    assert found.children("C") == ("A", "B") and "overruled" in found.notes[0]


@pytest.mark.parametrize("names", list(permutations("ABCD"))[::5])
def test_a_hidden_cause_shows_as_a_conflict(names):
    a, b, c, d = names
    found = with_oracle(f"{a} -> {b} <-> {c} <- {d}")
    assert found == ck.Graph(f"{a} -> {b} -- {c} <- {d}", kind="pdag")
    assert found.conflicts == ((b, "--", c),) and "conflict" in repr(found)


def test_knowledge_that_directs_a_cycle():
    with pytest.raises(ck.GraphError, match="A, B and C, and what you know"):
        with_oracle("A -> B -> C; A -> C", forbidden="A -> B; B -> C; C -> A")
