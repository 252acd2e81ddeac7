"""Where an interval would be falsely narrow, it widens, is flagged or is refused."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import causalkit as ck
from tests.estimation.designs import EFFECT, confounded, fitted, flagged, near, noise

FOUR = ck.Graph.from_roles("X", "Y", confounders=list("ABCD"))


def test_confounders_seen_only_through_tangled_functions_are_flagged():
    """The design of Kang and Schafer (2007). The verdict does not turn on how repeats are written."""
    a, b, c, d, e = noise(5, 1000)
    x = np.random.default_rng(1).binomial(1, expit(-a + b / 2 - c / 4 - d / 10))
    y = 27.4 * a + 13.7 * (b + c + d) + e
    plain = pd.DataFrame({"A": a, "B": b, "C": c, "D": d, "X": x, "Y": y})
    tangled = plain.assign(A=np.exp(a / 2), B=b / (1 + np.exp(a)), C=(a * c / 25 + 0.6) ** 3, D=(b + d) ** 2)
    assert flagged(fitted(tangled, FOUR).query(EFFECT), "Poor fit")
    curved = plain.assign(Y=np.sin(2 * a) + b * c + e)
    for data in (plain, curved, pd.concat([curved, curved])):
        assert not flagged(fitted(data, FOUR).query(EFFECT), "Poor fit")


def test_a_binary_outcome_that_is_well_modelled_is_no_poor_fit():
    data = confounded(4000)
    data["Y"] = np.random.default_rng(0).binomial(1, expit(data.X + 2 * np.sin(2 * data.Z) - 2))
    assert not flagged(fitted(data).query(EFFECT), "Poor fit")


@pytest.mark.parametrize("response", [lambda x: np.sin(3 * x), lambda x: 2.0 * (x > 0)])
def test_the_band_covers_a_wavy_or_stepped_dose_response(response):
    doses, covered = np.array([-1.5, -0.75, 0.25, 0.75, 1.5]), []
    for seed in range(30):
        z, u, e = noise(3, 1000, seed)
        x = 0.6 * z + u
        model = fitted(pd.DataFrame({"Z": z, "X": x, "Y": response(x) + z + e}))
        low, high = model.query(ck.Query("Y", do=pd.DataFrame({"X": doses}))).interval
        covered.append((low <= response(doses)) & (response(doses) <= high))
    assert np.mean(covered) > 0.89


def test_a_short_shift_does_not_hang_on_the_rows_beside_a_step():
    z, u, e = noise(3, 1000)
    data = pd.DataFrame({"Z": z, "X": 1e5 * u, "Y": 2 * (u > 0) + z + e})
    assert fitted(data).query(EFFECT).value == pytest.approx(2e-5 / np.sqrt(2 * np.pi), rel=0.3)


def test_an_arm_needs_clusters_of_its_own():
    def answer(treated):
        data = confounded(600).assign(school=np.arange(600) % 30)
        return fitted(data.assign(X=(data.school < treated) * 1), clusters="school").query(EFFECT)

    assert answer(1).code == "data"
    assert flagged(answer(4), "only 4 clusters")
    assert not flagged(answer(15), "clusters")


def test_no_events_give_no_ratio():
    data = confounded(1000)
    model = fitted(data.assign(Y=data.X * (data.index % 100 == 0)))
    assert model.query(ck.Effect("X", "Y", scale="ratio")).code == "data"
    assert model.refute(EFFECT, checks=()).sensitivity.e_value is None


def test_the_default_learner_removes_linear_confounding_from_few_rows():
    assert near(fitted(confounded(80)).query(EFFECT, method="dml"), 2, 2)


def test_poor_overlap_says_when_missing_outcomes_are_part_of_it():
    data = confounded()
    data["Y"] = data.Y.where(np.random.default_rng(0).random(len(data)) < expit(1.5 * data.Z))
    assert flagged(fitted(data).query(EFFECT), "X=1 and an outcome")
