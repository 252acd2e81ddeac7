from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

import causalkit as ck


def shop(seed, size=4000, promoted=0.3, slope=3):
    rng = np.random.default_rng(seed)
    promo = np.where(rng.random(size) < promoted, "yes", "no")
    visits = 10 + 4 * (promo == "yes") + rng.normal(size=size)
    return pd.DataFrame({"promo": promo, "visits": visits, "sales": slope * visits + rng.normal(size=size)})


@pytest.fixture(scope="module")
def model():
    return ck.Model("promo -> visits -> sales").fit(shop(0))


def test_a_linear_share_is_the_noise_times_its_total_effect(triangle):
    found = triangle.attribute("Y", {"Z": 1, "X": -3, "Y": -4.5})
    assert found.shares.to_dict() == pytest.approx({"X": -8, "Y": 0.5, "Z": 3}, abs=0.15)
    assert found.shares.index[0] == "X"
    assert found.shares.sum() == pytest.approx(found.total)
    assert found.value == pytest.approx(-4.5)


def test_a_planted_fault_among_ten_mechanisms_is_ranked_first():
    nodes, rng = [f"N{i}" for i in range(10)], np.random.default_rng(0)
    kernels = {"N0": ck.Linear(sd=1)} | {b: ck.Linear({a: 1}, sd=1) for a, b in pairwise(nodes)}
    chain = ck.Model(" -> ".join(nodes), kernels)
    for culprit in (0, 4, 9):
        noise = rng.normal(size=10) + 8 * (np.arange(10) == culprit)
        found = chain.attribute("N9", dict(zip(nodes, noise.cumsum(), strict=True)))
        assert found.shares.index[0] == nodes[culprit]
        assert found.shares.sum() == pytest.approx(found.total)


def test_a_case_needs_an_opt_in_and_may_have_labels_and_gaps(model):
    case = pd.DataFrame({"promo": ["yes"], "visits": [14.0], "sales": [60.0], "note": ["x"]})
    with pytest.raises(ck.NotIdentified, match="additive noise"):
        model.attribute("sales", case)
    found = model.attribute("sales", case, assume="additive noise")
    assert found.shares.to_dict() == pytest.approx({"sales": 18, "promo": 8.4, "visits": 0}, abs=0.5)
    gap = model.attribute("sales", case.assign(promo=None).iloc[0], assume="additive noise")
    assert gap.shares["promo"] == pytest.approx(8.4, abs=0.5)
    assert "lacks promo" in gap.flags[0] and gap.plot().axes


def test_a_label_as_the_outcome():
    model = ck.Model(
        "X -> Y", {"X": ck.Table([0.9, 0.1]), "Y": ck.Table([[0.9, 0.1], [0.1, 0.9]], states=["ok", "bad"])}
    )
    found = model.attribute(ck.Event(Y="bad"), {"X": 1, "Y": "bad"}, assume="monotonicity")
    own_noise_alone = 0.9 / 9 + 0.1
    assert found.shares["Y"] == pytest.approx((own_noise_alone - 0.18 + 1 - 0.9) / 2, abs=0.02)
    assert found.value == 1


def test_a_change_is_split_between_the_mechanisms_that_changed(model):
    after = shop(1, promoted=0.55, slope=3.5)
    found = model.attribute("sales", after=after)
    assert found.shares.to_dict() == pytest.approx({"sales": 5.85, "promo": 3.25, "visits": 0}, abs=0.4)
    assert found.shares.sum() == pytest.approx(after["sales"].mean() - shop(0)["sales"].mean(), abs=0.2)
    assert found.shares.sum() == pytest.approx(found.total)
    assert not found.flags
    assert "sampling error" in model.attribute("sales", before=shop(2), after=shop(3)).flags[0]


def test_hidden_causes_and_bad_requests_are_refused(model):
    confounded = ck.Model("visits -> sales; visits <-> sales").fit(shop(0))
    with pytest.raises(ck.NotIdentified, match="hidden"):
        confounded.attribute("sales", after=shop(1))
    for arguments in [(), (shop(0),), ({"visits": 1},)]:
        with pytest.raises(ck.QueryError):
            model.attribute("sales", *arguments, assume="additive noise")


def test_a_fault_comes_before_everyday_noise_with_more_leverage_and_before_one_that_does_no_harm():
    kernels = dict.fromkeys(["strong", "faded", "idle"], ck.Linear(sd=1))
    kernels["Y"] = ck.Linear({"strong": 5, "faded": 0.5, "idle": 0}, sd=1)
    model = ck.Model("strong -> Y; faded -> Y; idle -> Y", kernels)
    found = model.attribute("Y", {"strong": 1, "faded": 5, "idle": 9, "Y": 7.5})
    assert found.shares.index[0] == "faded" and found.shares.idxmax() == "strong"
    assert found.surprises.to_dict() == pytest.approx({"strong": 1, "faded": 5, "idle": 9, "Y": 0})


def test_a_rare_label_is_as_surprising_as_a_normal_of_that_chance():
    model = ck.Model("X -> Y", {"X": ck.Table([0.9999, 0.0001]), "Y": ck.Linear({"X": 1}, sd=1)})
    found = model.attribute("Y", {"X": 1, "Y": 3})
    assert found.surprises["X"] == pytest.approx(3.89, abs=0.01)
    assert found.shares.index[0] == "X"


@pytest.mark.parametrize("family", ["poisson", "gamma"])
@pytest.mark.parametrize(("intercept", "value"), [(1, 60), (1, 5000), (9, 1)])
def test_a_value_far_out_in_a_tail_is_explained_in_full(family, intercept, value):
    glm = ck.GLM(
        family, {"X": 0.2}, intercept=intercept, **({"dispersion": 0.1} if family == "gamma" else {})
    )
    model = ck.Model("X -> Y", {"X": ck.Linear(sd=1), "Y": glm})
    found = model.attribute("Y", {"X": 1, "Y": value}, assume="monotonicity")
    assert found.value == pytest.approx(value)
    assert found.shares.index[0] == "Y" and abs(found.surprises["Y"]) > 6
    if family == "gamma":
        other = model.query(f"E[Y[X=0] | X=1, Y={value}]", assume="monotonicity")
        assert other.value == pytest.approx(value * np.exp(-0.2))


def test_a_rare_outcome_alone_is_split_by_variance():
    model = ck.Model("X -> Y", {"X": ck.Linear(sd=1), "Y": ck.Linear({"X": 2}, sd=1)})
    assert model.attribute("Y", {"Y": 9}).shares.to_dict() == pytest.approx({"X": 7.2, "Y": 1.8}, abs=0.2)


def test_a_misspelt_node_and_an_outcome_of_labels_say_what_to_write(model):
    with pytest.raises(ck.CausalKitError, match="Did you mean 'visits'"):
        model.attribute("sales", {"promo": "no", "vists": 9, "sales": 30}, assume="additive noise")
    with pytest.raises(ck.QueryError, match="Event"):
        model.attribute("promo", {"promo": "no"})


def test_outcomes_missing_at_random_do_not_count_against_the_kernels(model):
    after = shop(1, slope=3.5)
    after["sales"] = after["sales"].mask(after["visits"] > 12)
    assert not model.attribute("sales", after=after).flags
