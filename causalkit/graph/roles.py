"""The part that each node plays in a question about one treatment and one outcome."""

from __future__ import annotations

from collections import Counter
from collections.abc import Container
from itertools import combinations, product
from typing import TYPE_CHECKING

import networkx as nx

from causalkit.errors import GraphError
from causalkit.graph.neighbours import reach
from causalkit.graph.parts import MOST_EDGES, Parts, limit
from causalkit.graph.projection import with_latents
from causalkit.graph.separation import Nodes, disjoint
from causalkit.names import Names, as_names, listing

if TYPE_CHECKING:
    from causalkit.graph.core import Graph


def from_roles(
    treatment: Names,
    outcome: Names,
    confounders: Names,
    instruments: Names,
    mediators: Names,
    modifiers: Names,
    latent: Names,
) -> Parts:
    """Every arrow that the roles allow, so that no independence is claimed beyond what they mean."""
    in_time = confounders, modifiers, instruments, treatment, mediators, outcome
    confounders, modifiers, instruments, treatment, mediators, outcome = groups = list(map(as_names, in_time))
    nodes = [node for group in groups for node in group]
    if not treatment or not outcome:
        raise GraphError("A graph from roles needs a treatment and an outcome. Name both.")
    if repeated := [node for node, count in Counter(nodes).items() if count > 1]:
        raise GraphError(f"More than one role was given to {listing(repeated)}. Give each node one.")
    limit(len(nodes) * (len(nodes) - 1) // 2, MOST_EDGES, "edges")
    absent = {
        *product(modifiers, treatment),
        *product(instruments, mediators + outcome),
        *product(as_names(latent), instruments),  # Or they would share a hidden cause with the outcome.
    }
    edges = [(a, "->", b) for a, b in combinations(nodes, 2) if (a, b) not in absent]
    return Parts(nodes, edges, list(as_names(latent)))


def roles(graph: Graph, treatment: Names, outcome: Names) -> dict[str, str]:
    """The first role that fits each node, in the order of the table below."""
    from causalkit.identification.instrumental import instruments

    graph.require("dag", "admg", to="give roles to the nodes of a graph")
    x, y, _ = disjoint(graph, treatment, outcome)
    dag = with_latents(graph)
    parents, children, _ = dag.neighbours
    after_x, before_x = reach(children, x), reach(parents, x, avoid=y)
    after_y, before_y = reach(children, y), reach(parents, y, avoid=x)
    confounders = (before_x & before_y) - after_x
    mediators = (after_x & before_y) - {*x, *y}
    confounded = reach(children, confounders, avoid=x + y) & (before_x | before_y)
    holders: dict[str, Container[str]] = {
        "treatment": x,
        "outcome": y,
        "mediator": mediators,
        "confounder": confounders,
        "instrument": {found.node for found in instruments(graph, x, y)},
        "on a back-door path": confounded,
        "cause of the treatment": before_x,
        "cause of the outcome": before_y,
        "collider": reach(children, x, avoid=y) & after_y,
        "effect of the outcome": after_y,
        "effect of a mediator": reach(children, mediators),
        "effect of the treatment": after_x,
        "other": graph,
    }
    return {node: next(role for role, nodes in holders.items() if node in nodes) for node in graph.nodes}


def common_causes(graph: Graph, nodes: Names | None) -> Nodes:
    """The nodes outside `nodes` from which two paths that never meet lead to two nodes inside."""
    graph.require("dag", "admg", to="find the common causes in a graph")
    inside = set(graph.observed if nodes is None else graph.known(nodes))
    dag, root = with_latents(graph), 0
    upward = nx.DiGraph((b, a) for a, _, b in dag.edges if a not in inside)
    upward.add_node(root)
    upward.add_edges_from(product([root], inside))
    # By Menger's theorem there are two such paths unless some one node lies on them all.
    bottleneck = nx.immediate_dominators(upward, root)
    return tuple(node for node in dag.nodes if node not in inside and bottleneck.get(node) == root)
