import numpy as np
import pandas as pd
import pytest
from scipy import stats

import causalkit as ck
from causalkit import dependence
from causalkit.data import read
from causalkit.dependence import sparse
from tests.oracles import dependence as samples


def fourfold(*counts):
    return pd.DataFrame({"x": [0, 0, 1, 1], "y": [0, 1, 0, 1]}).loc[np.repeat(range(4), counts)]


@pytest.mark.parametrize(
    ("rows", "statistic", "dof", "p_value"), [(30, 1.161111, 2, 0.559587), (500, 7.015260, 6, 0.319438)]
)
def test_chi_square_gives_the_published_values(shared, rows, statistic, dof, p_value):
    survey = pd.read_csv(shared / "data/tables/transportation_survey.csv")
    result = ck.independence(survey[:rows], "E", "T", ["O", "R"], test="chi-square")
    assert (result.statistic, result.dof, result.p_value) == pytest.approx(
        (statistic, dof, p_value), abs=1e-6
    )
    assert not ck.independence(survey[:30], "O", "R", "E", test="chi-square").testable


@pytest.mark.parametrize(("test", "power"), [("chi-square", 1), ("g", 0)])
def test_full_tables_match_scipy_summed_over_strata(test, power):
    data = pd.DataFrame(samples.full_table(np.random.default_rng(0), 2000, 0.08))
    parts = [
        stats.chi2_contingency(pd.crosstab(part.x, part.y), correction=False, lambda_=power)
        for _, part in data.groupby("z")
    ]
    statistic, dof = sum(part.statistic for part in parts), sum(part.dof for part in parts)
    result = ck.independence(data, "x", "y", "z", test=test)
    assert result.p_value < 0.1
    assert (result.statistic, result.dof) == pytest.approx((statistic, dof))
    assert result.p_value == pytest.approx(stats.chi2.sf(statistic, dof))


def test_there_is_no_continuity_correction():
    result = ck.independence(fourfold(14, 6, 7, 13), "x", "y", test="chi-square")
    assert result.p_value == pytest.approx(0.0267, abs=1e-4)


def test_empty_cells_are_left_out_and_counted():
    data = pd.concat([fourfold(25, 25, 25, 25), pd.DataFrame({"x": [1] * 60, "y": np.nan})])
    result = ck.independence(data, "x", "y")
    assert (result.p_value, result.rows, result.left_out) == (1, 100, 60)
    assert "leaving out 60" in repr(result)


def test_one_coincidence_of_rare_states_is_not_overwhelming():
    data = fourfold(1, 4, 4, 391)
    assert stats.chi2_contingency([[1, 4], [4, 391]], correction=False).pvalue < 0.001
    for test in ("chi-square", "g", "mixed"):
        assert ck.independence(data, "x", "y", test=test).p_value > 0.05


def test_the_moments_of_g_match_enumeration():
    row, column, total = 7, 9, 30
    counts = np.arange(row + 1)
    tables = [[[k, row - k], [column - k, total - row - column + k]] for k in counts]
    g = np.array([stats.chi2_contingency(t, correction=False, lambda_=0).statistic for t in tables])
    chance = stats.hypergeom.pmf(counts, total, row, column)
    mean, variance = sparse._exact_moments(*np.array([[row], [column], [total]], dtype=float))
    assert (mean[0], variance[0]) == pytest.approx((chance @ g, chance @ g**2 - (chance @ g) ** 2))


@pytest.mark.parametrize("test", ["chi-square", "g"])
@pytest.mark.parametrize(("sample", "rows"), [(samples.thin_strata, 200), (samples.rare_states, 600)])
def test_sparse_tables_hold_their_level_and_keep_their_power(test, sample, rows):
    assert (samples.p_values(sample, rows, runs=300, test=test) <= 0.05).mean() <= 0.07
    assert (samples.p_values(sample, rows, 0.6, runs=20, test=test) <= 0.05).mean() >= 0.9


def test_the_textbook_p_value_is_there_for_those_who_ask():
    rows = read(fourfold(1, 4, 4, 391))
    expected = stats.chi2_contingency([[1, 4], [4, 391]], correction=False).pvalue
    assert dependence.tester(rows, "chi-square", asymptotic=True)("x", "y").p_value == pytest.approx(expected)


@pytest.mark.parametrize("test", ["chi-square", "g"])
def test_many_tests_at_once_equal_one_at_a_time(test):
    rng = np.random.default_rng(0)
    data = {f"v{i}": rng.binomial(1 + i % 4, 0.1 + i / 30, 3000).astype(float) for i in range(12)}
    data["v5"][::7] = np.nan
    run = dependence.tester(read(data, counts=rng.integers(3, size=3000)), test)
    triples = [((x,), (y,), z) for x in ("v2", "v3") for y in list(data)[4:] for z in [(), ("v0", "v1")]]
    for together, triple in zip(run.many(triples), triples, strict=True):
        assert together[:5] == pytest.approx(run(*triple)[:5])


def test_a_set_of_columns_is_tested_jointly():
    a, b = np.random.default_rng(0).random((2, 400)) < 0.5
    data = {"a": a, "b": b, "either": a ^ b}
    assert ck.independence(data, "a", "either").p_value > 0.05
    assert ck.independence(data, ["a", "b"], "either").p_value < 1e-20


def test_more_strata_than_could_be_listed():
    rng = np.random.default_rng(0)
    data = {f"z{i}": np.repeat(rng.choice(list("abcdefgh"), 40), 10) for i in range(30)}
    data["x"] = data["y"] = np.arange(400) % 2
    result = ck.independence(data, "x", "y", list(data)[:30])
    assert result.dof == 40 and result.p_value < 1e-20
