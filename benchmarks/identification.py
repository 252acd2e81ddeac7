"""Identification: its speed beside DoWhy and pyAgrum, its growth, and the coverage of its intervals."""

import logging
import signal
import warnings
from collections import Counter
from functools import partial

import networkx as nx
import numpy as np

import causalkit as ck
from benchmarks.harness import race, report, seconds, timed
from causalkit.graph.projection import with_latents
from tests.oracles.enumeration import enumerated, exact_rows, random_tables
from tests.oracles.graphs import random_admg

PATIENCE = 5
"""Seconds after which DoWhy's search is stopped."""

SAMPLES = 200


def random_effects(rng, nodes, degree, confounding, count):
    """Random graphs with hidden causes, each with a late outcome and one of its ancestors."""
    while count:
        graph = random_admg(rng, nodes, degree / nodes, confounding / nodes)
        outcome = graph.order[-1 - rng.integers(nodes // 5)]
        if causes := [node for node in graph.ancestors(outcome) if node != outcome]:
            yield graph, ck.Effect(str(rng.choice(causes)), outcome)
            count -= 1


def explained(graph, effect):
    """The verdict on a fresh copy of the graph, with its formula or its reason written out."""
    found = ck.identify(ck.Graph(graph.edges, nodes=graph.nodes), effect)
    return found, str(found.formula or found.reason)


def dowhy_adjusts(graph, effect):
    """Whether DoWhy's default search finds an adjustment set, or None if it is stopped."""
    from dowhy.causal_identifier import EstimandType, identify_effect_auto

    def stop(*_):
        raise TimeoutError

    dag = nx.DiGraph(with_latents(graph).arrows)
    signal.signal(signal.SIGALRM, stop)
    signal.alarm(PATIENCE)
    try:
        estimand = identify_effect_auto(
            dag, [effect.treatment], [effect.outcome], list(graph.observed), EstimandType.NONPARAMETRIC_ATE
        )
    except TimeoutError:
        return None
    finally:
        signal.alarm(0)
    return estimand.estimands["general_adjustment"] is not None


def beside_dowhy():
    ck.identify("Z -> X -> Y <- Z", "P(Y | do(X))")  # Neither side is charged for importing DoWhy.
    ours, theirs, stopped = [], [], 0
    for graph, effect in random_effects(np.random.default_rng(0), 40, 4, 1.5, 12):
        our_time, (found, _) = timed(partial(explained, graph, effect))
        their_time, adjusts = timed(partial(dowhy_adjusts, graph, effect), repeats=1)
        if adjusts not in (None, found.strategy == "adjustment"):
            raise AssertionError(f"DoWhy and causalkit disagree on {effect} in {graph}")
        ours.append(our_time)
        theirs.append(their_time)
        stopped += adjusts is None
    rows = [
        {
            "Case": case,
            "causalkit": seconds(pick(ours)),
            "DoWhy": seconds(pick(theirs)),
            "Speed-up": f"{pick(theirs) / pick(ours):,.0f}x",
            "Goal": f"{goal}x" + " (missed)" * bool(pick(theirs) < goal * pick(ours)),
        }
        for case, pick, goal in (("Worst", max, 100), ("Median", np.median, 2))
    ]
    method = (
        "One effect in each of 12 random graphs of 40 observed nodes, with about 80 arrows and 30 hidden "
        f"causes. DoWhy's default search was stopped after {PATIENCE} s on {stopped} of them, so its "
        "times are lower limits. Where it finished, both agree on whether an adjustment set exists."
    )
    report("Identifying an effect", method, rows)


def growth():
    rows = []
    for nodes in (125, 250, 500, 1000):
        cases = random_effects(np.random.default_rng(nodes), nodes, 10, 2.5, 10)
        runs = [timed(partial(explained, *case), repeats=1) for case in cases]
        times, verdicts = [time for time, _ in runs], Counter(found.strategy for _, (found, _) in runs)
        rows.append(
            {
                "Nodes": f"{nodes:,}",
                "Median": seconds(np.median(times)),
                "Worst": seconds(max(times)),
                "Verdicts": ", ".join(
                    f"{n} {name or 'not identified'}" for name, n in verdicts.most_common()
                ),
            }
        )
    method = (
        "Ten random effects at each size, with five arrows and 1.25 hidden causes a node. The time includes "
        "building the graph and, for a refusal, the search for what would settle it."
    )
    report("Identification on large graphs", method, rows)


def front_door_by_causalkit(graph, data):
    return ck.Model(graph).fit(data).query("P(Y=1 | do(X=1))").value


def front_door_by_pyagrum(data):
    import pyagrum as gum

    dag = gum.fastBN(";".join([*(f"{node}[{data[node].nunique()}]" for node in data), "X->M->Y", "X->Y"]))
    network = gum.BNLearner(data, dag).learnParameters(dag.dag())
    _, impact, _ = gum.causalImpact(gum.CausalModel(network, [("U", ["X", "Y"])]), on="Y", doing="X")
    return impact[{"X": 1, "Y": 1}]


def beside_pyagrum():
    rng, graph = np.random.default_rng(1), with_latents(ck.Graph("X -> M -> Y; X <-> Y"))
    cells, chances = exact_rows(random_tables(rng, graph), graph, total=1)
    rows = []
    for size in (1_000, 100_000, 1_000_000):
        data = cells.sample(size, replace=True, weights=chances, random_state=rng)
        ours, theirs = partial(front_door_by_causalkit, graph, data), partial(front_door_by_pyagrum, data)
        rows.append(race(f"{size:,} rows", ours, "pyAgrum", theirs, agree=np.isclose))
    report("A front door on discrete rows", "From a frame to one probability, without its interval.", rows)


def coverage():
    rows = []
    for name, text, size, missing in [
        ("Adjustment", "A -> X <- B; X -> Y; A <-> Y <-> B", 2000, 0),
        ("Adjustment, incomplete rows", "A -> X -> Y; A <-> Y", 500, 0.3),
        ("Front door", "X -> M -> Y; X <-> Y", 300, 0),
        ("Napkin", "W -> Z -> X -> Y; X <-> W <-> Y", 1000, 0),
    ]:
        rng, graph, covered = np.random.default_rng(0), with_latents(ck.Graph(text)), []
        for _ in range(SAMPLES):
            tables = random_tables(rng, graph)
            cells, chances = exact_rows(tables, graph, total=1)
            data = cells.sample(size, replace=True, weights=chances, random_state=rng)
            data["Y"] = data.Y.mask((data.X == 1) & (rng.random(size) < missing))
            answer = ck.Model(graph).fit(data).query("P(Y=1 | do(X=1)) - P(Y=1 | do(X=0))")
            truth = enumerated(tables, "Y", {"X": 1})[1] - enumerated(tables, "Y", {"X": 0})[1]
            if answer.identified and answer.engine == "formula":
                covered.append(answer.interval[0] <= truth <= answer.interval[1])
        rows.append(
            {"Formula": name, "Rows": size, "Answered": len(covered), "Coverage": f"{np.mean(covered):.1%}"}
        )
    method = (
        f"How often the 95% interval of an effect holds the truth, in one sample from each of {SAMPLES} "
        "random models with two or three states a node. It counts the samples that were answered from counts."
    )
    report("Intervals of formulas on counts", method, rows)


def main():
    logging.disable(logging.WARNING)
    with warnings.catch_warnings(action="ignore"):
        beside_dowhy()
    growth()
    beside_pyagrum()
    coverage()


if __name__ == "__main__":
    main()
