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
