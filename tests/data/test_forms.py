"""The same answer however a table is stored."""

from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import causalkit as ck
from causalkit.data import read

GRAPH = "town -> dose -> cured <- town"
NODES = ["town", "dose", "cured"]


def trial(gaps):
    rng = np.random.default_rng(0)
    town = rng.choice(["small", "big"], 600)
    dose = rng.binomial(2, np.where(town == "big", 0.6, 0.4))
    table = pd.DataFrame({"town": town, "dose": dose, "cured": rng.random(600) < 0.2 + 0.25 * dose})
    return table.mask(np.eye(600, 3, dtype=bool)) if gaps else table


def arrow_dictionary(table):
    labels = pa.array(table["town"]).dictionary_encode()
    return table.assign(town=pd.arrays.ArrowExtensionArray(labels))


FORMS = {
    "objects": lambda t: t.astype(object),
    "categoricals": lambda t: t.astype("category"),
    "reordered categories": lambda t: t.assign(town=pd.Categorical(t["town"], ["small", "big"])),
    "nullable": lambda t: t.astype({"town": "string", "dose": "Int8", "cured": "boolean"}),
    "nullable floats": lambda t: t.astype({"dose": "Float64"}),
    "arrow types": lambda t: t.convert_dtypes(dtype_backend="pyarrow"),
    "arrow dictionary": arrow_dictionary,
    "floats": lambda t: t.astype({"dose": "float32"}),
    "decimals": lambda t: t.assign(dose=t["dose"].map(Decimal, na_action="ignore")),
    "sparse": lambda t: t.astype({"dose": pd.SparseDtype(float, 0)}),
    "blank text": lambda t: t.assign(town=t["town"].fillna(" ")),
    "repeated index": lambda t: t.set_axis([7] * len(t)),
    "two-level index": lambda t: t.set_axis(pd.MultiIndex.from_product([range(200), list("abc")])),
    "empty rows": lambda t: t.reindex(range(-5, 620)),
    "unused columns": lambda t: pd.concat([t, *[pd.Series(np.inf, t.index, name="junk")] * 2], axis=1),
    "dict": lambda t: {name: column.to_numpy() for name, column in t.items()},
    "polars": pl.from_pandas,
    "polars categorical": lambda t: pl.from_pandas(t).cast({"town": pl.Categorical}),
    "polars enum": lambda t: pl.from_pandas(t).cast({"town": pl.Enum(["small", "big"])}),
    "arrow": pa.Table.from_pandas,
}


@pytest.mark.parametrize("gaps", [False, True])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_answer(form, gaps):
    plain, other = (ck.Model(GRAPH).fit(table) for table in (trial(gaps), FORMS[form](trial(gaps))))
    query = "P(cured=True | do(dose=2))"
    assert other.query(query).value == pytest.approx(plain.query(query).value, abs=1e-9)
    assert other.rows.total == 600
    for node in NODES:
        assert sorted(map(repr, other.schema[node].states)) == sorted(map(repr, plain.schema[node].states))


def test_the_answer_is_the_adjustment_formula():
    table = trial(False)
    rates = table[table["dose"] == 2].groupby("town")["cured"].mean()
    answer = ck.Model(GRAPH).fit(table).query("P(cured=True | do(dose=2))")
    assert answer.value == pytest.approx(rates @ table["town"].value_counts(normalize=True))


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int64", "uint64", "float64", "Int64", "object"])
@pytest.mark.parametrize("levels", [[0, 1], [3, 9, 100], [1, 2, 3]])
def test_whole_numbers_keep_their_values(dtype, levels):
    values = [levels[-1]] * 20_000 + levels
    rows = read({"x": pd.Series(values, dtype=dtype)})
    assert rows.schema["x"].states == tuple(levels)
    assert rows.numbers("x").tolist() == values


@pytest.mark.parametrize(
    "values", [np.array([-128, 127], "int8"), np.array([2**62, 2**62 + 1]), [-(2**40), 0]]
)
def test_extreme_whole_numbers_do_not_wrap(values):
    assert read({"x": values}).to_frame()["x"].tolist() == list(values)


def test_an_eleventh_value_makes_a_column_continuous_wherever_it_comes():
    ten = [*range(10)] * 500
    assert read({"x": ten}).schema["x"].discrete
    assert str(read({"x": [*ten, 10]}).schema["x"]) == "continuous (count)"
    assert str(read({"x": [*ten, -0.5]}).schema["x"]) == "continuous"


def test_categories_keep_their_order_and_their_unused_states():
    column = pd.Categorical(["hi", "lo"], ["lo", "mid", "hi"], ordered=True)
    assert read({"x": column}).schema["x"].states == ("lo", "mid", "hi")


def test_categories_may_be_numbers_as_text():
    assert read({"x": pd.Categorical(["0", "1"])}).schema["x"].states == ("0", "1")


@pytest.mark.parametrize("values", [["0", "1"], [0, 1], [0.0, 1.0]])
def test_declared_text_states_match_what_prints_as_them(values):
    model = ck.Model("x", {"x": ck.Table(states=["1", "0"])}).fit({"x": [*values, values[1]]})
    assert model.query("P(x=1)").value == pytest.approx(2 / 3)


def test_the_model_keeps_its_own_copy_and_leaves_the_users_alone():
    x, y, counts = np.array([0.5, 1.5, 2.0]), np.array([0, 1, 1], dtype=np.int32), np.ones(3)
    rows = read({"x": x, "y": y}, counts=counts)
    x[:], y[:], counts[:] = 9, 9, 9
    assert (rows["x"].tolist(), rows["y"].tolist(), rows.total) == ([0.5, 1.5, 2.0], [0, 1, 1], 3)


def test_an_empty_row_needs_no_count():
    assert read(pd.DataFrame({"x": ["a", None, "b"], "n": [2, None, 3]}), counts="n").total == 5


@pytest.mark.parametrize("length", [200_000, 200_001])
def test_long_columns_are_counted_right(length):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.choice(list("cab"), length), "y": rng.integers(5, 12, length)})
    np.testing.assert_array_equal(read(table).tally(["x", "y"]), pd.crosstab(table["x"], table["y"]))
