"""pgmpy's networks and network files, to and from plain data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from causalkit_adapters.errors import BackendError
from causalkit_adapters.guard import backend

READERS = {
    ".bif": "BIFReader",
    ".xml": "XMLBIFReader",
    ".xmlbif": "XMLBIFReader",
    ".bifxml": "XMLBIFReader",
    ".net": "NETReader",
}


@dataclass(frozen=True)
class Conditional:
    """A table whose axes follow `parents`, with the node last."""

    parents: Sequence[Any]
    states: Sequence[Any]
    table: np.ndarray


@dataclass(frozen=True)
class Gaussian:
    """The intercept and then a weight for each parent."""

    parents: Sequence[str]
    weights: np.ndarray
    sd: float


@dataclass(frozen=True)
class Description:
    nodes: Mapping[str, Conditional | Gaussian]
    latent: Sequence[str] = ()


@backend("pgmpy")
def read(text: str, suffix: str) -> Description:
    """The network in the text of a file. Its states stay text."""
    from pgmpy import readwrite

    return describe(getattr(readwrite, READERS[suffix])(string=text).get_model())


@backend("pgmpy")
def describe(network: Any) -> Description:
    from pgmpy.models import DiscreteBayesianNetwork, LinearGaussianBayesianNetwork

    if not isinstance(network, DiscreteBayesianNetwork | LinearGaussianBayesianNetwork):
        raise BackendError(
            f"Expected a discrete or a linear Gaussian pgmpy network, not {type(network).__name__}."
        )
    cpds = {cpd.variable: cpd for cpd in network.cpds}
    nodes: dict[str, Conditional | Gaussian] = {}
    for node in network.nodes:
        if node not in cpds:
            raise BackendError(
                f"The network has no table for {node}. Add it, or pass the graph alone to Graph()."
            )
        cpd = cpds[node]
        if set(cpd.variables[1:]) != set(network.predecessors(node)):
            raise BackendError(f"The table of {node} does not list the parents that it has in the network.")
        parents = [str(parent) for parent in cpd.variables[1:]]
        if isinstance(network, LinearGaussianBayesianNetwork):
            nodes[str(node)] = Gaussian(parents, np.array(cpd.beta, dtype=float), float(cpd.std))
            continue
        # A child may list a parent's states in an order of its own.
        orders = [
            [cpd.state_names[n].index(state) for state in cpds[n].state_names[n]] for n in cpd.variables
        ]
        table = np.moveaxis(np.asarray(cpd.values, dtype=float)[np.ix_(*orders)], 0, -1)
        nodes[str(node)] = Conditional(parents, cpd.state_names[node], table)
    if not nodes:
        raise BackendError("The network has no nodes.")
    return Description(nodes, sorted(map(str, network.latents)))


@backend("pgmpy")
def build(description: Description) -> Any:
    from pgmpy.factors.continuous import LinearGaussianCPD
    from pgmpy.factors.discrete import TabularCPD
    from pgmpy.models import DiscreteBayesianNetwork, LinearGaussianBayesianNetwork

    nodes: Mapping[str, Any] = description.nodes
    discrete = all(isinstance(part, Conditional) for part in nodes.values())
    network = DiscreteBayesianNetwork() if discrete else LinearGaussianBayesianNetwork()
    network.add_nodes_from(nodes)
    network.add_edges_from([(parent, node) for node, part in nodes.items() for parent in part.parents])
    network.latents = set(description.latent)
    for node, part in nodes.items():
        parents = list(part.parents)
        if discrete:
            *sizes, size = part.table.shape
            states = {name: list(nodes[name].states) for name in (node, *parents)}
            network.add_cpds(TabularCPD(node, size, part.table.reshape(-1, size).T, parents, sizes, states))
        else:
            network.add_cpds(LinearGaussianCPD(node, list(part.weights), part.sd, parents))
    return network
