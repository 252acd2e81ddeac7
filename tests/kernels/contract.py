"""What every kernel must do. A test class names its kernels by defining a `case` fixture."""

import pickle

import numpy as np
import pandas as pd
import pytest

import causalkit as ck


def parents(size=1500):
    """A number, a label, and a generator for making a node of them."""
    rng = np.random.default_rng(0)
    return pd.DataFrame({"x": rng.uniform(-1, 1, size), "g": rng.choice(["a", "b"], size)}), rng


class KernelContract:
    """`case` gives a kernel for `y` (None for the default), and rows in which `y` rises with `x`."""

    @pytest.fixture(scope="class")
    @classmethod
    def model(cls, case):
        kernel, rows = case
        return ck.Model(
            ck.Graph([(name, "y") for name in rows if name != "y"]), kernel and {"y": kernel}
        ).fit(rows)

    @pytest.fixture(scope="class")
    @classmethod
    def kernel(cls, model):
        return model.kernels["y"]

    def test_fitting_leaves_the_original_unbound(self, case, kernel):
        assert kernel.complete
        assert kernel.family.node.name == "y"
        assert not hasattr(case[0], "family")

    def test_the_same_seed_draws_the_same_values(self, model):
        pd.testing.assert_frame_equal(model.sample(50, seed=1), model.sample(50, seed=1))
        assert not model.sample(50, seed=1)["y"].equals(model.sample(50, seed=2)["y"])

    def test_samples_follow_the_parents_as_the_rows_did(self, case, model):
        rows, drawn = case[1], model.sample(6000)
        for side in (True, False):
            seen, made = (table["y"][(table["x"] > 0) == side].astype(float) for table in (rows, drawn))
            assert made.mean() == pytest.approx(seen.mean(), abs=0.2 * seen.std())

    def test_log_prob_is_the_law_that_sample_draws_from(self, model, kernel):
        if not kernel.has_density:
            pytest.skip("this kernel says that it has no density")

        def law(size):
            return kernel.law({name: np.repeat(model.rows[name][:1], size) for name in kernel.family.inputs})

        drawn = law(20_000).sample(20_000, np.random.default_rng(0))
        if len(np.unique(drawn)) < 500:
            values, times = np.unique(drawn, return_counts=True)
            np.testing.assert_allclose(np.exp(law(len(values)).log_prob(values)), times / 20_000, atol=0.015)
        else:
            grid = np.linspace(*np.quantile(drawn[drawn != 0], [0.2, 0.7]), 500)
            mass = np.trapezoid(np.exp(law(500).log_prob(grid)), grid)
            assert mass == pytest.approx(0.5 * np.mean(drawn != 0), abs=0.015)

    def test_it_can_be_carried_to_another_model(self, case, model, kernel):
        other = ck.Model(model.graph, {"y": kernel}).fit(case[1].assign(y=case[1]["y"].iloc[0]))
        query = ck.Query(ck.Mean("y"), do={name: case[1][name].iloc[0] for name in kernel.family.inputs})
        assert other.query(query, engine="pyro").value == model.query(query, engine="pyro").value

    def test_its_draws_vary_only_if_it_learned(self, model, kernel):
        draws = kernel.draws(2, np.random.default_rng(0))
        if draws is not None and kernel.has_density:
            first, second = (draw.law(model.rows.columns).log_prob(model.rows["y"]).sum() for draw in draws)
            assert (first != second) == bool(kernel.observations)

    def test_its_record_restores_it(self, model, kernel):
        if (record := kernel.record()) is None:
            pytest.skip("this kernel holds code")
        twin = type(kernel).restore(pickle.loads(pickle.dumps(record)), kernel.family)
        first, second = (k.law(model.rows.columns).log_prob(model.rows["y"]) for k in (kernel, twin))
        np.testing.assert_array_equal(first, second)

    def test_abduction_undoes_the_mechanism(self, model, kernel):
        if not isinstance(kernel, ck.Structural):
            pytest.skip("this kernel fixes no counterfactuals")
        rows = model.rows
        noise, _ = kernel.abduct(rows.columns, rows["y"], np.random.default_rng(0))
        np.testing.assert_allclose(kernel.forward(rows.columns, noise), rows["y"], atol=1e-3)

    def test_it_shows_itself(self, kernel):
        assert "for y" in repr(kernel)
        assert "for y" in kernel._repr_html_()
