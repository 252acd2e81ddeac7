import numpy as np
import pandas as pd
import pytest

import causalkit as ck
from tests.oracles import dependence as samples
from tests.oracles.enumeration import exact_rows, random_tables
from tests.oracles.graphs import random_dag


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def linear(rng, graph, rows=2000):
    data = {}
    for node in graph.order:
        data[node] = sum(0.8 * data[parent] for parent in graph.parents(node)) + rng.normal(size=rows)
    return pd.DataFrame(data)


def test_every_kind_of_true_graph_passes_and_a_missing_edge_does_not(rng):
    for latent in [0, 1] * 6:
        graph = random_dag(rng, 6, 0.5, latent)
        rows, counts = exact_rows(random_tables(rng, graph), graph)
        for true in (graph, graph.mag(), graph.pag(), *([] if latent else [graph.cpdag()])):
            assert (ck.falsify(true, rows, counts=counts).table["p_value"] > 0.5).all()
        if not latent:
            wrong = graph.edit(remove=graph.edges[:1])
            for kind in (wrong, wrong.cpdag(), wrong.mag(), wrong.pag()):
                assert ck.falsify(kind, rows, counts=counts).refuted


def test_a_true_curved_graph_is_seldom_refuted():
    assert (samples.p_values(samples.curved_graph, 300, runs=60, graph=samples.CURVED) <= 0.05).sum() <= 4
    assert (samples.p_values(samples.curved_graph, 300, 0.5, runs=5, graph=samples.CURVED) <= 0.05).all()


def test_many_small_p_values_are_corrected_for(rng):
    data = pd.DataFrame(rng.normal(size=(200, 20))).rename(columns=str)
    result = ck.falsify(ck.Graph(nodes=list(data)), data, test="fisher-z")
    assert len(result.table) == 190 and (result.table["p_value"] < 0.05).sum() > 3
    assert not result.refuted
    assert result.p_value == pytest.approx(min(190 * result.table["p_value"].min(), 1))


def test_violations_are_ranked_and_the_missing_edge_is_suggested(rng):
    true = ck.Graph("A -> B -> C -> D -> E; F -> C")
    data, drawn = linear(rng, true), true.edit(remove="C -> D")
    result = ck.falsify(drawn, data)
    assert len(result.violations) > 1 and result.violations["effect_size"].is_monotonic_decreasing
    assert result.mend == result.table["mend"][0] == "C -> D"
    assert not ck.falsify(drawn.edit(add=result.mend), data).refuted
    assert ck.falsify(drawn.cpdag(), data).mend in ("C -- D", "D -- C")


def test_the_mend_points_the_way_that_explains_most(rng):
    data = linear(rng, ck.Graph("A -> X <- B; X -> Y"))
    assert ck.falsify(ck.Graph("Y; A -> X <- B"), data).mend == "X -> Y"


def test_a_permutation_test_draws_enough_shuffles_to_refute(rng):
    data = pd.DataFrame(rng.normal(size=(40, 11))).rename(columns=str).assign(**{"1": lambda d: d["0"]})
    assert ck.falsify(ck.Graph(nodes=list(data)), data, test="permutation").refuted


@pytest.mark.parametrize(
    "query", ["E[C | do(B=1)]", "E[C[B=1]] - E[C[B=0]]", ck.Effect("B", "C"), ck.Query("A", given={"C": 1})]
)
def test_a_query_limits_the_implications_and_the_columns_needed(rng, query):
    graph = ck.Graph("A -> B -> C -> D")
    data = linear(rng, graph.edit(add="A -> D"))
    assert ck.falsify(graph, data).refuted
    result = ck.falsify(graph, data.drop(columns="D"), query=query)
    assert result.table["implication"].tolist() == ["C ⊥ A | B"] and not result.refuted


def test_nothing_to_test_is_said_plainly(rng):
    data = linear(rng, ck.Graph("A -> B -> C"), 3)
    complete, starved = (ck.falsify(ck.Graph(text), data) for text in ("A -> B -> C <- A", "A -> B -> C"))
    assert not complete.refuted and "implies nothing" in repr(complete)
    assert not starved.refuted and repr(starved).startswith("Can't tell")
    assert not complete.plot().axes[0].patches


def test_incomplete_rows_are_used_test_by_test(rng):
    graph = ck.Graph("A -> B -> C -> D")
    data = linear(rng, graph, 300)
    data.loc[:99, "D"] = np.nan
    result = ck.falsify(graph, data)
    assert sorted(result.table["rows"]) == [200, 200, 300] and "empty cells" in repr(result)


def test_odd_names_stay_text(rng):
    names = ["<b>cost</b>", r"$\bad{$", "two words"]
    graph = ck.Graph([names[:2], names[1:]])
    result = ck.falsify(graph, linear(rng, graph.edit(add=[names[::2]])))
    assert "<b>" not in result._repr_html_() and "<svg" in result._repr_html_()
    assert len(graph.edit(add=result.mend).edges) == 3
    assert result.plot()._repr_png_().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("graph", "options", "message"),
    [
        (ck.Graph("A -> B -> U"), {}, "latent='U'"),
        (ck.Graph("A -> B"), {"alpha": 5}, "alpha="),
        (ck.Graph("A -> B"), {"test": "equivalence"}, "not refute"),
        (ck.Graph("A -> B"), {"query": "P(Q)"}, "'Q'"),
        (pd.DataFrame(), {}, "Graph first"),
    ],
)
def test_bad_input_is_named(rng, graph, options, message):
    with pytest.raises(ck.CausalKitError, match=message):
        ck.falsify(graph, linear(rng, ck.Graph("A -> B"), 20), **options)


def test_a_pdag_is_refuted_only_by_data_that_no_member_fits(rng):
    pattern = ck.Graph("A -> B -> C; A -- D -- E")
    assert pattern.kind == "pdag"
    alarms = [ck.falsify(pattern, linear(rng, dag, 500)).refuted for dag in list(pattern.dags()) * 10]
    assert sum(alarms) <= 4
    result = ck.falsify(pattern, linear(rng, ck.Graph("A -> B -> C <- A; A -> D -> E")))
    assert result.refuted
    assert ck.Graph(result.mend) == ck.Graph("A -- C")


def test_an_edge_in_conflict_may_hide_a_common_cause(rng):
    data = linear(rng, ck.Graph("A -> B <- U -> C <- D"))
    result = ck.falsify("A -> B -- C <- D", data)
    assert len(result.table) == 1
    assert not result.refuted
    assert ck.falsify("A -> B -> C <- D", data).refuted
