from itertools import permutations

import numpy as np
import pytest

from causalkit import Graph, GraphError
from causalkit.graph import equivalence
from causalkit.graph.edges import ENDS, End
from tests.oracles.classes import (
    dags_by_definition,
    mags_by_definition,
    random_pdag,
    separations,
    unshielded_colliders,
)
from tests.oracles.graphs import random_admg, random_dag


def ends(graph):
    return {pair: end for a, m, b in graph.edges for pair, end in zip([(b, a), (a, b)], ENDS[m], strict=True)}


def test_a_cpdag_holds_the_arrows_that_all_equivalent_dags_share():
    rng = np.random.default_rng(0)
    for _ in range(40):
        dag = random_dag(rng, 6, 0.4)
        pattern = dag.cpdag()
        members = list(pattern.dags())
        assert unshielded_colliders(pattern) == unshielded_colliders(dag)
        assert dag in members and len(members) == len(set(members))
        assert set(members) == dags_by_definition(pattern)
        shared = set.intersection(*(set(member.edges) for member in members))
        assert shared == {edge for edge in pattern.edges if edge[1] == "->"}
        assert all(member.equivalent(dag) for member in members[:3])


def test_background_knowledge_narrows_a_class():
    rng = np.random.default_rng(1)
    for _ in range(60):
        pdag = random_pdag(rng, 5, 0.65)
        members = dags_by_definition(pdag)
        assert set(pdag.dags()) == members and equivalence.member(pdag) in members
        for node in pdag.nodes:
            below = {other for dag in members for other in dag.descendants(node)}
            above = {other for dag in members for other in dag.ancestors(node)}
            assert set(equivalence.possible_descendants(pdag, node)) == below
            assert set(equivalence.possible_ancestors(pdag, node)) == above
        arrows = [(a, b) if rng.random() < 0.7 else (b, a) for a, _, b in pdag.edges[:3]]
        kept = [set(dag.edges) for dag in members if all(dag.arrows.has_edge(*arrow) for arrow in arrows)]
        narrowed = equivalence.orient(pdag, arrows)
        found = narrowed and {edge for edge in narrowed.edges if edge[1] == "->"}
        assert found == (set.intersection(*kept) if kept else None)


def test_a_mag_keeps_separation_and_ancestry():
    rng = np.random.default_rng(2)
    for _ in range(40):
        graph = random_admg(rng, 7, 0.3, latent=2)
        mag = graph.mag()
        apart = {(a, b) for a, b, _ in separations(graph)}
        assert separations(mag) == separations(graph)
        assert len(mag.edges) == 10 - len(apart)
        assert all(set(mag.ancestors(v)) == set(graph.ancestors(v)) - set(graph.latent) for v in mag.nodes)


def test_a_pag_holds_the_marks_that_all_equivalent_mags_share():
    rng = np.random.default_rng(3)
    mags = [random_dag(rng, 7, 0.35, latent=2).mag() for _ in range(16)]
    for mag in (mag for mag in mags if len(mag.edges) <= 5):
        pag, members = mag.pag(), mags_by_definition(mag)
        for pair, end in ends(pag).items():
            seen = {ends(member)[pair] for member in members}
            assert end == (seen.pop() if len(seen) == 1 else End.CIRCLE)
        assert equivalence.member(pag) in members


def test_the_member_of_a_pag_has_that_pag():
    rng = np.random.default_rng(4)
    for _ in range(60):
        pag = random_dag(rng, 13, 0.25, latent=3).pag()
        assert equivalence.member(pag).pag() == pag


def test_the_pag_that_dag2pag_gets_wrong():
    pag = Graph("D -> A; D -> B; E -> A; E -> C; A -> B; C -> B").pag()
    assert {("D", "o->", "A"), ("D", "->", "B")} <= set(pag.edges)


def test_equivalence_is_about_the_observed_nodes():
    assert Graph("A -> B -> C").equivalent(Graph("A <- B <- C"))
    assert Graph("A -- B").equivalent(Graph("A <- U -> B", latent="U"))
    assert not Graph("A -> B -> C").equivalent(Graph("A -> B <- C"))
    assert not Graph("A -> B").equivalent(Graph("A -> B; C"))


@pytest.mark.parametrize("text", ["A -- B -- C -- D -- A", "A -> B -- C <- D", "A -> B -- C -- D <- E"])
def test_a_pattern_that_no_dag_fits(text):
    graph = Graph(text)
    assert graph.kind == "pdag"
    assert len(equivalence.conflicts(graph)) == text.count("--")
    for job in (Graph.dags, Graph.cpdag, equivalence.member):
        with pytest.raises(GraphError, match=r"No DAG fits.*B -- C"):
            job(graph)


def test_a_conflict_does_not_depend_on_the_order_of_the_edges():
    edges = Graph("A -> B -- C <- D; C -> E -- F").edges
    found = {equivalence.orient(Graph(order), []) for order in permutations(edges)}
    assert found == {Graph("A -> B -- C <- D; C -> E -> F")}


@pytest.mark.parametrize(
    ("text", "kind", "message"),
    [
        ("A -> B -> C; A <-> C", "mag", "A is an ancestor of C"),
        ("A <-> B <-> C <-> D; B -> D; C -> A", "mag", "edge between A and D"),
        ("A -> B; A <-> B", "mag", "at most one edge between A and B"),
        ("A -> B; A -- B", None, "at most one edge"),
        ("A -> B -- C", "cpdag", "not the CPDAG"),
    ],
)
def test_edges_that_cannot_be_of_their_kind(text, kind, message):
    with pytest.raises(GraphError, match=message):
        Graph(text, kind=kind)


def test_visible_edges():
    assert not Graph("X -> Y", kind="mag").adjustment_sets("X", "Y")
    assert Graph("Z o-> X -> Y").adjustment_sets("X", "Y")
    assert Graph("Z -> W <-> X -> Y; W -> Y", kind="mag").adjustment_sets("X", "Y")
    assert Graph("X -> Y").adjustment_sets("X", "Y")
    assert not Graph("X -> Y; X <-> Y").adjustment_sets("X", "Y")
