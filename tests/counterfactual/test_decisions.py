import pandas as pd
import pytest

import causalkit as ck

PAYOFF = {"deal": {"success": 99_000, "failure": -1_000}}


@pytest.fixture(scope="module")
def investment():
    success = [[0.7, 0.3], [0.1, 0.6]]
    kernels = {
        "market": ck.Table({"bear": 0.5, "bull": 0.5}),
        "funding": ck.Table([[0.8, 0.2], [0.2, 0.8]], states=["debt", "equity"]),
        "deal": ck.Table(
            [[[p, 1 - p] for p in row] for row in success],
            states=["success", "failure"],
            parents=["market", "funding"],
        ),
    }
    return ck.Model("market -> funding -> deal; market -> deal", kernels)


def test_doing_and_seeing_disagree(investment):
    found = investment.decide("funding", PAYOFF)
    assert found.table["seeing"].tolist() == pytest.approx([57_000, 53_000])
    assert found.table["doing"].tolist() == pytest.approx([39_000, 44_000])
    assert (found.action, found.advice) == ("equity", "debt")
    assert (found.value, found.regret) == pytest.approx((44_000, 5_000))
    assert "conditioning advises debt" in repr(found) and found.plot().axes


def test_a_policy(investment):
    found = investment.decide("funding", PAYOFF, seen="market")
    assert found.action.to_dict() == {"bear": "debt", "bull": "equity"}
    assert found.value == pytest.approx(64_000)
    assert investment.decide("funding", ck.Event(deal="success"), given={"market": "bear"}).action == "debt"


def test_newcomb():
    kernels = {
        "intent": ck.Table({"one": 0.5, "both": 0.5}),
        "choice": ck.Table([[1, 0], [0, 1]], states=["one", "both"]),
        "box": ck.Table([[0.95, 0.05], [0.05, 0.95]], states=["full", "empty"]),
    }
    found = ck.Model("choice <- intent -> box", kernels).decide(
        "choice", {"box": {"full": 1e6}, "choice": {"both": 1e3}}
    )
    assert found.table["seeing"].tolist() == pytest.approx([950_000, 51_000])
    assert found.table["doing"].tolist() == pytest.approx([500_000, 501_000])


def test_the_intent_is_worth_seeing():
    kernels = {
        "mood": ck.Table([0.5, 0.5]),
        "arm": ck.Table([[1, 0], [0, 1]]),
        "win": ck.Table([[[0.9, 0.1], [0.5, 0.5]], [[0.5, 0.5], [0.9, 0.1]]], parents=["mood", "arm"]),
    }
    model = ck.Model(ck.Graph("mood -> arm -> win; mood -> win", latent="mood"), kernels)
    found = model.decide("arm", "win", seen="arm")
    assert found.action.to_dict() == {0: 1, 1: 0}
    assert (found.value, model.decide("arm", "win").value) == pytest.approx((0.5, 0.3))


def test_bounds_decide_only_when_they_do_not_overlap():
    rows = pd.DataFrame({"X": [0, 0, 1, 1], "Y": [0, 1, 0, 1], "n": [30, 20, 10, 40]})
    model = ck.Model("X -> Y; X <-> Y").fit(rows, counts="n")
    found = model.decide("X", "Y")
    assert found.table[["at least", "at most"]].to_numpy().ravel() == pytest.approx([0.2, 0.7, 0.4, 0.9])
    assert (found.identified, found.advice) == (False, 1)
    with pytest.raises(ck.NotIdentified):
        _ = found.action
    assert model.decide("X", {"Y": 1, "X": -0.8}).action == 0


def test_continuous_options_and_situations(triangle):
    situations = pd.DataFrame({"Z": [-1.0, 3.0]}, index=["a", "b"])
    found = triangle.decide("X", {"Y": 1, "X": -3}, options=[0, 1, 2], seen=situations)
    assert found.action.to_dict() == {"a": 0, "b": 0}
    assert found.value == pytest.approx(1)
    assert triangle.decide(["X", "Z"], "Y", options={"X": [0, 1], "Z": [2, 1]}).action == (1, 2)


def test_a_close_call_is_flagged(investment):
    found = ck.Model(investment.graph).fit(investment.sample(300)).decide("funding", PAYOFF)
    assert (found.table["2.5%"] < [39_000, 44_000]).all() and (found.table["97.5%"] > [39_000, 44_000]).all()
    assert "more rows" in repr(found)


def test_bad_requests_are_named(investment, triangle):
    with pytest.raises(ck.QueryError, match="effect of funding"):
        investment.decide("funding", PAYOFF, seen="deal")
    with pytest.raises(ck.QueryError, match="payoff"):
        investment.decide("funding", "deal")
    with pytest.raises(ck.QueryError, match="options="):
        triangle.decide("X", "Y")


@pytest.mark.parametrize("worth", [float("nan"), {1: float("inf")}])
def test_a_payoff_must_be_finite(worth):
    model = ck.Model("X -> Y", {"X": ck.Table([0.5, 0.5]), "Y": ck.Table([[0.8, 0.2], [0.5, 0.5]])})
    with pytest.raises(ck.QueryError, match="finite"):
        model.decide("X", {"Y": worth})
