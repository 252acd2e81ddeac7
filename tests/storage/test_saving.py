"""A loaded model gives the same answer, or asks for what it lacks; never another number."""

import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge

import causalkit as ck
from causalkit.kernels import Family
from tests.storage.examples import GRAPH, clinic, members

DATA = clinic()
QUERIES = [
    "P(cured | town=big)",
    "P(cured=True | do(dose=1))",
    "E[cost | do(dose=1)] - E[cost | do(dose=0)]",
    "E[cost | age=200, cured=True]",
    "E[visits | cost=1]",
    "E[extra | town=big]",
    "P(cured[dose=1]=True | dose=0, cured=False)",
]
TABLES = "town -> dose -> cured <- town"
FITS = {
    "defaults": (GRAPH, {}, {}),
    "tables": (TABLES, {}, {}),
    "chosen": (GRAPH, {"cost": ck.Linear(), "cured": ck.Table(prior=1), "dose": ck.GLM()}, {}),
    "given": (GRAPH, {"cost": ck.Linear({"age": 0.1, "cured": {True: 2}}, sd=1)}, {}),
    "hidden cause": ("town -> dose -> cured; town <-> cured", {}, {}),
    "not identified": ("town -> dose -> cured; dose <-> cured", {}, {}),
    "class": ("town -> cured <- dose; dose -- visits", {}, {}),
    "counts": (TABLES, {}, {"counts": np.arange(300) % 3}),
    "clusters": (GRAPH, {}, {"clusters": np.arange(300) // 5}),
    "experiment": (GRAPH, {}, {"intervened": {"dose": np.arange(300) < 100}}),
    "types": (TABLES, {}, {"types": {"dose": "continuous"}}),
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.ck"


def outcome(model, query, **options):
    """All that a user reads of an answer, to the last bit."""
    try:
        answer = model.query(query, **options)
        numbers = [answer.estimate, answer.limits, answer.ends if answer.engine != "pyro" else None]
        return [np.array(n).tolist() for n in numbers], answer.engine, answer.flags, answer.reason
    except ck.CausalKitError as error:
        return str(error)


@pytest.mark.parametrize("case", FITS)
def test_the_same_answer_or_a_request_for_the_rows(case, path):
    graph, kernels, options = FITS[case]
    model = ck.Model(graph, kernels).fit(DATA, **options)
    expected = [outcome(model, query) for query in QUERIES]
    model.save(path)
    bare, handed = (
        ck.load(path),
        ck.load(path, data=DATA, **{k: options[k] for k in options.keys() - {"types"}}),
    )
    model.save(path, rows=True)
    for loaded in (handed, ck.load(path)):
        assert [outcome(loaded, query) for query in QUERIES] == expected
    for query, wanted in zip(QUERIES, expected, strict=True):
        assert (found := outcome(bare, query)) == wanted or "data=..." in found
    assert repr(bare) == repr(model)
    assert vars(bare).keys() == vars(model).keys()
    assert (bare.graph, bare.schema, bare.types) == (model.graph, model.schema, model.types)
    again, once = (each.fit(DATA.iloc[:200]) for each in (bare, model))
    assert outcome(again, QUERIES[1]) == outcome(once, QUERIES[1])


def test_save_says_which_questions_need_the_rows(path):
    model = ck.Model(GRAPH).fit(DATA)
    saved = model.save(path)
    assert "without its rows" in repr(saved)
    assert "cost" in saved.needs_rows[0]
    assert ck.load(path).query(QUERIES[0]).identified
    with pytest.raises(ck.DataError, match=r"ck\.load\(.*model\.ck', data=\.\.\.\)"):
        ck.load(path).query(QUERIES[2])
    assert model.save(path, rows=True).needs_rows == ()
    assert len(ck.Model(TABLES).fit(DATA).save(path).needs_rows) == 1
    assert ck.load(path).query(QUERIES[1]).identified


def test_rows_are_saved_only_on_request(path):
    def holds_a_row():
        text = b"".join(members(path).values())
        return DATA["age"][0].tobytes() in text or repr(float(DATA["age"][0])).encode() in text

    model = ck.Model(GRAPH).fit(DATA)
    model.save(path)
    assert not holds_a_row()
    model.save(path, rows=True)
    assert holds_a_row()


def test_curves_and_empirical_noise_keep_no_column(path):
    rng = np.random.default_rng(0)
    x = rng.normal(6 * rng.integers(2, size=250))
    model = ck.Model("x -> y").fit({"x": x, "y": np.sin(x) + 3 * (x > 6) + rng.normal(size=250) / 5})
    model.save(path)
    loaded, content = ck.load(path), b"".join(members(path).values())
    assert "curve" in loaded.kernels["y"].label
    assert sum(cell.tobytes() in content for cell in x) < 15
    assert len(np.unique(loaded.kernels["x"].shape.centres)) < len(x) / 2
    assert loaded.sample(500).equals(model.sample(500))


@pytest.mark.parametrize(
    "other",
    [DATA.iloc[1:], DATA.iloc[::-1], DATA.assign(age=DATA["age"].mask(DATA.index == 9, 50.0))],
    ids=["fewer", "reordered", "one cell"],
)
def test_other_rows_are_refused(other, path):
    ck.Model(GRAPH).fit(DATA).save(path)
    with pytest.raises(ck.DataError, match="not the rows"):
        ck.load(path, data=other)


def test_the_same_rows_in_another_form_are_taken(path):
    ck.Model(GRAPH).fit(DATA, counts=np.ones(300)).save(path)
    other = DATA.astype({"town": "category", "dose": float}).iloc[:, ::-1].assign(n=1)
    assert len(ck.load(path, data=other, counts="n").rows) == 300
    with pytest.raises(ck.DataError, match="the same counts="):
        ck.load(path, data=other)


@pytest.mark.parametrize(
    "column",
    [
        [True, False],
        [1, 2],
        pd.Categorical(["0", "1"]),
        pd.Categorical([0.5, 1.5]),
        pd.cut([1, 9], [0, 5, np.inf], right=False),
        pd.qcut([1, 2, 3, 9], 2),
        ['<b>\\"$', "$", "日本"],
        pd.Categorical(pd.date_range("2024-01-01", periods=2, tz="Europe/Paris")),
        pd.Categorical(pd.period_range("2024-01", periods=2, freq="M")),
        pd.Categorical(pd.to_timedelta([1, 2], "D")),
        pd.Categorical([datetime.date(2024, 1, 1), datetime.date(2024, 1, 2)]),
        pd.Categorical([Decimal("0.1"), Decimal("0.2")]),
        pd.Series([(0, "a"), (1, "b")]),
    ],
)
def test_states_keep_their_types(column, path):
    model = ck.Model('"$"').fit({"$": column})
    model.save(path)
    before, after = (each.schema["$"].states for each in (model, ck.load(path, data={"$": column})))
    assert after == before
    assert [(type(state), str(state)) for state in after] == [(type(state), str(state)) for state in before]


def test_a_model_that_is_not_fitted_yet(path):
    table = pd.DataFrame({True: [0.2, 0.3, 0.6, 0.7], False: [0.8, 0.7, 0.4, 0.3]})
    table.index = pd.MultiIndex.from_product([[0, 1], ["small", "big"]], names=["dose", "town"])
    model = ck.Model(TABLES, {"cured": ck.Table(table), "dose": ck.Table(prior=2)})
    model.save(path)
    assert outcome(ck.load(path).fit(DATA), "P(dose | cured=True)") == outcome(
        model.fit(DATA), "P(dose | cured=True)"
    )
    with pytest.raises(ck.DataError, match="not fitted on any rows"):
        ck.load(path, data=DATA)


def test_latent_kernels_stay_guesses(path):
    graph = ck.Graph("dose <- U -> cured <- dose", latent="U")
    model = ck.Model(graph, {"U": ck.Table(states=[0, 1])}).fit(DATA, restarts=1)
    model.save(path)
    loaded = ck.load(path, data=DATA)
    assert not loaded.query(QUERIES[1]).identified
    assert loaded.diagnostics == model.diagnostics
    assert outcome(loaded, QUERIES[1], assume="latent kernels") == outcome(
        model, QUERIES[1], assume="latent kernels"
    )


def test_posterior_draws_and_observations_are_kept(path):
    model = ck.Model("age -> cost", {"cost": ck.Linear(), "age": ck.Linear()}).fit(DATA)
    draws = {n: tuple(k.draws(5, np.random.default_rng(0))) for n, k in model.kernels.items()}
    model = model.replace({node: model.kernels[node].replace(posterior=draws[node]) for node in draws})
    model.save(path)
    loaded = ck.load(path)
    assert [d.weights.tolist() for d in loaded.kernels["cost"].posterior] == [
        d.weights.tolist() for d in draws["cost"]
    ]
    assert outcome(loaded, "E[cost | do(age=60)]") == outcome(model, "E[cost | do(age=60)]")
    assert outcome(loaded.fit(DATA), "E[cost]") == outcome(model.fit(DATA), "E[cost]")


def test_a_default_that_cannot_be_fitted_fails_in_the_same_words(path):
    model = ck.Model("age -> cost <- twin").fit(DATA.assign(twin=DATA["age"]))
    model.save(path)
    assert "cannot tell" in outcome(model, "E[cost | age=1]")
    assert outcome(ck.load(path), "E[cost | age=1]") == outcome(model, "E[cost | age=1]")


@pytest.mark.parametrize("do", [{"dose": 1}, {"dose": {0: 0.2, 1: 0.8}}, {"age": ck.Shift(5), "town": "big"}])
def test_a_model_after_do(do, path):
    model = ck.Model(GRAPH).fit(DATA).do(do).do(extra=0)
    model.save(path)
    loaded = ck.load(path, data=DATA)
    assert loaded.graph == model.graph
    assert outcome(loaded, "P(cured=True)") == outcome(model, "P(cured=True)")
    pd.testing.assert_frame_equal(loaded.sample(5), model.sample(5))


def test_a_policy_is_not_saved(path):
    model = ck.Model(TABLES).fit(DATA).do(dose=ck.Policy(lambda parents: parents["town"] == "big", "town"))
    with pytest.raises(ck.ModelError, match="intervention on dose holds code"):
        model.save(path)
    assert not path.exists()


def equation(slope):
    return ck.Equation(lambda parents, noise: slope * parents["age"] + noise, noise={-1: 0.5, 1: 0.5})


def test_code_is_handed_back_and_checked(path):
    model = ck.Model("age -> cost", {"cost": equation(2), "age": ck.Linear(sd=1)})
    assert model.save(path).needs_kernels == ("cost",)
    assert ck.load(path, kernels={"cost": equation(2)}).query("E[cost | do(age=3)]").value == pytest.approx(
        6, abs=0.05
    )
    for kernels, message in [
        (None, r"cost \(Equation.*kernels=\{'cost'"),
        ({"cost": equation(2.001)}, "does not draw what"),
        ({"cost": equation(2), "age": ck.Linear(sd=2)}, "needs no kernel for age"),
    ]:
        with pytest.raises(ck.ModelError, match=message):
            ck.load(path, kernels=kernels)


def test_a_learner_comes_back_fitted_or_with_its_rows(path):
    model = ck.Model("age -> cost", {"cost": ck.Learner(Ridge())}).fit(DATA, seed=3)
    model.save(path)
    fresh = {"cost": ck.Learner(Ridge())}
    for loaded in (
        ck.load(path, kernels={"cost": model.kernels["cost"]}),
        ck.load(path, kernels=fresh, data=DATA, seed=3),
    ):
        pd.testing.assert_frame_equal(loaded.sample(5), model.sample(5))
    with pytest.raises(ck.DataError, match="data="):
        ck.load(path, kernels=fresh)
    with pytest.raises(ck.ModelError, match="seed="):
        ck.load(path, kernels=fresh, data=DATA)


def test_a_distribution_keeps_its_posterior(path):
    import pyro.distributions as dist

    kernel = ck.Distribution(
        lambda parents, mean: dist.Normal(mean, 1.0), priors={"mean": dist.Normal(0.0, 5.0)}
    )
    draws = [kernel.replace(parameters={"mean": np.float32(mean)}, observations=9) for mean in (1.5, 1, 2)]
    model = ck.Model("cost", {"cost": kernel})
    family = Family(model.schema["cost"])
    model = model.replace(
        {"cost": draws[0].bind(family).replace(posterior=tuple(d.bind(family) for d in draws[1:]))}
    )
    model.save(path)
    pd.testing.assert_frame_equal(ck.load(path, kernels={"cost": kernel}).sample(6), model.sample(6))


def test_a_users_kernel_keeps_what_it_names_in_saved(path):
    class Level(ck.Kernel):
        saved = ("level",)

        def law(self, parents):
            return ck.Linear(intercept=self.level, sd=1).bind(self.family).law(parents)

        def fit(self, rows, seed):
            return self.replace(level=rows["age"].mean())

    model = ck.Model("age", {"age": Level()}).fit(DATA)
    assert model.save(path).needs_kernels == ("age",)
    loaded = ck.load(path, kernels={"age": Level()})
    assert loaded.kernels["age"].level == pytest.approx(DATA["age"].mean())
    assert outcome(loaded, "E[age]") == outcome(model, "E[age]")


def test_a_kernel_keeps_its_warnings(path):
    gaps = DATA.assign(age=DATA["age"].mask(DATA["cost"] > DATA["cost"].median()))
    model = ck.Model("age -> cost", {"cost": ck.Learner(Ridge())}).fit(gaps)
    model.save(path)
    loaded = ck.load(path, data=gaps, kernels={"cost": ck.Learner(Ridge())})
    for node in ("age", "cost"):
        assert loaded.kernels[node].flags == model.kernels[node].flags != ()
    assert outcome(loaded, "E[cost]") == outcome(model, "E[cost]")


def test_a_graph_keeps_its_conflicts(path):
    graph = ck.Graph("a -- b -- c", kind="pdag", conflicts="a -- b")
    ck.Model(graph).save(path)
    assert ck.load(path).graph.conflicts == graph.conflicts != ()


def test_a_users_subclass_is_code_even_under_a_known_name(path):
    class Linear(ck.Linear):
        pass

    assert ck.Model("x", {"x": Linear(sd=1)}).save(path).needs_kernels == ("x",)


def test_deep_kernels(path):
    rng = np.random.default_rng(0)
    data = {**DATA[["age", "cost", "cured"]].iloc[:80], "scan": rng.random((80, 4, 4))}
    small = {"hidden": 4, "epochs": 1}
    kernels = {"cost": ck.Flow(**small), "cured": ck.Neural(**small), "scan": ck.VAE(latent=2, **small)}
    model = ck.Model("age -> cost -> cured -> scan", kernels | {"age": ck.Neural(**small)}).fit(data)
    assert model.save(path).needs_kernels == ()
    loaded = ck.load(path)
    np.testing.assert_equal(dict(loaded.sample(4)), dict(model.sample(4)))
    assert repr(loaded) == repr(model)
    assert vars(loaded.specified["scan"]) == vars(kernels["scan"])
