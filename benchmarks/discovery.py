"""Discovery beside causal-learn and pyAgrum: speed on the same skeleton, and accuracy under defaults."""

import contextlib
import io
import random
import re
import tracemalloc
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
import pyagrum
from causallearn.search.ConstraintBased.FCI import fci
from causallearn.search.ConstraintBased.PC import pc
from causallearn.search.PermutationBased.BOSS import boss
from causallearn.search.ScoreBased.GES import ges

import causalkit as ck
from benchmarks.harness import SHARED_DATA, race, report, seconds, timed

SACHS_TARGETS = {
    "akt": ["aktinhib", "ly"],
    "pkc": ["g0076", "pma"],
    "pip2": ["psitect"],
    "mek": ["u0126"],
    "pka": ["b2camp"],
}
"""The reagents that act on each protein (Sachs et al. 2005)."""

Edges = list[tuple[str, str, str]]


def gaussian(columns: int, rows: int) -> pd.DataFrame:
    """Rows of a random linear model in which a node has one parent on average."""
    rng = np.random.default_rng(columns)
    weights = rng.uniform(0.3, 0.8, (columns, columns)) * rng.choice([-1, 1], (columns, columns))
    weights *= np.triu(rng.random((columns, columns)) < 2 / (columns - 1), 1)
    values = rng.normal(size=(rows, columns)) @ np.linalg.inv(np.eye(columns) - weights)
    return pd.DataFrame(values[:, rng.permutation(columns)]).add_prefix("X")


def network(name: str) -> ck.Model:
    return ck.load(SHARED_DATA / "networks" / f"{name}.bif.gz")


def causal_learn(data: pd.DataFrame, method: str) -> Edges:
    """Its defaults, but with chi-square for labels. The edges may form a cycle, so they are no `Graph`."""
    labels = not all(pd.api.types.is_float_dtype(column) for _, column in data.items())
    values = (data.apply(lambda column: column.factorize(sort=True)[0]) if labels else data).to_numpy(float)
    test = "chisq" if labels else "fisherz"
    searches = {
        "pc": lambda: pc(values, 0.05, test, show_progress=False).G,
        "fci": lambda: fci(values, test, show_progress=False)[0],
        "ges": lambda: ges(values)["G"],
        "boss": lambda: boss(values, verbose=False),
    }
    random.seed(0)
    with contextlib.redirect_stdout(io.StringIO()):
        ends = searches[method]().graph
    marks = {(-1, 1): "->", (-1, -1): "--", (1, 1): "<->", (2, 1): "o->", (2, 2): "o-o"}
    joined = [(a, b) for a, b in np.argwhere(ends) if (ends[a, b], ends[b, a]) in marks]
    return [(data.columns[a], marks[ends[a, b], ends[b, a]], data.columns[b]) for a, b in joined]


def in_thirds(data: pd.DataFrame) -> pd.DataFrame:
    return data.apply(lambda column: pd.qcut(column, 3, labels=False) if column.dtype == float else column)


def agrum(data: pd.DataFrame) -> Edges:
    """Its default search, MIIC, which needs labels: continuous columns are cut into thirds."""
    learned = pyagrum.BNLearner(in_thirds(data).astype(str)).learnBN()
    name = {node: learned.variable(node).name() for node in learned.nodes()}
    return list(ck.Graph([(name[a], name[b]) for a, b in learned.arcs()]).cpdag().edges)


def pairs(edges: Edges) -> set[frozenset[str]]:
    return {frozenset((a, b)) for a, _, b in edges}


def same_skeleton(method: str, found: Edges, theirs: Edges) -> bool:
    """In its second search causal-learn's FCI tries other sets, and cuts an edge or two more by chance."""
    return pairs(theirs) <= pairs(found) and len(pairs(found) - pairs(theirs)) <= (
        2 if method == "fci" else 0
    )


def accuracy(edges: Edges, truth: ck.Graph) -> list[float]:
    """The F1 of the adjacencies and of the arrowheads."""

    def heads(edges: Edges) -> set[tuple[str, str]]:
        return {(a, b) for a, m, b in edges if ">" in m} | {(b, a) for a, m, b in edges if "<" in m}

    sets = [(of(edges), of(list(truth.edges))) for of in (pairs, heads)]
    return [2 * len(found & true) / max(len(found) + len(true), 1) for found, true in sets]


