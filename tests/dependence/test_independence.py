import numpy as np
import pandas as pd
import pytest
from scipy import stats

import causalkit as ck
from causalkit import dependence
from causalkit.data import read
from causalkit.dependence.testers import TESTS
from tests.oracles import dependence as samples


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_fisher_z_matches_the_correlation_of_residuals(rng):
    data = samples.interaction(rng, 200, 0.2)
    design = np.column_stack([np.ones(200), data["z0"], data["z1"]])
    x, y = (data[name] - design @ np.linalg.lstsq(design, data[name])[0] for name in "xy")
    correlation = np.corrcoef(x, y)[0, 1]
    z = np.arctanh(correlation) * np.sqrt(200 - 2 - 3)
    result = ck.independence(data, "x", "y", ["z0", "z1"], test="fisher-z")
    assert (result.statistic, result.effect_size) == pytest.approx((z, abs(correlation)))
    assert result.p_value == pytest.approx(2 * stats.norm.sf(abs(z)))


def test_a_batch_of_fisher_z_equals_single_tests(rng):
    data = dict(zip("abcd", rng.normal(size=(4, 100)), strict=True))
    data["sum"] = data["a"] + data["b"]
    run = dependence.tester(read(data))
    triples = np.array([rng.permutation(5)[:4] for _ in range(30)])
    singles = [run(x, y, tuple(given)) for x, y, *given in np.array(run.names)[triples].tolist()]
    assert run.p_values(triples) == pytest.approx([single.p_value for single in singles])
    assert {single.testable for single in singles} == {True, False}


def test_the_default_sees_through_a_quadratic_fork_that_fools_fisher_z(rng):
    data = samples.quadratic(rng, 2000)
    assert ck.independence(data, "x", "y", "z0", test="fisher-z").p_value < 1e-20
    assert ck.independence(data, "x", "y", "z0").p_value > 0.05


@pytest.mark.parametrize("test", ["mixed", "kernel", "permutation", "prediction"])
def test_dependence_without_correlation_is_found(rng, test):
    x = rng.normal(size=300)
    data = {"x": np.r_[x, -x], "y": np.r_[x, x] ** 2 + rng.normal(size=600)}
    result = ck.independence(data, "x", "y", test=test)
    assert result.p_value <= 0.001 and result.effect_size > 0.5


@pytest.mark.parametrize(
    ("test", "sample"),
    [
        *(
            ("mixed", getattr(samples, name))
            for name in ("step", "saturating", "uneven_noise", "mixed_types")
        ),
        ("permutation", samples.thin_strata),
        ("permutation", samples.quadratic),
        ("kernel", samples.wave),
        ("prediction", samples.images),
    ],
)
def test_false_alarms_are_rare_and_links_are_found(test, sample):
    assert (samples.p_values(sample, 300, runs=60, test=test) <= 0.05).sum() <= 7
    assert (samples.p_values(sample, 300, 0.9, runs=3, test=test) <= 0.01).all()


@pytest.mark.parametrize("sign", [np.sign, lambda z: z])
def test_a_link_that_changes_sign_is_found(rng, sign):
    x, z = rng.choice([-1, 1], 2000), sign(rng.normal(size=2000))
    data = {"x": x, "z": z, "y": x * z + rng.normal(size=2000)}
    result = ck.independence(data, "x", "y", "z")
    assert result.p_value < 1e-20 and result.effect_size > 0.3
    assert ck.independence(data, "x", "y", "z", test="equivalence").p_value > 0.99


def test_the_default_follows_the_types(rng):
    data = samples.images(rng, 100) | {"label": rng.choice(["a", "b"], 100), "flag": rng.random(100) < 0.5}
    data |= {f"item{i}": rng.integers(1, 6, 100) for i in range(3)}
    pairs = [("label", "flag"), ("y", "z"), ("label", "y"), ("x", "y"), ("item0", "item1", "item2")]
    assert [ck.independence(data, *pair).test for pair in pairs] == [
        "g",
        "mixed",
        "mixed",
        "prediction",
        "mixed",
    ]


