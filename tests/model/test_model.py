import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge

import causalkit as ck
from tests.oracles.enumeration import enumerated, exact_rows, random_tables

SURVEY = ck.datasets.survey_model()
ROWS = ck.datasets.load("survey")
FITTED = ck.Model(SURVEY.graph).fit(ROWS)


@pytest.mark.parametrize(
    ("mistake", "says"),
    [
        (lambda: ck.Graph("A -> B -> C -> A"), "cycle: A -> B -> C -> A"),
        (lambda: FITTED.query("P(TT)"), "Unknown node: 'TT'. Did you mean 'T'"),
        (lambda: FITTED.query("P(T | A=olde)"), "Unknown state of A: 'olde'. Did you mean 'old'"),
        (lambda: ck.Model("A -> Q").fit(ROWS), "latent='Q'"),
        (lambda: FITTED.query("P(T | do(A))"), "Cannot read the query"),
        (lambda: ck.Model("A -> E").query("P(E)"), r"model.fit\(data\)"),
        (lambda: FITTED.query("P(T) - P(A)"), "same states"),
        (lambda: FITTED.query("E[T]"), "probability of an event"),
        (lambda: FITTED.query("P(T)", engine="pgmy"), "Did you mean 'pgmpy'"),
        (lambda: FITTED.query("P(T)", engine="gaussian"), "linear Gaussian"),
        (lambda: FITTED.query("P(T)", sample=10), "option for the pgmpy engine: 'sample'"),
        (lambda: FITTED.query(ck.Effect("A", "T")), "treated= and control="),
        (lambda: ck.Model("A -> E", {"E": "table"}), "must be a Kernel"),
        (lambda: ck.Model("A -- E", {"E": ck.Table()}), "Choose one DAG"),
        (lambda: ck.Model("A -> E").fit(ROWS, restart=3), "no use for restart"),
        (lambda: FITTED.sample(5, do={"E": ck.Policy(lambda v: v["T"], "T")}), "comes after it"),
    ],
)
def test_a_mistake_names_the_culprit_and_the_fix(mistake, says):
    with pytest.raises(ck.CausalKitError, match=says):
        mistake()


def test_one_quantity_is_one_number_however_it_is_spelt():
    halves = [FITTED.query(f"P(T=car | do(E={level}))").value for level in ("uni", "high")]
    answers = [
        FITTED.query("P(T=car | do(E=uni)) - P(T=car | do(E=high))"),
        FITTED.query("P(T[E=uni]=car) - P(T[E=high]=car)"),
        FITTED.query(ck.Effect("E", ck.Event(T="car"), treated="uni")),
    ]
    assert {answer.value for answer in answers} == {halves[0] - halves[1]}
    assert len({answer.interval for answer in answers}) == 1
    assert FITTED.do(E="uni").query("P(T=car)").value == halves[0]


def test_fitting_copies_the_rows_and_leaves_the_model_as_it_was():
    rows, blank = ROWS.copy(), ck.Model(SURVEY.graph)
    model = blank.fit(rows)
    pd.testing.assert_frame_equal(rows, ROWS)
    rows["T"] = "car"
    assert model.log_likelihood() == FITTED.log_likelihood()
    assert not blank.kernels


@pytest.mark.parametrize("graph", ["X -> Y; X <-> Y", "X -- Y", "X o-o Y", "U [latent]; U -> X -> Y <- U"])
@pytest.mark.parametrize("engine", ["auto", "pyro", "dowhy"])
@pytest.mark.parametrize("noise", [0, 1])
def test_confounding_that_cannot_be_removed_is_never_a_number(graph, engine, noise):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(
        {"X": rng.integers(0, 2, 300), "Y": rng.integers(0, 2, 300) + noise * rng.normal(size=300)}
    )
    model = ck.Model(graph).fit(rows)
    for query in ("E[Y | do(X=1)]", ck.Effect("X", "Y"), ck.Query(ck.Mean("Y"), do={"X": {0: 0.5, 1: 0.5}})):
        assert model.query(query, engine=engine).code == "graph"
    assert model.query("E[Y | X=1]").value == pytest.approx(rows["Y"][rows["X"] == 1].mean(), abs=0.03)
    with pytest.raises(ck.NotIdentified):
        model.sample(5, do={"X": 1})


def test_rows_under_an_identified_intervention_with_a_latent_cause():
    graph = ck.Graph("u -> z -> x -> y <- u", latent="u")
    kernels = {"u": ck.Linear(sd=1), "z": ck.Linear({"u": 1}, sd=1), "x": ck.Linear({"z": 1}, sd=1)}
    truth = ck.Model(graph, kernels | {"y": ck.Linear({"x": 2, "u": 3}, sd=1)})
    model = ck.Model(graph).fit(truth.sample(20_000))
    drawn, wanted = (
        model.sample(20_000, do={"x": 1}),
        truth.sample(20_000, do={"x": 1}, seed=1).drop(columns="u"),
    )
    np.testing.assert_allclose(drawn.cov(), wanted.cov(), rtol=0.07)
    assert drawn["y"].mean() == pytest.approx(2, abs=0.15)
    assert model.query("E[y | do(x=1)]").samples["y"].std() == pytest.approx(np.sqrt(10), abs=0.1)


