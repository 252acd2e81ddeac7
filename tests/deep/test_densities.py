import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import causalkit as ck

QUICK = {"epochs": 25, "batch_size": 256, "learning_rate": 0.01, "hidden": [32, 32]}


def fitted(kernel, x, y, **options):
    return ck.Model("X -> Y", {"X": ck.Linear(), "Y": kernel}).fit({"X": x, "Y": y}, **options)


def drawn(model, x):
    return np.asarray(model.sample(5000, do={"X": x})["Y"])


@pytest.fixture(scope="module", params=[ck.Neural, ck.Flow])
def curved(request):
    rng = np.random.default_rng(0)
    x = rng.uniform(-2, 2, 3000)
    return fitted(request.param(**QUICK), x, 1e6 + 100 * (x**2 + (0.5 + 0.2 * x) * rng.normal(size=3000)))


def test_the_mean_and_the_spread_follow_a_curve(curved):
    for x in (-1.5, 0, 1.5):
        values = (drawn(curved, x) - 1e6) / 100
        assert values.mean() == pytest.approx(x**2, abs=0.15)
        assert values.std() == pytest.approx(0.5 + 0.2 * x, rel=0.25)


def test_the_density_is_that_of_the_samples_in_the_datas_units(curved):
    grid = 1e6 + np.linspace(-600, 800, 1401)
    density = np.exp(curved.kernels["Y"].law({"X": np.array([1.0])}).log_prob(grid))
    assert density.sum() == pytest.approx(1, abs=1e-3)
    assert density @ grid / density.sum() == pytest.approx(drawn(curved, 1).mean(), abs=4)


def test_a_unit_keeps_its_rank_in_a_counterfactual(curved):
    # One sd above the mean at X = -1, and so one sd above it at X = 1.5.
    answer = curved.query(ck.Query("Y", do={"X": 1.5}, factual={"X": -1, "Y": 1e6 + 130}))
    assert answer.value == pytest.approx(1e6 + 305, abs=35)


def test_a_model_that_has_answered_can_be_sent_to_another_process(curved):
    before = drawn(curved, 1)
    assert np.array_equal(drawn(pickle.loads(pickle.dumps(curved)), 1), before)


def test_a_flow_learns_two_modes():
    rng = np.random.default_rng(0)
    x = rng.normal(size=2000)
    model = fitted(ck.Flow(**QUICK), x, x + rng.choice([-2, 2], 2000) + rng.normal(0, 0.4, 2000))
    assert np.mean(np.abs(drawn(model, 0)) < 0.8) < 0.06


@pytest.mark.parametrize("kind", [ck.Flow, ck.VAE])
def test_a_vector_keeps_its_spread_and_its_correlation(kind):
    x, a, b = np.random.default_rng(0).normal(size=(3, 2000))
    model = fitted(kind(**QUICK | {"epochs": 50}), x, np.column_stack([x + a, 50 * (a + b / 2)]))
    values = drawn(model, 1)
    assert values.mean(axis=0) / [1, 50] == pytest.approx([1, 0], abs=0.15)
    assert values.std(axis=0) == pytest.approx([1, 55.9], rel=0.12)
    assert np.corrcoef(values.T)[0, 1] == pytest.approx(0.894, abs=0.06)

    kernel, parents = model.kernels["Y"], {"X": np.ones(500)}
    truth = stats.multivariate_normal([1, 0], [[1, 50], [50, 3125]])
    values = truth.rvs(500, random_state=0)
    assert kernel.law(parents).log_prob(values).mean() == pytest.approx(truth.logpdf(values).mean(), abs=0.1)
    noise, _ = kernel.abduct(parents, values, np.random.default_rng(0))
    assert kernel.forward(parents, noise) == pytest.approx(values, abs=0.02)


@pytest.mark.parametrize("distribution", ["gamma", "negative binomial"])
def test_neural_stays_within_the_support_of_its_column(distribution):
    rng = np.random.default_rng(0)
    mean = 3 * np.exp((x := rng.normal(size=1500)) / 2)
    model = fitted(
        ck.Neural(**QUICK), x, rng.exponential(mean) if distribution == "gamma" else rng.poisson(mean)
    )
    assert model.kernels["Y"].distribution == distribution
    assert drawn(model, 1).min() >= 0
    assert drawn(model, 1).mean() == pytest.approx(3 * np.exp(0.5), rel=0.15)
    assert not model.query("E[Y[X=1] | X=0, Y=1]").identified


def test_counts_stand_for_repeated_rows():
    data = {"X": ["a", "a", "b", "b"], "Y": [0, 1, 0, 1]}
    model = ck.Model("X -> Y", {"Y": ck.Neural(**QUICK)}).fit(data, counts=[900, 100, 300, 700])
    assert model.query("P(Y=1 | X=a)").value == pytest.approx(0.1, abs=0.04)
    assert model.query("P(Y=1 | X=b)").value == pytest.approx(0.7, abs=0.04)
    assert not isinstance(model.kernels["Y"], ck.Structural)


def test_a_state_that_no_row_showed_gets_no_number():
    data = {"X": pd.Categorical(["a", "b"] * 20, ["a", "b", "c"]), "Y": np.linspace(-1, 1, 40)}
    model = ck.Model("X -> Y", {"Y": ck.Neural(epochs=1)}).fit(data)
    assert model.query("E[Y | do(X=c)]").code == "data"
