import numpy as np
import pandas as pd
import pytest

import causalkit as ck
from tests.oracles.structural import Population, random_dag

BOW = ck.Graph("X -> Y; U -> X; U -> Y", latent="U")


def population(graph, seed=0, most_states=2):
    return Population.random(np.random.default_rng(seed), graph, most_states)


def fitted(units, experiments=()):
    parts = [units.rows().assign(set=False), *(units.rows(do).assign(set=True) for do in experiments)]
    return ck.Model(units.graph).fit(
        pd.concat(parts), counts="n", intervened={"X": "set"} if experiments else ()
    )


def holds(answer, truth):
    low, high = (answer.value,) * 2 if answer.identified else answer.bounds
    return low - 1e-6 <= truth <= high + 1e-6


@pytest.mark.parametrize("seed", range(24))
def test_no_false_point_and_no_false_bound(seed):
    rng = np.random.default_rng(seed)
    graph = random_dag(rng, latent=seed % 3)
    units = Population.random(rng, graph, most_states=2 + seed % 2)
    graphs = [graph, graph.pag() if graph.latent else graph.cpdag()]
    models = [ck.Model(graph, units.tables()), *(ck.Model(g).fit(units.rows(), counts="n") for g in graphs)]
    for nested in (False, True):
        event, given = units.question(rng, nested)
        for model in models:
            assert holds(model.query(ck.Query(ck.Event(event), given=given)), units.chance(event, given))


@pytest.mark.parametrize("seed", range(4))
def test_an_unconfounded_table_gives_the_bounds_of_tian_and_pearl(seed):
    without, under = np.random.default_rng(seed).random(2)
    model = ck.Model(
        "X -> Y", {"X": ck.Table([0.3, 0.7]), "Y": ck.Table([[1 - p, p] for p in (without, under)])}
    )
    both = np.array([max(0, under - without), min(under, 1 - without)])
    found, monotone = (ck.causation(model, "X", "Y", assume=assume) for assume in ((), "monotonicity"))
    for name, scale in {"both": 1, "necessity": under, "sufficiency": 1 - without}.items():
        assert found.answers[name].bounds == pytest.approx(both / scale)
        assert monotone.answers[name].value == pytest.approx(both[0] / scale)
    assert 'assume="monotonicity"' in found.both.reason
    assert any(line.startswith("Monotonicity") for line in monotone.both.assumptions)


def test_a_covariate_gives_the_bounds_stratum_by_stratum():
    units = population(ck.Graph("Z -> X -> Y; Z -> Y"), seed=3)
    shares = np.array([units.chance({"Z": z}) for z in (0, 1)])
    without, under = (np.array([units.chance({"Y": 1}, {"X": x, "Z": z}) for z in (0, 1)]) for x in (0, 1))
    wanted = shares @ np.maximum(0, under - without), shares @ np.minimum(under, 1 - without)
    assert ck.causation(fitted(units), "X", "Y").both.bounds == pytest.approx(wanted)


@pytest.mark.parametrize("seed", range(4))
def test_an_experiment_tightens_confounded_bounds_to_the_sharp_ones(seed):
    units = population(BOW, seed)
    p = {(x, y): units.chance({"X": x, "Y": y}) for x in (0, 1) for y in (0, 1)}
    without, under = (units.chance({ck.World("Y", X=x): 1}) for x in (0, 1))
    y = units.chance({"Y": 1})
    assert ck.causation(fitted(units), "X", "Y").both.bounds == pytest.approx((0, p[1, 1] + p[0, 0]))

    found = ck.causation(fitted(units, [{"X": 0}, {"X": 1}]), "X", "Y")
    low = max(0, under - without, y - without, under - y)
    high = min(under, 1 - without, p[1, 1] + p[0, 0], under - without + p[1, 0] + p[0, 1])
    assert found.both.bounds == pytest.approx((low, high), abs=1e-7)
    necessity = max(0, (y - without) / p[1, 1]), min(1, (1 - without - p[0, 0]) / p[1, 1])
    assert found.necessity.bounds == pytest.approx(necessity, abs=1e-7)


def trial(deaths_if_set):
    counts = [2, 998, 28, 972, 16, 984, deaths_if_set, 1000 - deaths_if_set]
    rows = pd.DataFrame(
        {"X": [1, 1, 0, 0] * 2, "Y": [1, 0] * 4, "set": [False] * 4 + [True] * 4, "n": counts}
    )
    return ck.Model("X -> Y; X <-> Y").fit(rows, counts="n", intervened={"X": "set"})


def test_the_drug_trial_of_tian_and_pearl():
    assert ck.causation(trial(14), "X", "Y").necessity.bounds == pytest.approx((1, 1))
    assert "reconciled" in ck.causation(trial(10), "X", "Y").necessity.flags[0]
    assert ck.causation(trial(900), "X", "Y").necessity.code == "data"