def ours(data: pd.DataFrame, method: str, **options: object) -> Edges:
    return list(ck.discover(data, method, **options).edges)


def speed() -> None:
    jobs = [("100 Gaussian columns, 2,000 rows", gaussian(100, 2000), "pc", 10)]
    if SHARED_DATA.is_dir():
        alarm = network("alarm").sample(20_000, seed=0)
        jobs += [("alarm, 20,000 rows", alarm, method, 3) for method in ("pc", "fci")]
    rows = [
        race(
            f"{method.upper()} on {name}",
            partial(ours, data, method),
            "causal-learn",
            partial(causal_learn, data, method),
            agree=partial(same_skeleton, method),
            goal=goal,
        )
        for name, data, method, goal in jobs
    ]
    wide = partial(ck.discover, gaussian(500, 2000))
    duration, _ = timed(wide, repeats=1)
    tracemalloc.start()
    wide()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    cost = f"{seconds(duration)}, {peak / 1e6:.0f} MB"
    rows.append({"Work": "PC on 500 Gaussian columns, 2,000 rows", "causalkit": cost, "Goal": "2 GB"})
    method = (
        "Both sides use the same test. PC is checked to find the same skeleton, and FCI the same but for at "
        "most two edges that causal-learn's second search cuts. Memory is the peak that the search allocates."
    )
    report("Discovery: speed", method, rows)


def sachs() -> tuple[pd.DataFrame, ck.Graph, dict[str, pd.Series]]:
    table = pd.read_csv(SHARED_DATA / "tables" / "sachs.tsv", sep="\t")
    text = (SHARED_DATA / "tables" / "sachs_consensus_graph.txt").read_text()
    truth = ck.Graph(re.findall(r"(\w+) --> (\w+)", text))
    flags = {protein: table[reagents].any(axis=1) for protein, reagents in SACHS_TARGETS.items()}
    return table[list(truth.nodes)], truth, flags


def scored(search: Callable[[pd.DataFrame], Edges], samples: list[pd.DataFrame], truth: ck.Graph) -> str:
    return "{:.2f} / {:.2f}".format(*np.mean([accuracy(search(data), truth) for data in samples], axis=0))


def accuracies() -> None:
    proteins, consensus, flags = sachs()
    cases = {"Sachs": ([proteins], consensus), "Sachs, in thirds": ([in_thirds(proteins)], consensus)}
    for name in ("alarm", "child", "insurance"):
        model = network(name)
        cases[name] = [model.sample(5000, seed=seed) for seed in (10, 11)], model.graph
    rows = []
    for name, (samples, dag) in cases.items():
        # Sachs's arrows come from experiments, and its CPDAG has almost none.
        pattern = dag if dag is consensus else dag.cpdag()
        default = scored(agrum, samples, pattern)
        for method in ("pc", "fci", "boss", "ges"):
            truth = dag.pag() if method == "fci" and dag is not consensus else pattern
            row = {"Data": name, "Method": method.upper()}
            row["causalkit"] = scored(partial(ours, method=method), samples, truth)
            row["causal-learn"] = scored(partial(causal_learn, method=method), samples, truth)
            row["pyAgrum (MIIC)"] = default
            if dag is consensus and method != "ges":
                informed = partial(ours, method=method, intervened=flags)
                row["causalkit, with intervened="] = scored(informed, samples, truth)
            rows.append(row)
    method = (
        "F1 of the adjacencies / of the arrowheads, with every default. Networks are the mean of two samples "
        "of 5,000 rows, held against their CPDAG or PAG; Sachs is held against the consensus graph. "
        "The original study cut each protein into three levels, so Sachs is also run cut at its tertiles. "
        "causal-learn's tests are chi-square on labels, and its default score reads them as numbers. "
        "The goal for Sachs with its experiments is an adjacency F1 of 0.70."
    )
    report("Discovery: accuracy", method, rows)


def main() -> None:
    speed()
    if SHARED_DATA.is_dir():
        accuracies()


if __name__ == "__main__":
    main()
