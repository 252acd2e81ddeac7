import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from scipy.stats import norm
from sklearn.linear_model import LinearRegression, LogisticRegression

import causalkit as ck
from tests.estimation.designs import (
    ADJUSTING,
    BY_SCORE,
    EFFECT,
    confounded,
    fitted,
    flagged,
    near,
    noise,
    strata,
)

LEARNERS = {"learner": LinearRegression(), "classifier": LogisticRegression()}


@pytest.mark.parametrize("options", [*({"method": method} for method in ADJUSTING), LEARNERS])
def test_an_effect_is_the_difference_of_its_halves(options):
    model = fitted(confounded(1000))
    effect = model.query(EFFECT, **options)
    one, zero = (model.query(f"E[Y | do(X={x})]", **options).value for x in (1, 0))
    assert near(effect, 2, widest=0.6)
    assert effect.value == pytest.approx(one - zero, abs=1e-7)
    assert effect.value == model.query("E[Y | do(X=1)] - E[Y | do(X=0)]", **options).value


@pytest.mark.parametrize(
    "curve",
    [np.square, np.abs, lambda z: np.sin(2 * z), lambda z: z > 0.4],
    ids=["square", "abs", "wave", "step"],
)
def test_the_default_follows_a_curved_confounder(curve):
    data = confounded(outcome=lambda x, z: 2 * x + 4 * curve(z), score=lambda z: curve(z) - 0.5)
    assert near(fitted(data).query(EFFECT), 2, widest=0.3)


def test_the_default_finds_an_interaction_of_confounders():
    a, b, u, e = noise(4)
    x = (0.5 * a * b + u > 0).astype(int)
    data = pd.DataFrame({"A": a, "B": b, "X": x, "Y": 2 * x + 3 * a * b + e})
    assert near(fitted(data, ck.Graph.from_roles("X", "Y", confounders=["A", "B"])).query(EFFECT), 2, 0.25)


def test_intervals_cover_as_often_as_they_claim():
    samples = (confounded(300, seed, lambda x, z: x * (2 + z) + z**2) for seed in range(200))
    intervals = [fitted(data).query(EFFECT).interval for data in samples]
    assert 0.92 <= np.mean([low <= 2 <= high for low, high in intervals]) <= 0.98


def test_without_covariates_the_error_is_welch_s():
    data = confounded(200)
    groups = data.groupby("X")["Y"]
    answer = fitted(data, "X -> Y").query(EFFECT)
    assert answer.value == pytest.approx(groups.mean().diff()[1])
    assert answer.diagnostics["standard_error"] == pytest.approx(np.sqrt((groups.sem() ** 2).sum()))


@pytest.mark.parametrize("method", ["doubly robust", "weighting", "stratification"])
@pytest.mark.parametrize("population", ["treated", "untreated"])
def test_the_effect_on_a_population(method, population):
    data = confounded(outcome=lambda x, z: x * (2 + 2 * z) + z)
    truth = 2 + 2 * data.Z[(population == "treated") == data.X].mean()
    assert near(fitted(data).query(ck.Effect("X", "Y", population=population), method=method), truth, 0.9)


def test_effects_by_subgroup_and_along_a_modifier():
    data = confounded(4000, outcome=lambda x, z: x * z**2 + z)
    curve = fitted(data).query(ck.Effect("X", "Y", by="Z"))
    assert near(curve, curve.value.index.to_numpy() ** 2, widest=0.9)
    z = curve.value.index[3]
    assert fitted(data).query(f"E[Y | do(X=1), Z={z}] - E[Y | do(X=0), Z={z}]").value == pytest.approx(
        curve.value[z]
    )
    assert near(fitted(data).query("E[Y | do(X=1), Z > 0] - E[Y | do(X=0), Z > 0]"), 1, widest=0.4)

    groups = np.random.default_rng(1).choice(["a", "b"], 4000)
    data = confounded(4000, outcome=lambda x, z: x * (1 + 2 * (groups == "b")) + z).assign(G=groups)
    assert near(fitted(data, "Z -> X -> Y <- Z; G -> Y").query(ck.Effect("X", "Y", by="G")), [1, 3], 0.5)


