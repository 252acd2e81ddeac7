import random

import numpy as np
import pandas as pd
import pytest

import causalkit as ck
from causalkit.discovery import skeleton
from tests.oracles.discovery import ends, linear_data
from tests.oracles.graphs import random_dag

TRUTH = ck.Graph("A -> C <- B; C -> D; E -> A")
KNOWING = ["pc", "fci", "boss", "hill-climb"]
METHODS = [*KNOWING, "ges", "lingam"]


@pytest.mark.parametrize(
    ("method", "alpha", "published"),
    [
        ("pc", 0.05, "iq -- ses; sex -> pe; iq -> pe; ses -> pe; iq -> cp; ses -> cp; pe -> cp"),
        ("fci", 0.05, "sex o-> pe; pe -> cp; iq o-o ses; iq <-> pe; ses <-> pe; iq <-> cp; ses <-> cp"),
        ("fci", 0.01, "sex o-> pe; pe -> cp; ses o-> iq; ses o-> pe; ses -> cp; iq <-> pe; iq <-> cp"),
    ],
)
def test_college_plans(college, method, alpha, published):
    assert ck.discover(college, method, alpha=alpha) == ck.Graph(published)
    cells = college.value_counts().reset_index()
    assert ck.discover(cells, method, alpha=alpha, counts="count") == ck.Graph(published)


@pytest.mark.parametrize("method", METHODS)
def test_each_method_gives_the_kind_that_it_can_justify(method):
    data = linear_data(TRUTH, 3000, noise="uniform") * [1e-6, 1, 1e6, 1, 1]
    wanted = {"fci": TRUTH.pag(), "lingam": TRUTH}.get(method, TRUTH.cpdag())
    found = ck.discover(data, method, alpha=0.01)
    assert ends(found).keys() >= ends(wanted).keys() and found.kind == wanted.kind
    assert found == wanted or method == "hill-climb"


@pytest.mark.parametrize("method", ["pc", "fci", "boss", "ges"])
def test_mixed_columns(method):
    rng = np.random.default_rng(0)
    group, dose = rng.choice(["u", "v", "w"], 3000), rng.normal(size=3000)
    level = dose + 1.5 * (group == "v") + rng.normal(size=3000)
    data = {"group": group, "dose": dose, "level": level, "after": level + rng.normal(size=3000)}
    truth = ck.Graph("group -> level <- dose; level -> after")
    assert ck.discover(data, method, alpha=0.01) == (truth.pag() if method == "fci" else truth.cpdag())


def test_lingam_claims_no_direction_that_gaussian_noise_hides():
    found = ck.discover(linear_data(TRUTH, 3000), "lingam")
    assert found == TRUTH.cpdag() and "looks Gaussian" in found.notes[0]


@pytest.mark.parametrize("method", METHODS)
def test_column_order_and_global_state_do_not_matter(method):
    rng = np.random.default_rng(1)
    for seed in range(4):
        data = linear_data(random_dag(rng, 6, 0.5), 200, seed, noise="uniform")
        found, state = ck.discover(data, method), random.getstate()
        assert random.getstate() == state and found.nodes == tuple(data)
        random.random()
        assert ck.discover(data[rng.permutation(data.columns)], method) == found


@pytest.mark.parametrize("method", ["pc", "fci"])
def test_both_adjacency_searches_agree_and_names_do_not_matter(method, monkeypatch):
    rng = np.random.default_rng(2)
    samples = [linear_data(random_dag(rng, 8, 0.4, latent=1), 150, seed) for seed in range(15)]
    samples += [(data > 0) for data in samples[:4]]
    by_backend = [ck.discover(data, method) for data in samples]
    monkeypatch.setattr(skeleton, "MOST_FOR_BACKEND", 0)
    for data, found in zip(samples, by_backend, strict=True):
        names = dict(zip(data.columns, rng.permutation(data.columns), strict=True))
        renamed = ck.discover(data.rename(columns=names), method)
        assert ends(renamed) == {(names[a], names[b]): end for (a, b), end in ends(found).items()}


@pytest.mark.parametrize("method", KNOWING)
def test_knowledge_holds_even_when_false(method):
    found = ck.discover(
        linear_data(TRUTH, 1000),
        method,
        required=("E", "B"),
        forbidden=[("A", "C"), ("C", "A")],
        tiers=["D", "C"],
    )
    assert found.arrows.has_edge("E", "B") and ends(found)["D", "C"] == ">"
    assert not found.arrows.has_edge("A", "C") and not found.arrows.has_edge("C", "A")
    assert method == "fci" or ("A", "C") not in ends(found)


@pytest.mark.parametrize("method", ["ges", "lingam"])
@pytest.mark.parametrize("option", [{"required": "A -> C"}, {"tiers": ["A", "C"]}, {"intervened": "A"}])
def test_knowledge_is_refused_by_name(method, option):
    with pytest.raises(ck.QueryError, match=f"{method}.* cannot use {next(iter(option))}="):
        ck.discover(linear_data(TRUTH, 50), method, **option)


@pytest.mark.parametrize("method", KNOWING)
@pytest.mark.parametrize("setting", [(2, 1), (1.5, 0), (0, 1)])
def test_an_experiment_orients_edges(method, setting):
    truth = ck.Graph("A -> B -> C -> D")
    parts = [linear_data(truth, 1500).assign(set=False), linear_data(truth, 1500, 1, do={"B": setting})]
    data = pd.concat(parts).fillna({"set": True})
    found = ck.discover(data, method, alpha=0.01, intervened={"B": "set"})
    assert set(found.edges) == {("A", "o->" if method == "fci" else "->", "B"), *truth.edges[1:]}


@pytest.mark.parametrize("method", KNOWING)
def test_a_node_that_was_always_set_has_no_cause(method):
    found = ck.discover(linear_data("A -> B", 500), method, intervened="A")
    assert found.edges == (("A", "->", "B"),)


def test_a_tiny_experiment_orients_nothing():
    data = linear_data("A -> B", 1000).assign(set=np.arange(1000) < 5)
    assert ck.discover(data, intervened={"A": "set"}) == ck.Graph("A -- B")


@pytest.mark.parametrize(("method", "score"), [("ges", "bdeu"), ("boss", "bdeu"), ("hill-climb", "bic")])
def test_scores_find_the_edge_between_two_columns(method, score):
    cells = {"A": [0, 0, 1, 1], "B": [0, 1, 0, 1]}
    assert ck.discover(cells, method, score=score, counts=[45, 5, 5, 45]) == ck.Graph("A -- B")


def test_no_result_is_remembered_from_other_data():
    data = linear_data("A -> B", 2000)
    assert ck.discover(data).edges
    data.iloc[3:-3] = np.random.default_rng(5).normal(size=(1994, 2))
    assert not ck.discover(data).edges


def test_a_query_that_turns_on_a_conflict_cannot_be_told():
    data = linear_data(ck.Graph("A -> B <- U -> C <- D", latent="U"), 5000)
    model = ck.Model(ck.discover(data, alpha=0.01)).fit(data)
    assert model.graph.kind == "pdag"
    assert not model.query("E[C | do(B=1)]").identified


def test_it_prints_nothing(college, capsys):
    for method in ("pc", "fci", "ges", "boss", "hill-climb"):
        ck.discover(college, method)
    assert tuple(capsys.readouterr()) == ("", "")
