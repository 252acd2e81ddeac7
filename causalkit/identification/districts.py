"""Tian's c-factors: Q[S] is the distribution of the nodes S when all the other nodes are set.

The graph has no latent nodes here, only `<->` edges (Tian and Pearl 2002).
"""

from collections.abc import Collection
from itertools import groupby
from typing import NamedTuple

from causalkit.graph import Graph
from causalkit.graph.neighbours import within
from causalkit.identification.formula import Formula, probability, product, ratio, total


class CFactor(NamedTuple):
    """Q[nodes] as a formula in the observed distribution. The nodes are in causal order."""

    nodes: tuple[str, ...]
    formula: Formula

    def marginal(self, kept: Collection[str]) -> "CFactor":
        """Q[kept], for a set that holds all of its own ancestors among these nodes."""
        dropped = [node for node in self.nodes if node not in kept]
        return CFactor(tuple(node for node in self.nodes if node in kept), total(dropped, self.formula))

    def part(self, district: Collection[str]) -> "CFactor":
        """Q[district], for one of the districts into which these nodes fall."""
        factors, so_far = [], self.formula
        for inside, run in groupby(reversed(self.nodes), district.__contains__):
            before = total(reversed(list(run)), so_far)
            if inside:
                factors.append(ratio(so_far, before))
            so_far = before
        return CFactor(tuple(node for node in self.nodes if node in district), product(factors))


def observed_factor(graph: Graph, district: Collection[str]) -> CFactor:
    """Q[district], for a district of its own ancestors: each node given its Markov blanket so far."""
    nodes = tuple(node for node in graph.order if node in district)
    factors, earlier = [], set()
    for node in nodes:
        earlier.add(node)
        blanket = family(graph, within(graph.neighbours.siblings, [node], earlier)) - {node}
        factors.append(probability([node], graph.ordered(blanket)))
    return CFactor(nodes, product(reversed(factors)))


def family(graph: Graph, nodes: Collection[str]) -> set[str]:
    """The nodes and their parents, which is all that Q[nodes] depends on."""
    return set(nodes).union(*(graph.neighbours.parents[node] for node in nodes))
