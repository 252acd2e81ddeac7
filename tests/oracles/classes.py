"""Equivalence classes and adjustment sets by brute force."""

from itertools import chain, combinations, product

import networkx as nx

from causalkit import Graph, GraphError
from tests.oracles.graphs import random_dag


def subsets(nodes):
    return chain.from_iterable(combinations(nodes, size) for size in range(len(nodes) + 1))


def unshielded_colliders(graph):
    joined = {frozenset((a, b)) for a, _, b in graph.edges}
    pairs = ((node, frozenset(pair)) for node in graph.nodes for pair in combinations(graph.parents(node), 2))
    return {(node, pair) for node, pair in pairs if pair not in joined}


def graphs_of(choices, nodes, kind):
    """Every legal graph that takes one edge from each of `choices`."""
    for edges in product(*choices):
        try:
            yield Graph(edges, nodes=nodes, kind=kind)
        except GraphError:
            continue


def dags_by_definition(pattern):
    ways = [[(a, b), (b, a)] if mark == "--" else [(a, b)] for a, mark, b in pattern.edges]
    colliders = unshielded_colliders(pattern)
    return {dag for dag in graphs_of(ways, pattern.nodes, "dag") if unshielded_colliders(dag) == colliders}


def separations(graph):
    return {
        (a, b, given)
        for a, b in combinations(sorted(graph.observed), 2)
        for given in subsets(sorted(set(graph.observed) - {a, b}))
        if graph.separated(a, b, given)
    }


def mags_by_definition(mag):
    ways = [[(a, b), (b, a), (a, "<->", b)] for a, _, b in mag.edges]
    wanted = separations(mag)
    return [other for other in graphs_of(ways, mag.nodes, "mag") if separations(other) == wanted]


def random_pdag(rng, nodes, density):
    """A CPDAG with a few true arrows added, and Meek's rules not yet applied."""
    dag = random_dag(rng, nodes, density)
    loose = {frozenset((a, b)) for a, mark, b in dag.cpdag().edges if mark == "--" and rng.random() < 0.75}
    edges = [(a, "--" if frozenset((a, b)) in loose else "->", b) for a, _, b in dag.edges]
    return Graph(edges, nodes=dag.nodes, kind="pdag")


def adjusts_by_definition(dag, x, y, z):
    """The adjustment criterion of Shpitser, VanderWeele and Robins (2010), from a list of causal paths."""
    arrows = nx.DiGraph(dag.do(x).arrows)
    paths = [path for a in x for b in y for path in nx.all_simple_paths(arrows, a, b)]
    below = {node for path in paths for node in nx.descendants(arrows, path[1]) | {path[1]}}
    cut = nx.DiGraph(dag.arrows)
    cut.remove_edges_from(path[:2] for path in paths)
    return below.isdisjoint(z) and nx.is_d_separator(cut, set(x), set(y), set(z))
