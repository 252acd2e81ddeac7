"""Continuous treatments, the front door, the g-formula and instruments."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

import causalkit as ck
from tests.estimation.designs import EFFECT, fitted, flagged, near, noise

FRONT_DOOR = "X -> M -> Y; X <-> Y"
INSTRUMENT = "Z -> X -> Y; X <-> Y"
SEQUENCE = "A -> L -> B -> Y; A -> Y; L <-> Y"


@pytest.mark.parametrize("options", [{}, {"engine": "dowhy"}, {"learner": LinearRegression()}])
def test_two_gaussians(options):
    a, e = noise(2)
    model = fitted(pd.DataFrame({"a": a, "b": 0.7 * a + 0.51**0.5 * e}), "a -> b")
    assert near(model.query("E[b | do(a=1)]", **options), 0.7, widest=0.1)
    assert near(model.query(ck.Effect("a", "b"), **options), 0.7, widest=0.07)


def test_a_dose_response_curve():
    z, u, e = noise(3)
    x = z + u
    model = fitted(pd.DataFrame({"Z": z, "X": x, "Y": x + x**2 / 2 + x * z + 2 * np.abs(z) + e}))
    doses = np.linspace(-1.5, 1.5, 7)
    curve = model.query(ck.Query("Y", do=pd.DataFrame({"X": doses})))
    assert near(curve, doses + doses**2 / 2 + 2 * np.sqrt(2 / np.pi), widest=0.3)
    assert curve.value[0] == pytest.approx(model.query("E[Y | do(X=-1.5)]").value)
    assert near(model.query(EFFECT), 1.5, widest=0.2)
    assert flagged(model.query("E[Y | do(X=4)]"), "Poor overlap")
    by_z = model.query(ck.Effect("X", "Y", by="Z"))
    assert near(by_z, 1.5 + 2 * by_z.value.index.to_numpy(), widest=0.45)


def test_a_dose_that_the_covariates_fix_gives_no_number():
    z, e = noise(2, 300)
    assert fitted(pd.DataFrame({"Z": z, "X": 2 * z, "Y": z + e})).query(EFFECT).code == "data"


def test_a_front_door_with_a_curved_mediator():
    u, v, w, e = noise(4, 6000)
    x = (u + v > 0).astype(int)
    m = x + w
    model = fitted(pd.DataFrame({"X": x, "M": m, "Y": m + m**2 + 3 * u + e}), FRONT_DOOR)
    assert near(model.query(EFFECT), 2, widest=0.4)
    assert near(model.query("E[Y | do(X=1)]"), 3, widest=0.4)
    assert near(model.query(ck.Effect("X", "Y", population="treated")), 2, widest=0.4)
    assert model.query(EFFECT, method="weighting").code == "method"


def test_a_mediator_that_copies_the_treatment_gives_no_number():
    u, e = noise(2, 300)
    for x in ((u > 0).astype(int), u):
        assert fitted(pd.DataFrame({"X": x, "M": x, "Y": x + e}), FRONT_DOOR).query(EFFECT).code == "data"


@pytest.mark.parametrize(
    "cut", [lambda dose: dose, lambda dose: (dose > 0).astype(int)], ids=["doses", "levels"]
)
def test_the_g_formula_handles_a_confounder_that_the_first_treatment_affects(cut):
    u, v, w, t, e = noise(5)
    a = cut(v)
    between = a + u + w
    b = cut(0.4 * between + t)
    model = fitted(pd.DataFrame({"A": a, "L": between, "B": b, "Y": a + 2 * b + a * b + 2 * u + e}), SEQUENCE)
    answer = model.query("E[Y | do(A=1, B=1)] - E[Y | do(A=0, B=0)]")
    assert near(answer, 4, widest=0.55)
    assert "g-formula" in answer.diagnostics["estimator"]


def test_other_formulas_are_refused_in_plain_words():
    model = fitted(pd.DataFrame(noise(4, 200).T, columns=list("WZXY")), "W -> Z -> X -> Y; W <-> X; W <-> Y")
    answer = model.query(EFFECT)
    assert answer.code == "method"
    assert "is identified" in answer.reason


def instrumented(strength=1.0, rows=3000):
    z, u, v, e = noise(4, rows)
    x = strength * z + u + v
    return pd.DataFrame({"Z": z, "X": x, "Y": 2 * x + 3 * u + e})


def test_an_instrument_is_used_only_on_request():
    model = fitted(instrumented(), INSTRUMENT)
    assert 'method="iv"' in model.query(EFFECT).reason
    answer = model.query(EFFECT, method="iv")
    assert near(answer, 2, widest=0.3)
    assert any("same for everyone" in line for line in answer.assumptions)
    assert not answer.flags
    assert model.query(EFFECT, instrument="Z").value == answer.value
    assert answer.plot("first stage")._repr_png_()


def test_the_instrument_s_estimate_and_error_have_their_closed_forms():
    data = instrumented(rows=300)
    z, x, y = (data - data.mean()).to_numpy().T
    slope = (z @ y) / (z @ x)
    answer = fitted(data, INSTRUMENT).query(EFFECT, method="iv")
    assert answer.value == pytest.approx(slope)
    assert answer.diagnostics["standard_error"] == pytest.approx(
        np.linalg.norm(z * (y - slope * x)) / (z @ x)
    )


def test_a_weak_or_invalid_instrument():
    assert flagged(fitted(instrumented(0.02), INSTRUMENT).query(EFFECT, method="iv"), "Weak instrument")
    assert fitted(instrumented(), INSTRUMENT + "; Z -> Y").query(EFFECT, method="iv").code == "graph"
    assert fitted(instrumented().assign(Z=1), INSTRUMENT).query(EFFECT, method="iv").code == "data"


def test_a_unit_far_beyond_the_data_is_a_slope_or_nothing():
    x, e = noise(2) / [[100], [1]]
    straight = fitted(pd.DataFrame({"X": x, "Y": 70 * x + e}), "X -> Y").query(EFFECT)
    assert near(straight, 70, widest=8)
    assert straight.flags
    assert fitted(pd.DataFrame({"X": x, "Y": (100 * x) ** 2 + e}), "X -> Y").query(EFFECT).code == "data"


def test_a_bend_too_slight_to_be_selected_still_widens_the_interval():
    def covers(seed):
        x, e = noise(2, 300, seed)
        model = fitted(pd.DataFrame({"X": x, "Y": x + 0.08 * x**2 + e}), "X -> Y")
        low, high = model.query("E[Y | do(X=2)] - E[Y | do(X=1)]").interval
        return low <= 1.24 <= high

    assert np.mean([covers(seed) for seed in range(40)]) >= 0.9
