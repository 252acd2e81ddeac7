"""Random structural models with finite noise, and their counterfactuals by trying every noise."""

import itertools
from dataclasses import dataclass

import numpy as np
import pandas as pd

import causalkit as ck


def random_dag(rng, observed=4, latent=0, density=0.6):
    nodes, hidden = [f"V{i}" for i in range(observed)], [f"U{i}" for i in range(latent)]
    edges = [pair for pair in itertools.combinations(nodes, 2) if rng.random() < density]
    edges += [(u, str(node)) for u in hidden for node in rng.choice(nodes, 2, replace=False)]
    return ck.Graph(edges, nodes=[*nodes, *hidden], latent=hidden)


@dataclass
class Population:
    """Every unit of a model. `responses[node]` has an axis for each parent, and the noise last."""

    graph: ck.Graph
    responses: dict
    priors: dict
    sizes: dict

    @classmethod
    def random(cls, rng, graph, most_states=2, noises=4):
        """Every state is possible whatever the parents are."""
        sizes = {node: int(rng.integers(2, most_states + 1)) for node in graph.nodes}
        responses = {}
        for node in graph.nodes:
            shape = (*(sizes[parent] for parent in graph.parents(node)), noises)
            states = rng.integers(sizes[node], size=shape)
            states[..., : sizes[node]] = np.arange(sizes[node])
            responses[node] = rng.permuted(states, axis=-1)
        return cls(graph, responses, {node: rng.dirichlet([3] * noises) for node in graph.nodes}, sizes)

    def __post_init__(self):
        codes = np.indices([len(prior) for prior in self.priors.values()]).reshape(len(self.priors), -1)
        self.noise = dict(zip(self.priors, codes, strict=True))
        self.weights = np.prod([self.priors[node][self.noise[node]] for node in self.priors], axis=0)

    def value(self, key):
        """Each unit's value of a node or of a potential outcome."""
        node, do = (key.node, dict(key.do)) if isinstance(key, ck.World) else (key, {})
        if node in do:
            return (
                self.value(do[node])
                if isinstance(do[node], ck.World)
                else np.full(len(self.weights), do[node])
            )
        parents = [self.value(ck.World(parent, do)) for parent in self.graph.parents(node)]
        return self.responses[node][(*parents, self.noise[node])]

    def chance(self, event, given=None):
        def holds(conditions):
            return np.all([self.value(key) == state for key, state in conditions.items()], axis=0)

        weights = self.weights * holds(given or {})
        return (weights * holds(event)).sum() / weights.sum()

    def equations(self):
        def equation(node):
            def function(parents, noise):
                return self.responses[node][(*(parents[p] for p in self.graph.parents(node)), noise)]

            return ck.Equation(
                function, noise=dict(enumerate(self.priors[node])), states=range(self.sizes[node])
            )

        return {node: equation(node) for node in self.graph.nodes}

    def tables(self):
        return {
            node: ck.Table(
                self.priors[node] @ np.eye(self.sizes[node])[self.responses[node]],
                parents=self.graph.parents(node),
            )
            for node in self.graph.nodes
        }

    def rows(self, do=None, total=1e12):
        """Every observable row under `do`, with its expected count in the column `n`."""
        units = pd.DataFrame({node: self.value(ck.World(node, do)) for node in self.graph.observed})
        return units.assign(n=self.weights * total).groupby(list(self.graph.observed), as_index=False).sum()

    def question(self, rng, nested=False):
        """A random event across worlds, and evidence that some unit fits."""
        nodes, unit = list(self.graph.observed), rng.integers(len(self.weights))

        def world(node, nest):
            causes = nodes[: nodes.index(node)]
            chosen = rng.choice(causes, min(len(causes), rng.integers(1, 3)), replace=False).tolist()
            do = {name: int(rng.integers(self.sizes[name])) for name in chosen}
            if nest and (last := max(chosen)) != nodes[0]:
                do[last] = world(last, False)
            return ck.World(node, do)

        targets = [world(str(rng.choice(nodes[-2:])), nested) for _ in range(rng.choice([1, 1, 2]))]
        seen = [node for node in nodes if rng.random() < 0.45]
        seen += [world(nodes[-1], False)] if rng.random() < 0.2 else []
        event = {key: int(rng.integers(self.sizes[key.node])) for key in targets}
        return event, {key: int(self.value(key)[unit]) for key in seen}
