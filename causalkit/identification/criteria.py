"""The patterns that give the simplest formulas: adjustment, the front door and the g-formula."""

import networkx as nx

from causalkit.graph import Graph, equivalence
from causalkit.graph.adjustment import BackDoor, back_door, efficient_set
from causalkit.graph.editing import after_cut
from causalkit.graph.neighbours import reach
from causalkit.graph.projection import with_latents
from causalkit.graph.separation import Nodes, blocks, connected
from causalkit.graph.separators import moral, nearest_separator
from causalkit_adapters.dowhy import DoWhyAdapter


def adjustment_set(graph: Graph, x: Nodes, y: Nodes, given: Nodes = ()) -> Nodes | None:
    """The fewest nodes that adjust for the effect of `x` on `y` together with `given`, or None."""
    door = back_door(graph, x, y)
    if door is None or (given and not set(given).isdisjoint(equivalence.possible_descendants(graph, x))):
        return None
    if blocks(door.near, x, y, given):
        return ()
    ancestors = reach(door.near.parents, x + y + given)
    if not blocks(door.near, x, y, ancestors & door.allowed):
        return None
    if graph.kind in ("dag", "admg") and not given:
        # DoWhy's set is minimal, which makes it the smallest only when it is a single node.
        minimal = DoWhyAdapter.adjustment_set(
            with_latents(graph).arrows, x, y, efficient_set(graph, x, y) or ()
        )
        if minimal is not None and len(minimal) == 1:
            return graph.ordered(minimal)
    return graph.ordered(_smallest_cut(door, ancestors, given))


def front_door(graph: Graph, x: Nodes, y: Nodes) -> Nodes | None:
    """A minimal set of mediators that meets Pearl's front-door criterion, or None.

    Candidates that fail are struck out until the rest pass, which takes polynomial time where trying
    subsets would not (Jeong, Tian and Bareinboim 2022).
    """
    parents = graph.neighbours.parents
    confounded = set(connected(after_cut(graph, out_of=x), x, ()))
    candidates = set(graph.observed).difference(y, confounded)

    def failing(mediators: set[str]) -> set[str]:
        return mediators.intersection(connected(after_cut(graph, out_of=mediators), y, x))

    while True:
        beyond = reach(parents, y, avoid=candidates)
        if not beyond.isdisjoint(x):
            return None
        mediators = candidates.intersection(graph.parents(beyond))
        if not (failed := failing(mediators)):
            break
        candidates -= failed
    for node in graph.ordered(mediators.difference(graph.descendants(x))):
        if not failing(mediators - {node}):
            mediators.remove(node)
    return graph.ordered(mediators) or None


def sequential_covariates(graph: Graph, x: Nodes, y: Nodes, given: Nodes = ()) -> tuple[Nodes, ...] | None:
    """For each treatment, in causal order, what to add to the past so that it is as good as randomised.

    Any minimal choice at one stage can be carried on to the next (Pearl and Robins 1995).
    """
    if not set(given).isdisjoint(graph.descendants(x)):
        return None
    past, stages = set(given), []
    for stage, treatment in enumerate(x):
        after = after_cut(graph, into=x[stage + 1 :], out_of=[treatment])
        earlier = set(graph.observed).difference(graph.descendants(x[stage:]))
        found = nearest_separator(after, treatment, y, earlier, past)
        if found is None:
            return None
        stages.append(graph.ordered(found - past))
        past = {*found, treatment}
    return tuple(stages)


def _smallest_cut(door: BackDoor, ancestors: set[str], given: Nodes) -> set[str]:
    """A minimum vertex cut in the moral graph, and of those the nearest to the outcome (Tian et al. 1998)."""
    flow, links = nx.DiGraph(), moral(door.near, ancestors)
    for node in links.keys() - set(given):
        flow.add_edge((node, "in"), (node, "out"), **({"capacity": 1} if node in door.allowed else {}))
    flow.add_edges_from(((node, "out"), (other, "in")) for node in links for other in links[node])
    flow.add_edges_from(("x", (node, "out")) for node in door.x)
    flow.add_edges_from(((node, "in"), "y") for node in door.y)
    _, (near, far) = nx.minimum_cut(flow, "x", "y", flow_func=nx.flow.edmonds_karp)
    return {node for node in door.allowed.difference(given) if (node, "in") in near and (node, "out") in far}
