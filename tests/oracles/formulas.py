"""Random models behind a graph, as whole tables of answers, to hold formulas against."""

import numpy as np

from causalkit.graph.projection import with_latents
from causalkit.identification.evaluation import marginals


class World:
    """A random binary model that fits a DAG or an ADMG."""

    def __init__(self, rng, graph):
        self.dag = with_latents(graph)
        self.tables = {n: rng.dirichlet([0.7, 0.7], [2] * len(self.dag.parents(n))) for n in self.dag.nodes}
        self.tally = marginals(self._joint(graph.observed, ()), graph.observed)

    def refitted(self, dag):
        """The model on an equivalent DAG that has the same distribution."""
        twin = World(np.random.default_rng(0), dag)
        families = {node: self.tally((*dag.parents(node), node)) for node in dag.nodes}
        twin.tables = {node: table / table.sum(axis=-1, keepdims=True) for node, table in families.items()}
        return twin

    def answers(self, targets, do, given):
        """P(targets | do, given), with axes for `do`, `given` and `targets` in that order."""
        joint = self._joint([*do, *given, *targets], do)
        return joint / joint.sum(axis=tuple(range(-len(targets), 0)), keepdims=True)

    def _joint(self, keep, do):
        axis, operands = self.dag.nodes.index, []
        for node, table in self.tables.items():
            family = [node] if node in do else [*self.dag.parents(node), node]
            operands += [np.ones(2) if node in do else table, list(map(axis, family))]
        return np.einsum(*operands, list(map(axis, keep)), optimize="greedy")


def random_question(rng, graph):
    """One or two targets, one or two treatments and up to two conditions. Targets tend to come last."""
    nodes = sorted(graph.observed, key=lambda node: rng.normal(-graph.order.index(node), 2))
    targets, treatments, conditions = rng.integers(1, 3), rng.integers(1, 3), rng.choice([0, 0, 1, 2])
    others = rng.permutation(nodes[targets:]).tolist()
    return tuple(nodes[:targets]), tuple(others[:treatments]), tuple(others[treatments:][:conditions])
