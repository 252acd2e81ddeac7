"""Searching for graphs. Nodes are the numbers from 0, and the caller brings the test or the score."""

import math
import random
from collections.abc import Callable, Collection, Sequence
from types import FunctionType, SimpleNamespace
from typing import Any

import numpy as np

from causalkit_adapters.guard import backend

PValue = Callable[[int, int, tuple[int, ...]], float]
LocalScore = Callable[[int, Collection[int]], float]
"""How well these parents explain a node. Higher is better."""


@backend("causal-learn")
def adjacencies(size: int, p_value: PValue, alpha: float, depth: int) -> list[tuple[int, int]]:
    """The pairs that the order-independent adjacency search of PC and FCI leaves joined."""
    from causallearn.graph.GraphNode import GraphNode
    from causallearn.utils.cit import CIT_Base
    from causallearn.utils.FAS import fas

    class Test(CIT_Base):
        method = "causalkit"

        def __call__(self, x: int, y: int, given: Sequence[int]) -> float:
            return p_value(int(x), int(y), tuple(map(int, given)))

    shape = np.zeros((1, size))
    nodes = [GraphNode(str(node)) for node in range(size)]
    graph, _, _ = fas(shape, nodes, Test(shape), float(alpha), depth=int(depth), show_progress=False)
    return [(a, b) for a, b in np.argwhere(graph.graph).tolist() if a < b]


@backend("causal-learn")
def ges(size: int, score: LocalScore) -> list[tuple[int, str, int]]:
    """The edges of the CPDAG that greedy equivalence search ends at (Chickering 2002)."""
    from causallearn.search.ScoreBased import GES

    # GES takes only its own scores, so a copy of it is run with ours under the name of their class.
    names = vars(GES) | {"LocalScoreClass": lambda **_: SimpleNamespace(score=score)}
    search = FunctionType(GES.ges.__code__, names, argdefs=GES.ges.__defaults__)
    ends = search(np.zeros((size, size)))["G"].graph  # Entry [a, b] is -1 for a tail at a.
    tails = np.argwhere(ends == -1).tolist()
    return [(a, "->" if ends[b, a] == 1 else "--", b) for a, b in tails if ends[b, a] == 1 or a < b]


def boss(
    starts: Sequence[Sequence[int]],
    score: LocalScore,
    required: Collection[tuple[int, int]],
    forbidden: Collection[tuple[int, int]],
    seed: int,
) -> list[tuple[int, int]]:
    """The best DAG that BOSS (Andrews et al. 2023) finds from these orders, which must suit `required`.

    causal-learn's own driver takes no score, knowledge or seed, so this one runs its moves.
    """
    with backend("causal-learn", seed):
        size = len(starts[0])
        trees = [_parent_search(node, size, score, required, forbidden) for node in range(size)]
        _, edges = max(_climb(list(order), trees) for order in starts)
        return [*required, *edges]


def _climb(order: list[int], trees: list[Any]) -> tuple[float, list[tuple[int, int]]]:
    """Move one node after another to its best place. Returns the last order's score and edges."""
    from causallearn.search.PermutationBased.BOSS import better_mutation

    while sum(better_mutation(node, order, trees) for node in random.sample(order, len(order))):
        pass
    parents: dict[int, list[int]] = {node: [] for node in order}
    total = sum(trees[node].trace(order[:place], parents[node]) for place, node in enumerate(order))
    return total, [(parent, node) for node in order for parent in parents[node]]


def _parent_search(
    node: int,
    size: int,
    score: LocalScore,
    required: Collection[tuple[int, int]],
    forbidden: Collection[tuple[int, int]],
) -> Any:
    """A grow-shrink tree that keeps the node's required parents and never tries its forbidden ones."""
    from causallearn.search.PermutationBased.gst import GSTNode

    kept = {a for a, b in required if b == node}
    free = [a for a in range(size) if a != node and a not in kept and (a, node) not in forbidden]

    def trace(prefix: list[int], parents: list[int] | None = None) -> float:
        earlier = set(prefix)
        return (
            root.trace(earlier, free.copy(), [] if parents is None else parents)
            if kept <= earlier
            else -math.inf
        )

    scorer = SimpleNamespace(score_nocache=lambda node, parents: score(node, kept.union(parents)))
    tree = SimpleNamespace(vertex=node, score=scorer, trace=trace)
    root = GSTNode(tree)
    return tree


@backend("causal-learn")
def lingam(values: np.ndarray) -> np.ndarray:
    """DirectLiNGAM's coefficients (Shimizu et al. 2011): entry [a, b] is the direct effect of a on b."""
    from causallearn.search.FCMBased.lingam import DirectLiNGAM

    return DirectLiNGAM().fit(values).adjacency_matrix_.T
