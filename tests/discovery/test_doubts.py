import numpy as np
import pandas as pd
import pytest

import causalkit as ck
from causalkit.discovery import ranks
from tests.oracles.discovery import linear_data
from tests.oracles.graphs import random_dag

TRUTH = ck.Graph("A -> B -> C -> D; A -> E -> D")


def test_no_effect_along_an_edge_in_conflict_is_identified():
    rng, unseen = np.random.default_rng(0), 0
    for _ in range(60):
        weights = np.triu(rng.random((7, 7)) < 0.5, 1) * rng.uniform(-1, 1, (7, 7))
        values = rng.normal(size=(200, 7)) @ np.linalg.inv(np.eye(7) - weights)
        graph = ck.discover(pd.DataFrame(values[:, 1:], columns=list("ABCDEF")), "fci", alpha=0.2)
        unseen += bool(graph.marked)
        assert ck.Graph(str(graph)) == graph
        for a, mark, b in graph.conflicts:
            assert mark in ("o-o", "o->")
            assert not ck.identify(graph, f"P({b} | do({a}))").identified
    assert unseen


def test_a_stated_conflict_stops_the_rules_and_the_queries():
    plain, torn = ck.Graph("A o-> B o-o C"), ck.Graph("A o-> B; B o-o C [conflict]")
    assert ck.identify(plain, "P(C | do(B))").identified
    assert not ck.identify(torn, "P(C | do(B))").identified
    assert not torn.separated("A", "C", "B")
    assert torn == ck.Graph(torn) == ck.Graph(plain, conflicts=torn.conflicts) != plain
    assert torn.edit(rename={"C": "K"}).conflicts == (("B", "o-o", "K"),)
    assert not torn.edit(remove="B o-o C", add="B -> C").conflicts
    with pytest.raises(ck.GraphError, match="undecided edge"):
        ck.Graph(plain, conflicts="A -> C")


@pytest.mark.parametrize("method", ["pc", "fci"])
def test_an_edge_that_no_rows_could_test_directs_nothing(method):
    data = linear_data(ck.Graph("A -> B; C"), 2000)
    data.loc[:999, "B"] = data.loc[1000:, "C"] = np.nan
    graph = ck.discover(data, method, alpha=0.01)
    assert len(graph.edges) == 2
    assert not any(">" in mark for _, mark, _ in graph.edges)
    assert not ck.identify(graph, "P(B | do(C))").identified


@pytest.mark.parametrize("method", ["pc", "boss", "ges"])
def test_skewed_columns_are_searched_by_rank(method):
    data = linear_data(TRUTH, 3000)
    graph = ck.discover(np.exp(1.5 * data / data.std()), method)
    assert graph == TRUTH.cpdag()
    assert ranks.NOTE in graph.notes


def test_linear_data_and_a_chosen_test_keep_their_numbers():
    rng = np.random.default_rng(0)
    for _ in range(10):
        assert ranks.NOTE not in ck.discover(linear_data(random_dag(rng, 5, 0.4), 300)).notes
    assert ranks.NOTE not in ck.discover(np.exp(linear_data(TRUTH, 500)), test="fisher-z").notes


def test_ranks_allow_for_counts_and_empty_cells():
    data, rng = np.exp(linear_data(TRUTH, 1000)), np.random.default_rng(0)
    data, counts = data.mask(rng.random(data.shape) < 0.05), rng.integers(1, 3, len(data))
    weighted, repeated = ck.discover(data, counts=counts), ck.discover(data.loc[data.index.repeat(counts)])
    assert weighted == repeated
    assert ranks.NOTE in weighted.notes


@pytest.mark.parametrize("method", ["pc", "boss", "ges", "lingam", "hill-climb"])
def test_a_bad_seed_is_named(method):
    for search in (ck.discover, ck.stability):
        with pytest.raises(ck.QueryError, match="seed"):
            search(linear_data(TRUTH, 100), method, seed=-1)


def test_options_that_cannot_work_are_never_silent():
    data = linear_data(TRUTH, 100)
    with pytest.raises(ck.QueryError, match="equivalence"):
        ck.discover(data, test="equivalence")
    with pytest.raises(ck.QueryError, match="p-value"):
        ck.discover(data, test=lambda *_: None)
    with pytest.raises(ck.QueryError, match="margin"):
        ck.independence(data, "A", "B", margin=0.05)
    assert "alpha= had no effect" in ck.discover(data, "boss", alpha=0.01).notes[-1]
    assert "12 rows" in ck.discover(data.head(12), "boss").notes[0]


def test_a_cpdag_meets_a_pag_as_a_pag():
    hidden = ck.Graph("A -> B <- U -> C <- D; E -> A", latent="U")
    assert ck.compare(hidden.cpdag(), hidden.pag()).shd == 0
    with pytest.raises(ck.GraphError, match="latent"):
        ck.compare(hidden.cpdag(), hidden)
