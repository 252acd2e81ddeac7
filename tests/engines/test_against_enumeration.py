"""Every engine, on random models, against brute force or a closed form."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import causalkit as ck
from tests.oracles.enumeration import enumerated, joint, random_tables
from tests.oracles.graphs import random_dag


def random_case(seed):
    rng = np.random.default_rng(seed)
    graph = random_dag(rng, 6, 0.5)
    return rng, graph, random_tables(rng, graph), rng.permutation(graph.nodes).tolist()


@pytest.mark.parametrize("engine", ["pgmpy", "einsum", "pyro"])
@pytest.mark.parametrize("seed", range(15))
def test_discrete_models(seed, engine):
    _, graph, tables, (y, z, a, b, c, d) = random_case(seed)
    do, given = {a: 1, b: 0}, {c: 1, d: {0, 1}}
    answer = ck.Model(graph, tables).query(ck.Query([y, z], do=do, given=given), engine=engine)
    error = np.abs(answer.value.to_numpy() - enumerated(tables, [y, z], do, given).to_numpy())
    assert answer.engine == engine
    assert (error <= (5 * answer.error + 5e-4 if engine == "pyro" else 1e-12)).all()


@pytest.mark.parametrize("seed", range(10))
def test_events_means_and_modes(seed):
    _, graph, tables, (y, z, x, w, *_) = random_case(seed)
    model, settings = ck.Model(graph, tables), {"do": {x: 1}, "given": {w: 0}}
    truth = enumerated(tables, [y, z], **settings)
    ys, zs = (truth.index.get_level_values(node) for node in (y, z))

    def ask(target):
        return model.query(ck.Query(target, **settings), engine="einsum").value

    assert ask(ck.Event({y: ck.Not(0), z: ck.Between(0, 1)})) == pytest.approx(
        truth[(ys != 0) & (zs <= 1)].sum()
    )
    assert ask(ck.Mean(y)) == pytest.approx(truth @ ys)
    assert tuple(ask(ck.MostProbable([y, z]))) == truth.idxmax()


@pytest.mark.parametrize("engine", ["auto", "pgmpy"])
@pytest.mark.parametrize("seed", range(6))
def test_a_frame_answers_each_row_with_its_empty_cells_unobserved(seed, engine):
    rng, graph, tables, (y, x, *others) = random_case(seed)
    cells = pd.DataFrame(rng.integers(0, 2, (12, 4)), list("abcdefghijkl"), [x, y, *others[:2]])
    cells = cells.mask(rng.random(cells.shape) < 0.4)
    answer = ck.Model(graph, tables).query(
        ck.Query(y, do=cells[[x]], given=cells.drop(columns=x)), engine=engine
    )
    for label, row in cells.iterrows():
        given = row.dropna().astype(int).to_dict()
        do = {x: given.pop(x)} if x in given else {}
        np.testing.assert_allclose(answer.value.loc[label], enumerated(tables, y, do, given), atol=1e-12)


@pytest.mark.parametrize("seed", range(6))
def test_a_distribution_and_a_policy_as_interventions(seed):
    _, graph, tables, _ = random_case(seed)
    w, x, y = graph.order[0], graph.order[2], graph.order[-1]
    model, ws = ck.Model(graph, tables), enumerated(tables, w)
    mixed = 0.25 * enumerated(tables, y, {x: 0}) + 0.75 * enumerated(tables, y, {x: 1})
    ruled = sum(p * enumerated(tables, y, {x: state % 2}, {w: state}) for state, p in ws.items())
    policy = ck.Policy(lambda values: values[w] % 2, w)
    np.testing.assert_allclose(model.query(ck.Query(y, do={x: {0: 0.25, 1: 0.75}})).value, mixed)
    np.testing.assert_allclose(model.query(ck.Query(y, do={x: policy})).value, ruled)


@pytest.mark.parametrize("seed", range(4))
def test_samples_and_their_likelihood(seed):
    _, graph, tables, (x, hidden, *_) = random_case(seed)
    model = ck.Model(graph, tables)
    rows, truth = model.sample(50_000, do={x: 1}, seed=seed), joint(tables, {x: 1})
    seen = rows.value_counts(list(tables), normalize=True).reindex(truth.index, fill_value=0)
    assert np.abs(seen - truth).max() < 0.01
    few, rest = model.sample(20), [node for node in tables if node != hidden]
    margin = joint(tables).groupby(level=rest).sum()
    wanted = np.log(margin.loc[pd.MultiIndex.from_frame(few[rest])]).sum()
    assert model.log_likelihood(few.assign(**{hidden: None})) == pytest.approx(wanted)


def random_linear(seed, unit=1.0):
    rng, graph, _, names = random_case(seed)
    kernels = {
        node: ck.Linear(
            {parent: rng.normal() for parent in graph.parents(node)},
            intercept=unit * rng.normal(),
            sd=unit * rng.uniform(0.5, 2),
        )
        for node in graph.nodes
    }
    return ck.Model(graph, kernels), names


def moments(model, do):
    """The mean and covariance of every node, by inverting the structural equations."""
    nodes = list(model.graph.nodes)
    slopes = pd.DataFrame(0.0, nodes, nodes)
    for node in set(nodes) - set(do):
        for parent, weight in model.kernels[node].coefficients.items():
            slopes.loc[node, parent] = weight
    total = np.linalg.inv(np.eye(len(nodes)) - slopes)
    loadings = total * [0 if node in do else model.kernels[node].sd for node in nodes]
    mean = total @ [do.get(node, model.kernels[node].intercept) for node in nodes]
    return pd.Series(mean, nodes), pd.DataFrame(loadings @ loadings.T, nodes, nodes)


@pytest.mark.parametrize(("engine", "unit"), [("gaussian", 1), ("gaussian", 1e-9), ("pyro", 1)])
@pytest.mark.parametrize("seed", range(8))
def test_linear_gaussian_models(seed, engine, unit):
    model, (y, x, w, *_) = random_linear(seed, unit)
    mean, cov = moments(model, {x: unit})
    seen = mean[w] + np.sqrt(cov[w][w]) / 2
    centre = mean[y] + cov[y][w] / cov[w][w] * (seen - mean[w])
    sd = np.sqrt(cov[y][y] - cov[y][w] ** 2 / cov[w][w])
    for target, wanted in [(y, centre), (ck.Event({y: ck.Between(centre + sd)}), stats.norm.sf(1))]:
        answer = model.query(ck.Query(target, do={x: unit}, given={w: seen}), engine=engine)
        assert abs(answer.value - wanted) <= (5 * answer.error if engine == "pyro" else 1e-9 * abs(wanted))


def test_the_likelihood_of_gaussian_rows_with_an_empty_cell():
    model, (hidden, *rest) = random_linear(0)
    mean, cov = moments(model, {})
    rows = model.sample(5)
    wanted = stats.multivariate_normal(mean[rest], cov.loc[rest, rest]).logpdf(rows[rest]).sum()
    assert model.log_likelihood(rows.assign(**{hidden: np.nan})) == pytest.approx(wanted)
