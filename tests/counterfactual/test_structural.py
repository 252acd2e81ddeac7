import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

import causalkit as ck
from causalkit.data import Variable
from tests.oracles.structural import Population, random_dag


def random_model(seed):
    rng = np.random.default_rng(seed)
    units = Population.random(rng, random_dag(rng, latent=seed % 2), most_states=3)
    return rng, units, ck.Model(units.graph, units.equations())


@pytest.mark.parametrize("seed", range(25))
def test_worlds_and_nested_worlds_match_enumeration(seed):
    rng, units, model = random_model(seed)
    for nested in (False, True):
        event, given = units.question(rng, nested)
        query, truth = ck.Query(ck.Event(event), given=given), units.chance(event, given)
        assert model.query(query, engine="einsum").value == pytest.approx(truth, abs=1e-12)
    assert model.query(query, engine="pyro").value == pytest.approx(truth, abs=0.04)


@pytest.mark.parametrize("seed", range(10))
def test_the_counterfactual_of_what_happened_is_what_happened(seed):
    _, units, equations = random_model(seed)
    rows = units.rows()
    unit = rows.drop(columns="n").iloc[seed].to_dict()
    query = ck.Query("V3", do={"V0": unit["V0"], "V2": unit["V2"]}, factual=unit)
    for model in (
        equations,
        ck.Model(units.graph, units.tables()),
        ck.Model(units.graph).fit(rows, counts="n"),
    ):
        assert model.query(query).value[unit["V3"]] == pytest.approx(1)


def test_a_batch_with_empty_cells_matches_its_rows():
    _, units, model = random_model(4)
    rows = units.rows().drop(columns="n").iloc[::7].astype("Int64")
    rows = rows.mask(np.random.default_rng(0).random(rows.shape) < [0.3, 0.3, 0.3, 0])
    found = model.query(ck.Query("V3", do={"V1": 1}, factual=rows), engine="einsum").value
    for label, row in rows.iterrows():
        truth = units.chance({ck.World("V3", V1=1): 0}, row.dropna().to_dict())
        assert found.loc[label, 0] == pytest.approx(truth)


def test_monty_hall():
    doors = [0, 1, 2]

    def host(p, coin):
        return np.where(p["car"] == p["first"], (p["car"] + 1 + coin) % 3, 3 - p["car"] - p["first"])

    def second(p, _):
        return np.where(p["strategy"] == "stay", p["first"], (3 - p["first"] - p["host"]) % 3)

    model = ck.Model(
        "car -> host <- first; first -> second <- host; strategy -> second -> win <- car",
        {
            "car": ck.Table([1 / 3] * 3),
            "first": ck.Table([1 / 3] * 3),
            "strategy": ck.Table({"stay": 0.5, "switch": 0.5}),
            "host": ck.Equation(host, noise={0: 0.5, 1: 0.5}, states=doors),
            "second": ck.Equation(second, states=doors),
            "win": ck.Equation(lambda p, _: p["second"] == p["car"], states=[False, True]),
        },
    )
    assert model.query("P(win=True | strategy=switch)", engine="einsum").value == pytest.approx(2 / 3)
    assert model.query("P(win[strategy=switch]=True | strategy=stay, win=False)").value == pytest.approx(1)
    assert model.query("P(win[strategy=switch]=True | win=False)").value == pytest.approx(2 / 3)


def test_the_femur_with_its_spread(skeleton):
    answer = skeleton.query("E[height[femur=46] | femur=44, height=165]")
    assert answer.value == pytest.approx(169.525, abs=5e-4)
    assert answer.diagnostics["sd"] == pytest.approx(0.208, abs=1e-3)
    assert answer.error is None
    assert set(answer.samples["height"].round(2)) == {169.42, 169.94}
    lower = skeleton.query("P(height[femur=46] < 169.5 | femur=44, height=165)")
    assert lower.value == pytest.approx(0.7988, abs=5e-5)


