import numpy as np
import pandas as pd
import pytest

import causalkit as ck

CAUSES = {"a": ck.Table({"lo": 0.5, "hi": 0.5}), "b": ck.Table({True: 0.5, False: 0.5})}


def test_a_labelled_frame_may_list_its_rows_and_levels_in_any_order():
    index = pd.MultiIndex.from_tuples(
        [(False, "hi"), (True, "lo"), (True, "hi"), (False, "lo")], names=["b", "a"]
    )
    frame = pd.DataFrame({"yes": [0.1, 0.2, 0.3, 0.4], "no": [0.9, 0.8, 0.7, 0.6]}, index)
    model = ck.Model("a -> y <- b", CAUSES | {"y": ck.Table(frame)})
    assert model.query("P(y | a=hi, b=False)").value.to_dict() == pytest.approx({"yes": 0.1, "no": 0.9})
    assert model.query("P(y=yes | a=lo, b=True)").value == pytest.approx(0.2)
    with pytest.raises(ck.ModelError, match="one row for b=False and a=lo"):
        ck.Model("a -> y <- b", CAUSES | {"y": ck.Table(frame.iloc[:3])})


@pytest.mark.parametrize(
    ("table", "says"),
    [
        (ck.Table(np.full((2, 2, 2), 0.5)), "which axis"),
        (ck.Table(np.full((2, 2), 0.5), parents="a"), "in the graph they are a and b"),
        (ck.Table(np.full((3, 2, 2), 0.5), parents=["a", "b"]), "has shape"),
    ],
)
def test_a_table_that_does_not_fit_its_node(table, says):
    with pytest.raises(ck.ModelError, match=says):
        ck.Model("a -> y <- b", CAUSES | {"y": table})


def test_declared_states_and_their_order_survive_fitting():
    rows = pd.DataFrame(
        {"a": pd.Categorical(["lo", "hi", "hi"], ["lo", "mid", "hi"], ordered=True), "b": "y"}
    )
    model = ck.Model("a -> b", {"b": ck.Table(states=["y", "n"])}).fit(rows)
    assert model.query("P(a)").value.to_dict() == pytest.approx({"lo": 1 / 3, "mid": 0, "hi": 2 / 3})
    assert list(model.query("P(a)").value.index) == ["lo", "mid", "hi"]
    assert list(model.query("P(b)").value.index) == ["y", "n"]


def test_counting_agrees_with_pgmpys_own_fit():
    from pgmpy.models import DiscreteBayesianNetwork

    model = ck.datasets.survey_model()
    rows = model.sample(20_000).astype(str)
    theirs = DiscreteBayesianNetwork(list(model.graph.arrows.edges)).fit(rows)
    ours = ck.Model(model.graph).fit(rows).to_pgmpy()
    assert all(ours.get_cpds(node) == theirs.get_cpds(node) for node in model.graph.nodes)


ROWS = pd.DataFrame([[0, 0, 0], [0, 1, 0], [1, 0, 1], [1, 0, 1]], columns=["A", "B", "Y"])


def test_parents_never_seen_together_give_no_number():
    model = ck.Model("A -> Y <- B").fit(ROWS)
    answer = model.query("P(Y=1 | do(A=1))")
    assert (answer.identified, answer.code, answer.diagnostics["unseen"]) == (False, "data", 0.25)
    assert answer.bounds == pytest.approx((0.75, 1))
    with pytest.raises(ck.NotIdentified, match="never showed"):
        _ = answer.value
    with pytest.raises(ck.NotIdentified, match="never showed"):
        model.sample(100, do={"A": 1})
    batch = model.query(ck.Query(ck.Event(Y=1), given=pd.DataFrame({"A": [1, 1], "B": [0, 1]})))
    assert batch.identified.tolist() == [True, False]
    np.testing.assert_array_equal(batch.value, [1, np.nan])


def test_a_prior_fills_the_gap_and_the_answer_says_so():
    answer = ck.Model("A -> Y <- B", {"Y": ck.Table(prior=1)}).fit(ROWS).query("P(Y=1 | do(A=1))")
    assert answer.value == pytest.approx(0.75 * 0.75 + 0.25 * 0.5)
    assert "prior" in answer.flags[0]


def test_two_rows_are_not_certainty():
    answer = ck.Model("A -> Y <- B").fit(ROWS).query("P(Y=1 | A=1, B=0)")
    assert answer.value == 1
    assert answer.interval[0] < 0.5


def test_intervals_cover_the_truth():
    truth, query = ck.datasets.survey_model(), "P(T=car | do(E=uni)) - P(T=car | do(E=high))"
    wanted = truth.query(query).value
    fits = (ck.Model(truth.graph).fit(truth.sample(1000, seed=seed)) for seed in range(100))
    intervals = [model.query(query, engine="einsum").interval for model in fits]
    assert sum(low <= wanted <= high for low, high in intervals) >= 88
    assert np.mean([high - low for low, high in intervals]) < 0.07