def test_monotonicity_and_an_experiment_give_a_point_under_confounding():
    units = population(BOW)
    units.responses["Y"].sort(axis=0)
    answer = fitted(units, [{"X": 0}, {"X": 1}]).query("P(Y[X=0]=0 | X=1, Y=1)", assume="monotonicity")
    assert answer.value == pytest.approx(units.chance({ck.World("Y", X=0): 0}, {"X": 1, "Y": 1}))
    assert not fitted(units).query("P(Y[X=0]=0 | X=1, Y=1)", assume="monotonicity").identified


@pytest.mark.parametrize(
    "graph",
    [
        ck.Graph("Z -> X -> Y; Z -> Y"),
        ck.Graph("Z -> X -> Y; U -> Z; U -> Y", latent="U"),
        ck.Graph("X -> M -> Y; U -> X; U -> Y", latent="U"),
    ],
)
def test_the_effect_on_the_treated_is_a_number_where_it_is_identified(graph):
    units = population(graph, seed=1, most_states=3)
    answer = fitted(units).query("P(Y[X=0]=1 | X=1)")
    assert answer.value == pytest.approx(units.chance({ck.World("Y", X=0): 1}, {"X": 1}))


def test_a_chance_zero_in_a_fitted_table_is_no_proof():
    rows = pd.DataFrame({"X": [0] * 5 + [1] * 5, "Y": [0] * 7 + [1] * 3})
    assert not ck.Model("X -> Y").fit(rows).query("P(Y[X=0]=0 | X=1, Y=1)").identified
    given = ck.Model("X -> Y", {"X": ck.Table([0.5, 0.5]), "Y": ck.Table([[1, 0], [0.4, 0.6]])})
    assert given.query("P(Y[X=0]=0 | X=1, Y=1)").value == 1


def test_an_arm_that_was_never_seen_bounds_nothing():
    rows = pd.DataFrame({"X": pd.Categorical([0] * 10, categories=[0, 1]), "Y": [0, 1] * 5})
    model = ck.Model("X -> Y").fit(rows)
    assert model.query("P(Y[X=1]=1, Y[X=0]=1)").bounds == pytest.approx((0, 0.5))
    assert model.query("P(Y[X=1]=1 | X=0, Y=1)", assume="monotonicity").code == "data"


def test_learned_latent_kernels_fix_nothing():
    units = population(BOW)
    model = ck.Model(BOW, {"U": ck.Table(states=[0, 1])}).fit(units.rows(total=1000), counts="n", restarts=1)
    assert model.query("P(Y[X=0]=1 | X=1)").bounds == pytest.approx((0, 1))
    assert model.query("P(Y[X=0]=1 | X=1)", assume="latent kernels").identified


def test_a_continuous_covariate_and_a_logistic_outcome():
    kernels = {
        "Z": ck.Linear(sd=1),
        "X": ck.GLM("logistic", {"Z": 1}),
        "Y": ck.GLM("logistic", {"X": 1, "Z": 1}),
    }
    model = ck.Model("Z -> X -> Y; Z -> Y", kernels)
    under = 1 / (1 + np.exp(-1))
    unit = model.query("P(Y[X=0]=0 | Z=0, X=1, Y=1)")
    assert unit.bounds == pytest.approx(((under - 0.5) / under, 0.5 / under))
    low, high = model.query("P(Y[X=0]=0 | X=1, Y=1)").bounds
    assert low - 0.02 < model.query("P(Y[X=0]=0 | X=1, Y=1)", assume="monotonicity").value < high < 0.9


def test_an_adjustment_set_in_a_pag_identifies_the_effect_on_the_treated():
    graph = ck.Graph("I -> X -> Y; Z -> X; Z -> Y")
    units = population(graph, seed=4, most_states=3)
    assert units.sizes["X"] == 3
    answer = ck.Model(graph.pag()).fit(units.rows(), counts="n").query("P(Y[X=0]=1 | X=1)")
    assert answer.value == pytest.approx(units.chance({ck.World("Y", X=0): 1}, {"X": 1}))


@pytest.mark.parametrize("seed", range(8))
def test_monotonicity_is_right_where_units_keep_their_rank(seed):
    rng = np.random.default_rng(seed)
    units = Population.random(rng, random_dag(rng), most_states=3)
    for responses in units.responses.values():
        responses.sort(axis=-1)
    event, given = units.question(rng, nested=seed % 2)
    query = ck.Query(ck.Event(event), given=given)
    answer = ck.Model(units.graph, units.tables()).query(query, assume="monotonicity", engine="einsum")
    assert answer.value == pytest.approx(units.chance(event, given))
