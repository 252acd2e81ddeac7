import numpy as np
import pandas as pd
import pytest

import causalkit as ck
from tests.oracles.enumeration import exact_rows

GAPPY = pd.DataFrame({"A": [0, 0, 1, 1, 1], "B": [0, 1, 0, 1, None], "n": [40, 10, 2, 8, 40]})


@pytest.mark.parametrize("graph", ["A -> B", "B -> A"])
@pytest.mark.parametrize("dtype", ["float", "Int64"])
def test_rows_with_an_empty_cell_still_count(graph, dtype):
    model = ck.Model(graph).fit(GAPPY.astype({"B": dtype}), counts="n")
    assert model.query("P(A=1)").value == pytest.approx(0.5, abs=1e-3)
    answer = model.query("P(B=1)")
    assert answer.value == pytest.approx(0.5, abs=1e-3)
    assert answer.interval[1] - answer.interval[0] > 0.2


def test_a_latent_class_is_found_and_its_likelihood_reported():
    graph = ck.Graph("U -> a; U -> b; U -> c", latent="U")
    child = ck.Table([[0.9, 0.1], [0.1, 0.9]], parents="U")
    truth = {"U": ck.Table([0.5, 0.5]), "a": child, "b": child, "c": child}
    rows, counts = exact_rows(truth, graph, 1000)
    model = ck.Model(graph, {"U": ck.Table(states=[0, 1])}).fit(rows, counts=counts)
    assert sorted(model.kernels["a"].probabilities[:, 1]) == pytest.approx([0.1, 0.9], abs=1e-3)
    assert model.diagnostics["log_likelihood"] == pytest.approx(counts @ np.log(counts / 1000))
    assert model.log_likelihood() == pytest.approx(model.diagnostics["log_likelihood"])


def test_learned_latent_kernels_answer_only_on_request():
    graph = ck.Graph("U -> X -> Y <- U", latent="U")
    rows = pd.DataFrame({"X": [0, 0, 1, 1], "Y": [0, 1, 0, 1]})
    model = ck.Model(graph, {"U": ck.Table(states=[0, 1])}).fit(rows, counts=[40, 10, 20, 30])
    assert model.query("P(Y=1 | X=1)").value == pytest.approx(0.6, abs=1e-3)
    for query in ("P(Y | do(X=1))", "P(U | X=1)"):
        assert model.query(query).code == "graph"
        assert "latent" in model.query(query, assume="latent kernels").assumptions[-1]
    with pytest.raises(ck.NotIdentified):
        model.sample(10, do={"X": 1})
    carried = ck.Model(graph, model.kernels).fit(rows)
    assert not carried.query("P(Y | do(X=1))").identified


def test_the_survey_with_education_latent(shared):
    rows = pd.read_csv(shared / "data" / "tables" / "transportation_survey.csv")
    graph = ck.Graph("A -> E <- S; E -> O -> T; E -> R -> T", latent="E")
    model = ck.Model(graph, {"E": ck.Table(states=[0, 1])}).fit(rows)
    assert model.log_likelihood() == pytest.approx(-1519.56, abs=0.01)


def test_intervals_allow_for_what_the_empty_cells_hid():
    def interval(rng):
        b = rng.integers(0, 2, 2000)
        c = np.where(rng.random(2000) < 0.85, b, 1 - b)
        rows = pd.DataFrame({"b": np.where((c == 1) & (rng.random(2000) < 0.9), np.nan, b), "c": c})
        return ck.Model("b -> c").fit(rows).query("P(c=1 | do(b=0))", engine="einsum").interval

    low, high = np.transpose([*map(interval, np.random.default_rng(0).spawn(50))])
    assert np.mean((low < 0.15) & (high > 0.15)) >= 0.88
    assert np.mean(high - low) < 0.16


@pytest.mark.parametrize("cause", [lambda rng: rng.integers(0, 2, 3000), lambda rng: rng.normal(size=3000)])
def test_a_cause_that_is_missing_where_its_continuous_effect_is_large(cause):
    rng = np.random.default_rng(0)
    x = cause(rng)
    y = 2 * x + rng.normal(size=3000)
    rows = pd.DataFrame({"x": np.where((y > y.mean()) & (rng.random(3000) < 0.8), np.nan, x), "y": y})
    model = ck.Model("x -> y").fit(rows)
    assert rows["x"].mean() < x.mean() - 0.15
    assert model.query("E[x]").value == pytest.approx(x.mean(), abs=0.04)
    low, high = model.query("E[y | x=1] - E[y | x=0]").interval
    assert 1.75 < low < 2 < high < 2.25
