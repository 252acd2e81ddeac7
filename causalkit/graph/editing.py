"""New graphs from old ones: small changes, and feedback unrolled over time."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Mapping
from numbers import Integral
from typing import TYPE_CHECKING, Any

from causalkit.errors import GraphError
from causalkit.graph import formats
from causalkit.graph.edges import Edge, as_edge, canonical, pair_of, spelt
from causalkit.graph.neighbours import Neighbours, neighbours
from causalkit.graph.parts import MOST_EDGES, MOST_NODES, Parts, limit
from causalkit.names import Names, as_names, listing

if TYPE_CHECKING:
    from causalkit.graph.core import Graph


def edit(
    graph: Graph,
    add: Any,
    remove: Any,
    drop: Names,
    latent: Names,
    observed: Names,
    rename: Mapping[str, str],
) -> Parts:
    """The parts of the graph that `Graph.edit` describes."""
    if not isinstance(rename, Mapping):
        raise GraphError(f"rename= maps old names to new ones, as in {{'A': 'Age'}}, not {rename!r}.")
    added, removed, dropped = formats.read(add), formats.read(remove), set(graph.known(drop))
    if lone := set(removed.nodes).difference(*((a, b) for a, _, b in removed.edges)):
        raise GraphError(f"remove= takes edges. Use drop= to take out {listing(sorted(lone))}.")
    gone = {find_edge(graph, edge) for edge in removed.edges}
    stayed = [edge for edge in graph.edges if edge not in gone and dropped.isdisjoint(edge[::2])]
    kept = [node for node in graph.nodes if node not in dropped]
    nodes = as_names([*kept, *added.nodes, *(node for a, _, b in added.edges for node in (a, b))])
    shown = dropped.union(graph.known(observed))
    hidden = [*(node for node in graph.latent if node not in shown), *as_names(latent), *added.latent]
    renamed = dict(zip(graph.known(list(rename)), map(str, rename.values()), strict=True))

    def new(node: str) -> str:
        return renamed.get(node, node)

    if twice := [name for name, count in Counter(map(new, nodes)).items() if count > 1]:
        raise GraphError(f"Two nodes would both be named {listing(twice)}. Give each its own name.")
    marked = [edge for edge in stayed if pair_of(edge) in graph.marked] + added.conflicts
    # An arrow in a MAG or a PAG allows for a hidden cause, so those never turn into DAGs unasked.
    keeps_kind = graph.kind in ("mag", "pag") or marked or not (added.edges or gone or dropped)
    return Parts(
        list(map(new, nodes)),
        [(new(a), mark, new(b)) for a, mark, b in stayed + added.edges],
        list(map(new, hidden)),
        graph.kind if keeps_kind else None,
        [(new(a), mark, new(b)) for a, mark, b in marked],
    )


def unroll(lagged: Any, steps: int, instant: Any) -> Parts:
    """A copy of each node for each step, with the `lagged` edges running from one step to the next."""
    if not isinstance(steps, Integral) or steps < 1:
        raise GraphError(f"steps must be a whole number of at least 1, not {steps!r}.")
    later, now = formats.read(lagged), formats.read(instant)
    for edge in later.edges:
        if edge[1] != "->":
            raise GraphError(f"A lagged edge must be an arrow ->. Pass {spelt(edge)} as instant= instead.")
    ends = [node for a, _, b in later.edges + now.edges for node in (a, b)]
    nodes = as_names([*later.nodes, *now.nodes, *ends])
    limit(max(len(nodes), 1) * steps, MOST_NODES, "nodes")
    limit(len(ends) // 2 * steps, MOST_EDGES, "edges")
    times = range(steps)
    return Parts(
        [f"{node}_{t}" for t in times for node in nodes],
        [(f"{a}_{t - 1}", mark, f"{b}_{t}") for t in times[1:] for a, mark, b in later.edges]
        + [(f"{a}_{t}", mark, f"{b}_{t}") for t in times for a, mark, b in now.edges],
        [f"{node}_{t}" for t in times for node in later.latent + now.latent],
    )


def do(graph: Graph, nodes: Names) -> Parts:
    """The parts of the graph in which nothing points into `nodes`."""
    graph.require("dag", "admg", to="intervene on a graph")
    return Parts(list(graph.nodes), cut(graph, into=graph.known(nodes)), list(graph.latent))


def cut(graph: Graph, into: Collection[str] = (), out_of: Collection[str] = ()) -> list[Edge]:
    """The edges that are left when the arrows into some nodes, and out of others, are cut."""
    into, out_of = set(into), set(out_of)
    return [
        (a, mark, b)
        for a, mark, b in graph.edges
        if b not in into and a not in (out_of if mark == "->" else into)
    ]


def after_cut(graph: Graph, into: Collection[str] = (), out_of: Collection[str] = ()) -> Neighbours:
    """What `cut` leaves, for searches to read."""
    return neighbours(graph.nodes, cut(graph, into, out_of))


def find_edge(graph: Graph, item: object) -> Edge:
    """The edge, as `Graph.edges` lists it, that a pair or a triple stands for."""
    wanted = as_edge(item)
    ends = set(graph.known(wanted[::2]))
    joining = [edge for edge in graph.edges if edge[0] in ends and edge[2] in ends]
    for edge in joining:
        if canonical(edge) == canonical(wanted):
            return edge
    raise GraphError(f"There is no edge {spelt(wanted)}. Edges between them: {listing(map(spelt, joining))}.")