def test_a_binary_outcome_gives_one_number_however_it_is_spelt():
    data = confounded(4000, outcome=lambda x, z: x + z)
    model = fitted(data.assign(Y=(data.Y > 0).astype(int)))
    risk = norm.cdf(1 / np.sqrt(2))
    assert near(model.query(EFFECT), risk - 0.5, widest=0.07)
    assert near(model.query(ck.Effect("X", "Y", scale="ratio")), risk / 0.5, widest=0.2)
    spellings = [model.query(text).value for text in ("E[Y | do(X=1)]", "P(Y=1 | do(X=1))")]
    spellings += [model.query("P(Y | do(X=1))").value[1], fitted(data).query("P(Y > 0 | do(X=1))").value]
    assert spellings == pytest.approx([spellings[0]] * 4)


def test_the_probabilities_of_many_states_agree_with_their_events():
    data = confounded(outcome=lambda x, z: x + z)
    model = fitted(data.assign(Y=pd.cut(data.Y, [-99, 0, 1, 99], labels=["low", "mid", "high"])))
    answer = model.query("P(Y | do(X=1))")
    assert near(answer, np.diff(norm.cdf([-99, 0, 1, 99], 1, np.sqrt(2))), widest=0.1)
    assert model.query("P(Y=mid | do(X=1))").value == pytest.approx(answer.value["mid"])


def test_an_arm_without_events_is_not_certain():
    data = confounded(400)
    answer = fitted(data.assign(Y=((data.Y > 3) & (data.X == 1)).astype(int))).query("P(Y=1 | do(X=0))")
    assert answer.value == pytest.approx(0, abs=0.005)
    assert 0.01 < answer.interval[1] < 0.06


def test_a_small_survey_of_five_point_scales():
    def scale(latent):
        return np.clip(np.round(3 + latent), 1, 5).astype(int)

    *covariates, u, e = noise(6, 500)
    data = pd.DataFrame({name: scale(column) for name, column in zip("ABCD", covariates, strict=True)})
    total = data.sum(axis=1) - 12
    data["X"] = scale(0.3 * total + u)
    data["Y"] = scale(0.4 * (data.X - 3) + 0.25 * total + 0.5 * e)
    model = fitted(data, ck.Graph.from_roles("X", "Y", confounders=list("ABCD")))
    assert near(model.query(ck.Effect("X", "Y", treated=4, control=2)), 0.76, widest=0.45)
    peaked = fitted(data.assign(Y=3 * (data.X == 4) + 0.25 * total + e), model.graph)
    assert near(peaked.query(ck.Effect("X", "Y", treated=4, control=3)), 3, widest=0.6)


def test_two_treatments_at_once():
    z, u, v, e = noise(4)
    a, b = (z + 2 * u > 0).astype(int), (z + 2 * v > 0).astype(int)
    data = pd.DataFrame({"Z": z, "A": a, "B": b, "Y": a + b + 2 * a * b + z + e})
    assert near(fitted(data, "Z -> A -> Y <- B <- Z -> Y").query("E[Y | do(A=1, B=1)]"), 4, widest=0.25)


@pytest.mark.parametrize("method", ["doubly robust", "weighting", "matching"])
def test_outcomes_that_are_missing_at_random(method):
    data = confounded(3000, outcome=lambda x, z: x * (2 + 2 * z) + z)
    data["Y"] = data.Y.where(np.random.default_rng(1).random(3000) < expit(1 - data.Z))
    answer = fitted(data).query(EFFECT, method=method)
    assert near(answer, 2, widest=0.5)
    assert (answer.diagnostics["rows_used"], answer.diagnostics["rows_with_outcome"]) == (
        3000,
        data.Y.count(),
    )


def test_rows_without_a_covariate_are_counted():
    data = confounded(500)
    answer = fitted(data.assign(Z=data.Z.mask(data.index < 30))).query(EFFECT)
    assert answer.value == pytest.approx(fitted(data[30:]).query(EFFECT).value)
    assert answer.diagnostics["rows_used"] == 470
    assert flagged(answer, "30 rows were left out for lack of Z")


@pytest.mark.parametrize("method", ["doubly robust", "weighting"])
def test_counts_stand_for_repeated_rows(method):
    data, counts = confounded(400, outcome=lambda x, z: x + np.sin(2 * z)), np.arange(400) % 4
    counted = fitted(data, counts=counts).query(EFFECT, method=method)
    repeated = fitted(data.loc[data.index.repeat(counts)]).query(EFFECT, method=method)
    assert (counted.value, *counted.interval) == pytest.approx((repeated.value, *repeated.interval))


