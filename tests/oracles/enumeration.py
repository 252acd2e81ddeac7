"""Random discrete models, and their answers by summing over every row that they can produce."""

import itertools

import numpy as np
import pandas as pd

import causalkit as ck


def random_tables(rng, graph, most_states=3):
    """A `Table` for each node of a DAG, with states 0, 1, ..."""
    size = {node: int(rng.integers(2, most_states + 1)) for node in graph.nodes}
    return {
        node: ck.Table(
            rng.dirichlet(np.ones(size[node]), [size[parent] for parent in graph.parents(node)]),
            parents=graph.parents(node),
        )
        for node in graph.nodes
    }


def joint(tables, do=None):
    """The probability of every row under `do`, as a Series indexed by the nodes."""
    do = do or {}
    states = [range(table.probabilities.shape[-1]) for table in tables.values()]
    rows = pd.DataFrame(itertools.product(*states), columns=list(tables))
    chance = np.ones(len(rows))
    for node, table in tables.items():
        cells = tuple(rows[name] for name in (*(table.parents or ()), node))
        chance *= (rows[node] == do[node]).to_numpy() if node in do else table.probabilities[cells]
    return pd.Series(chance, pd.MultiIndex.from_frame(rows))


def enumerated(tables, target, do=None, given=None):
    """P(target | do, given). Evidence is a state or a set of states."""
    chance = joint(tables, do)
    for node, seen in (given or {}).items():
        chance = chance * chance.index.get_level_values(node).isin(seen if isinstance(seen, set) else [seen])
    return chance.groupby(level=target).sum() / chance.sum()


def exact_rows(tables, graph, total=1e12):
    """Every observable row and its expected count, for `fit(rows, counts=counts)`."""
    chance = joint(tables).groupby(level=list(graph.observed)).sum()
    return chance.index.to_frame(index=False), chance.to_numpy() * total