@pytest.mark.parametrize("engine", ["auto", "pyro"])
def test_partial_evidence_in_a_linear_model(triangle, engine):
    # Y[X=1] = 2 + Z + noise has covariance 4 with Y, whose variance is 14.
    answer = triangle.query("E[Y[X=1] | Y=3]", engine=engine)
    tolerance = 1e-9 if engine == "auto" else 0.04
    assert answer.value == pytest.approx(2 + 3 * 4 / 14, abs=tolerance)
    assert answer.diagnostics["sd"] == pytest.approx(np.sqrt(2 - 16 / 14), abs=tolerance)


def test_a_linear_batch_and_a_shift(triangle):
    rows = triangle.sample(50).set_axis(range(100, 150))
    answer = triangle.query(ck.Query("Y", do={"Z": ck.Shift(1)}, factual=rows))
    pd.testing.assert_series_equal(answer.value, rows["Y"] + 3, check_names=False)
    sampled = triangle.query(ck.Query("Y", do={"X": 1}, factual=rows[["Y"]].iloc[:5] / 2), engine="pyro")
    assert (abs(sampled.value - 2 - rows["Y"].iloc[:5] / 7) < 4 * sampled.error).all()


def test_a_policy_and_a_range_as_evidence(triangle):
    policy = ck.Policy(lambda seen: -seen["Z"], "Z")
    assert triangle.query(ck.Query("Y", do={"X": policy}, factual={"Z": 1, "X": 2, "Y": 6})).value == 0
    ranged = triangle.query("E[Y[X=0] | Y > 0]")
    assert abs(ranged.value - 4 / 14 * np.sqrt(14 * 2 / np.pi)) < 4 * ranged.error


def test_impossible_evidence_is_an_error_or_a_refused_row():
    copy = ck.Equation(lambda p, _: next(iter(p.values())), states=[0, 1])
    model = ck.Model(
        "A -> B; X -> Y", {"A": ck.Table([0.5, 0.5]), "B": copy, "X": ck.Table([0.5, 0.5]), "Y": copy}
    )
    for evidence in ("X=0, Y=1", "X=0, Y=0, A=0, B=1", "X=0, Y=0, Y[X=0]=1"):
        with pytest.raises(ck.ImpossibleEvidence):
            model.query(f"P(Y[X=1] | {evidence})")
    batch = model.query(ck.Query("Y", do={"X": 1}, factual=pd.DataFrame({"X": [0, 0], "Y": [0, 1]})))
    assert batch.identified.tolist() == [True, False]
    assert batch.value.iloc[1].isna().all()


def test_evidence_too_rare_to_sample_gives_no_number(skeleton):
    with pytest.raises(ck.QueryError, match="rare"):
        skeleton.query("E[height[femur=46] | height=400]", samples=1000)
    batch = skeleton.query(ck.Query("height", do={"femur": 46}, factual=pd.DataFrame({"height": [160, 400]})))
    assert batch.code.tolist() == [None, "method"]


def test_a_default_kernel_needs_an_opt_in(triangle):
    rows, question = triangle.sample(400), "E[Y[X=1] | Z=0, X=0, Y=3]"
    default = ck.Model(triangle.graph).fit(rows)
    assert 'assume="additive noise"' in default.query(question).reason
    assumed = default.query(question, assume="additive noise")
    chosen = ck.Model(triangle.graph, {"Y": ck.Linear()}).fit(rows).query(question)
    assert assumed.value == chosen.value == pytest.approx(3 + default.kernels["Y"].coefficients["X"])
    assert any(line.startswith("Additive noise") for line in assumed.assumptions)

    batch = default.query(ck.Query("Y", do={"X": 1}, factual=pd.DataFrame({"X": [1, 0], "Y": [7, 7]})))
    assert batch.identified.tolist() == [True, False]
    assert batch.value[0] == 7


