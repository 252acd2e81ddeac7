import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import causalkit as ck
from tests.kernels.test_contract import rows_of


def fitted(kernel, rows, **options):
    return ck.Model("x -> y", {"y": kernel}).fit(rows, **options).kernels["y"]


@pytest.mark.parametrize(
    ("kernel", "node", "reference"),
    [
        (ck.Linear(), "real", lambda y, x: sm.OLS(y, x).fit(cov_type="HC1")),
        (ck.GLM("logistic"), "binary", lambda y, x: sm.Logit(y, x).fit(disp=0)),
        (ck.GLM("poisson"), "count", lambda y, x: sm.Poisson(y, x).fit(disp=0, cov_type="HC0")),
        (ck.GLM("multinomial"), "choice", lambda y, x: sm.MNLogit(y, x).fit(disp=0)),
    ],
)
def test_weights_and_their_errors_are_the_textbook_ones_in_any_units(kernel, node, reference):
    rows = rows_of(node)
    theirs = reference(rows["y"].to_numpy(), sm.add_constant(rows["x"].to_numpy()))
    ours = fitted(kernel, rows.assign(x=rows["x"] * 1e-7))
    errors = np.sqrt(np.diag(ours.covariance)).reshape(ours.weights.shape)
    for mine, wanted in ((ours.weights, theirs.params), (errors, theirs.bse)):
        mine = (mine.T * [1, 1e-7]).T
        np.testing.assert_allclose(mine[:, 1:] if mine.ndim == 2 else mine, wanted, rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize(("kernel", "node"), [(ck.Linear(), "real"), (ck.GLM("gamma"), "amount")])
def test_counts_are_repeated_rows(kernel, node):
    rows = rows_of(node).iloc[:200]
    counts = np.arange(200) % 3
    short, long = fitted(kernel, rows, counts=counts), fitted(kernel, rows.loc[rows.index.repeat(counts)])
    for part in ("weights", "spread", "covariance"):
        np.testing.assert_allclose(getattr(short, part), getattr(long, part), rtol=1e-5)


def test_separated_data_give_a_finite_answer():
    rows = pd.DataFrame({"x": np.linspace(-1, 1, 40), "y": np.arange(40) >= 20})
    answer = ck.Model("x -> y").fit(rows).query("P(y=True | x=0.5)")
    assert 0.97 < answer.value < 1
    assert answer.interval[0] < 0.95


def test_parents_that_the_data_cannot_tell_apart_are_named():
    rows = rows_of("real").assign(w=lambda rows: 3 * rows["x"])
    with pytest.raises(ck.ModelError, match="effect of x and w on y"):
        ck.Model("x -> y <- w", {"y": ck.Linear()}).fit(rows)


def test_a_state_that_never_occurred_gives_no_number():
    rows = rows_of("real").astype({"g": pd.CategoricalDtype(["a", "b", "c"])})
    model = ck.Model("x -> y <- g", {"y": ck.Linear()}).fit(rows)
    assert model.query("E[y | do(g=b, x=0)]").identified
    assert model.query("E[y | do(g=c, x=0)]").code == model.query("E[y | do(g=c)]").code == "data"


def test_numbered_categories_are_not_taken_for_a_dose():
    rng = np.random.default_rng(0)
    level = rng.integers(0, 3, 900)
    model = ck.Model("x -> y").fit(
        pd.DataFrame({"x": level, "y": np.array([0, 5, 1])[level] + rng.normal(size=900)})
    )
    assert model.query("E[y | x=1]").value == pytest.approx(5, abs=0.2)


def test_a_small_survey_of_five_point_scales_gets_a_regression():
    rng = np.random.default_rng(0)
    mood = rng.normal(size=500)
    rows = pd.DataFrame({name: (3 + mood + rng.normal(size=500) / 2).round().clip(1, 5) for name in "abcy"})
    model = ck.Model("a -> y; b -> y; c -> y").fit(rows)
    assert "multinomial" in model.kernels["y"].label
    assert model.query("E[y | a=5, b=4, c=4]").value == pytest.approx(4.2, abs=0.3)


def test_an_exact_relation_can_be_read_backwards():
    x = np.random.default_rng(0).normal(size=500)
    model = ck.Model("x -> y").fit(pd.DataFrame({"x": x, "y": 2 * x + 1}))
    assert model.query("E[x | y=2]").value == pytest.approx(0.5)