def test_copies_within_a_cluster_add_no_precision():
    data = confounded(400)
    copies = data.loc[data.index.repeat(9)]
    clustered = fitted(copies, clusters=copies.index.to_numpy()).query(EFFECT)
    error = fitted(data).query(EFFECT).diagnostics["standard_error"]
    assert clustered.diagnostics["standard_error"] == pytest.approx(error, rel=0.07)
    assert clustered.diagnostics["clusters"] == 400
    assert flagged(fitted(data, clusters=data.index // 50).query(EFFECT), "only 8 clusters")


@pytest.mark.parametrize(
    "data",
    [
        confounded(score=lambda z: np.where(z > 1, -99, 0)),
        confounded(score=lambda z: 1e9 * z),
        strata([900, 0, 500, 500], lambda x, z: x + z + noise(1, 1900)[0]),
    ],
    ids=["cliff", "separation", "empty stratum"],
)
def test_no_overlap_gives_no_number(data):
    answer = fitted(data).query(EFFECT)
    assert (answer.identified, answer.code) == (False, "data")
    assert "no overlap" in answer.reason


def test_what_overlap_allows_is_still_answered():
    model = fitted(strata([900, 0, 500, 500], lambda x, z: x + z + noise(1, 1900)[0]))
    assert near(model.query(ck.Effect("X", "Y", population="treated")), 1, widest=0.3)
    assert model.query(ck.Effect("X", "Y", by="Z")).identified.tolist() == [False, True]


def test_poor_overlap_and_capped_weights_are_flagged():
    answer = fitted(confounded(score=lambda z: 2 * z, seed=0)).query(EFFECT)
    assert flagged(answer, "Poor overlap")
    assert flagged(answer, "capped")
    assert "Poor overlap" in repr(answer)
    assert not fitted(confounded()).query(EFFECT).flags


def test_diagnostics_and_plots():
    data = confounded().rename(columns={"Z": "$z$ <b>"})
    answer = fitted(data, ck.Graph.from_roles("X", "Y", confounders="$z$ <b>")).query(EFFECT)
    z, balance = data.iloc[:, 0], answer.diagnostics["balance"]
    assert balance["before"].item() == pytest.approx(z.groupby(data.X).mean().diff()[1] / z.std(ddof=0))
    assert abs(balance["after"].item()) < 0.1
    assert all(600 < size < 1000 for size in answer.diagnostics["effective_sample_size"])
    for kind in ("overlap", "balance", "weights"):
        assert answer.plot(kind)._repr_png_()


@pytest.mark.parametrize("method", BY_SCORE)
def test_methods_refuse_what_they_cannot_do(method):
    data = confounded(200)
    assert fitted(data.assign(X=data.X + data.Y)).query(EFFECT, method=method).code == "method"
    assert set(fitted(data).query(ck.Effect("X", "Y", by="Z"), method=method).code) == {"method"}
    assert fitted(data, counts=np.full(200, 0.5)).query(EFFECT, method=method).code == "method"
    assert fitted(data).query("E[Y | X=1]", method=method).code == "method"


@pytest.mark.parametrize(
    ("options", "culprit"),
    [
        ({"learner": "forest"}, "learner="),
        ({"learner": LogisticRegression()}, "regressor"),
        ({"method": "dml", "folds": 1}, "folds="),
        ({"method": "dml", "engine": "dowhy"}, "does not go with"),
        ({"method": "weighting", "folds": 3}, "folds"),
    ],
)
def test_bad_options_are_named(options, culprit):
    with pytest.raises(ck.QueryError, match=culprit):
        fitted(confounded(200)).query(EFFECT, **options)


def test_another_cause_of_the_outcome_sharpens_the_estimate_unless_it_costs_rows():
    u, w, e = noise(3)
    data = pd.DataFrame({"X": (u > 0).astype(int), "W": w, "Y": 2 * (u > 0) + 4 * w + e})
    assert near(fitted(data, "X -> Y <- W").query(EFFECT), 2, widest=0.16)
    assert fitted(data.assign(W=data.W[::2]), "X -> Y <- W").query(EFFECT).diagnostics["rows_used"] == 3000


def test_a_ratio_to_a_mean_that_could_be_zero_has_no_limits():
    answer = fitted(confounded(300)).query(ck.Effect("X", "Y", scale="ratio"))
    assert answer.interval == (-np.inf, np.inf)


def test_a_linear_regression_says_when_it_does_not_fit():
    curved = confounded(500, outcome=lambda x, z: 2 * x + z**2)
    assert flagged(fitted(curved).query(EFFECT, method="regression"), "leaves out")
    assert not fitted(confounded(500)).query(EFFECT, method="regression").flags
