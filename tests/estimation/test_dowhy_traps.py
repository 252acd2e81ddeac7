"""Inputs on which DoWhy's defaults go wrong."""

import numpy as np
import pandas as pd
import pytest

import causalkit as ck
from tests.estimation.designs import ADJUSTING, CONFOUNDED, EFFECT, confounded, fitted, near, noise, strata

CONTINUOUS = {"Y": "continuous"}
INSTRUMENT = "Z -> X -> Y; X <-> Y"


@pytest.mark.parametrize("method", ADJUSTING)
def test_units_and_earlier_runs_make_no_difference(method):
    data = confounded(600).assign(V=noise(1, 600, seed=1)[0])
    before = data.copy()
    fitted(data, "V -> X -> Y <- V").query(EFFECT, method=method)
    answer = fitted(data).query(EFFECT, method=method)
    assert near(answer, 2, widest=0.7)
    assert fitted(data.assign(Z=data.Z / 1000 + 5)).query(EFFECT, method=method).value == pytest.approx(
        answer.value
    )
    pd.testing.assert_frame_equal(data, before)


@pytest.mark.parametrize("method", ADJUSTING)
def test_small_scores_are_not_clipped(method):
    data = strata([990, 10, 500, 500], lambda x, z: 2 * x + 10 * z)
    assert fitted(data, types=CONTINUOUS).query(EFFECT, method=method).value == pytest.approx(2, abs=1e-4)


@pytest.mark.parametrize("method", ADJUSTING)
def test_reversed_levels_reverse_the_estimate_and_its_interval(method):
    model = fitted(confounded(300))
    forward = model.query(EFFECT, method=method)
    backward = model.query(ck.Effect("X", "Y", treated=0, control=1), method=method)
    assert (-backward.value, -backward.interval[1], -backward.interval[0]) == pytest.approx(
        (forward.value, *forward.interval)
    )


def test_half_a_level_is_refused_or_a_dose():
    half = ck.Effect("X", "Y", treated=0.5, control=0)
    with pytest.raises(ck.QueryError, match=r"0\.5"):
        fitted(confounded()).query(half, engine="dowhy")
    assert near(fitted(confounded(), types={"X": "continuous"}).query(half, engine="dowhy"), 1, widest=0.15)


@pytest.mark.parametrize(("treated", "control"), [(1, 0), (2, 0), (0, 1)])
def test_the_contrast_enters_the_front_door_and_an_instrument_once(treated, control):
    u, v, w, e = noise(4)
    effect, change = ck.Effect("X", "Y", treated=treated, control=control), treated - control
    x = u + v
    data = pd.DataFrame({"Z": v, "X": x, "M": 2 * x + w, "Y": 3 * (2 * x + w) + 4 * u + e})
    assert near(fitted(data, "X -> M -> Y; X <-> Y").query(effect), 6 * change, widest=1.8)
    assert near(fitted(data, INSTRUMENT).query(effect, method="iv"), 6 * change, widest=0.9)


@pytest.mark.parametrize("options", [{}, {"engine": "dowhy"}])
def test_no_heterogeneity_is_invented(options):
    u, w, e = noise(3)
    data = pd.DataFrame({"X": (u > 0).astype(int), "W": w, "Y": 2 * (u > 0) + 4 * w + e})
    by_w = ck.Effect("X", "Y", by="W")
    assert near(fitted(data, "X -> Y <- W").query(by_w, **options), 2, widest=0.7)
    assert near(
        fitted(data.assign(W=np.where(w > 0, "a", "b")), "X -> Y <- W").query(by_w, **options), 2, 0.7
    )


@pytest.mark.parametrize("method", ADJUSTING)
def test_the_target_population_is_honoured(method):
    model = fitted(strata([900, 100, 500, 500], lambda x, z: 10 * x * z), types=CONTINUOUS)
    found = [
        model.query(ck.Effect("X", "Y", population=population), method=method).value
        for population in ("all", "treated", "untreated")
    ]
    assert found == pytest.approx([5, 25 / 3, 25 / 7], abs=1e-4)


def test_two_instruments_have_an_intercept():
    z, v, u = noise(3) + np.array([[2], [2], [0]])
    data = pd.DataFrame({"Z": z, "V": v, "X": z + v + u, "Y": 100 + 2 * (z + v + u) + 3 * u})
    answer = fitted(data, INSTRUMENT + "; V -> X").query(EFFECT, method="iv")
    assert near(answer, 2, widest=0.2)
    assert answer.diagnostics["instruments"] == ("Z", "V")


