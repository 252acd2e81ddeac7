"""Seeded random graphs, and separation by the definition: one path at a time."""

from itertools import combinations, pairwise

import networkx as nx

from causalkit import Graph

AWKWARD_NAMES = [
    "<b>x</b>", "<script>alert(1)</script>", 'say "hi"', "it's", "back\\", r"\N\theta\u0041", "$x$", "&amp;",
    "&#60;", "a -> b", "a; b", "{a|b}", "[]", "# 1", "%3", "-->", "a:b", " padded ", "two\nlines", "nul\0",
    "o", "graph", "node", "digraph", "dag", "class", "C", "1", "1.50", "年龄", "उम्र", "عمر", "🙂",
]  # fmt: skip


def random_dag(rng, nodes, density, latent=0):
    """A DAG on V0, V1, ... in a random causal order; `latent` of its `nodes` are hidden."""
    names = [f"V{index}" for index in range(nodes)]
    order = rng.permutation(names).tolist()
    edges = [pair for pair in combinations(order, 2) if rng.random() < density]
    return Graph(edges, nodes=names, latent=rng.permutation(names)[:latent].tolist())


def random_admg(rng, nodes, density, bidirected=0.2, latent=0):
    """A random DAG in which each pair also has a `<->` edge with probability `bidirected`."""
    dag = random_dag(rng, nodes, density, latent)
    hidden = [(a, "<->", b) for a, b in combinations(dag.nodes, 2) if rng.random() < bidirected]
    return Graph([*dag.edges, *hidden], nodes=dag.nodes, latent=dag.latent)


def open_by_definition(graph, x, y, given):
    """For every simple path from a node of `x` to one of `y` in a DAG or an ADMG, whether it is open."""
    skeleton = nx.MultiGraph()
    skeleton.add_nodes_from(graph.nodes)
    skeleton.add_edges_from((a, b, (a, mark, b), {}) for a, mark, b in graph.edges)
    openers = set(given).union(*(nx.ancestors(graph.arrows, node) for node in given))

    def passes(before, after):
        node = before[1]
        collider = all(mark == "<->" or b == node for _, mark, b in (before[2], after[2]))
        return node in openers if collider else node not in given

    for a in x:
        for b in y:
            for path in nx.all_simple_edge_paths(skeleton, a, b):
                yield all(passes(*steps) for steps in pairwise(path))


def separated_by_definition(graph, x, y, given):
    return not any(open_by_definition(graph, x, y, given))
