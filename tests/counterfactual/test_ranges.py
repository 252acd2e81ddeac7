import numpy as np
import pandas as pd
import pytest

import causalkit as ck
from causalkit.counterfactual import cells

HIGH = ck.Event(Y=ck.Between(1, closed="neither"))


@pytest.fixture(scope="module")
def units():
    rng = np.random.default_rng(0)
    z, noise = rng.normal(size=(2, 20_000))
    x = (z + rng.logistic(size=len(z)) > 0) * 1
    return pd.DataFrame({"Z": z, "X": x, "Y": z + x + noise, "y0": z + noise, "y1": z + 1 + noise})


def test_every_number_is_in_one_cell_and_every_range_is_a_union_of_cells():
    ranges = [ck.Between(0, closed="neither"), ck.Between(0, 2), ck.Between(high=2, closed="neither")]
    parts, numbers = cells.partition(ranges), np.arange(-2, 4, 0.5)
    member = np.array([cell.holds(numbers) for cell in parts])
    assert (member.sum(axis=0) == 1).all()
    for seen in ranges:
        assert (seen.holds(cells.inside(parts))[member.argmax(axis=0)] == seen.holds(numbers)).all()


def test_a_range_of_a_continuous_outcome_has_the_bounds_of_tian_and_pearl(units):
    model = ck.Model("Z -> X -> Y <- Z").fit(units)
    treated = units[units["X"] == 1]
    least = 1 - (treated["y0"] > 1).mean() / (treated["y1"] > 1).mean()
    assert ck.causation(model, "X", HIGH).necessity.bounds == pytest.approx((least, 1), abs=0.03)
    assert model.query("P(Y[X=1] > 0 | X=0, Y > 50)").bounds == (0, 1)


def test_an_experiment_and_monotonicity_close_them(units):
    x = np.arange(len(units)) % 2
    trial = units.assign(X=x, Y=np.where(x, units["y1"], units["y0"]), randomised=True)
    rows = pd.concat([units.assign(randomised=False), trial])
    model = ck.Model("X -> Y; X <-> Y").fit(rows, intervened={"X": "randomised"})
    found = model.query("P(Y[X=1] > 1, Y[X=0] <= 1)", assume="monotonicity")
    assert found.value == pytest.approx(((units["y1"] > 1) & (units["y0"] <= 1)).mean(), abs=0.02)
    assert any("experiment set X at random" in line for line in found.assumptions)


def test_an_empty_cell_costs_one_probability_of_causation_and_flags_bounds_that_meet():
    rows = pd.DataFrame({"X": [0, 0, 1], "Y": [0, 1, 0], "n": [80, 20, 50]})
    found = ck.causation(ck.Model("X -> Y").fit(rows, counts="n"), "X", "Y")
    assert "impossible" in found.necessity.reason
    assert found.both.bounds == (0, 0) and "chance of this sample" in found.both.flags[0]
    assert "can't tell" in repr(found) and found.plot().axes


def test_a_spread_that_varies_is_not_called_additive(units):
    rows = units.assign(Y=units["Z"] + (1 + 2 * units["X"]) * (units["y0"] - units["Z"])).head(3000)
    found = ck.Model("Z -> X -> Y <- Z").fit(rows).query("E[Y[X=1] | Z=0, X=0, Y=1]", assume="additive noise")
    assert found.value == pytest.approx(3, abs=0.3)
    assert "standard deviations" in found.assumptions[0]
