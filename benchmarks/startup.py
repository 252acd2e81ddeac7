"""Whole scripts from a cold start, and each way of asking once warm, at two sizes."""

import os
import subprocess
import sys

import numpy as np

import causalkit as ck
from benchmarks.harness import race, report, seconds, timed

ROWS = "rows = pd.read_csv(io.StringIO(sys.stdin.read()))"
PRELUDE = f"import io, sys, pandas as pd; {ROWS}\n"
SURVEY = "[('A', 'E'), ('S', 'E'), ('E', 'O'), ('E', 'R'), ('O', 'T'), ('R', 'T')]"
OUR_TABLES = f"""import causalkit as ck
print(ck.Model(ck.Graph({SURVEY})).fit(rows).query("P(E=high | T=train)", engine="%s").value)"""
PGMPY = f"""from pgmpy.inference import VariableElimination
from pgmpy.models import DiscreteBayesianNetwork
network = DiscreteBayesianNetwork({SURVEY}).fit(rows)
print(VariableElimination(network).query(["E"], {{"T": "train"}}).get_value(E="high"))"""
AGRUM = f"""import pyagrum as gum
learner = gum.BNLearner(rows)
dag = gum.DAG()
dag.addNodes(rows.shape[1])
for cause, effect in {SURVEY}:
    dag.addArc(learner.idFromName(cause), learner.idFromName(effect))
print(gum.getPosterior(learner.learnParameters(dag), evs={{"T": "train"}}, target="E")[{{"E": "high"}}])"""
OUR_EFFECT = """import causalkit as ck
answer = ck.Model("z -> x -> y <- z").fit(rows).query(ck.Effect("x", "y"))
answer.interval
print(answer.value)"""
DOWHY = """from dowhy import CausalModel
model = CausalModel(rows, "x", "y", common_causes=["z"])
method = "backdoor.propensity_score_weighting"
print(model.estimate_effect(model.identify_effect(), method, confidence_intervals=True).value)"""
CONFOUNDED = ck.Model(
    "z -> x -> y <- z",
    {"z": ck.Linear(sd=1), "x": ck.GLM("logistic", {"z": 1}), "y": ck.Linear({"x": 2, "z": 1}, sd=1)},
)


def script(code, rows=None):
    """Running `code` in a new interpreter, with bytecode cached as an installed package has it."""
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    command = [sys.executable, "-W", "ignore", "-c", code if rows is None else PRELUDE + code]
    text = "" if rows is None else rows.to_csv(index=False)
    return lambda: subprocess.check_output(command, input=text, text=True, env=environment)


def near(tolerance):
    return lambda ours, theirs: abs(float(ours) - float(theirs.split()[-1])) < tolerance


def imports():
    base, _ = timed(script("import pandas, networkx"), 7, budget=9)
    times = {
        code: timed(script(code), 7, budget=9)[0]
        for code in ("import causalkit", "from causalkit import Model")
    }
    return [
        {"Code": f"`{code}`", "Time": seconds(t), "Against pandas and networkx": f"{t / base:.2f}x"}
        for code, t in times.items()
    ]


def cold():
    survey, mixed = ck.datasets.load("survey", rows=20_000), CONFOUNDED.sample(5_000)
    rows = [
        race(
            f'Fit and query, `engine="{engine}"`',
            script(OUR_TABLES % engine, survey),
            peer,
            script(code, survey),
            agree=near(1e-6),
        )
        for engine in ("auto", "einsum")
        for peer, code in (("pgmpy", PGMPY), ("pyAgrum", AGRUM))
    ]
    effect = script(OUR_EFFECT, mixed)
    return [
        *rows,
        race("An effect with its interval", effect, "DoWhy", script(DOWHY, mixed), agree=near(0.1)),
    ]


def warm():
    survey = ck.datasets.survey_model()
    worlds = (
        "E[y[x=1] | x=0, z=0.5, y=1]",
        ck.Query(ck.Mean("y"), do={"x": 1}, factual={"x": 0, "z": 0.5, "y": 1}),
    )
    cases = {
        "Seeing, tables": (survey, {}, "P(E | T=train)", ck.Query("E", given={"T": "train"})),
        "Doing, tables": (survey, {}, "P(T | do(E=uni))", ck.Query("T", do={"E": "uni"})),
        "Seeing, mixed": (CONFOUNDED, {}, "E[z | y=1]", ck.Query(ck.Mean("z"), given={"y": 1})),
        "An effect, mixed": (CONFOUNDED, {}, "E[y | do(x=1)] - E[y | do(x=0)]", ck.Effect("x", "y")),
        "Imagining, mixed": (CONFOUNDED, {"y": ck.Linear()}, *worlds),
    }
    for work, (truth, kernels, *spellings) in cases.items():
        row = {"Work": work}
        for size in (10_000, 100_000):
            blank, rows = ck.Model(truth.graph, kernels), truth.sample(size)
            runs = [
                timed(lambda q=query, b=blank, r=rows: b.fit(r).query(q).value, 4, budget=9)
                for query in spellings
            ]
            np.testing.assert_array_equal(runs[0][1], runs[1][1])
            row |= {
                f"{how}, {size:,} rows": seconds(run[0])
                for how, run in zip(("Text", "Objects"), runs, strict=True)
            }
        yield row


def main():
    report("Importing", "A new interpreter each time. The goal for the first row is 1.3x or less.", imports())
    report(
        "From a cold start",
        "A whole script in a new interpreter, imports included. By default a query on tables waits for pgmpy "
        "to be imported, and an effect under confounding for DoWhy, which is most of those times.",
        cold(),
    )
    report(
        "Through text and through objects",
        "Fitting and one query, once warm. Both give the same number.",
        list(warm()),
    )


if __name__ == "__main__":
    main()
