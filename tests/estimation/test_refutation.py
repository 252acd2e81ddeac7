import copy
from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from sklearn.linear_model import LinearRegression

import causalkit as ck
from causalkit.estimation import estimating, study
from causalkit.regression.selection import flexible
from tests.estimation.designs import ADJUSTING, EFFECT, confounded, fitted, noise

REFUTERS = ["placebo treatment", "dummy outcome", "random common cause", "subsets"]


@pytest.mark.parametrize("options", [*({"method": m} for m in ADJUSTING), {"learner": LinearRegression()}])
def test_a_sound_estimate_passes_under_every_estimator(options):
    report = fitted(confounded(500)).refute(EFFECT, runs=3, checks=REFUTERS, **options)
    assert report.table["verdict"].tolist() == ["passed"] * 4
    assert report.table["found"].tolist() == pytest.approx([0, 0, 2, 2], abs=0.5)


@pytest.mark.parametrize(
    ("graph", "method"), [("Z -> X -> Y; X <-> Y", "iv"), ("X -> M -> Y; X <-> Y", None)]
)
def test_an_instrument_and_a_front_door_can_be_refuted(graph, method):
    z, u, w, e = noise(4, 500)
    data = pd.DataFrame({"Z": z, "X": z + u, "M": z + u + w, "Y": 2 * (z + u + w) + u + e})
    report = fitted(data, graph).refute(EFFECT, method=method, runs=5)
    assert report.table["verdict"][REFUTERS].tolist() == ["passed"] * 4
    assert report.sensitivity.link == ("Z" if method else "M", "Y")


def test_more_runs_select_no_more_models(monkeypatch):
    def selections(runs):
        select = Mock(wraps=flexible)
        monkeypatch.setattr(study, "flexible", select)
        assert not model.refute(EFFECT, runs=runs, checks=REFUTERS).refuted
        return select.call_count

    model = fitted(confounded(500, outcome=lambda x, z: 2 * x + 3 * np.sin(2 * z)))
    assert selections(3) == selections(6) > 0


def test_a_biased_estimator_is_caught(monkeypatch):
    def unadjusted(study, outcome):
        study = copy.copy(study)
        study.plan = replace(study.plan, covariates=())
        return regression(study, outcome)

    regression = estimating.ESTIMATORS["regression"]
    monkeypatch.setitem(estimating.ESTIMATORS, "regression", unadjusted)
    report = fitted(confounded(500)).refute(EFFECT, method="regression", runs=4)
    assert report.table["verdict"][["dummy outcome", "other estimators"]].tolist() == ["failed"] * 2
    assert report.refuted


def test_an_omitted_confounder_passes_and_the_report_says_so():
    model = fitted(confounded(500), "X -> Y")
    report = model.refute(EFFECT, runs=4, seed=3)
    assert not report.refuted
    assert "a real common cause that was left out" in repr(report)
    pd.testing.assert_frame_equal(report.table, model.refute(EFFECT, runs=4, seed=3).table)


def test_a_graph_that_the_data_contradict_fails():
    report = fitted(confounded(500), "Z -> X -> Y").refute(EFFECT, checks="graph implications")
    assert report.refuted
    assert report.implications.refuted


def test_the_robustness_value_is_cinelli_and_hazlett_s():
    data = confounded(500)
    sensitivity = fitted(data).refute(EFFECT, method="regression", checks=()).sensitivity
    fit = sm.OLS(data.Y, sm.add_constant(data[["X", "Z"]])).fit()
    f, benchmark = (fit.tvalues[name] ** 2 / fit.df_resid for name in "XZ")
    assert sensitivity.robustness_value == pytest.approx((np.sqrt(f**2 + 4 * f) - f) / 2)
    assert sensitivity.benchmarks.loc["Z"].tolist() == pytest.approx(
        [data.X.corr(data.Z) ** 2, benchmark / (1 + benchmark)]
    )


def test_a_hidden_confounder_s_true_strength_recovers_the_adjusted_estimate():
    data = confounded(500)
    seen = fitted(data).refute(EFFECT, method="regression", checks=())
    hidden = fitted(data, "X -> Y").refute(EFFECT, method="regression", checks=())
    assert hidden.sensitivity.adjusted(*seen.sensitivity.benchmarks.loc["Z"]) == pytest.approx(
        seen.answer.value
    )


def test_the_e_value_of_a_risk_ratio_of_two():
    data = pd.DataFrame({"X": [0, 0, 1, 1], "Y": [0, 1, 0, 1]})
    report = fitted(data, "X -> Y", counts=[800, 200, 600, 400]).refute(EFFECT, runs=3)
    assert report.sensitivity.e_value == pytest.approx(2 + np.sqrt(2), abs=1e-3)
    assert 1 < report.sensitivity.interval_e_value < 3
    assert not report.refuted
    assert report.plot()._repr_png_()
    assert report.plot("estimates")._repr_png_()


def test_what_cannot_be_refuted():
    data = confounded(100)
    with pytest.raises(ck.NotIdentified):
        fitted(data, "X -> Y; X <-> Y").refute(EFFECT)
    with pytest.raises(ck.QueryError, match="one number"):
        fitted(data).refute(ck.Effect("X", "Y", by="Z"))
    with pytest.raises(ck.QueryError, match="Did you mean 'subsets'"):
        fitted(data).refute(EFFECT, checks="subset")
    with pytest.raises(ck.QueryError, match="compares nothing"):
        fitted(data).refute("E[Y | do(X=1)]")
    with pytest.raises(ck.QueryError, match="For 5%"):
        fitted(data).refute(EFFECT, checks=()).sensitivity.adjusted(5, 10)
    with pytest.raises(ck.QueryError, match="rounds"):
        fitted(data).refute(EFFECT, rounds=3)
