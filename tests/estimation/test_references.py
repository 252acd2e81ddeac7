"""Published values, and values derived independently."""

import pandas as pd
import pytest
from causaldata import close_college

import causalkit as ck
from tests.estimation.designs import fitted, flagged

ENGAGEMENT, PURCHASES, GUILD, WON = (
    "Side-quest Engagement",
    "In-game Purchases",
    "Guild Membership",
    "Won Items",
)
FRONT_DOOR = ck.Graph(
    [(ENGAGEMENT, WON), (WON, PURCHASES), (GUILD, ENGAGEMENT), (GUILD, PURCHASES)], latent=GUILD
)
HIGH_AGAINST_LOW = ck.Effect(ENGAGEMENT, PURCHASES, treated="high", control="low")


def test_nhefs():
    confounders = [
        "sex",
        "race",
        "age",
        "education",
        "smokeintensity",
        "smokeyrs",
        "exercise",
        "active",
        "wt71",
    ]
    graph, effect = (
        ck.Graph.from_roles("qsmk", "wt82_71", confounders=confounders),
        ck.Effect("qsmk", "wt82_71"),
    )
    data = ck.datasets.load("nhefs")
    everyone, complete = fitted(data, graph), fitted(data.dropna(subset="wt82_71"), graph)
    answer = everyone.query(effect)
    assert answer.value == pytest.approx(3.46, abs=0.02)
    assert answer.diagnostics["standard_error"] == pytest.approx(0.49, abs=0.01)
    assert (answer.diagnostics["rows_used"], answer.diagnostics["rows_with_outcome"]) == (1629, 1566)
    assert not answer.flags
    assert complete.query(effect).value == pytest.approx(3.46, abs=0.02)
    assert everyone.query(effect, method="weighting").value == pytest.approx(3.496, abs=1e-3)
    weighted = complete.query(effect, method="weighting")
    assert weighted.value == pytest.approx(3.441, abs=1e-3)
    # The published interval takes the weights as known, which makes it a little wider.
    assert weighted.interval == pytest.approx((2.41, 4.47), abs=0.08)
    assert 3.2 < everyone.query(effect, engine="dowhy").value < 3.6
    naive = fitted(data.dropna(subset="wt82_71"), "qsmk -> wt82_71")
    assert naive.query(effect).value == pytest.approx(2.541, abs=1e-3)


def test_card_s_college_proximity():
    data, effect = close_college.load_pandas().data, ck.Effect("educ", "lwage")
    covariates = ["exper", "black", "south", "married", "smsa"]
    graph = ck.Graph.from_roles("educ", "lwage", confounders=covariates, instruments="nearc4")
    answer = fitted(data, graph).query(effect, method="iv")
    assert answer.value == pytest.approx(0.124164, abs=1e-6)
    assert answer.diagnostics["standard_error"] == pytest.approx(0.04916, abs=1e-5)
    assert answer.diagnostics["first_stage_F"] == pytest.approx(16.55, abs=0.01)
    assert answer.diagnostics["rows_used"] == 3003
    labelled = fitted(data.assign(married=data.married.map("state {}".format, na_action="ignore")), graph)
    assert labelled.query(effect, method="iv").value == pytest.approx(0.122438, abs=1e-6)
    assert fitted(data, graph).query(effect, method="regression").value == pytest.approx(0.0712, abs=1e-4)


@pytest.mark.parametrize(
    ("file", "confounders", "value"),
    [("full_obs", [GUILD], -38.883), ("full_obs", [], 38.513), ("exp", [], -38.392)],
)
def test_side_quests(shared, file, confounders, value):
    data = pd.read_csv(shared / f"data/tables/sidequests_and_purchases_{file}.csv")
    model = fitted(data, ck.Graph.from_roles(ENGAGEMENT, PURCHASES, confounders=confounders))
    assert model.query(HIGH_AGAINST_LOW).value == pytest.approx(value, abs=1e-3)


def test_a_mediator_that_equals_the_treatment(shared):
    data = pd.read_csv(shared / "data/tables/sidequests_and_purchases_full_mediator.csv")
    answer = fitted(data, FRONT_DOOR).query(HIGH_AGAINST_LOW)
    assert answer.code == "data"
    assert "no overlap" in answer.reason


def test_the_online_game(shared):
    data, effect = (
        pd.read_csv(shared / "data/tables/online_game_example_do_why.csv"),
        ck.Effect(ENGAGEMENT, PURCHASES),
    )
    confounders, assignment = (
        [GUILD, "Player Skill Level", "Time Spent Playing"],
        "Side-quest Group Assignment",
    )
    model = fitted(data, ck.Graph.from_roles(ENGAGEMENT, PURCHASES, confounders=confounders))
    default, regression = model.query(effect), model.query(effect, method="regression")
    assert regression.value == pytest.approx(178.086, abs=1e-3)
    assert default.value == pytest.approx(178, abs=1)
    assert flagged(default, "Poor overlap")
    assert flagged(regression, "Poor overlap")

    front_door = fitted(data, FRONT_DOOR).query(effect)
    assert front_door.value == pytest.approx(170.206, abs=1e-3)
    assert flagged(front_door, "Poor overlap")

    graph = ck.Graph([(assignment, ENGAGEMENT), (ENGAGEMENT, PURCHASES), (ENGAGEMENT, "<->", PURCHASES)])
    weak = fitted(data, graph).query(effect, method="iv")
    assert weak.diagnostics["first_stage_F"] == pytest.approx(1.28, abs=0.02)
    assert flagged(weak, "Weak instrument")
