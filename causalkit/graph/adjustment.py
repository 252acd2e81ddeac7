"""Covariate adjustment on every kind of graph (Perković, Textor, Kalisch and Maathuis 2018).

A set is valid when every possibly causal path starts with a visible arrow, the set holds nothing that
may descend from such a path, and it separates treatment from outcome once those arrows are cut. The
last is the same in every member of a class, so it is decided in one.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from causalkit.errors import GraphError
from causalkit.graph import equivalence
from causalkit.graph.marks import ARROW, Marks
from causalkit.graph.neighbours import Neighbours, neighbours, reach
from causalkit.graph.separation import Nodes, blocks, connected, disjoint, settled_edges
from causalkit.graph.separators import minimal_separators
from causalkit.names import Names

if TYPE_CHECKING:
    from causalkit.graph.core import Graph


class BackDoor(NamedTuple):
    """The proper back-door graph of the effect of `x` on `y`, and the nodes that a set may hold."""

    x: Nodes
    y: Nodes
    near: Neighbours
    allowed: set[str]


def is_valid(graph: Graph, x: Names, y: Names, z: Names) -> bool:
    """Whether adjusting for `z` gives the effect of `x` on `y` in every model that fits the graph."""
    door, nodes = back_door(graph, x, y), set(graph.known(z))
    return door is not None and nodes <= door.allowed and blocks(door.near, door.x, door.y, nodes)


def efficient_set(graph: Graph, x: Names, y: Names) -> Nodes | None:
    """The valid set that gives the least variance (Henckel, Perković and Maathuis 2022).

    With hidden causes no set need be best for every distribution, and this is the best among the
    ancestors of `x` and `y` (Smucler, Sapienza and Rotnitzky 2022).
    """
    door = back_door(graph, x, y)
    if door is None:
        return None
    ancestors = reach(door.near.parents, door.x + door.y) & door.allowed
    if not blocks(door.near, door.x, door.y, ancestors):  # If the ancestors do not block, no set does.
        return None
    return graph.ordered(ancestors.intersection(connected(door.near, door.y, ancestors)))


def minimal_sets(graph: Graph, x: Names, y: Names) -> Iterator[Nodes]:
    """Every minimal valid set, lazily, starting with the one nearest to `y`."""
    door = back_door(graph, x, y)
    return map(graph.ordered, minimal_separators(door.near, door.y, door.x, door.allowed) if door else ())


def back_door(graph: Graph, x: Names, y: Names) -> BackDoor | None:
    """What adjustment has to block, or None when a path may be causal and may be not."""
    x, y, _ = disjoint(graph, x, y)
    if not x or not y:
        raise GraphError("Adjustment needs a treatment and an outcome. Name at least one node for each.")
    marks = equivalence.settled(graph)
    first = set(first_steps(marks, x, y))
    if not all(equivalence.visible(graph.kind, marks, a, b) for a, b in first):
        return None
    forbidden = marks.reach((b, b) for _, b in first)
    edges = [(a, mark, b) for a, mark, b in settled_edges(graph) if mark != "->" or (a, b) not in first]
    return BackDoor(x, y, neighbours(graph.nodes, edges), set(graph.observed).difference(x, y, forbidden))


def first_steps(marks: Marks, x: Nodes, y: Nodes) -> Iterator[tuple[str, str]]:
    """The first edges of the possibly causal paths from `x` to `y` that do not come back to `x`."""
    for a in x:
        behind = {*x, *marks.parents(a)}
        onward = marks.reach(((b, b) for b in y if b not in behind), avoid=behind, backward=True)
        yield from ((a, b) for b in marks.ends[a] if b in onward and marks.ends[b][a] is not ARROW)
