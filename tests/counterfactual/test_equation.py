import numpy as np
import pytest
from scipy import stats

import causalkit as ck
from tests.oracles.structural import Population, random_dag

COIN = ck.Table([0.5, 0.5])


def child(equation, parent=COIN):
    return ck.Model("X -> Y", {"X": parent, "Y": equation})


@pytest.mark.parametrize("seed", range(5))
def test_finite_noise_answers_seeing_and_doing_exactly(seed):
    rng = np.random.default_rng(seed)
    units = Population.random(rng, random_dag(rng), most_states=3)
    model = ck.Model(units.graph, units.equations())
    seeing = model.query("P(V0=1 | V3=1)", engine="einsum")
    doing = model.query("P(V3=1 | do(V1=0))", engine="einsum")
    assert seeing.value == pytest.approx(units.chance({"V0": 1}, {"V3": 1}))
    assert doing.value == pytest.approx(units.chance({ck.World("V3", V1=0): 1}))


def test_finite_noise_on_a_continuous_node_is_exact_too():
    model = child(ck.Equation(lambda p, u: 0.1 + 0.2 * p["X"] + u, noise={0: 0.25, 0.2: 0.75}))
    assert model.query("E[Y]").value == pytest.approx(0.35)
    assert model.query("P(X=1 | Y=0.3)").value == pytest.approx(0.25)
    assert model.query("E[Y[X=1] | Y=0.3]").value == pytest.approx(0.25 * 0.3 + 0.75 * 0.5)


def test_the_jacobian_weighs_the_evidence():
    scaled = ck.Equation(
        lambda p, u: np.exp((1 + p["X"]) * u),
        noise=stats.norm(),
        inverse=lambda p, y: np.log(y) / (1 + p["X"]),
    )
    narrow, wide = (stats.lognorm(sigma).pdf(2) for sigma in (1, 2))
    chance = wide / (narrow + wide)
    answer = child(scaled).query("E[Y[X=1] | Y=2]")
    assert answer.value == pytest.approx(2 * chance + 4 * (1 - chance))
    with pytest.raises(ck.ImpossibleEvidence):
        child(scaled).query("E[Y[X=1] | Y=-2]")


def test_a_threshold_on_continuous_noise():
    threshold = ck.Equation(lambda p, u: u < 0.2 + 0.3 * p["X"], noise=stats.uniform(), states=[False, True])
    answer = child(threshold).query("P(Y[X=1]=True | X=0, Y=False)")
    assert abs(answer.value - 0.3 / 0.8) < 4 * answer.error < 0.03


def test_noise_may_be_a_count_or_few_whole_numbers():
    count = ck.Equation(
        lambda p, u: 2 * p["X"] + u, noise=stats.poisson(2), inverse=lambda p, y: y - 2 * p["X"]
    )
    low, high = stats.poisson(2).pmf([3, 1])
    assert child(count).query("E[Y[X=0] | Y=3]").value == pytest.approx((3 * low + high) / (low + high))
    flip = ck.Equation(lambda p, u: p["X"] ^ u, noise=stats.bernoulli(0.1), states=[0, 1])
    assert child(flip).query("P(Y[X=1]=1 | X=0)").value == pytest.approx(0.9)


def test_a_root_with_labels_needs_no_states():
    model = ck.Model(ck.Graph([], nodes="A"), {"A": ck.Equation(lambda _, u: u, noise={"x": 0.2, "y": 0.8})})
    assert model.query("P(A)", engine="einsum").value.to_dict() == {"x": 0.2, "y": 0.8}


@pytest.mark.parametrize(
    ("equation", "message"),
    [
        (ck.Equation(lambda p, u: p["X"] + u, noise=stats.norm()), "no inverse"),
        (ck.Equation(lambda p, u: p["X"] + u, noise=stats.norm(), inverse=lambda p, y: 2 * y), "give back"),
        (ck.Equation(lambda p, u: u**2, noise=stats.norm(), inverse=lambda p, y: np.sqrt(y)), "give back"),
        (ck.Equation(lambda p, u: p["X"] + 5, states=[0, 1]), "cannot take"),
        (ck.Equation(lambda p, u: np.where(p["X"], "a", "b")), "no states="),
        (ck.Equation(lambda p, u: p["W"], states=[0, 1]), "KeyError"),
    ],
)
def test_a_faulty_equation_is_named(equation, message):
    with pytest.raises(ck.CausalKitError, match=message):
        child(equation).query("E[Y[X=1] | X=0, Y=1]")


@pytest.mark.parametrize("options", [{"noise": {0: 0.5}}, {"noise": 3}, {"states": [0, 0]}, {"inverse": 1}])
def test_bad_arguments_are_refused(options):
    with pytest.raises(ck.ModelError):
        ck.Equation(lambda p, u: u, **options)
