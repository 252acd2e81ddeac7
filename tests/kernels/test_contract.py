import numpy as np
import pyro.distributions as dist
import pytest
from scipy import stats
from scipy.special import expit
from sklearn.linear_model import LinearRegression, LogisticRegression

import causalkit as ck
from causalkit.kernels.hurdle import Hurdle
from tests.kernels.contract import KernelContract, parents

NODES = {
    "real": lambda x, rng: 2 * x + rng.normal(size=len(x)),
    "binary": lambda x, rng: rng.binomial(1, expit(2 * x)),
    "choice": lambda x, rng: np.argmax(np.outer(x, [0, 1, 2]) + rng.gumbel(size=(len(x), 3)), axis=1),
    "count": lambda x, rng: rng.poisson(np.exp(2 + x)),
    "clumped": lambda x, rng: rng.poisson(np.exp(2 + x) * rng.gamma(2, 0.5, len(x))),
    "amount": lambda x, rng: rng.gamma(3, np.exp(x)),
    "share": lambda x, rng: rng.beta(8 * expit(x), 8 * expit(-x)),
    "skewed": lambda x, rng: x + 2 * x**2 + np.exp(x) * (rng.exponential(size=len(x)) - 1),
    "log-normal": lambda x, rng: np.exp(x + rng.normal(size=len(x))),
    "bands": lambda x, rng: 0.5 + rng.binomial(3, expit(x)),
    "spending": lambda x, rng: rng.binomial(1, expit(x)) * rng.gamma(3, np.exp(x)),
}
KERNELS = {
    "table": (ck.Table(), "choice"),
    "table with a prior": (ck.Table(prior=1), "choice"),
    "linear": (ck.Linear(), "real"),
    "linear in full": (ck.Linear({"x": 2, "g": {"a": 0, "b": 0}}, sd=1), "real"),
    "logistic": (ck.GLM("logistic"), "binary"),
    "logistic in full": (ck.GLM("logistic", {"x": 2, "g": {}}), "binary"),
    "multinomial": (ck.GLM("multinomial"), "choice"),
    "multinomial in full": (ck.GLM("multinomial", {"x": [0, 1, 2], "g": {}}, intercept=[0, 0, 0]), "choice"),
    "poisson": (ck.GLM("poisson"), "count"),
    "negative binomial": (ck.GLM("negative binomial"), "clumped"),
    "gamma": (ck.GLM("gamma"), "amount"),
    "beta": (ck.GLM("beta"), "share"),
    "hurdle": (Hurdle(), "spending"),
    "regressor": (ck.Learner(LinearRegression()), "real"),
    "classifier": (ck.Learner(LogisticRegression()), "choice"),
    "distribution": (ck.Distribution(lambda p: dist.Gamma(3.0, (-p["x"]).exp())), "amount"),
    "equation": (
        ck.Equation(lambda p, u: 2 * p["x"] + u, noise=stats.norm(), inverse=lambda p, y: y - 2 * p["x"]),
        "real",
    ),
    "neural": (ck.Neural(epochs=30), "real"),
    "neural choice": (ck.Neural(epochs=30), "choice"),
    "flow": (ck.Flow(epochs=30), "real"),
    "additive": (None, "skewed"),
    "additive on a log scale": (None, "log-normal"),
    "levels": (None, "bands"),
    "bernoulli": (ck.Distribution(lambda p: dist.Bernoulli(logits=2 * p["x"])), "binary"),
}


def rows_of(node, discrete=False):
    rows, rng = parents()
    rows["x"] = rows["x"].round() if discrete else rows["x"]
    return rows.assign(y=NODES[node](rows["x"].to_numpy(), rng))


class TestEveryKernel(KernelContract):
    @pytest.fixture(scope="class", params=KERNELS)
    @classmethod
    def case(cls, request):
        kernel, node = KERNELS[request.param]
        return kernel, rows_of(node, discrete=isinstance(kernel, ck.Table))


@pytest.mark.parametrize(
    ("node", "default"),
    {
        "real": "Linear",
        "binary": "logistic",
        "choice": "multinomial",
        "count": "poisson",
        "clumped": "negative binomial",
        "amount": "gamma",
        "share": "beta",
        "spending": "Hurdle",
        "skewed": "curved mean, varying spread and empirical noise",
        "log-normal": "log scale",
        "bands": "on 4 values",
    }.items(),
)
def test_the_default_suits_the_column(node, default):
    assert default in ck.Model("x -> y <- g").fit(rows_of(node)).kernels["y"].label


def test_measurements_far_from_zero_stay_linear():
    rows = rows_of("real")
    assert ck.Model("x -> y").fit(rows.assign(y=(170 + 3 * rows["y"]).round())).kernels["y"].label == "Linear"
