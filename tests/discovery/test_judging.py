import joblib
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import causalkit as ck
from tests.oracles.discovery import linear_data


def test_the_effect_of_encouragement_hangs_on_the_level(college):
    found = ck.stability(college, "fci", query="P(cp=yes | do(pe=high))", alpha=[0.01, 0.05], resamples=6)
    assert found.summary["all rows"].tolist() == pytest.approx([0.515944, 0.572389], abs=1e-5)
    assert "changes with the significance level" in repr(found)
    assert "<svg" in found._repr_html_() and found.plot().axes


def test_cant_tell_is_counted(college):
    found = ck.stability(college, query="P(iq | do(ses=high))", alpha=0.05, resamples=4)
    assert not found.answers.identified[0.05, "all"]
    halves = found.answers.identified.drop("all", level="rows")
    assert found.summary["can't tell"].iloc[0] == 1 - halves.mean()
    assert "can't tell" in repr(found) and found.plot().axes


def test_shares_are_those_of_the_graphs_wherever_they_run():
    data = linear_data("A -> C <- B; D", 300)
    found = ck.stability(data, resamples=6)
    graphs = [graph for graphs in found.graphs.values() for graph in graphs]
    assert len(graphs) == 18
    assert found.table.loc[("C", "B"), "<-"] == np.mean([g.arrows.has_edge("B", "C") for g in graphs])
    assert found.by_alpha.loc[(0.1, "A", "C"), "joined"] == 1
    with joblib.parallel_config("threading", n_jobs=2):
        assert ck.stability(data, "boss", resamples=3).table.joined.iloc[0] == 1


def test_resampling_invents_no_dependence():
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(400, 14)))
    assert ck.stability(data, alpha=0.05, depth=0, resamples=20).table.joined.sum() / 91 < 0.09


def test_stability_refuses_unknown_options(college):
    with pytest.raises(ck.QueryError, match="Did you mean 'tiers'"):
        ck.stability(college, tier=["sex"])


def test_comparison():
    found = ck.compare(ck.Graph("A -> B -> C; A -> D; E"), ck.Graph("A -> B <- C; C -> D; D -> E"))
    assert (found.shd, found.precision, found.recall) == (4, 2 / 3, 2 / 4)
    assert found.extra == (("A", "->", "D"),) and found.different == (("B", "->", "C"),)
    assert found.table.loc["arrowheads"].tolist() == [1 / 3, 1 / 4, 2 / 7]
    assert "<svg" in found._repr_html_()


def test_a_class_is_compared_with_the_class_of_the_truth():
    truth = ck.Graph("A -> B -> C")
    for found in ("A -- B -- C", "A o-o B o-o C", "A -- B -> C"):
        assert ck.compare(ck.Graph(found), truth).shd == 0
    assert ck.compare(ck.Graph("A <- B -- C"), truth).shd == 1
    with pytest.raises(ck.GraphError, match="has C"):
        ck.compare(ck.Graph("A -> B"), truth)


def test_discrete_scores_are_pgmpys(college):
    from pgmpy.base import DAG
    from pgmpy.structure_score import BIC, BDeu

    graph = ck.Graph("sex -> pe <- iq <- ses -> cp <- pe")
    dag = DAG(graph.arrows.edges)
    assert ck.score(graph.cpdag(), college) == pytest.approx(BIC(college).score(dag))
    assert ck.score(graph, college, "bdeu") == pytest.approx(BDeu(college, 1).score(dag))


def test_gaussian_bic():
    data = linear_data("A -> B", 200)
    likelihood = stats.multivariate_normal(data.mean(), data.cov(ddof=0)).logpdf(data).sum()
    assert ck.score(ck.Graph("A -> B"), data) == pytest.approx(likelihood - 5 * np.log(200) / 2)


def test_equivalent_dags_score_alike_on_mixed_columns():
    data = linear_data("A -> B -> C", 300).assign(B=lambda d: pd.qcut(d.B, 3, labels=list("xyz")))
    scores = [ck.score(dag, data) for dag in ck.Graph("A -- B -- C").dags()]
    assert scores == pytest.approx(scores[:1] * 3)
    assert ck.score(ck.Graph("A -> B <- C"), data) < scores[0]
