"""Identified formulas, worked out on discrete rows."""

import numpy as np
import pandas as pd
import pytest

import causalkit as ck
from causalkit.engines import formula
from causalkit.graph.projection import with_latents
from causalkit.query.resolution import resolve
from tests.oracles.enumeration import enumerated, exact_rows, random_tables
from tests.oracles.formulas import random_question
from tests.oracles.graphs import random_admg

FRONT_DOOR = "X -> M -> Y; X <-> Y"
CONFOUNDED = "Z -> X -> Y; Z <-> Y"
NAPKIN = ck.Graph("W -> Z -> X -> Y; W <- U1 -> X; W <- U2 -> Y", latent=["U1", "U2"])


def napkin_tables():
    def coin(chance, *parents):
        ones = chance(*np.indices([2] * len(parents))) * np.ones([2] * len(parents))
        return ck.Table(np.stack([1 - ones, ones], axis=-1), parents=parents)

    return {
        "U1": coin(lambda: 0.5),
        "U2": coin(lambda: 0.5),
        "W": coin(lambda a, b: 0.1 + 0.4 * a + 0.4 * b, "U1", "U2"),
        "Z": coin(lambda w: 0.1 + 0.8 * w, "W"),
        "X": coin(lambda z, a: 0.1 + 0.6 * z + 0.2 * a, "Z", "U1"),
        "Y": coin(lambda x, b: 0.1 + 0.2 * x + 0.6 * b, "X", "U2"),
    }


def fitted(graph, columns, rows):
    """The model of rows given with their counts last."""
    return ck.Model(graph).fit(pd.DataFrame(rows, columns=[*columns, "n"]), counts="n")


def test_the_napkin():
    rows, counts = exact_rows(napkin_tables(), NAPKIN)
    model = ck.Model(NAPKIN).fit(rows, counts=counts)
    assert model.query(ck.Query({"Y": 1}, do=pd.DataFrame({"X": [0, 1]}))).value.tolist() == pytest.approx(
        [0.4, 0.6]
    )
    assert model.query("P(Y=1 | X=0)").value == pytest.approx(0.3424, abs=5e-5)
    assert model.query(ck.Effect("X", "Y")).value == pytest.approx(0.2)
    assert model.query("P(Y=1 | do(X=1)) / P(Y=1 | do(X=0))").value == pytest.approx(1.5)


@pytest.mark.parametrize(
    ("graph", "expected"),
    [
        ("iq -- ses; sex -> pe; iq -> pe; ses -> pe; iq -> cp; ses -> cp; pe -> cp", [0.095053, 0.484173]),
        (
            "sex o-> pe; pe -> cp; iq o-o ses; iq <-> pe; ses <-> pe; iq <-> cp; ses <-> cp",
            [0.062840, 0.572389],
        ),
        (
            "sex o-> pe; pe -> cp; ses o-> iq; ses o-> pe; ses -> cp; iq <-> pe; iq <-> cp",
            [0.080204, 0.515944],
        ),
    ],
)
def test_college_plans(graph, expected):
    model = ck.Model(graph).fit(ck.datasets.load("college_plans"))
    values = [model.query(f"P(cp=yes | do(pe={level}))").value for level in ("low", "high")]
    assert values == pytest.approx(expected, abs=1e-6)
    assert not model.query("P(iq | do(ses=high))").identified


def test_random_questions_get_the_truth_or_bounds_that_hold_it():
    rng, identified = np.random.default_rng(0), 0
    for _ in range(70):
        graph = with_latents(random_admg(rng, 5, 0.55, 0.2))
        tables, (y, x, w) = (
            random_tables(rng, graph, 3 if len(graph.nodes) < 8 else 2),
            random_question(rng, graph),
        )
        do, given = dict.fromkeys(x, 1), {node: {0, 1} if rng.random() < 0.5 else 1 for node in w}
        rows, counts = exact_rows(tables, graph)
        answer = ck.Model(graph).fit(rows, counts=counts).query(ck.Query(y, do=do, given=given))
        truth = enumerated(tables, list(y), do, given).to_numpy()
        low, high = (answer.value, answer.value) if answer.identified else answer.bounds
        assert np.all(low.to_numpy() - 1e-7 <= truth) and np.all(truth <= high.to_numpy() + 1e-7)
        identified += answer.identified
    assert 20 < identified < 55


def test_a_target_that_is_set_has_that_value():
    model = fitted(CONFOUNDED, "ZXY", [(0, 0, 0, 9), (0, 1, 1, 9), (1, 0, 1, 9), (1, 1, 1, 9)])
    assert model.query("P(X | do(X=1))").value.tolist() == [0, 1]
    assert model.query("P(X=0, Y=1 | do(X=0))").value == pytest.approx(0.5)


def test_a_front_door_with_no_overlap_is_refused():
    model = fitted(FRONT_DOOR, "XMY", [(0, 0, 0, 40), (0, 0, 1, 20), (1, 1, 0, 10), (1, 1, 1, 30)])
    answer = model.query("P(Y=1 | do(X=1))")
    assert (answer.identified, answer.code, answer.diagnostics["unseen"]) == (False, "data", 0.6)
    assert "overlap" in answer.reason and "X and M" in answer.reason
    assert answer.bounds == pytest.approx((0.3, 0.9))
    assert model.query(ck.Effect("X", "Y")).bounds == pytest.approx((-0.3, 0.7))


