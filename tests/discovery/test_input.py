import numpy as np
import pandas as pd
import pytest

import causalkit as ck
from tests.oracles.discovery import linear_data

COLLIDER = ck.Graph("A -> C <- B")


@pytest.fixture
def data():
    return linear_data(COLLIDER, 2000)


def test_missing_cells_are_handled_test_by_test(data):
    gappy = data.mask(np.random.default_rng(0).random(data.shape) < 0.2)
    assert ck.discover(gappy) == COLLIDER.cpdag()


def test_missing_is_no_category():
    cells = pd.DataFrame({"A": [0, 0, 1, 1, None], "B": [0, 1, 0, 1, None]})
    assert not ck.discover(cells, counts=[25, 25, 25, 25, 20]).edges


def test_columns_that_never_meet_stay_joined(data):
    data.loc[:999, "A"] = data.loc[1000:, "B"] = np.nan
    assert "no rows could test them: A with B" in ck.discover(data).notes[0]


@pytest.mark.parametrize("method", ["ges", "boss", "lingam", "hill-climb"])
def test_other_methods_refuse_missing_cells_by_name(data, method):
    data.loc[3, "B"] = np.nan
    with pytest.raises(ck.DataError, match=f"{method}.*missing cells in B"):
        ck.discover(data, method)


@pytest.mark.parametrize("method", ["pc", "boss"])
def test_a_constant_column_is_named_and_left_alone(data, method):
    with pytest.warns(UserWarning, match="Constant.*: K"):
        found = ck.discover(data.assign(K=3.5), method)
    assert found == ck.Graph("A -> C <- B; K").cpdag() and "K" in found.notes[0]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"K": lambda d: d.A}, "A and K are duplicates"),
        ({"J": lambda d: d.A > 0, "K": lambda d: np.where(d.A > 0, "up", "down")}, "J and K are duplicates"),
        ({"K": lambda d: d.A + 2 * d.B}, "A, B and K are collinear"),
        ({"K": lambda d: d.index + 1000}, "K looks like an identifier"),
        ({"K": lambda d: [f"user {i}" for i in d.index]}, "K .* an identifier"),
    ],
)
def test_misleading_columns_are_named(data, columns, message):
    with pytest.raises(ck.DataError, match=message):
        ck.discover(data.assign(**columns))


def test_a_logical_gate_keeps_the_edge_to_its_effect():
    a, b, flipped = np.indices((2, 2, 2), dtype=bool).reshape(3, -1)
    found = ck.discover(
        {"A": a, "B": b, "OR": a | b, "Y": (a | b) ^ flipped}, counts=np.where(flipped, 50, 450)
    )
    assert found == ck.Graph("A -> OR <- B; OR -> Y").cpdag()


def test_columns_that_never_vary_in_the_same_stratum_are_separated():
    cells = {"age": ["young", "young", "old", "old"], "student": [0, 1, 0, 0], "retired": [0, 0, 0, 1]}
    assert ck.discover(cells, counts=[200] * 4) == ck.Graph("student -- age -- retired")


def test_a_stated_type_keeps_a_column_that_counts(data):
    assert "year" in ck.discover(data.assign(year=data.index), types={"year": "continuous"})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "bos"}, "Did you mean 'boss'"),
        ({"alpha": 5}, "between 0 and 1"),
        ({"depth": -1}, "0 or more"),
        ({"test": "chi-square"}, "needs discrete columns"),
        ({"score": "bic"}, "cannot use score="),
        ({"method": "boss", "score": "bdeu"}, "needs discrete columns"),
        ({"method": "boss", "penalty": 0}, "positive"),
        ({"required": [("A", "c")]}, "Did you mean 'C'"),
        ({"required": "A -- B"}, "pairs"),
        ({"required": "A -> B; B -> A"}, "cycle"),
        ({"required": "A -> B", "forbidden": "A -> B"}, "forbidden= rules it out"),
        ({"required": "A -> B", "tiers": ["B", "A"]}, "tiers= rules it out"),
        ({"tiers": [["A"], ["A"]]}, "A is in two tiers"),
    ],
)
def test_bad_options(data, options, message):
    with pytest.raises(ck.CausalKitError, match=message):
        ck.discover(data, **options)
