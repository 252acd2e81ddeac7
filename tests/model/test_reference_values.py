"""Published values, and ones derived by enumeration or in closed form, through the public names alone."""

import numpy as np
import pandas as pd
import pytest

import causalkit as ck

SURVEY = ck.datasets.survey_model()


@pytest.fixture(scope="module")
def commuters(shared):
    return pd.read_csv(shared / "data" / "tables" / "transportation_survey.csv")


@pytest.mark.parametrize("engine", ["auto", "einsum", "pyro"])
@pytest.mark.parametrize(
    ("query", "prior", "wanted"),
    [
        ("P(T=car | O=emp, R=big)", 0, 0.703431),
        ("P(T=car | O=emp, R=big)", 1, 0.700730),
        ("P(T=car | O=self, R=small)", 0, 1),
        ("P(T=car | O=self, R=small)", 1, 0.5),
        ("P(E=high | T=train)", 0, 0.620864),
        ("P(E=high | T=car)", 0, 0.562087),
        ("P(E=high | T=train)", 1, 0.616212),
        ("P(E=high | T=car)", 1, 0.558592),
        ("P(T=car | do(O=self))", 0, 0.535916),
        ("P(T=car | do(E=uni, O=self))", 0, 0.478836),
        ("P(R=big | do(O=self), T=car)", 0, 0.692772),
    ],
)
def test_the_fitted_survey(commuters, query, prior, wanted, engine):
    kernels = dict.fromkeys(SURVEY.graph.nodes, ck.Table(prior=prior)) if prior else None
    answer = ck.Model(SURVEY.graph, kernels).fit(commuters).query(query, engine=engine)
    assert answer.value == pytest.approx(wanted, abs=1e-6 + 3 * (answer.error or 0))


@pytest.mark.parametrize("engine", ["auto", "einsum", "pyro"])
def test_the_surveys_impossible_evidence(commuters, engine):
    with pytest.raises(ck.ImpossibleEvidence):
        ck.Model(SURVEY.graph).fit(commuters).query("P(E | O=self, R=small, T=train)", engine=engine)


def test_seeing_is_doing_only_downstream():
    for query, wanted in {
        "P(T | E=uni)": [0.699878, 0.137270, 0.162852],
        "P(T | do(E=uni))": [0.699878, 0.137270, 0.162852],
        "P(A | E=uni)": [0.290554, 0.054803, 0.654643],
        "P(A | do(E=uni))": [0.36, 0.16, 0.48],
    }.items():
        np.testing.assert_allclose(SURVEY.query(query).value, wanted, atol=1e-6)


@pytest.mark.parametrize(("cause", "effect", "doing"), [("a", "b", 0.7), ("b", "a", 0)])
def test_two_gaussians(cause, effect, doing):
    kernels = {cause: ck.Linear(sd=1), effect: ck.Linear({cause: 0.7}, sd=np.sqrt(0.51))}
    given = ck.Model(f"{cause} -> {effect}", kernels)
    for model, tolerance in ((given, 1e-12), (ck.Model(given.graph).fit(given.sample(20_000)), 0.04)):
        assert model.query("E[b | a=1]").value == pytest.approx(0.7, abs=tolerance)
        assert model.query("E[b | do(a=1)]").value == pytest.approx(doing, abs=tolerance)


def test_college_plans_from_the_table_to_cant_tell():
    rows = ck.datasets.load("college_plans")
    graph = ck.discover(rows)
    assert graph == ck.Graph("iq -- ses; sex -> pe; iq -> pe; ses -> pe; iq -> cp; ses -> cp; pe -> cp")
    model = ck.Model(graph).fit(rows)
    assert model.query("P(cp=yes | do(pe=low))").value == pytest.approx(0.095053, abs=1e-6)
    assert model.query("P(cp=yes | do(pe=high))").value == pytest.approx(0.484173, abs=1e-6)
    assert model.query("P(iq | do(ses=high))").code == "graph"


def test_college_plans_are_the_published_rows(shared):
    theirs = pd.read_csv(shared / "data" / "tables" / "college_plans.tsv", sep="\t")
    ours = ck.datasets.load("college_plans").apply(lambda column: column.cat.codes + 1)
    assert ours.value_counts().to_dict() == theirs[ours.columns].value_counts().to_dict()