def test_the_side_quest_mediator_has_no_overlap(shared):
    rows = pd.read_csv(shared / "data/tables/sidequests_and_purchases_full_mediator.csv")
    x, m, y = "Side-quest Engagement", "Won Items", "In-game Purchases"
    model = ck.Model(ck.Graph([(x, m), (m, y), ("guild", x), ("guild", y)], latent="guild")).fit(rows)
    answer = model.query(ck.Effect(x, y, treated="high", control="low"))
    assert (answer.identified, answer.code) == (False, "data") and "overlap" in answer.reason


def test_a_small_unseen_share_is_uniform_and_reported():
    model = fitted(CONFOUNDED, "ZXY", [(0, 0, 0, 48), (0, 1, 1, 48), (1, 0, 0, 4)])
    answer = model.query("P(Y=1 | do(X=1))")
    assert (answer.value, answer.diagnostics["unseen"]) == pytest.approx((0.98, 0.04))


def test_two_rows_are_not_certain():
    model = fitted(CONFOUNDED, "ZXY", [(0, 0, 0, 99), (0, 1, 1, 2), (1, 0, 0, 1), (1, 1, 1, 2)])
    answer = model.query("P(Y=1 | do(X=1))")
    assert answer.value == 1 and answer.interval[0] < 0.5 and "under 5 rows" in answer.flags[0]
    assert model.query("P(Y=1 | do(X=1))").interval == answer.interval


def test_the_interval_of_an_effect_is_as_wide_as_its_sampling_error():
    rows, chances = exact_rows(napkin_tables(), NAPKIN, total=1)
    rng, model = np.random.default_rng(0), ck.Model(NAPKIN)
    answers = [
        model.fit(rows, counts=rng.multinomial(4000, chances)).query(ck.Effect("X", "Y")) for _ in range(60)
    ]
    widths = [np.ptp(answer.interval) for answer in answers[:5]]
    assert np.mean(widths) == pytest.approx(2 * 1.96 * np.std([answer.value for answer in answers]), rel=0.25)


def test_two_different_questions_share_their_sampling_error():
    model = fitted(
        "Z -> X; X <-> Y", "ZXY", [(z, x, y, 250 + 100 * (z == x)) for z, x, y in np.ndindex(2, 2, 2)]
    )
    whole, half = (
        np.ptp(model.query(f"P(X=1 | do(Z=1)) - {other}").interval)
        for other in ("P(X=1 | do(Z=0))", "P(X=1)")
    )
    assert half == pytest.approx(whole / 2, rel=0.15)


def test_impossible_evidence_is_an_error():
    rows = [(0, 0, 0, 0, 30), (0, 1, 1, 1, 30), (1, 0, 0, 0, 30), (1, 1, 0, 0, 15), (1, 1, 1, 1, 15)]
    model = fitted(CONFOUNDED + "; Y -> D", "ZXYD", rows)
    for query in ("P(X | Y=0, D=1)", "P(Z | do(X=0), D=1)", "P(Y | do(X=0), X=1)"):
        with pytest.raises(ck.ImpossibleEvidence):
            model.query(query)
    assert model.query("P(Y=1 | do(X=1), D=1)").value == 1


def test_incomplete_rows_are_used():
    """Whether B is missing depends on A, so the complete rows alone would give 0.3."""
    model = fitted("A <-> B", "AB", [(0, 0, 40), (0, 1, 10), (1, 0, 2), (1, 1, 8), (1, None, 40)])
    answer = model.query("P(B=1)")
    assert answer.value == pytest.approx(0.5) and answer.diagnostics["rows_used"] == 100
    low, high = answer.interval
    assert 0.25 < high - low < 0.4  # A binomial interval on 100 rows would be 0.2 wide.


def test_an_arm_whose_outcomes_are_all_missing_is_refused():
    model = fitted(
        CONFOUNDED,
        "ZXY",
        [(z, 0, y, 25) for z in (0, 1) for y in (0, 1)] + [(0, 1, None, 50), (1, 1, None, 50)],
    )
    assert model.query("P(Y=1 | do(X=1))").code == "data"
    assert model.query("P(Y=1 | do(X=0))").value == pytest.approx(0.5)


def test_a_formula_too_wide_to_count_is_refused():
    names = [f"V{index}" for index in range(30)]
    edges = [("X", "M"), ("M", "Y"), ("X", "<->", "Y"), *((name, node) for name in names for node in "XMY")]
    rows = pd.DataFrame(np.random.default_rng(0).integers(2, size=(200, 33)), columns=[*names, *"XMY"])
    answer = ck.Model(ck.Graph(edges)).fit(rows).query("P(Y=1 | do(X=1))")
    assert answer.code == "data" and answer.bounds[1] - answer.bounds[0] == pytest.approx(1 - rows.X.mean())


@pytest.mark.parametrize("edges", ["U -> Z -> X -> Y <- U", "U -> X -> Z -> Y <- U", "Z <- U -> X; U -> Y"])
def test_an_effect_among_the_treated(edges):
    graph = ck.Graph(edges, latent="U")
    tables = random_tables(np.random.default_rng(0), graph)
    rows, counts = exact_rows(tables, graph)
    model, query = ck.Model(graph).fit(rows, counts=counts), ck.Query({"Y": 1}, do={"X": 0}, factual={"X": 1})
    hidden = enumerated(tables, "U", given={"X": 1})
    truth = sum(chance * enumerated(tables, "Y", {"X": 0}, {"U": u})[1] for u, chance in hidden.items())
    answer = formula.answer(model.task(resolve(query, model)), ck.identify(graph, "P(Y | do(X))"))
    assert answer.value == pytest.approx(truth) and answer.estimand == ck.identify(graph, query).formula