def test_a_random_intervention_with_evidence_downstream_of_it_is_not_guessed():
    graph = ck.Graph("X -> W -> Y <- X; X <- V <- U -> Y", latent="U")
    tables = random_tables(np.random.default_rng(0), graph, most_states=2)
    rows, counts = exact_rows(tables, graph)
    model, coin = ck.Model(graph).fit(rows, counts=counts), {"X": {0: 0.5, 1: 0.5}}
    assert model.query(ck.Query("Y", do=coin, given={"W": 1})).code == "method"
    wanted = sum(enumerated(tables, "Y", {"X": x}, {"V": 1}) for x in (0, 1)) / 2
    np.testing.assert_allclose(model.query(ck.Query("Y", do=coin, given={"V": 1})).value, wanted)


def test_rows_through_the_front_door():
    graph = ck.Graph("U -> X -> M -> Y <- U", latent="U")
    tables = random_tables(np.random.default_rng(1), graph)
    rows, counts = exact_rows(tables, graph)
    drawn = ck.Model(graph).fit(rows, counts=counts).sample(20_000, do={"X": 1})
    np.testing.assert_allclose(
        drawn["Y"].value_counts(normalize=True).sort_index(), enumerated(tables, "Y", {"X": 1}), atol=0.015
    )


def test_going_beyond_the_data_is_flagged():
    rows = pd.DataFrame({"x": np.linspace(-1, 1, 50), "y": np.sin(np.arange(50))})
    model = ck.Model("x -> y", {"y": ck.Linear()}).fit(rows)
    assert not model.query("E[y | do(x=0.5)]").flags
    assert "extrapolates" in model.query("E[y | do(x=5)]").flags[0]
    assert ck.Model("x -> y").fit(rows).query("E[y | do(x=5)]").code == "data"
    curve = ck.Model("x -> y").fit(rows).query(ck.Query("y", do=pd.DataFrame({"x": [0.5, 5]})))
    assert curve.identified.tolist() == curve.value.notna().tolist() == [True, False]
    assert curve.interval[0].notna().tolist() == [True, False]


@pytest.mark.parametrize(
    "query",
    [
        "P(T | do(E=uni))",
        "P(T=car | do(E=uni)) - P(T=car | do(E=high))",
        "P(O, R)",
        ck.Effect("E", "T", treated="uni", by="S"),
        ck.Query("T", given=ROWS[["A", "E"]]),
    ],
)
def test_an_answer_shows_its_value_in_text_html_and_a_plot(query):
    answer = FITTED.query(query)
    first = f"{np.ravel(answer.value)[0]:.4g}"
    assert first in repr(answer)
    assert first in answer._repr_html_()
    assert answer.plot()._repr_png_().startswith(b"\x89PNG")


def test_a_model_shows_every_type_and_default():
    assert "discrete (car, other and train)  Table  default, 500 rows" in repr(FITTED)
    assert "<svg" in FITTED._repr_html_()


def test_a_learned_number_with_no_interval_says_so():
    rows = pd.DataFrame({"x": np.linspace(-1, 1, 50), "y": np.sin(np.arange(50))})
    answer = ck.Model("x -> y", {"y": ck.Learner(Ridge())}).fit(rows).query("E[y | do(x=0)]")
    assert answer.interval is None
    assert "is not counted" in repr(answer)


@pytest.mark.parametrize("graph", ["a -> b", "a -- b", "a <-> b", "a o-o b", "mag { a -> b }"])
def test_any_kind_of_graph_uses_incomplete_rows_and_can_be_sampled(graph):
    rng = np.random.default_rng(1)
    a = rng.integers(0, 2, 3000)
    b = np.where((a == 1) & (rng.random(3000) < 0.8), np.nan, 5 * a + rng.normal(size=3000))
    model = ck.Model(graph).fit(pd.DataFrame({"a": a, "b": b}))
    assert model.query("E[b]").value == pytest.approx(2.5, abs=0.15)
    assert model.sample(5000)["b"].mean() == pytest.approx(2.5, abs=0.2)


def test_a_node_that_is_set_needs_no_kernel():
    assert ck.Model("x -> y", {"y": ck.Linear({"x": 2}, sd=1)}).query("E[y | do(x=1)]").value == 2


def test_a_model_cannot_be_changed_in_place():
    with pytest.raises(AttributeError, match="immutable"):
        FITTED.graph = ck.Graph("A -> E")
