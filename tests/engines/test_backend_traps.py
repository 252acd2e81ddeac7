"""Textbook inputs on which pgmpy or Pyro, called in the obvious way, goes wrong."""

import gzip
import logging
import random

import numpy as np
import pandas as pd
import pytest

import causalkit as ck


def coin(chances, parents=None):
    return ck.Table(np.stack([np.subtract(1, chances), chances], axis=-1), parents=parents)


CONFOUNDED = {"Z": coin(0.5), "X": coin([0.2, 0.8]), "Y": coin([[0.1, 0.5], [0.4, 0.9]], ["X", "Z"])}
TRIANGLE = "Z -> X -> Y <- Z"
PAIR = {"x": ck.Linear(sd=1), "y": ck.Linear({"x": 2}, sd=1)}


@pytest.fixture(params=["pgmpy", "einsum", "pyro"])
def ask(request):
    def ask(graph, kernels, query):
        answer = ck.Model(graph, kernels).query(query, engine=request.param)
        return pytest.approx(answer.value, abs=4 * (answer.error or 0) + 1e-12)

    return ask


def test_several_interventions_at_once(ask):
    assert ask(TRIANGLE, CONFOUNDED, "P(Y=1 | do(X=1, Z=1))") == 0.9
    kernels = {"A": coin(0.5), "L": coin([0.1, 0.9]), "B": coin([0.3, 0.7])}
    kernels["Y"] = coin([[0.1, 0.2], [0.5, 0.9]], ["L", "B"])
    assert ask("A -> L -> B -> Y <- L", kernels, "P(Y=1 | do(A=1, B=1))") == 0.83


def test_evidence_survives_an_intervention(ask):
    kernels = CONFOUNDED | {"D": coin([0.1, 0.9])}
    assert ask(TRIANGLE + "; Y -> D", kernels, "P(Y=1 | do(X=1), D=1)") == 0.585 / 0.62


def test_an_intervention_keeps_its_value_and_leaves_its_causes_alone(ask):
    assert ask(TRIANGLE, CONFOUNDED, "P(Z=1 | do(X=1))") == 0.5
    assert ask(TRIANGLE, CONFOUNDED, "P(X=1 | do(X=1))") == 1
    assert ask(ck.Graph(TRIANGLE, latent="Z"), CONFOUNDED, "P(Y=1 | do(X=1))") == 0.65
    assert ck.Model(TRIANGLE, CONFOUNDED).do(X=1).query("P(Y=1)").value == pytest.approx(0.65)


def test_two_equal_likelihoods_both_count(ask):
    child = coin([[0.2, 0.2], [0.8, 0.8]], ["H", "E"])
    graph, kernels = "H -> a <- E; H -> b <- E", {"H": coin(0.5), "E": coin(0.5), "a": child, "b": child}
    assert ask(graph, kernels, "P(H=1 | a=1, b=1, E=1)") == 0.64 / 0.68
    assert ck.Model(graph, kernels | {"H": coin(0.1)}).query("argmax P(H | a=1, b=1, E=1)").value["H"] == 1


@pytest.mark.parametrize("query", ["P(Y | A=0, B=1)", "P(Y | do(A=0), B=1)", "P(Y | do(B=0), B=1)"])
def test_impossible_evidence_is_an_error_even_where_it_has_no_bearing(ask, query):
    with pytest.raises(ck.ImpossibleEvidence):
        ask("A -> B -> Y", {"A": coin(0.5), "B": coin([0, 1]), "Y": coin([0.2, 0.7])}, query)


@pytest.mark.parametrize("query", ["P(A | B=1)", "argmax P(A | B=1)"])
def test_impossible_evidence_on_a_child_of_the_target(query):
    with pytest.raises(ck.ImpossibleEvidence):
        ck.Model("A -> B", {"A": coin(0.5), "B": coin([0, 0])}).query(query)


def test_a_soft_intervention_replaces_the_kernel():
    rows = ck.Model("X", {"X": coin(0.1)}).sample(5000, do={"X": {0: 0.5, 1: 0.5}})
    assert list(rows) == ["X"]
    assert rows["X"].mean() == pytest.approx(0.5, abs=0.03)


def test_setting_a_state_that_never_occurs():
    rows = ck.Model("X -> Y", {"X": coin(0), "Y": coin([0, 0.7])}).sample(5000, do={"X": 1})
    assert rows.mean().tolist() == pytest.approx([1, 0.7], abs=0.03)


def test_an_unknown_whole_number_is_not_read_as_a_position(ask):
    with pytest.raises(ck.QueryError, match="Unknown state of A"):
        ask("A -> B", {"A": ck.Table({1: 0.5, 2: 0.5}), "B": coin([0.1, 0.9])}, "P(B | A=0)")


