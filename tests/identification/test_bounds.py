"""What is still said when there is no number."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linprog

import causalkit as ck
from causalkit.graph.projection import with_latents
from tests.oracles.enumeration import enumerated, exact_rows, random_tables

BOW = "X -> Y; X <-> Y"
TRIAL = "Z -> X -> Y; X <-> Y"


def fitted(graph, columns, rows):
    return ck.Model(graph).fit(pd.DataFrame(rows, columns=[*columns, "n"]), counts="n")


def test_the_bow_gets_natural_bounds_and_no_number():
    model = fitted(BOW, "XY", [(0, 0, 40), (0, 1, 20), (1, 0, 10), (1, 1, 30)])
    answer = model.query("P(Y=1 | do(X=1))")
    assert (answer.identified, answer.code, answer.bounds) == (False, "graph", pytest.approx((0.3, 0.9)))
    assert model.query(ck.Effect("X", "Y")).bounds == pytest.approx((-0.3, 0.7))
    assert "<svg" in answer._repr_html_()
    with pytest.raises(ck.NotIdentified, match="experiment"):
        _ = answer.value


def test_a_policy_has_natural_bounds_too():
    model = fitted(BOW + "; W", "WXY", [(0, 0, 0, 40), (0, 1, 1, 10), (1, 0, 1, 20), (1, 1, 1, 30)])
    coin, copy = {0: 0.5, 1: 0.5}, ck.Policy(lambda inputs: inputs["W"], "W")
    assert model.query(ck.Query({"Y": 1}, do={"X": coin})).bounds == pytest.approx((0.3, 0.8))
    assert model.query(ck.Query({"Y": 1}, do={"X": copy})).bounds == pytest.approx((0.3, 0.6))


def test_an_empty_cell_might_hold_anything():
    model = fitted(BOW, "XY", [(0, 0, 40), (1, 0, 10), (1, 1, 30), (1, None, 15), (None, 1, 5)])
    assert model.query("P(Y=1 | do(X=1))").bounds == pytest.approx((0.3, 0.9))


def test_a_continuous_outcome_has_bounds_on_an_event_but_not_on_its_mean():
    model = ck.Model(BOW).fit(pd.DataFrame({"X": [0, 1] * 50, "Y": np.arange(100) + 0.5}))
    assert model.query("P(Y > 80 | do(X=1))").bounds == pytest.approx((0.1, 0.6))
    assert model.query("E[Y | do(X=1)]").bounds is None


def test_the_vitamin_a_trial():
    """Balke and Pearl (1997) give -0.1946 and 0.0054."""
    rows = [(0, 0, 0, 74), (0, 0, 1, 11514), (1, 0, 0, 34), (1, 0, 1, 2385), (1, 1, 0, 12), (1, 1, 1, 9663)]
    answer = fitted(TRIAL, "ZXY", rows).query(ck.Effect("X", "Y"))
    assert answer.bounds == pytest.approx((-0.1946, 0.0054), abs=5e-5)
    assert 'method="iv"' in answer.reason


def extremes_over_response_types(chances, worth):
    """The linear program with a type for every pair of functions from Z to X and from X to Y."""
    levels, arms, outcomes = chances.shape
    types = list(product(product(range(arms), repeat=levels), product(range(outcomes), repeat=arms)))
    shows = [
        [takes[z] == x and gets[x] == y for takes, gets in types] for z, x, y in np.ndindex(chances.shape)
    ]
    gains = np.array([worth(gets) for _, gets in types], dtype=float)
    return [sign * linprog(sign * gains, A_eq=shows, b_eq=chances.ravel()).fun for sign in (1, -1)]


def test_bounds_with_an_instrument_are_sharp():
    rng, graph = np.random.default_rng(0), with_latents(ck.Graph(TRIAL))
    for _ in range(12):
        rows, counts = exact_rows(random_tables(rng, graph), graph)
        table = counts.reshape(rows.nunique())
        chances, model = (
            table / table.sum(axis=(1, 2), keepdims=True),
            ck.Model(graph).fit(rows, counts=counts),
        )
        effect = model.query(ck.Effect("X", "Y", treated=0, control=1))
        assert effect.bounds == pytest.approx(extremes_over_response_types(chances, lambda y: y[0] - y[1]))
        low, high = model.query("P(Y | do(X=1))").bounds
        assert [low[1], high[1]] == pytest.approx(extremes_over_response_types(chances, lambda y: y[1] == 1))


def test_conditional_instruments_narrow_the_bounds_and_keep_the_truth():
    rng = np.random.default_rng(1)
    graph = with_latents(ck.Graph(TRIAL + "; Z <- W -> Y; V -> X"))
    for given in ({}, {"W": 1}, {"Z": 0}, {"W": {0, 1}}) * 3:
        tables = random_tables(rng, graph)
        rows, counts = exact_rows(tables, graph)
        query = ck.Query({"Y": 1}, do={"X": 1}, given=given)
        low, high = ck.Model(graph).fit(rows, counts=counts).query(query).bounds
        uninformed = ck.Graph([*graph.edges, ("Z", "Y"), ("V", "Y")], latent=graph.latent)
        least, most = ck.Model(uninformed).fit(rows, counts=counts).query(query).bounds
        assert least - 1e-9 <= low <= enumerated(tables, "Y", {"X": 1}, given)[1] <= high <= most + 1e-9
        assert high - low < most - least


def test_evidence_that_another_action_changes_keeps_the_bounds_valid():
    """Everyone is treated, and Y copies W, which copies A. So under do(A=0), Y is 0."""
    model = fitted(TRIAL + "; A -> W -> Y", "ZXAWY", [(z, 1, a, a, a, 50) for z in (0, 1) for a in (0, 1)])
    assert model.query("P(Y=1 | do(X=1, A=0), W in {0, 1})").bounds == (0, 0.5)


def test_counts_that_refute_the_instrument_fall_back_and_say_so():
    answer = fitted(TRIAL, "ZXY", [(0, 0, 0, 45), (0, 1, 1, 5), (1, 0, 1, 45), (1, 1, 0, 5)]).query(
        "P(Y=1 | do(X=0))"
    )
    assert answer.bounds == pytest.approx((0.45, 0.55)) and "instrumental inequalities" in answer.flags[0]


def test_one_row_at_a_level_pins_nothing_down():
    rows = [(0, 0, 0, 30), (0, 0, 1, 30), (0, 1, 0, 20), (0, 1, 1, 19), (1, 1, 1, 1)]
    low, high = fitted(TRIAL, "ZXY", rows).query("P(Y=1 | do(X=1))").bounds
    assert high - low > 0.5


def test_possible_effects_are_those_of_the_members():
    rng, dag = np.random.default_rng(2), ck.Graph("A -> X -> Y; A -> Y; Y -> B")
    rows, counts = exact_rows(random_tables(rng, dag), dag)
    effect = ck.Effect("X", "B", treated=1, control=0)
    answer = ck.Model(dag.cpdag()).fit(rows, counts=counts).query(effect)
    each = {
        round(ck.Model(m).fit(rows, counts=counts).query(effect).value, 9) + 0 for m in dag.cpdag().dags()
    }
    possible = answer.diagnostics["possible_effects"]["value"]
    assert set(possible.round(9)) == each and len(possible) == 3 and possible["Y -> X"] == 0
    assert not answer.identified and answer.bounds == pytest.approx((min(each), max(each)), abs=1e-9)


def test_agreement_is_decided_on_the_graph_not_on_the_numbers():
    answer = fitted("X -- Y", "XY", [(x, y, 25) for x in (0, 1) for y in (0, 1)]).query("P(Y=1 | do(X=1))")
    assert not answer.identified and answer.bounds == (0.5, 0.5)
