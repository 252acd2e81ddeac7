"""Exact inference, fitting and sampling, beside pgmpy, pyAgrum and Pyro."""

import functools
import itertools
import tempfile
import tracemalloc
from pathlib import Path

import numpy as np
import pyagrum as gum

import causalkit as ck
from benchmarks.harness import SHARED_DATA, race, report
from causalkit import contraction
from causalkit.engines import network as pruning
from causalkit_adapters.guard import backend


@functools.cache
def load(name):
    return ck.load(SHARED_DATA / "networks" / f"{name}.bif.gz")


def as_agrum(model):
    """The same tables in pyAgrum, in double precision, which its BIF reader would not keep."""
    net = gum.BayesNet()
    for node, variable in model.schema.items():
        net.add(gum.LabelizedVariable(node, node, [str(state) for state in variable.states]))
    for node, kernel in model.kernels.items():
        for parent in reversed(kernel.parents):
            net.addArc(parent, node)
        net.cpt(node).fillWith(kernel.probabilities.ravel().tolist())
    return net


def close(tolerance):
    return lambda ours, theirs: np.allclose(ours, theirs, rtol=0, atol=tolerance)


def forget():
    """Empty the caches, so that the next query is a first one."""
    contraction._plan.cache_clear()
    pruning._prune.cache_clear()


def first_do(name):
    """Five seeded questions, each setting an ancestor of its target."""
    from pgmpy.inference import VariableElimination

    model, rng = load(name), np.random.default_rng(0)
    network, graph = model.to_pgmpy(), model.graph
    targets = rng.choice([node for node in graph.nodes if len(graph.ancestors(node)) > 4], 5).tolist()
    causes = [str(rng.choice([a for a in graph.ancestors(y) if a != y])) for y in targets]
    cases = [(y, {x: model.schema[x].states[0]}) for x, y in zip(causes, targets, strict=True)]

    def ours():
        forget()
        return np.concatenate([model.query(ck.Query(y, do=do)).value for y, do in cases])

    def theirs():
        engines = [VariableElimination(network.do(list(do))) for _, do in cases]
        return np.concatenate([e.query([y], do).values for e, (y, do) in zip(engines, cases, strict=True)])

    return race(f"Five first do-queries, {name}", ours, "pgmpy", theirs, agree=close(1e-9), goal=3)


def evidence_rows(model, observed, rows, seed=0):
    """A target, and sampled values of some other nodes."""
    target, *seen = np.random.default_rng(seed).permutation(model.graph.nodes)[: observed + 1].tolist()
    return target, model.sample(rows, seed=seed)[seen]


def agrum_loop(net, target, rows):
    engine = gum.LazyPropagation(net)
    engine.setTargets({target})

    def posterior(row):
        engine.setEvidence(row)
        return engine.posterior(target).toarray().copy()

    return [posterior(row) for row in rows]


def repeated(name):
    model = load(name)
    net, cases = as_agrum(model), [evidence_rows(model, 5, 100, seed) for seed in range(5)]
    cases = [(target, rows.to_dict("records")) for target, rows in cases]

    def ours():
        queries = (ck.Query(target, given=row) for target, rows in cases for row in rows)
        return np.concatenate([model.query(query, engine="einsum").value.to_numpy() for query in queries])

    def theirs():
        return np.concatenate([p for target, rows in cases for p in agrum_loop(net, target, rows)])

    return race(f"500 repeated queries, {name}", ours, "pyAgrum", theirs, agree=close(1e-9))


