import numpy as np
import pandas as pd
import pytest

import causalkit as ck

GRAPH = "z -> x -> y <- z"


def world(slope=2.0, sd=1.0, drift=0.0):
    kernels = {"z": ck.Linear(intercept=drift, sd=1), "x": ck.Linear({"z": 1}, sd=1)}
    return ck.Model(GRAPH, kernels | {"y": ck.Linear({"x": slope, "z": 3}, sd=sd)})


def effect(model):
    return model.query(ck.Effect("x", "y")).value


def test_one_kernel_is_swapped_or_refitted_and_the_rest_are_kept():
    model = ck.Model(GRAPH).fit(world().sample(3000))
    kept = model.kernels["x"]
    swapped = model.replace({"y": ck.Linear({"x": -1, "z": 0}, sd=1)})
    refitted = model.fit(world(slope=5).sample(3000, seed=1), nodes="y")
    assert [effect(m) for m in (model, swapped, refitted)] == pytest.approx([2, -1, 5], abs=0.1)
    assert swapped.kernels["x"] is kept is refitted.kernels["x"]


def test_kernels_from_data_sets_that_share_only_some_columns():
    chain = ck.Model(
        "a -> b -> c", {"a": ck.Linear(sd=1), "b": ck.Linear({"a": 2}, sd=1), "c": ck.Linear({"b": 3}, sd=1)}
    )
    first, second = chain.sample(3000)[["a", "b"]], chain.sample(3000, seed=1)[["b", "c"]]
    model = ck.Model(chain.graph).fit(first, nodes=["a", "b"]).fit(second, nodes="c")
    assert model.query("E[c | do(a=1)]").value == pytest.approx(6, abs=0.2)


def test_a_carried_table_finds_its_parents_states_again():
    rows = pd.DataFrame({"a": ["p", "p", "q", "q"], "b": [0, 1, 1, 1]})
    kernel = ck.Model("a -> b").fit(rows).kernels["b"]
    model = ck.Model("a -> b", {"a": ck.Table({"q": 0.9, "p": 0.1}), "b": kernel})
    assert model.query("P(b=1)").value == pytest.approx(0.95)
    with pytest.raises(ck.ModelError, match="parents a"):
        ck.Model("c -> b", {"c": ck.Table([0.5, 0.5]), "b": kernel})


@pytest.mark.parametrize("gaps", [False, True])
def test_a_node_that_an_experiment_set_teaches_nothing_about_its_own_kernel(gaps):
    truth = ck.datasets.survey_model()
    seen, done = truth.sample(4000), truth.sample(4000, do={"O": "self"}, seed=1)
    rows = pd.concat([seen.assign(trial=False), done.assign(trial=True)], ignore_index=True)
    rows["E"] = rows["E"].mask(gaps & (rows.index % 4 == 0))
    model = ck.Model(truth.graph).fit(rows, intervened={"O": "trial"})
    assert model.query("P(O=self)").value == pytest.approx(np.mean(seen["O"] == "self"), abs=2e-3)
    assert model.query("P(T=car | R=small, do(O=self))").value == pytest.approx(0.73, abs=0.05)


@pytest.mark.parametrize(
    ("after", "changed"),
    [(world(), ()), (world(drift=0.5), ("z",)), (world(slope=2.3), ("y",)), (world(sd=1.4), ("y",))],
)
def test_which_mechanisms_changed(after, changed):
    assert ck.changes(GRAPH, world().sample(1500), after.sample(1500, seed=1)).changed == changed


def test_which_tables_changed():
    before = ck.datasets.survey_model()
    after = before.replace({"R": ck.Table([[0.5, 0.5], [0.94, 0.06]], states=["big", "small"])})
    assert ck.changes(before.graph, before.sample(2000), after.sample(2000, seed=1)).changed == ("R",)


@pytest.mark.parametrize("observed", [0, 1000])
@pytest.mark.parametrize("latent", [(), "z"])
def test_a_trial_settles_an_effect_whether_or_not_the_confounder_was_measured(observed, latent):
    rows = pd.concat(
        [world().sample(3000, do={"x": ck.Linear(sd=1)}), world().sample(1000, seed=1)[:observed]]
    )
    model = ck.Model(ck.Graph(GRAPH, latent=latent)).fit(rows, intervened={"x": np.arange(len(rows)) < 3000})
    assert effect(model) == pytest.approx(2, abs=0.15)
    if not observed:
        with pytest.raises(ck.QueryError, match="set x in every row"):
            model.query("E[x]")


def test_a_swapped_kernel_is_never_passed_over_for_the_old_rows():
    model = ck.Model(GRAPH + "; z <-> x").fit(world().sample(500))
    swapped = model.replace({"y": ck.Linear({"x": -1, "z": 0}, sd=1)})
    assert swapped.query("E[y | do(x=1, z=0)]").value == -1
    with pytest.raises(ck.ModelError, match="no kernel for z"):
        swapped.query("E[y | do(x=1)]")
