"""Each kind of graph, and each kernel, against each kind of query.

A cell of the two tables says what must happen. "=" is the true value, within sampling error. "?" is a
"can't tell" with a reason, and with bounds that hold the truth if it gives any. "!" is an error in words.
"""

import functools

import numpy as np
import pandas as pd
import pyro.distributions as dist
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

import causalkit as ck

Y1 = ck.Event(Y=ck.Between(0.5))
QUERIES = {
    "see": ck.Query(Y1, given={"X": 1}),
    "diagnose": ck.Query(ck.Event(X=1), given={"Y": ck.Between(0.5)}),
    "do": ck.Query(Y1, do={"X": 1}),
    "do+see": ck.Query(ck.Mean("Y"), do={"X": 1}, given={"Z": 1}),
    "effect": ck.Effect("X", "Y"),
    "by": ck.Effect("X", "Y", by="Z"),
    "treated": ck.Effect("X", "Y", population="treated"),
    "random": ck.Query(ck.Mean("Y"), do={"X": {0: 0.3, 1: 0.7}}),
    "policy": ck.Query(ck.Mean("Y"), do={"X": ck.Policy(lambda seen: 1 - seen["Z"], "Z")}),
    "batch": ck.Query(ck.Mean("Y"), do=pd.DataFrame({"X": [0, 1, None]})),
    "mode": ck.Query(ck.MostProbable("X"), given={"Z": 1}),
    "imagine": ck.Query(ck.Mean("Y"), do={"X": 1}, factual={"X": 0, "Y": ck.Between(high=0.5)}),
}
GRAPHS = {
    "dag": ck.Graph("A -> X <- Z; X -> Y <- Z; B -> Z <- C"),
    "latent": ck.Graph("A -> X <- Z; X -> Y <- Z; B -> Z <- C; U -> A; U -> B", latent="U"),
    "admg": ck.Graph("A -> X <- Z; X -> Y <- Z; B -> Z <- C; A <-> B"),
    "bow": ck.Graph("Z -> X -> Y <- Z; X <-> Y"),
    "cpdag": ck.Graph("A -> X <- Z; X -> Y <- Z; B -- Z"),
    "open": ck.Graph("Z -- X -- Y -- Z"),
    "pdag": ck.Graph("Z -> X -> Y; Z -> Y; B -- Z"),
    "mag": ck.Graph("A -> X <- Z; X -> Y <- Z; B -> Z <- C", kind="mag"),
    "pag": ck.Graph("A -> X <- Z; X -> Y <- Z; B -> Z <- C").pag(),
}
BY_GRAPH = """
        see diagnose do do+see effect by treated random policy batch mode imagine
dag      =     =     =    =      =    =     =      =      =      =    =     ?
latent   =     =     =    =      =    =     =      =      =      =    =     ?
admg     =     =     =    =      =    =     =      =      =      =    =     ?
bow      =     =     ?    ?      ?    ?     ?      ?      ?      ?    =     ?
cpdag    =     =     =    =      =    =     =      =      =      =    =     ?
open     =     =     ?    ?      ?    ?     ?      ?      ?      ?    =     ?
pdag     =     =     =    =      =    =     =      =      =      =    =     ?
mag      =     =     =    =      =    =     =      =      =      =    =     ?
pag      =     =     =    =      =    =     =      =      =      =    =     ?
"""


def logit(parents):
    return -1 + 1.5 * parents["X"] + parents["Z"]


def level(parents):
    return -0.5 + parents["X"] + 0.7 * parents["Z"]


OUTCOMES = {
    "binary": ck.Equation(
        lambda p, u: (u < expit(logit(p))) * 1, noise=dist.Uniform(0.0, 1.0), states=[0, 1]
    ),
    "continuous": ck.Linear({"X": 1, "Z": 0.7}, intercept=-0.5, sd=1),
}
KERNELS = {
    "Table": ("binary", ck.Table(prior=1)),
    "GLM": ("binary", ck.GLM("logistic")),
    "Learner": ("binary", ck.Learner(LogisticRegression())),
    "Distribution": ("binary", ck.Distribution(lambda p: dist.Bernoulli(logits=logit(p)))),
    "Equation": ("binary", OUTCOMES["binary"]),
    "Linear": ("continuous", ck.Linear()),
    "Neural": ("continuous", ck.Neural(epochs=15)),
    "Flow": ("continuous", ck.Flow(epochs=15)),
}
BY_KERNEL = """
             see diagnose do do+see effect by treated random policy batch mode imagine
Table         =     =     =    =      =    =     =      =      =      =    =     ?
GLM           =     =     =    =      =    =     =      =      =      =    =     ?
Learner       =     =     =    =      =    =     =      =      =      =    =     ?
Distribution  =     =     =    =      =    =     =      =      =      =    =     ?
Equation      =     =     =    =      =    =     =      =      =      =    =     =
Linear        =     =     =    =      =    =     =      =      =      =    =     =
Neural        =     =     =    =      =    =     =      =      =      =    =     =
Flow          =     =     =    =      =    =     =      =      =      =    =     =
"""


def cells(table):
    header, *lines = (line.split() for line in table.strip().splitlines())
    return [(name, query, mark) for name, *marks in lines for query, mark in zip(header, marks, strict=True)]


@functools.cache
def world(outcome):
    """The true model, and rows from it."""
    coin = ck.Table([0.5, 0.5])
    kernels = {"A": coin, "B": coin, "C": coin, "Y": OUTCOMES[outcome]}
    kernels["Z"] = ck.GLM("logistic", {"B": 1, "C": -1})
    kernels["X"] = ck.GLM("logistic", {"A": 1, "Z": 1.5}, intercept=-1)
    truth = ck.Model(GRAPHS["dag"], kernels)
    return truth, truth.sample(12_000)


@functools.cache
def true_value(outcome, query):
    return np.asarray(world(outcome)[0].query(QUERIES[query]).value, dtype=float)


@functools.cache
def fitted(graph, outcome, kernel=None):
    return ck.Model(GRAPHS[graph], kernel and {"Y": KERNELS[kernel][1]}).fit(world(outcome)[1])


def check(model, outcome, query, mark):
    if mark == "!":
        with pytest.raises(ck.CausalKitError, match=r"\w+ \w+ \w+"):
            model.query(QUERIES[query])
        return
    answer, truth = model.query(QUERIES[query]), true_value(outcome, query)
    assert np.all(answer.identified) == (mark == "="), answer.reason
    if mark == "=":
        np.testing.assert_allclose(np.asarray(answer.value, dtype=float), truth, atol=0.07)
        return
    assert len(str(answer.reason).split()) > 8
    if answer.bounds is not None:
        low, high = (np.asarray(end, dtype=float) for end in answer.bounds)
        assert not np.any((truth < low - 0.05) | (truth > high + 0.05))


@pytest.mark.parametrize("outcome", OUTCOMES)
@pytest.mark.parametrize(("graph", "query", "mark"), cells(BY_GRAPH))
def test_each_kind_of_graph(graph, query, mark, outcome):
    check(fitted(graph, outcome), outcome, query, mark)


@pytest.mark.parametrize(("kernel", "query", "mark"), cells(BY_KERNEL))
def test_each_kernel(kernel, query, mark):
    outcome = KERNELS[kernel][0]
    check(fitted("dag", outcome, kernel), outcome, query, mark)