def test_an_image_or_a_text_can_be_given(rng):
    bright = rng.random(400) < 0.5
    data = {name: 2 * bright + rng.normal(size=400) for name in "xy"}
    data["image"] = bright[:, None, None] + 0.1 * rng.normal(size=(400, 4, 4))
    data["words"] = [f"a {'bright' if b else 'dull'} day, number {i}" for i, b in enumerate(bright)]
    assert ck.independence(data, "x", "y").p_value < 1e-6
    for given in ("image", "words"):
        assert ck.independence(data, "x", "y", given, types={"words": "text"}).p_value > 0.05


def test_equivalence_needs_both_many_rows_and_a_weak_link(rng):
    def p_value(rows, link, **options):
        return ck.independence(
            samples.quadratic(rng, rows, link), "x", "y", "z0", test="equivalence", **options
        ).p_value

    assert p_value(5000, 0) < 0.001 and p_value(5000, 0.2, margin=0.3) < 0.001
    assert p_value(60, 0) > 0.05 and p_value(5000, 0.2) > 0.5
    assert ck.independence(samples.quadratic(rng, 5000), "x", "z0", test="equivalence").p_value > 0.99


@pytest.mark.parametrize("test", TESTS)
def test_counts_stand_for_repeated_rows(rng, test):
    on_tables = test in ("chi-square", "g")
    data = pd.DataFrame((samples.full_table if on_tables else samples.interaction)(rng, 150, 0.1))
    counts, given = rng.integers(4, size=150), list(data)[2:]
    counted = ck.independence(data, "x", "y", given, test=test, counts=counts)
    repeated = ck.independence(data.loc[data.index.repeat(counts)], "x", "y", given, test=test)
    assert (counted.statistic, counted.p_value) == pytest.approx(
        (repeated.statistic, repeated.p_value), rel=1e-4
    )
    assert counted.rows == counts.sum()


@pytest.mark.parametrize("test", TESTS)
def test_nothing_to_test_is_never_dependence(rng, test):
    x = rng.integers(2, size=100)
    data = {
        "x": x,
        "copy": x,
        "y": rng.integers(2, size=100),
        "same": np.ones(100),
        "early": np.r_[x[:50], [np.nan] * 50],
        "late": np.r_[[np.nan] * 50, x[50:]],
    }
    for question in [("same", "y"), ("early", "late"), ("x", "y", "copy")]:
        result = ck.independence(data, *question, test=test)
        assert (result.testable, result.dof, result.p_value) == (False, 0, 1)
        assert "untestable" in repr(result)


def test_units_and_the_order_of_the_sides_do_not_matter(rng):
    data = samples.interaction(rng, 300, 0.1)
    rescaled = data | {"x": 1e-9 * data["x"], "z0": 1e6 + 1e3 * data["z0"]}
    expected = ck.independence(data, "x", "y", ["z0", "z1"]).p_value
    assert ck.independence(rescaled, "y", "x", ["z1", "z0"]).p_value == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("test", ["kernel", "permutation", "prediction"])
def test_the_seed_alone_decides(rng, test):
    data, state = samples.straight(rng, 200), np.random.get_state()[1].copy()  # noqa: NPY002
    first, again, other = (
        ck.independence(data, "x", "y", "z0", test=test, seed=s).p_value for s in (0, 0, 1)
    )
    assert first == again != other
    assert (np.random.get_state()[1] == state).all()  # noqa: NPY002


@pytest.mark.parametrize(
    ("question", "options", "message"),
    [
        (("x", "yy"), {}, "Did you mean 'y'"),
        (("x", "y", "x"), {}, "share x"),
        (([], "y"), {}, "at least one column"),
        (("x", "y"), {"test": "chi_square"}, "Did you mean 'chi-square'"),
        (("x", "y"), {"test": "g"}, "y is continuous"),
        (("x", "y"), {"test": "fisher-z"}, "x is discrete"),
        ((["y", "z"], "g"), {"test": "fisher-z"}, "one column with one other"),
        (("x", "y"), {"test": "equivalence", "margin": 0}, "margin="),
        (("x", "y"), {"test": "permutation", "counts": np.full(50, 0.5)}, "whole numbers"),
        (("x", "y"), {"seed": -1}, "seed"),
    ],
)
def test_bad_input_is_named(rng, question, options, message):
    with pytest.raises(ck.CausalKitError, match=message):
        ck.independence(samples.mixed_types(rng, 50), *question, **options)