def test_an_instrument_that_needs_a_covariate():
    w, v, u, t, e = noise(5)
    x = w + v + u + t
    data = pd.DataFrame({"W": w, "Z": w + v, "X": x, "Y": 2 * x + 3 * u + 3 * w + e})
    assert near(fitted(data, INSTRUMENT + "; Z <- W -> Y").query(EFFECT, method="iv"), 2, widest=0.3)


def test_an_instrument_may_be_coded_1_and_2_but_not_hidden():
    v, u, e = noise(3)
    z = 1 + (v > 0)
    data = pd.DataFrame({"Z": z, "X": z + u, "Y": 2 * (z + u) + u + e})
    assert near(fitted(data, INSTRUMENT).query(EFFECT, method="iv"), 2, widest=0.25)
    assert not fitted(data, ck.Graph(INSTRUMENT, latent="Z")).query(EFFECT, method="iv").identified


@pytest.mark.parametrize("method", ADJUSTING)
def test_missing_outcomes_are_not_zeros(method):
    data = confounded()
    assert near(fitted(data.assign(Y=data.Y[::2] + 100)).query(EFFECT, method=method), 2, widest=1)


@pytest.mark.parametrize("options", [{}, {"engine": "dowhy"}, {"method": "weighting"}])
@pytest.mark.parametrize("levels", [(0, 1, 2), ("a", "b", "c")])
def test_numbered_levels_are_not_a_dose(levels, options):
    z, u, e = noise(3, 1500)
    x = np.digitize(z / 2 + u, [-0.5, 0.5])
    data = pd.DataFrame({"Z": z, "X": np.take(levels, x), "Y": np.take([0, 5, 1], x) + z + e})
    assert near(
        fitted(data).query(ck.Effect("X", "Y", treated=levels[1], control=levels[0]), **options), 5, 0.4
    )


def test_an_unidentified_effect_is_no_number_and_a_sequence_is_one():
    assert not fitted(confounded(100), "X -> Y; X <-> Y").query(EFFECT, engine="dowhy").identified
    a, u, v, e = noise(4)
    data = pd.DataFrame({"A": a, "L": a + u, "B": a + u + v, "Y": 3 * (a + u) + 2 * v + e})
    assert near(fitted(data, "A -> L -> B -> Y <- L").query("E[Y | do(A=1, B=1)]"), 3, widest=0.4)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("method", ["regression", "weighting", "matching"])
def test_named_methods_give_what_dowhy_does_with_the_same_scores(method):
    from sklearn.linear_model import LogisticRegression

    data = confounded(500)
    features = np.column_stack([data.Z, data.Z**2])
    scores = LogisticRegression(C=np.inf, tol=1e-10).fit(features, data.X).predict_proba(features)[:, 1]
    model = fitted(data)
    exported = model.to_dowhy("X", "Y")
    exported._data["propensity_score"] = scores
    name = "linear_regression" if method == "regression" else f"propensity_score_{method}"
    unclipped = {"min_ps_score": 0, "max_ps_score": 1} if method == "weighting" else {}
    theirs = exported.estimate_effect(exported.identify_effect(), f"backdoor.{name}", method_params=unclipped)
    assert model.query(EFFECT, engine="dowhy", method=method).value == pytest.approx(theirs.value, abs=1e-4)


@pytest.mark.filterwarnings("ignore")
def test_the_exported_model_works_on_its_own_copy():
    data = confounded().assign(W=noise(1, 2000, seed=1)[0])
    data = data.assign(X=np.where(data.X, "pill", "water"), Y=data.Y + 4 * data.W)
    model = fitted(data, CONFOUNDED + "; W -> Y")
    effect = ck.Effect("X", "Y", treated="pill")
    before, exported = model.query(effect).value, model.to_dowhy(effect)
    estimate = exported.estimate_effect(exported.identify_effect(), "backdoor.linear_regression")
    assert estimate.value == pytest.approx(2, abs=0.4)
    assert estimate.conditional_estimates is None
    exported._data.loc[:, "Y"] = 0.0
    assert model.query(effect).value == before