def heavy_evidence(name):
    model = load(name)
    net, cases = as_agrum(model), [evidence_rows(model, len(model.schema) // 5, 1, seed) for seed in range(3)]
    cases = [(target, rows.to_dict("records")) for target, rows in cases]

    def ours():
        forget()
        return np.concatenate([model.query(ck.Query(target, given=row)).value for target, [row] in cases])

    def theirs():
        return np.concatenate([agrum_loop(net, target, rows)[0] for target, rows in cases])

    tracemalloc.start()
    ours()
    peak = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    work = f"Three first queries on {name}, a fifth observed (peak {peak:,.0f} MB)"
    return race(work, ours, "pyAgrum", theirs, agree=close(1e-9), goal=1)


def batch(name):
    model = load(name)
    net, (target, rows) = as_agrum(model), evidence_rows(model, 10, 10_000)
    records = rows.to_dict("records")
    return race(
        f"10,000 evidence rows, {name}",
        lambda: model.query(ck.Query(target, given=rows)).value,
        "pyAgrum loop",
        lambda: agrum_loop(net, target, records),
        agree=close(1e-9),
        goal=50,
    )


def fitting(dtype):
    from pgmpy.models import DiscreteBayesianNetwork

    graph, rows = load("alarm").graph, load("alarm").sample(1_000_000).astype(dtype)
    return race(
        f"Fit alarm, 1M rows of {dtype} columns",
        lambda: ck.Model(graph).fit(rows),
        "pgmpy",
        lambda: DiscreteBayesianNetwork(list(graph.arrows.edges)).fit(rows),
        agree=lambda ours, theirs: all(cpd == theirs.get_cpds(cpd.variable) for cpd in ours.to_pgmpy().cpds),
        goal=3,
    )


def expectation_maximisation(name):
    """pgmpy's EM drops incomplete rows, so pyAgrum is the peer. Both stop at the same tolerance."""
    truth = load(name)
    rows = truth.sample(5_000)
    rows = rows.mask(np.random.default_rng(0).random(rows.shape) < 0.1)
    template = as_agrum(truth)

    def theirs():
        with tempfile.TemporaryDirectory() as folder:
            rows.to_csv(path := Path(folder) / "rows.csv", index=False, na_rep="?")
            learner = gum.BNLearner(str(path), template, ["?"])
        learner.setNumberOfThreads(1)
        learner.useSmoothingPrior(1e-6)
        learner.useEM(1e-5)
        return learner.learnParameters(template.dag())

    def agree(ours, net):
        learned = {
            node: ck.Table(
                net.cpt(node).reorganize([node, *kernel.parents[::-1]]).toarray(),
                states=kernel.states,
                parents=kernel.parents,
            )
            for node, kernel in truth.kernels.items()
        }
        return 0 <= ours.log_likelihood() - ck.Model(truth.graph, learned).log_likelihood(rows) + 1 < 25

    work = f"EM on {name}, 5,000 rows with a tenth of the cells empty"
    return race(work, lambda: ck.Model(truth.graph).fit(rows), "pyAgrum", theirs, agree=agree, goal=50)


def latent_class():
    """pgmpy gets as many iterations as causalkit needed, from one start each."""
    from pgmpy.models import DiscreteBayesianNetwork
    from pgmpy.parameter_estimator import DiscreteEM

    edges = [("U", f"x{i}") for i in range(6)]
    graph, child = ck.Graph(edges, latent="U"), ck.Table([[0.8, 0.15, 0.05], [0.1, 0.3, 0.6]])
    rows = ck.Model(graph, {"U": ck.Table([0.4, 0.6])} | {x: child for _, x in edges}).sample(5_000)
    rows, blank = rows.drop(columns="U"), ck.Model(graph, {"U": ck.Table(states=[0, 1])})
    iterations = blank.fit(rows, restarts=1).diagnostics["em_iterations"]
    estimator = DiscreteEM(latent_card={"U": 2}, max_iter=iterations, seed=0, show_progress=False)
    return race(
        "EM with a latent node, 5,000 rows",
        lambda: blank.fit(rows, restarts=1),
        "pgmpy",
        lambda: DiscreteBayesianNetwork(edges, latents={"U"}).fit(rows, estimator=estimator),
        agree=lambda ours, theirs: (
            abs(ours.log_likelihood() - ck.Model.from_pgmpy(theirs).log_likelihood(rows)) < 1
        ),
        goal=50,
    )


def sampling():
    model = load("alarm")
    net = as_agrum(model)

    def theirs():
        generator = gum.BNDatabaseGenerator(net)
        generator.drawSamples(1_000_000)
        return generator.log2likelihood() * np.log(2) / 1e6

    def agree(rows, log_likelihood):
        return abs(model.log_likelihood(rows[:50_000]) / 50_000 - log_likelihood) < 0.1

    return race(
        "Sample 1M rows of alarm", lambda: model.sample(1_000_000), "pyAgrum", theirs, agree=agree, goal=3
    )


def importance():
    import pyro
    import torch
    from pyro import distributions as dist

    model = ck.datasets.survey_model()
    tables = {
        n: (model.kernels[n].parents, torch.tensor(model.kernels[n].probabilities)) for n in model.graph.order
    }

    def program():
        values = {}
        for node, (parents, table) in tables.items():
            values[node] = pyro.sample(node, dist.Categorical(table[tuple(values[p] for p in parents)]))

    def theirs():
        run = pyro.infer.Importance(pyro.condition(program, {"T": torch.tensor(2)}), num_samples=5_000).run()
        chosen = torch.stack([trace.nodes["E"]["value"] for trace in run.exec_traces])
        return float(run.get_normalized_weights().double() @ chosen.double())

    def ours():
        return model.query("P(E=uni | T=train)", engine="pyro", samples=5_000).value

    return race("5,000 importance samples", ours, "Pyro's `Importance`", theirs, agree=close(0.04), goal=200)


def main():
    gum.setNumberOfThreads(1)
    on_networks = itertools.chain(
        map(first_do, ["andes", "pigs", "munin1"]),
        map(repeated, ["asia", "alarm", "hepar2", "andes"]),
        map(heavy_evidence, ["munin", "link"]),
        map(batch, ["alarm", "hailfinder"]),
        map(fitting, ["category", "str"]),
        map(expectation_maximisation, ["asia", "alarm"]),
    )
    with backend("A peer"):
        rows = [*on_networks, sampling()] if SHARED_DATA.is_dir() else []
        rows += [latent_class(), importance()]
    report(
        "Inference, fitting and sampling",
        "Networks are from the bnlearn repository. Targets and evidence are seeded random draws. "
        "A first query starts with empty caches, after imports.",
        rows,
    )


if __name__ == "__main__":
    main()
