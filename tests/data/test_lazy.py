"""Lazy frames are counted by their engine, and give what the same rows give in memory."""

import dask
import dask.dataframe as dd
import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest

import causalkit as ck
from causalkit.data import lazy

ENGINES = {
    "duckdb": lambda path: duckdb.connect().read_parquet(str(path)),
    "polars": pl.scan_parquet,
    "dask": lambda path: dd.read_parquet(path).repartition(npartitions=3),
}
CHAIN = "town -> dose -> cured -> happy; town -> cured"


@pytest.fixture(params=ENGINES)
def scan(request, tmp_path):
    def scan(table):
        table.to_parquet(tmp_path / "rows.parquet", index=False)
        return ENGINES[request.param](tmp_path / "rows.parquet")

    with dask.config.set(scheduler="synchronous"):
        yield scan


@pytest.fixture
def wide(monkeypatch):
    """Treats four columns as too many to count together, and records each table that is loaded."""
    loaded, to_pandas = [], lazy.to_pandas
    monkeypatch.setattr(lazy, "SMALL_JOINT", 1)
    monkeypatch.setattr(lazy, "SAMPLE", 20)
    monkeypatch.setattr(lazy, "to_pandas", lambda frame: loaded.append(frame.shape) or to_pandas(frame))
    return loaded


def trial(rows=2000):
    rng = np.random.default_rng(1)
    town = rng.choice(["small", "big"], rows)
    dose = rng.binomial(2, np.where(town == "big", 0.6, 0.4))
    cured = rng.random(rows) < 0.2 + 0.25 * dose
    happy = (rng.random(rows) < 0.3 + 0.4 * cured).astype(float)
    return pd.DataFrame({"town": town, "dose": dose, "cured": cured, "happy": happy, "id": range(rows)})


def assert_same_tables(one, other):
    assert one.schema == other.schema
    for node in one.graph.nodes:
        np.testing.assert_allclose(one.kernels[node].probabilities, other.kernels[node].probabilities)
        assert one.kernels[node].observations == other.kernels[node].observations


def test_a_wide_frame_is_counted_family_by_family(scan, wide):
    model, expected = ck.Model(CHAIN).fit(scan(trial())), ck.Model(CHAIN).fit(trial())
    assert_same_tables(model, expected)
    query = "P(happy=1 | do(dose=2))"
    assert model.query(query).interval == expected.query(query).interval
    assert repr(model) == repr(expected)
    assert max(rows for rows, _ in wide) == 20
    assert max(columns for rows, columns in wide if rows != 20) == 4  # The largest family, and its count.


def test_gaps_counts_and_empty_rows(scan, wide):
    table = trial().astype({"cured": "boolean"}).assign(n=np.arange(2000) % 3)
    table.loc[:99, "happy"], table.loc[50:149, "town"], table.loc[150:160, "town"] = np.nan, None, ""
    table.loc[1990:, ["town", "dose", "cured", "happy"]] = None
    model, expected = (ck.Model(CHAIN).fit(data, counts="n") for data in (scan(table), table))
    assert_same_tables(model, expected)
    assert (model.rows.total, model.rows.incomplete) == (expected.rows.total, expected.rows.incomplete)


def test_a_formula_counts_what_it_needs(scan, wide):
    graph, query = "dose -> cured -> happy; dose <-> happy; town -> dose", "P(happy=1 | do(dose=2))"
    answer, expected = (ck.Model(graph).fit(data).query(query) for data in (scan(trial()), trial()))
    assert answer.value == pytest.approx(expected.value)


def test_a_narrow_frame_is_let_go_once_counted(scan, tmp_path):
    model = ck.Model(CHAIN).fit(scan(trial()))
    (tmp_path / "rows.parquet").unlink()
    assert len(model.rows) == 24
    assert model.log_likelihood() == pytest.approx(ck.Model(CHAIN).fit(trial()).log_likelihood())


def test_other_functions_take_lazy_frames(scan):
    found, expected = (ck.independence(data, "town", "cured", "dose") for data in (scan(trial()), trial()))
    assert found.p_value == pytest.approx(expected.p_value)


def test_continuous_columns_are_loaded_up_to_a_limit(scan, monkeypatch):
    table = trial(300).assign(cost=np.random.default_rng(0).normal(size=300))
    model, expected = (ck.Model("dose -> cost").fit(data) for data in (scan(table), table))
    assert model.rows.fingerprint == expected.rows.fingerprint
    monkeypatch.setattr(lazy, "MOST_LOADED_CELLS", 500)
    with pytest.raises(ck.DataError, match=r"300 rows of dose and cost.*limit is 500 cells"):
        ck.Model("dose -> cost").fit(scan(table))


def test_doubtful_columns_are_refused_as_in_memory(scan):
    table = trial(100).assign(n=-1, twin=["a", "A"] * 50)
    for graph, options, message in [
        ("id -> dose", {}, "identifier"),
        ("twin", {}, "'A' and 'a'"),
        ("dose", {"counts": "n"}, "0 or more"),
    ]:
        with pytest.raises(ck.DataError, match=message):
            ck.Model(graph).fit(scan(table), **options)


def test_a_source_that_changes_or_goes_is_noticed(wide, tmp_path):
    trial().to_parquet(path := tmp_path / "rows.parquet")
    model = ck.Model(CHAIN).fit(duckdb.connect().read_parquet(str(path)))
    trial(100).to_parquet(path)
    with pytest.raises(ck.DataError, match="has changed"):
        model.log_likelihood()
    path.unlink()
    with pytest.raises(ck.DataError, match="could not be read"):
        model.log_likelihood()


def test_a_saved_model_knows_its_lazy_frame_again(wide, tmp_path):
    model = ck.Model(CHAIN).fit(pl.from_pandas(trial()).lazy())
    model.save(path := tmp_path / "model.ck")
    assert ck.load(path, data=duckdb.from_df(trial())).log_likelihood() == model.log_likelihood()
    with pytest.raises(ck.DataError, match="not the rows"):
        ck.load(path, data=pl.from_pandas(trial().assign(happy=lambda t: 1 - t["happy"])).lazy())
