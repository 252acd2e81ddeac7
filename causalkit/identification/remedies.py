"""What would settle a question that has a hedge: one more measurement, or an experiment."""

from collections.abc import Collection

from causalkit.graph import Graph
from causalkit.graph.neighbours import reach
from causalkit.graph.projection import project, with_latents
from causalkit.graph.separation import Nodes
from causalkit.identification.general import Hedge, find_hedge

MOST_TRIED = 30
"""Each candidate costs a run of the ID algorithm, so only this many are tried one at a time."""


def measurements(graph: Graph, targets: Nodes, do: Nodes, given: Nodes, hedge: Hedge) -> list[Nodes]:
    """Sets of hidden causes, any one of which identifies the question once it is measured.

    They are single causes if any will do alone, and otherwise one minimal set. The cause behind a
    `<->` edge has the name that `with_latents` gives it.
    """
    explicit = with_latents(graph)

    def settles(measured: Collection[str]) -> bool:
        hidden = set(explicit.latent).difference(measured)
        richer = Graph(explicit.edges, nodes=explicit.nodes, latent=hidden)
        return find_hedge(project(richer), targets, do, given) is None

    # A treatment's own hidden causes are the likeliest culprits.
    culprits = [*_hidden_causes(explicit, set(do) & set(hedge.nodes)), *_hidden_causes(explicit, hedge.nodes)]
    alone: list[Nodes] = [(node,) for node in list(dict.fromkeys(culprits))[:MOST_TRIED] if settles([node])]
    if alone:
        return alone
    needed = _hidden_causes(explicit, do)
    if not settles(needed):
        needed = explicit.latent
    for node in needed[:MOST_TRIED]:
        if settles(fewer := tuple(other for other in needed if other != node)):
            needed = fewer
    return [needed]


def experiments(graph: Graph, targets: Nodes, do: Nodes, given: Nodes, hedge: Hedge) -> list[Nodes]:
    """Sets of nodes, any one of which identifies the question once there is data with it randomised."""
    visible = project(graph)
    others = [node for node in hedge.nodes if node not in hedge.core and (node,) != do][:MOST_TRIED]
    return [do, *((node,) for node in others if find_hedge(visible, targets, do, given, (node,)) is None)]


def _hidden_causes(explicit: Graph, nodes: Collection[str]) -> Nodes:
    """The latent nodes that reach `nodes` through latent ones alone."""
    return explicit.ordered(
        reach(explicit.neighbours.parents, nodes, avoid=explicit.observed).difference(nodes)
    )
