"""Data from known graphs, and searches that cannot be misled by data."""

import numpy as np
import pandas as pd

import causalkit as ck


def linear_data(graph, rows, seed=0, *, noise="normal", do=None):
    """Rows of a linear model with fixed weights. `do` maps a node to the mean and spread it is set to."""
    weights, rng = np.random.default_rng(0), np.random.default_rng(seed)
    graph, columns = ck.Graph(graph), {}
    for node in graph.order:
        own = rng.normal(size=rows) if noise == "normal" else rng.uniform(-1.7, 1.7, rows)
        columns[node] = own + sum(weights.uniform(0.5, 0.9) * columns[p] for p in graph.parents(node))
        if do and node in do:
            columns[node] = do[node][0] + do[node][1] * own
    return pd.DataFrame({node: columns[node] for node in graph.observed})


def with_oracle(truth, method="pc", **options):
    """What `discover` finds when separation in `truth` stands in for the test."""
    truth = ck.Graph(truth)
    columns = {node: np.random.default_rng(seed).normal(size=3) for seed, node in enumerate(truth.observed)}
    typed = dict.fromkeys(columns, "continuous")
    return ck.discover(columns, method, test=truth.separated, types=typed, **options)


def ends(graph):
    """The mark at `b` of each edge between `a` and `b`, keyed by `(a, b)`."""
    marks = {"->": "->", "<->": ">>", "--": "oo", "o->": "o>", "o-o": "oo"}
    return {at: end for a, m, b in graph.edges for at, end in zip([(b, a), (a, b)], marks[m], strict=True)}
