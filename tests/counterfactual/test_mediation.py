import numpy as np
import pandas as pd
import pytest

import causalkit as ck
from tests.oracles.structural import Population


def interacting(seed, size=1500):
    """Direct 1 + 2 * E[M[X=0]] = 3, and indirect (1 + 2) * 2 = 6."""
    rng = np.random.default_rng(seed)
    z = rng.normal(size=size)
    x = (z + rng.logistic(size=size) > 0) * 1
    m = 1 + 2 * x + z + rng.normal(size=size)
    return pd.DataFrame({"Z": z, "X": x, "M": m, "Y": x + m + 2 * x * m + z + rng.normal(size=size)})


GRAPH = "X -> M -> Y; X -> Y; Z -> X; Z -> M; Z -> Y"


def test_every_mediator_counts():
    kernels = {
        "X": ck.Linear(sd=1),
        "A": ck.Linear({"X": 2}, sd=1),
        "B": ck.Linear({"X": 1}, sd=1),
        "Y": ck.Linear({"X": 1, "A": 3, "B": 5}, sd=1),
    }
    found = ck.mediation(
        ck.Model("X -> A -> Y; X -> B -> Y; X -> Y", kernels), "X", "Y", ["B", "A"], at={"A": 0, "B": 0}
    )
    wanted = {
        "total": 12,
        "direct": 1,
        "indirect": 11,
        "through A": 6,
        "through B": 5,
        "controlled direct": 1,
    }
    assert found.table["value"].to_dict() == pytest.approx(wanted)
    assert found.through["A"].value == pytest.approx(6)


@pytest.mark.parametrize(
    "graph",
    [
        ck.Graph(GRAPH),
        ck.Graph("X -> M -> Y; X -> Y; U -> X; U -> Z; Z -> M; Z -> Y", latent="U"),
        ck.Graph("X -> M -> Y; U -> X; U -> Y", latent="U"),
    ],
)
def test_tables_give_the_mediation_formula(graph):
    units = Population.random(np.random.default_rng(2), graph)
    found = ck.mediation(ck.Model(graph).fit(units.rows(), counts="n"), "X", ck.Event(Y=1), "M")
    nested, control = ck.World("Y", X=1, M=ck.World("M", X=0)), ck.World("Y", X=0)
    assert found.direct.value == pytest.approx(
        units.chance({nested: 1}) - units.chance({control: 1}), abs=1e-9
    )
    assert found.direct.value + found.indirect.value == pytest.approx(found.total.value)


@pytest.mark.parametrize(
    "graph",
    [
        ck.Graph("X -> M -> Y; X -> Y; U -> M; U -> Y", latent="U"),
        ck.Graph("X -> M -> Y; X -> Y; X -> L -> M; L -> Y"),
    ],
)
def test_natural_effects_are_refused_where_not_identified(graph):
    units = Population.random(np.random.default_rng(0), graph)
    found = ck.mediation(ck.Model(graph).fit(units.rows(), counts="n"), "X", "Y", "M")
    nested, control = ck.World("Y", X=1, M=ck.World("M", X=0)), ck.World("Y", X=0)
    low, high = found.direct.bounds
    assert found.total.identified and not found.direct.identified and not found.indirect.identified
    assert low <= units.chance({nested: 1}) - units.chance({control: 1}) <= high
    assert "can't tell" in repr(found) and found.plot().axes


def test_default_kernels_allow_for_an_interaction():
    found = ck.mediation(ck.Model(GRAPH).fit(interacting(0)), "X", "Y", "M")
    for answer, truth in ((found.direct, 3), (found.indirect, 6)):
        low, high = answer.interval
        assert low < truth < high < low + 1


def test_bad_requests_are_named(triangle):
    with pytest.raises(ck.QueryError, match="Z does not"):
        ck.mediation(triangle, "X", "Y", "Z")
    with pytest.raises(ck.QueryError, match="at="):
        ck.mediation(triangle, "Z", "Y", "X", at={"Y": 1})
    with pytest.raises(ck.QueryError, match="treated="):
        ck.causation(triangle, "X", ck.Event(Y=ck.Between(0)))


def test_a_weak_interaction_counts_whatever_the_shape_of_the_noise():
    rng = np.random.default_rng(0)
    x = rng.integers(2, size=2000)
    m = 2 * x + rng.normal(size=2000)
    data = pd.DataFrame({"X": x, "M": m, "Y": x + m + 0.05 * x * m + rng.exponential(size=2000) - 3})
    model = ck.Model("X -> M -> Y; X -> Y").fit(data)
    slope = np.polyfit(m[x == 1], data["Y"][x == 1], 1)[0]
    assert model.query("E[Y[X=1, M=4]] - E[Y[X=1, M=M[X=0]]]").value == pytest.approx(
        slope * (4 - m[x == 0].mean()), abs=0.02
    )


def test_no_mediator_is_an_error_that_offers_some(triangle):
    with pytest.raises(ck.QueryError, match=r"none was named\. Choose among X"):
        ck.mediation(triangle, "Z", "Y", [])


def test_the_arms_share_a_curve_and_keep_their_own_slopes():
    rng = np.random.default_rng(0)
    x = rng.integers(2, size=1000)
    m = 2 * x + rng.normal(size=1000)
    y = x + 0.05 * x * m + m**2 + rng.normal(size=1000)
    model = ck.Model("X -> M -> Y; X -> Y").fit(pd.DataFrame({"X": x, "M": m, "Y": y}))
    weights = np.linalg.lstsq(np.column_stack([x**0, x, m, x * m, m**2]), y)[0]
    found = [model.query(f"E[Y[X=1, M={m}]] - E[Y[X=0, M={m}] | X=0]").value for m in (0, 2)]
    assert found[1] - found[0] == pytest.approx(2 * weights[3])
