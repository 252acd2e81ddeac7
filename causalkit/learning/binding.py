"""Attaching the user's kernels to the nodes of a graph."""

from collections.abc import Mapping

from causalkit.data import Schema, Variable
from causalkit.errors import ModelError
from causalkit.graph import Graph
from causalkit.kernels import Family, Kernel
from causalkit.kernels.regression import Regression
from causalkit.names import listing


def checked(graph: Graph, kernels: Mapping[str, Kernel] | None) -> dict[str, Kernel]:
    """The user's kernels by node, once each is found to have a place in the graph."""
    if not isinstance(kernels, Mapping | None):
        raise ModelError(f"kernels maps nodes to kernels, as in {{'Y': ck.Linear()}}, not {kernels!r}.")
    found = dict(zip(graph.known(list(kernels or ())), (kernels or {}).values(), strict=True))
    for node, kernel in found.items():
        if not isinstance(kernel, Kernel):
            raise ModelError(f"The kernel for {node} must be a Kernel, such as ck.Linear(), not {kernel!r}.")
    if homeless := found.keys() - set(with_mechanisms(graph)):
        fix = "Write each <-> as a latent node." if graph.kind == "admg" else "Choose one DAG first."
        raise ModelError(
            f"This {graph.kind.upper()} does not fix the parents of {listing(sorted(homeless))}. {fix}"
        )
    return found


def with_mechanisms(graph: Graph) -> list[str]:
    """The nodes whose causes are all in the graph, so that a kernel can stand for their mechanism."""
    confounded = {node for a, mark, b in graph.edges if mark == "<->" for node in (a, b)}
    return [node for node in graph.order if node not in confounded] if graph.kind in ("dag", "admg") else []


def declarations(graph: Graph, kernels: Mapping[str, Kernel]) -> tuple[dict[str, Variable], dict[str, str]]:
    """The variables that kernels settle in full, and the nodes for which they settle only the type."""
    variables: dict[str, Variable] = {}
    types: dict[str, str] = {}
    for node, kernel in kernels.items():
        variable = kernel.declares(node, graph.parents(node))
        if variable is not None and variable.discrete and not variable.states:
            types[node] = variable.type
        elif variable is not None:
            variables[node] = Variable(node, variable.type, variable.states, variable.shape, variable.support)
    # A learned kernel also remembers its parents, whose states it must find in the same order again.
    remembered = [p for kernel in kernels.values() if kernel.observations for p in kernel.family.parents]
    return {parent.name: parent for parent in remembered if parent.name in graph} | variables, types


def presumed(graph: Graph, kernels: Mapping[str, Kernel]) -> dict[str, Variable]:
    """Until data say more, a node with no kernel is a number if a regression gives it a slope."""
    sloped = {name for kernel in kernels.values() if isinstance(kernel, Regression) for name in kernel.sloped}
    return {n: Variable(n, "continuous") for n in graph.observed if n in sloped and n not in kernels}


def families(graph: Graph, schema: Schema) -> dict[str, Family]:
    """The family of each node that has a mechanism and whose parents all have a type."""
    return {
        node: Family(schema[node], tuple(schema[parent] for parent in graph.parents(node)))
        for node in with_mechanisms(graph)
        if node in schema and all(parent in schema for parent in graph.arrows.pred[node])
    }


def guessed(graph: Graph, kernels: Mapping[str, Kernel]) -> frozenset[str]:
    """The nodes whose kernel was learned, here or in another model, and has a latent node in its family."""
    latent = set(graph.latent)
    return frozenset(
        n for n, k in kernels.items() if k.observations and not latent.isdisjoint(k.family.names)
    )


def bound(kernel: Kernel, family: Family) -> Kernel:
    """The kernel for this family, with its posterior draws."""
    return kernel.bind(family).replace(posterior=tuple(draw.bind(family) for draw in kernel.posterior))
