"""What cannot be read without guessing is refused, by name and with the fix."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import causalkit as ck
from causalkit.data import read

AMOUNTS = [f"{n * 1.37:.2f}" for n in range(40)]
DOUBTFUL = {
    "numbers as text": (["1", "2", "3"], "pd.to_numeric"),
    "decimals as text": (AMOUNTS, "pd.to_numeric"),
    "decimal commas": (["1,5", "2,25"], "decimal=','"),
    "grouped digits": (["1,200.5", "900"], "thousands=','"),
    "money": (["$12", "$15.50"], "only the digits"),
    "percentages": (["12%", "15 %"], "only the digits"),
    "a word for a gap": (["1", "2", "?"], "'?'"),
    "a slip among numbers": ([*AMOUNTS, "about 5"], "'about 5'"),
    "numbers and text mixed": ([1.5, 2, "3"], "pd.to_numeric"),
    "case": (["Yes", "yes", "no"], "'Yes' and 'yes'"),
    "spaces": (["yes", "yes ", "no"], "'yes' and 'yes '"),
    "inner spaces": (["New York", "New\xa0York"], "spell them alike"),
    "invisible spaces": (["yes", "\u200byes"], "spell them alike"),
    "accents spelt two ways": (["caf\xe9", "cafe\u0301"], r"\u0301"),
    "a full stop": (["yes", "yes."], "spell them alike"),
    "twin categories": (pd.Categorical(["A", "a"]), "spell them alike"),
    "booleans and text mixed": ([True, "True", False], "spell them alike"),
    "gaps made text": (["yes", "nan"], "replace('nan', None)"),
    "keys": ([f"user{n}" for n in range(50)], "identifier"),
    "row numbers": (np.arange(50)[::-1] + 1001, "identifier"),
    "timestamps": (pd.date_range("2024-01-01", periods=3, tz="UTC"), "dates"),
    "date objects": ([datetime.date(2024, 1, 1), datetime.date(2024, 1, 2)], "dates"),
    "periods": (pd.period_range("2024-01", periods=3, freq="M"), "dates"),
    "durations": (pd.to_timedelta([1, 2], "D"), "dates or times"),
    "ISO dates": (["2024-01-01", "2024-01-02T10:00"], "dates"),
    "local dates": (["01/02/2024", "3.4.2024", "5 March 2024"], "dates"),
}
UNREADABLE = {
    "infinity": ([1.5, np.inf], "infinite"),
    "infinity among levels": ([0, 1, -np.inf], "infinite"),
    "infinity in an array": (np.full((2, 3), np.inf), "infinite"),
    "nothing": ([None, None], "latent="),
    "no numbers": ([np.nan, np.nan], "latent="),
    "lists": (pd.Series([[1], [2]]), "one number or label"),
    "complex numbers": ([1j, 2j], "complex"),
    "one value": (3, "for each row"),
    "one word": ("abc", "for each row"),
}


@pytest.mark.parametrize("case", [*DOUBTFUL, *UNREADABLE])
def test_the_message_names_the_column_and_the_fix(case):
    values, fix = (DOUBTFUL | UNREADABLE)[case]
    with pytest.raises(ck.DataError, match="Column dose") as caught:
        ck.Model("dose").fit({"dose": values})
    assert fix in str(caught.value)


@pytest.mark.parametrize("case", DOUBTFUL)
def test_a_stated_type_settles_the_doubt(case):
    values, _ = DOUBTFUL[case]
    assert read({"x": values}, types={"x": "discrete"}).schema["x"].size == len(set(values))


@pytest.mark.parametrize(
    "labels",
    [
        ["A+", "A-", "A"],
        ["NA", "EU"],
        ["1", "2", "3+"],
        ["18-24", "25-34"],
        ["<5", ">5"],
        ["None", "some"],
        ["May"],
    ],
)
def test_ordinary_labels_pass(labels):
    assert set(read({"x": labels}).schema["x"].states) == set(labels)


def test_an_identifier_is_known_by_its_name_too():
    numbers = np.arange(0, 300, 7).repeat(2)
    for name in ("id", "store_id", "patientID", "Unnamed: 0"):
        with pytest.raises(ck.DataError, match="identifier"):
            read({name: numbers})
    assert read({"paid": numbers, "valid": numbers}).schema["paid"].type == "continuous"


def test_a_table_of_counts_may_name_each_label_once():
    assert read({"x": [f"town {n}" for n in range(50)]}, counts=np.full(50, 9)).total == 450


def test_text_becomes_numbers_only_on_request_and_only_if_it_reads_one_way():
    assert read({"x": ["1.5", " 2"]}, types={"x": "continuous"})["x"].tolist() == [1.5, 2]
    with pytest.raises(ck.DataError, match="commas"):
        read({"x": ["1,5", "2"]}, types={"x": "continuous"})
    with pytest.raises(ck.DataError, match="as text"):
        ck.Model("x", {"x": ck.Linear()}).fit({"x": ["1.5", "2", "4"]})


def test_choosing_a_table_does_not_excuse_twins():
    with pytest.raises(ck.DataError, match="'Yes' and 'yes'"):
        ck.Model("x", {"x": ck.Table()}).fit({"x": ["Yes", "yes"]})


TABLE = pd.DataFrame({"x": ["a", "b"], "n": [2, -1]})


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (TABLE[["x", "x"]], {}, "2 columns are named 'x'"),
        (pa.table([["a"], ["b"]], names=["x", "x"]), {}, "repeated column name"),
        (TABLE, {"counts": "n"}, "column n holds -1 in row 1"),
        (TABLE, {"counts": [1, np.nan]}, "0 or more"),
        (TABLE, {"counts": "x"}, "0 or more"),
        (TABLE, {"counts": [0, 0]}, "no rows"),
        (TABLE, {"counts": [1]}, "each of the 2 rows"),
        (TABLE, {"counts": "m"}, "Unknown column in counts="),
        (TABLE, {"counts": pd.Series([1, 2], index=[1, 0])}, "another order"),
        (TABLE, {"clusters": ["a", None]}, "row 1 has none"),
        (TABLE, {"types": {"x": "categorical"}}, "Unknown type for x"),
        (TABLE.iloc[:0], {}, "no rows"),
        (pl.from_pandas(TABLE.iloc[:0]), {}, "no rows"),
        (TABLE.set_index("x"), {}, "reset_index"),
        (TABLE.rename(columns=str.upper), {}, "Did you mean 'X'"),
        ("table.csv", {}, "read_table"),
        (np.zeros((2, 2)), {}, "not ndarray"),
        (TABLE["x"], {}, "not Series"),
    ],
)
def test_faults_of_the_whole_table(data, options, message):
    with pytest.raises(ck.DataError, match=message):
        ck.Model("x").fit(data, **options)


def test_columns_of_unequal_length():
    with pytest.raises(ck.DataError, match="x has 2 and y has 1"):
        read({"x": [0, 1], "y": [0]})


def test_years_in_a_row_are_no_identifier():
    rows = read({"YEAR": np.arange(1950, 2010), "study_day": np.arange(60)})
    assert [variable.type for variable in rows.schema.values()] == ["continuous"] * 2


def test_reordered_series_are_refused_wherever_they_stand_in_a_dict():
    series = pd.Series([0, 0, 1])
    with pytest.raises(ck.DataError, match="in another order"):
        read({"a": [1, 2, 3], "b": series, "c": series[::-1]})
