"""Models to and from the backends' own objects."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from causalkit.engines import factors, sampling
from causalkit.engines.network import Network
from causalkit.errors import ModelError
from causalkit.graph import Graph
from causalkit.kernels import Kernel, Linear, Table
from causalkit.names import listing
from causalkit_adapters.pgmpy import PgmpyAdapter
from causalkit_adapters.pgmpy.networks import Conditional, Description, Gaussian
from causalkit_adapters.pyro import PyroAdapter

if TYPE_CHECKING:
    from causalkit.model import Model


def to_pyro(model: Model) -> Callable[..., Any]:
    kernels = _every_kernel(model)
    differentiable = [
        node for node, kernel in kernels.items() if kernel.differentiable and kernel.has_density
    ]
    return PyroAdapter.export(sampling.sites(kernels), differentiable)


def to_pgmpy(model: Model) -> Any:
    kernels: dict[str, Any] = _every_kernel(model)
    net = Network(model.schema, kernels)
    nodes: dict[str, Conditional | Gaussian]
    if factors.tabular(net):
        nodes = {
            node: Conditional(
                scope[:-1], model.schema[node].states, table / table.sum(axis=-1, keepdims=True)
            )
            for node, (scope, table) in zip(kernels, factors.factors(net)[0], strict=True)
        }
    elif all(isinstance(kernel, Linear) for kernel in kernels.values()):
        nodes = {node: Gaussian(k.family.inputs, k.weights, k.sd) for node, k in kernels.items()}
    else:
        raise ModelError(
            "pgmpy holds models that are all discrete or all linear Gaussian. Use to_pyro() for this one."
        )
    return PgmpyAdapter.build_network(Description(nodes, model.graph.latent))


def from_pgmpy(network: Any) -> tuple[Graph, dict[str, Kernel]]:
    return from_description(PgmpyAdapter.describe_network(network))


def from_description(description: Description) -> tuple[Graph, dict[str, Kernel]]:
    """The graph and kernels of a network that pgmpy holds or has read."""
    kernels: dict[str, Kernel] = {}
    for node, part in description.nodes.items():
        try:
            if isinstance(part, Conditional):
                kernels[node] = Table(_unrounded(part.table), states=part.states, parents=part.parents)
            else:
                slopes = dict(zip(part.parents, part.weights[1:], strict=True))
                kernels[node] = Linear(slopes, intercept=part.weights[0], sd=part.sd)
        except ModelError as error:
            raise ModelError(f"The table of {node} is not valid: is a row missing? {error}") from None
    edges = [(parent, node) for node, part in description.nodes.items() for parent in part.parents]
    return Graph(edges, nodes=list(kernels), latent=description.latent), kernels


def _unrounded(table: np.ndarray) -> np.ndarray:
    """Rescale the rows that miss 1 by no more than rounding explains, as 0.33, 0.33 and 0.33 do."""
    totals = table.sum(axis=-1, keepdims=True)
    for decimals in (3, 2):
        short = np.isclose(table, table.round(decimals), rtol=0, atol=1e-9).all(axis=-1, keepdims=True)
        explained = short & (np.abs(totals - 1) < min(0.05, 0.499 * table.shape[-1] / 10**decimals))
        table = table / np.where(explained, totals, 1)
        totals = np.where(explained, 1, totals)
    return table


def _every_kernel(model: Model) -> dict[str, Kernel]:
    if missing := [node for node in model.graph.nodes if node not in model.kernels]:
        raise ModelError(
            f"A backend needs a DAG with a kernel for every node, and {listing(missing)} has none."
        )
    return {node: model.kernels[node] for node in model.graph.order}
