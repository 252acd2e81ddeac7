"""Separation and graph building beside networkx. Run as `python -m benchmarks.graphs`."""

import operator

import networkx as nx
import numpy as np

import causalkit as ck
from benchmarks.harness import race, report

QUESTIONS = 100
WITHIN_TWICE = 0.5


def random_edges(rng: np.random.Generator, nodes: list[str], count: int) -> list[tuple[str, str]]:
    pairs = (sorted(rng.choice(len(nodes), 2, replace=False)) for _ in range(count))
    return [(nodes[a], nodes[b]) for a, b in pairs]


def checked_digraph(nodes: list[str], edges: list[tuple[str, str]]) -> nx.DiGraph:
    graph = nx.DiGraph(edges)
    graph.add_nodes_from(nodes)
    nx.is_directed_acyclic_graph(graph)
    return graph


def separation(size: int, parents: int, hidden: int) -> dict[str, str]:
    rng = np.random.default_rng(size + parents)
    nodes = [f"V{index}" for index in range(size)]
    edges, confounded = random_edges(rng, nodes, parents * size), random_edges(rng, nodes, hidden)
    ours = ck.Graph([*edges, *((a, "<->", b) for a, b in confounded)], nodes=nodes)
    theirs = checked_digraph(nodes, edges + [(f"U {pair}", node) for pair in confounded for node in pair])
    asked = [rng.permutation(nodes)[: rng.integers(2, 2 + size // 3)].tolist() for _ in range(QUESTIONS)]
    return race(
        f"{QUESTIONS} separations, {ours.kind.upper()} of {size:,} nodes and {len(ours.edges):,} edges",
        lambda: [ours.separated(x, y, given) for x, y, *given in asked],
        "networkx",
        lambda: [nx.is_d_separator(theirs, x, y, set(given)) for x, y, *given in asked],
        agree=operator.eq,
        goal=WITHIN_TWICE,
    )


def building(size: int) -> dict[str, str]:
    nodes = [f"V{index}" for index in range(size)]
    edges = random_edges(np.random.default_rng(size), nodes, 2 * size)
    return race(
        f"Build and check a DAG of {size:,} nodes",
        lambda: ck.Graph(edges, nodes=nodes),
        "networkx",
        lambda: checked_digraph(nodes, edges),
        agree=lambda ours, theirs: {(a, b) for a, _, b in ours.edges} == set(theirs.edges),
        goal=WITHIN_TWICE,
        repeats=20,
    )


def main() -> None:
    shapes = [(20, 2, 0), (1000, 1, 0), (1000, 5, 0), (1000, 2, 300)]
    report(
        "Graphs",
        "Seeded random graphs, and random pairs of nodes with up to a third of the others given. "
        "networkx gets a latent parent for each `<->` edge. Every verdict is checked to agree. The goal "
        "is to take at most twice networkx's time.",
        [*(separation(*shape) for shape in shapes), building(20), building(1000)],
    )


if __name__ == "__main__":
    main()
