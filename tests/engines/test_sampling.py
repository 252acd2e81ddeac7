import numpy as np
import pyro.distributions as dist
import pytest
from scipy import stats

import causalkit as ck

PAIR = ck.Model("x -> y", {"x": ck.Linear(sd=1), "y": ck.Linear({"x": 2}, sd=1)})
SWITCH = ck.Model(
    "s -> x -> y",
    {"s": ck.Table([0.7, 0.3]), "x": ck.Linear({"s": 2}, sd=1), "y": ck.Linear({"x": 1}, sd=1)},
)


def close(answer, wanted):
    return abs(answer.value - wanted) < 4 * answer.error


@pytest.mark.parametrize(("method", "samples"), [("importance", None), ("nuts", 400), ("svi", None)])
def test_every_method_finds_the_posterior_of_a_discrete_cause_behind_a_continuous_one(method, samples):
    likelihoods = np.array([0.7, 0.3]) * stats.norm([0, 2], np.sqrt(2)).pdf(2.5)
    answer = SWITCH.query("P(s=1 | y=2.5)", method=method, samples=samples)
    assert answer.engine == "pyro"
    assert answer.error < 0.05
    assert close(answer, likelihoods[1] / likelihoods.sum())


def test_too_thin_a_sample_is_an_error_that_names_the_method_to_try():
    with pytest.raises(ck.QueryError, match='method="nuts"'):
        PAIR.query("E[x | y=16]", engine="pyro")
    assert close(PAIR.query("E[x | y=16]", method="svi"), 16 * 2 / 5)


def test_chains_that_disagree_are_an_error():
    kernels = {"x": ck.Linear(sd=3), "y": ck.Distribution(lambda p: dist.Normal(p["x"] ** 2, 0.1))}
    with pytest.raises(ck.CausalKitError, match=r"R-hat.*several modes"):
        ck.Model("x -> y", kernels).query("E[x | y=2]", method="nuts", samples=200)


def test_the_stated_error_is_the_spread_over_seeds():
    answers = [PAIR.query("E[x | y > 3]", samples=5000, seed=seed) for seed in range(40)]
    truth = 2 / np.sqrt(5) * stats.norm.pdf(3 / np.sqrt(5)) / stats.norm.sf(3 / np.sqrt(5))
    assert 0.7 < np.sqrt(np.mean([((a.value - truth) / a.error) ** 2 for a in answers])) < 1.3


def test_gamma_poisson_bernoulli_matches_its_conjugate_posterior():
    model = ck.Model(
        "rate -> count -> alarm",
        {
            "rate": ck.Distribution(dist.Gamma(7.5, 1.0)),
            "count": ck.Distribution(lambda p: dist.Poisson(p["rate"])),
            "alarm": ck.Distribution(lambda p: dist.Bernoulli(p["count"] / (5 + p["count"]))),
        },
    )
    assert close(model.query("E[rate | count=4]"), (7.5 + 4) / 2)
    assert model.query("P(alarm=1 | do(count=5))").value == pytest.approx(0.5)
    assert close(model.query("P(count=3 | rate=2)"), stats.poisson(2).pmf(3))


def test_a_shift_and_a_distribution_as_interventions():
    assert PAIR.query("E[y | do(x += 3)]").value == pytest.approx(6)
    assert close(PAIR.query(ck.Query("y", do={"x": stats.uniform(0, 4)})), 4)
    assert close(SWITCH.query("E[y | do(x += 1)]"), 1.6)


def test_a_query_too_large_to_be_exact_is_sampled_or_refused():
    causes = [f"c{i}" for i in range(12)]
    kernels = {cause: ck.Table(np.full(8, 1 / 8)) for cause in causes}
    edges = []
    for position, a in enumerate(causes):
        for b in causes[:position]:
            kernels[a + b] = ck.Table(np.full((8, 8, 2), 0.5), parents=[a, b])
            edges += [(a, a + b), (b, a + b)]
    model, query = ck.Model(ck.Graph(edges), kernels), ck.Query("c0", given={child: 0 for _, child in edges})
    with pytest.raises(ck.QueryError, match="too large"):
        model.query(query, engine="einsum")
    answer = model.query(query)
    assert answer.engine == "pyro"
    assert "too large" in answer.flags[0]
    np.testing.assert_allclose(answer.value, 1 / 8, atol=0.015)


def test_svi_that_misses_a_mode_is_an_error():
    kernels = {"x": ck.Linear(sd=1), "y": ck.Distribution(lambda p: dist.Normal(p["x"] ** 2, 0.1))}
    with pytest.raises(ck.QueryError, match="several modes"):
        ck.Model("x -> y", kernels).query("E[x | y=4]", method="svi")


def test_a_distribution_can_compare_a_parent_with_its_labels():
    def model(label):
        kernel = ck.Distribution(lambda p: dist.Normal(5.0 * (p["c"] == label), 1))
        return ck.Model("c -> y", {"c": ck.Table({"a": 0.5, "b": 0.5}), "y": kernel})

    assert close(model("b").query("E[y | c=b]"), 5)
    with pytest.raises(ck.CausalKitError, match="Unknown state of c"):
        model("z").query("E[y | c=b]")


def test_sets_of_counts_and_counts_that_are_not_whole():
    model = ck.Model("x -> k", {"x": ck.Linear(sd=1), "k": ck.GLM("poisson", {"x": 1}, intercept=2)})
    chances = stats.poisson(np.exp(2)).pmf([6, 7])
    assert close(model.query("P(k in {6, 7} | x=0)"), chances.sum())
    assert close(model.query("P(k != 7 | x=0)"), 1 - chances[1])
    with pytest.raises(ck.QueryError, match="impossible"):
        model.query("E[x | k=7.5]")
