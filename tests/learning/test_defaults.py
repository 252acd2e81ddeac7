"""Default kernels follow the data beyond straight lines and Gaussian noise."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import causalkit as ck

N = 4000


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_a_curve(rng):
    x = rng.normal(size=N)
    answer = (
        ck.Model("x -> y").fit(pd.DataFrame({"x": x, "y": x**2 + rng.normal(size=N)})).query("E[y | x=2]")
    )
    assert answer.value == pytest.approx(4, abs=0.15)
    assert "curved mean" in answer.assumptions[0]


def test_an_interaction_among_many_binary_parents(rng):
    rows = pd.DataFrame(rng.integers(0, 2, (300, 6)), columns=list("abcdef"))
    model = ck.Model(ck.Graph([(name, "y") for name in rows])).fit(rows.assign(y=rows["a"] ^ rows["b"]))
    assert model.query("P(y=1 | a=1, b=0)").value > 0.97


def test_a_spread_that_differs_between_groups(rng):
    g = rng.choice(["a", "b"], N)
    model = ck.Model("g -> y").fit(
        pd.DataFrame({"g": g, "y": np.where(g == "a", 0.2, 3) * rng.normal(size=N)})
    )
    assert model.query("P(y > 2 | g=a)").value < 0.001
    assert model.query("P(y > 3 | g=b)").value == pytest.approx(0.159, abs=0.025)


def test_noise_with_two_humps(rng):
    model = ck.Model("y").fit(pd.DataFrame({"y": rng.choice([-3, 3], N) + rng.normal(size=N)}))
    assert model.query("P(-1 < y < 1)").value == pytest.approx(0.023, abs=0.015)


def test_samples_under_do_keep_an_effect_that_varies(rng):
    z = rng.normal(size=N)
    t = rng.binomial(1, expit(z))
    rows = pd.DataFrame({"z": z, "t": t, "y": z + t * (1 + 2 * z) + rng.normal(size=N)})
    assert ck.Model("z -> t -> y <- z").fit(rows).sample(50_000, do={"t": 1})["y"].mean() == pytest.approx(
        1, abs=0.15
    )


def test_gaussian_data_keep_their_exact_engine(rng):
    x = rng.normal(size=N)
    model = ck.Model("x -> y").fit(pd.DataFrame({"x": x, "y": x + rng.normal(size=N)}))
    assert model.query("E[x | y=1]").engine == "gaussian"


def test_a_rich_default_is_saved_whole(rng, tmp_path):
    x = rng.normal(size=N)
    model = ck.Model("x -> y").fit(pd.DataFrame({"x": x, "y": x**2 + np.exp(x / 2) * rng.laplace(size=N)}))
    assert model.kernels["y"].label == "Additive(curved mean, varying spread and empirical noise)"
    model.save(tmp_path / "model.ck")
    before, after = (m.query("P(y > 2 | x=1)") for m in (model, ck.load(tmp_path / "model.ck")))
    assert (before.value, before.interval) == (after.value, after.interval)


def test_one_empty_cell_does_not_cost_the_curve(rng):
    x = rng.normal(size=N)
    rows = pd.DataFrame({"x": np.where(np.arange(N) == 0, np.nan, x), "y": rng.binomial(1, expit(x**2 - 3))})
    assert ck.Model("x -> y").fit(rows).query("P(y=1 | x=0)").value == pytest.approx(expit(-3), abs=0.02)


def test_a_curve_survives_em(rng):
    x = rng.normal(size=N)
    y = x**2 + rng.normal(size=N)
    rows = pd.DataFrame({"x": np.where((y > 1) & (rng.random(N) < 0.6), np.nan, x), "y": y})
    assert ck.Model("x -> y").fit(rows).query("E[y | x=1.5]").value == pytest.approx(2.25, abs=0.15)


def test_proportions_that_are_no_beta(rng):
    share = expit(np.where(rng.random(N) < 0.1, 0.5, -3) + rng.normal(size=N) / 2)
    model = ck.Model("share").fit(pd.DataFrame({"share": share}))
    assert model.query("P(share > 0.5)").value == pytest.approx(np.mean(share > 0.5), abs=0.01)
    assert model.sample(5000)["share"].between(0, 1).all()


def test_a_column_of_a_few_fractions_keeps_its_values(rng, tmp_path):
    age = rng.choice([17.5, 22, 27], N, p=[0.1, 0.3, 0.6])
    ck.Model("age").fit(pd.DataFrame({"age": age})).save(tmp_path / "model.ck")
    assert ck.load(tmp_path / "model.ck").query("P(age <= 22)").value == pytest.approx(0.4, abs=0.03)


def test_a_group_with_no_zeros_still_has_a_narrow_interval(rng):
    g = rng.choice(["a", "b"], N)
    rows = pd.DataFrame({"g": g, "y": rng.gamma(3, size=N) * ((g == "b") | (rng.random(N) < 0.5))})
    assert ck.Model("g -> y").fit(rows).query("E[y | g=b]").interval == pytest.approx((2.92, 3.08), abs=0.12)