def test_the_interval_is_that_of_the_fitted_slope(triangle):
    model = ck.Model(triangle.graph, {"Y": ck.Linear()}).fit(triangle.sample(400))
    answer = model.query("E[Y[X=1] | Z=0, X=0, Y=3] - E[Y[X=0] | Z=0, X=0, Y=3]")
    low, high = answer.interval
    assert low < 2 < high
    assert high - low == pytest.approx(2 * 1.96 / np.sqrt(400), rel=0.25)


def test_monotonicity_keeps_a_positive_amount_positive():
    kernels = {"X": ck.Table([0.5, 0.5]), "Y": ck.GLM("gamma", {"X": -2}, dispersion=0.5)}
    model, question = ck.Model("X -> Y", kernels), "E[Y[X=1] | X=0, Y=0.3]"
    assert not model.query(question, assume="additive noise").identified
    assert model.query(question, assume="monotonicity").value == pytest.approx(0.3 * np.exp(-2))


class Picture(ck.Kernel):
    """Every pixel is five times the label, plus noise."""

    def declares(self, name, parents):
        return Variable(name, "array", shape=(2, 2))

    def law(self, parents):
        raise NotImplementedError

    def noise(self, size, rng):
        return rng.normal(size=(size, 2, 2))

    def forward(self, parents, noise):
        return 5 * parents["label"][:, None, None] + noise

    def abduct(self, parents, values, rng):
        noise = values - self.forward(parents, 0)
        return noise + rng.normal(0, 1e-3, noise.shape), -0.5 * (noise**2).sum(axis=(1, 2))


def test_arrays_pass_through_any_structural_kernel():
    model = ck.Model("label -> image", {"label": ck.Table([0.5, 0.5]), "image": Picture()})
    one = model.query(ck.Query("image", do={"label": 1}, factual={"image": np.eye(2), "label": 0}))
    several = model.query(
        ck.Query("image", do={"label": 1}, factual={"image": np.stack([np.eye(2), np.eye(2) + 6])})
    )
    np.testing.assert_allclose(one.value, np.eye(2) + 5, atol=0.01)
    np.testing.assert_allclose(several.value, [np.eye(2) + 5, np.eye(2) + 6], atol=0.01)


def test_the_worlds_are_drawn(triangle):
    drawing = triangle.query("E[Y[X=1] | Y=3]").picture()
    arrows = {(a, b) for a, _, b in drawing.edges}
    assert {("noise of Y", "Y"), ("noise of Y", "Y[X=1.0]"), ("Z", "Y[X=1.0]"), ("X", "Y")} <= arrows
    assert "do(X=1.0)" in drawing.svg


def test_monotonicity_keeps_the_rank_of_counts_and_of_amounts_with_zeros():
    rng = np.random.default_rng(0)
    x = rng.integers(2, size=4_000)
    spent = (rng.random(4_000) < 0.3 + 0.3 * x) * rng.gamma(2, 1 + x)
    rows = pd.DataFrame({"X": x, "visits": rng.poisson(np.exp(1.5 + x)), "spent": spent})
    untreated = rows[x == 0].iloc[:300]
    query = ck.Query(["visits", "spent"], do={"X": 1}, factual=untreated)
    found = ck.Model("visits <- X -> spent").fit(rows).query(query, assume="monotonicity", samples=100).value
    assert (found >= untreated[found.columns]).all().all()
    assert found.mean().to_numpy() == pytest.approx(rows[x == 1][found.columns].mean(), rel=0.15)


def test_additive_noise_keeps_the_residual_of_a_learner(triangle):
    rows = triangle.sample(300)
    model = ck.Model(triangle.graph, {"Y": ck.Learner(LinearRegression())}).fit(rows)
    query = ck.Query("Y", do={"X": ck.Shift(1)}, factual=rows)
    assert not model.query(query).identified.any()
    gains = model.query(query, assume="additive noise").value - rows["Y"]
    assert gains.std() < 1e-9 and gains.mean() == pytest.approx(2, abs=0.2)
