import numpy as np
import pandas as pd
import pytest

import causalkit as ck
from causalkit.graph.projection import with_latents
from tests.oracles import dependence as samples
from tests.oracles.enumeration import exact_rows, random_tables
from tests.oracles.graphs import random_admg


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def verma_rows(data, graph=samples.VERMA, **options):
    table = ck.falsify(graph, data, **options).table
    return table[table["test"] == "verma"]


@pytest.mark.parametrize(
    ("sample", "rows", "link", "low", "high"),
    [
        (samples.verma, 200, 0, 0, 0.07),
        (samples.verma, 10_000, 0, 0.01, 0.09),
        (samples.verma, 2000, 0.5, 0.93, 1),
        (samples.linear_verma, 400, 0, 0.01, 0.09),
        (samples.linear_verma, 400, 0.5, 0.85, 1),
    ],
)
def test_level_and_power(rng, sample, rows, link, low, high):
    p_values = [verma_rows(sample(rng, rows, link))["p_value"].item() for _ in range(40 if link else 150)]
    assert low <= np.mean(np.array(p_values) <= 0.05) <= high


def test_only_the_verma_constraint_sees_the_direct_edge(rng):
    result = ck.falsify(samples.VERMA, samples.verma(rng, 5000, 0.5))
    assert result.table[["test", "verdict", "dof"]].to_numpy().tolist() == [
        ["verma", "violated", 4],
        ["g", "consistent", 6],
    ]
    assert result.mend == "C -> L"


def test_constraints_of_random_graphs_hold_on_their_own_distributions(rng):
    graphs = [graph for _ in range(300) if any((graph := random_admg(rng, 5, 0.5, 0.3)).verma_constraints())]
    assert len(graphs) >= 5
    for graph in graphs[:8]:
        whole = with_latents(graph)
        rows, counts = exact_rows(random_tables(rng, whole, most_states=2), whole)
        found = verma_rows(rows, graph, counts=counts)
        assert (found["dof"] > 0).all() and (found["statistic"] < 0.01).all()


def test_a_continuous_outcome_is_cut_into_bins(rng):
    data = samples.verma(rng, 5000)
    outcome = data["L"] + rng.normal(size=5000) / 3
    assert verma_rows(data | {"L": outcome})["verdict"].item() == "consistent"
    assert verma_rows(data | {"L": outcome + data["C"] / 4})["verdict"].item() == "violated"


def test_curves_in_the_formula_make_it_untestable_rather_than_violated(rng):
    data = samples.linear_verma(rng, 3000)
    found = verma_rows(data | {"L": data["L"] + data["T"] ** 3})
    assert found["verdict"].item() == "untestable" and "curved" in found["note"].item()


def test_strata_that_cannot_occur_make_it_untestable(rng):
    data = samples.verma(rng, 3000)
    assert verma_rows(data | {"T": data["S"] > 0})["verdict"].item() == "untestable"


def test_a_hundred_smokers_are_too_few(shared):
    data = pd.read_csv(shared / "data/tables/cigs_and_cancer.csv")
    assert verma_rows(data.assign(C=pd.cut(data["C"], 3, labels=False)))["verdict"].item() == "untestable"
