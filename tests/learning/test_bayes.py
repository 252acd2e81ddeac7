import numpy as np
import pandas as pd
import pyro.distributions as dist
import pytest
from scipy import stats

import causalkit as ck
from tests.kernels.test_contract import rows_of


@pytest.mark.parametrize("method", ["nuts", "svi"])
def test_a_gamma_prior_on_a_rate_gives_the_conjugate_posterior(method):
    kernel = ck.Distribution(lambda _, rate: dist.Poisson(rate), priors={"rate": dist.Gamma(2.0, 1.0)})
    model = ck.Model("k", {"k": kernel}).fit(pd.DataFrame({"k": [3, 5, 4]}), counts=[4, 3, 3], method=method)
    answer, truth = model.query("E[k]"), stats.gamma(2 + 39, scale=1 / 11)
    assert answer.value == pytest.approx(truth.mean(), abs=0.15)
    assert answer.interval == pytest.approx(truth.interval(0.95), abs=0.3)


def test_with_weak_priors_a_regression_is_near_least_squares():
    rows, query = rows_of("real").iloc[:200], "E[y | do(x=1)]"
    rows["y"] = 1000 + 50 * rows["y"]
    model = ck.Model("x -> y", {"y": ck.Linear()})
    plain, bayesian = model.fit(rows).query(query), model.fit(rows, method="nuts").query(query)
    assert bayesian.value == pytest.approx(plain.value, abs=2)
    assert bayesian.interval == pytest.approx(plain.interval, abs=4)


def test_a_continuous_latent_node_seen_through_proxies():
    graph = ck.Graph("u -> a; u -> b; u -> x -> y <- u", latent="u")
    proxy = ck.Linear({"u": 1}, sd=0.5)
    truth = {"u": ck.Linear(sd=1), "a": proxy, "b": proxy, "x": ck.Linear({"u": 1}, sd=1)}
    rows = ck.Model(graph, truth | {"y": ck.Linear({"x": 2, "u": 2}, sd=1)}).sample(400)
    model = ck.Model(graph, {"u": ck.Linear(sd=1)}).fit(rows, method="svi")
    assert not model.query(ck.Effect("x", "y")).identified
    assert model.query(ck.Effect("x", "y"), assume="latent kernels").value == pytest.approx(2, abs=0.25)
    assert np.polyfit(rows["x"], rows["y"], 1)[0] > 2.8