@pytest.mark.parametrize("engine", ["pgmpy", "einsum"])
def test_many_small_likelihoods_do_not_underflow(engine):
    children = {f"c{i}": coin([0.001, 0.002][:: 1 if i % 2 else -1]) for i in range(400)}
    model = ck.Model(ck.Graph([("H", child) for child in children]), {"H": coin(0.5), **children})
    answer = model.query(ck.Query("H", given=dict.fromkeys(children, 1)), engine=engine)
    assert answer.value.tolist() == pytest.approx([0.5, 0.5])


def test_a_row_that_does_not_sum_to_one_is_refused():
    with pytest.raises(ck.ModelError, match="sum to 1"):
        ck.Table([0.5, 0.509])


def test_conditioning_on_a_copy_carries_weight(ask):
    assert ask("x -> y", {"x": coin(0.5), "y": coin([0, 1])}, "P(x=1 | y=1)") == 1


def test_samples_under_do_hold_the_value_that_was_set():
    model = ck.Model("x -> y", PAIR)
    assert (model.query("P(x, y | do(x=10))", engine="pyro").samples["x"] == 10).all()
    assert model.do(x=1).do(x=2).sample(9000).mean().tolist() == pytest.approx([2, 4], abs=0.05)
    with pytest.raises(ck.QueryError, match="Did you mean 'x'"):
        model.sample(5, do={"xx": 1})


def test_no_global_state_is_touched(capsys):
    import pyro
    import torch

    def state():
        generators = random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()  # noqa: NPY002
        return generators, list(pyro.get_param_store()), logging.root.manager.disable

    before = state()
    ck.Model("x -> y", PAIR).query("E[x | y=1]", method="svi", samples=500)
    ck.Model("x", {"x": ck.Distribution(pyro.distributions.Gamma(2.0, 1.0))}).sample(5)
    ck.Model(TRIANGLE, CONFOUNDED).query("P(Y)")
    assert state() == before
    assert capsys.readouterr().out == ""


def test_pgmpy_round_trip_keeps_states_and_numbers():
    from pgmpy.inference import VariableElimination

    model = ck.datasets.survey_model()
    network = model.to_pgmpy()
    theirs = VariableElimination(network).query(["A"], {"T": "train"}).values
    np.testing.assert_allclose(ck.Model.from_pgmpy(network).query("P(A | T=train)").value, theirs)
    assert ck.Model.from_pgmpy(ck.Model("x -> y", PAIR).to_pgmpy()).query(
        "E[x | y=5]"
    ).value == pytest.approx(2)


def test_the_pyro_program_takes_pyros_own_handlers():
    import pyro
    import torch

    program = pyro.do(ck.Model(TRIANGLE, CONFOUNDED).to_pyro(), {"X": torch.tensor(1)})
    with torch.random.fork_rng():
        torch.manual_seed(0)
        assert float(program(20_000)["Y"].double().mean()) == pytest.approx(0.65, abs=0.015)


@pytest.mark.parametrize(
    ("suffix", "writer"), [("bif", "BIFWriter"), ("xml", "XMLBIFWriter"), ("net", "NETWriter")]
)
def test_network_files(tmp_path, suffix, writer):
    from pgmpy import readwrite

    model, path = ck.datasets.survey_model(), tmp_path / f"survey.{suffix}.gz"
    path.write_bytes(gzip.compress(str(getattr(readwrite, writer)(model.to_pgmpy())).encode()))
    query = "P(A | T=train, S=F)"
    pd.testing.assert_series_equal(ck.load(path).query(query).value, model.query(query).value)


BIF = """network n {{
}}
variable A {{
  type discrete [ 3 ] {{ 0, 1, 2 }};
}}
variable B {{
  type discrete [ 2 ] {{ y, n }};
}}
probability ( A ) {{
  table 0.33, 0.33, 0.33;
}}
probability ( B | A ) {{
  (1) 0.2, 0.8;
  (0) 0.1, 0.9;
  {last}
}}
"""


def test_a_bif_file_may_round_its_rows_but_not_leave_one_out(tmp_path):
    (path := tmp_path / "n.bif").write_text(BIF.format(last="(2) 0.6, 0.4;"))
    assert ck.load(path).query("P(B=y)").value == pytest.approx(0.3)
    assert ck.load(path).query("P(B=y | A=1)").value == pytest.approx(0.2)
    path.write_text(BIF.format(last=""))
    with pytest.raises(ck.CausalKitError, match="table of B"):
        ck.load(path)
