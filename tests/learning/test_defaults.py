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
    assert str(model.kernels["y"]) == "Additive(curved mean, varying spread and empirical noise)"
    model.save(tmp_path / "model.ck")
    before, after = (m.query("P(y > 2 | x=1)") for m in (model, ck.load(tmp_path / "model.ck")))
    assert (before.value, before.interval) == (after.value, after.interval)
