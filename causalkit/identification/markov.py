"""The Markov factorisation of a DAG."""

from __future__ import annotations

from typing import TYPE_CHECKING

from causalkit.identification.formula import Formula, conditional, probability, product, total
from causalkit.names import Names

if TYPE_CHECKING:
    from causalkit.graph import Graph


def factorisation(graph: Graph, targets: Names | None = None, do: Names = (), given: Names = ()) -> Formula:
    """P(targets | do, given) in terms of one kernel a node; by default, the joint of all the nodes.

    An intervention strikes out the kernels of its nodes (Pearl 2009, eq. 3.10).

    >>> from causalkit import Graph
    >>> factorisation(Graph("Z -> X -> Y <- Z"), "Y", do="X")
    Σ_{Z} P(Z) P(Y | Z, X)
    """
    graph.require("dag", to="factorise a graph")
    do, given = graph.known(do), graph.known(given)
    asked = graph.nodes if targets is None else graph.known(targets)
    asked = tuple(node for node in asked if node not in {*do, *given})
    kept = {*asked, *given}
    needed = set((graph.do(do) if do else graph).ancestors(kept)).difference(do)
    nodes = [node for node in graph.order if node in needed]
    kernels = product(probability([node], graph.parents(node)) for node in nodes)
    joint = total([node for node in nodes if node not in kept], kernels)
    return conditional(joint, asked) if given else joint
