"""Covariate adjustment on every kind of graph (Perković, Textor, Kalisch and Maathuis 2018).

A set is valid when every possibly causal path starts with a visible arrow, the set holds nothing that
may descend from such a path, and it separates treatment from outcome once those arrows are cut. The
last is the same in every member of a class, so it is decided in one.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from causalkit.errors import GraphError
from causalkit.graph import equivalence, orientation
from causalkit.graph.edges import Edge, as_edge
from causalkit.graph.marks import ARROW, Marks
from causalkit.graph.neighbours import Neighbours, neighbours, reach
from causalkit.graph.separation import Nodes, connected, disjoint
from causalkit.names import Names

if TYPE_CHECKING:
    from causalkit.graph.core import Graph


@dataclass(frozen=True)
class BackDoor:
    """The proper back-door graph of the effect of `x` on `y`, and the nodes that a set may hold."""

    x: Nodes
    y: Nodes
    near: Neighbours
    allowed: set[str]

    def blocked_by(self, nodes: Collection[str]) -> bool:
        return set(self.y).isdisjoint(connected(self.near, self.x, nodes))

    def shield(self, allowed: set[str]) -> set[str] | None:
        """Those of the `allowed` ancestors that are nearest to `y`. If they do not block, no set does."""
        return (
            allowed.intersection(connected(self.near, self.y, allowed)) if self.blocked_by(allowed) else None
        )

    @property
    def ancestors(self) -> set[str]:
        return reach(self.near.parents, self.x + self.y) & self.allowed

    def minimal_sets(self) -> Iterator[frozenset[str]]:
        """Start next to `y`, and push one node at a time over to its side (Berry, Bordat and Cogis 2000)."""
        seen: set[frozenset[str]] = set()
        ancestors = self.ancestors
        stack: list[set[str]] = [set()]
        while stack:
            shield = self.shield(ancestors - stack.pop())
            if shield is None:
                continue
            found = frozenset(shield.intersection(connected(self.near, self.x, shield)))
            if found not in seen:
                seen.add(found)
                yield found
                behind = set(connected(self.near, self.y, found)) - found
                stack += [behind | {node} for node in sorted(found)]


def is_valid(graph: Graph, x: Names, y: Names, z: Names) -> bool:
    """Whether adjusting for `z` gives the effect of `x` on `y` in every model that fits the graph."""
    door, nodes = back_door(graph, x, y), set(graph.known(z))
    return door is not None and nodes <= door.allowed and door.blocked_by(nodes)


def efficient_set(graph: Graph, x: Names, y: Names) -> Nodes | None:
    """The valid set that gives the least variance (Henckel, Perković and Maathuis 2022).

    With hidden causes no set need be best for every distribution, and this is the best among the
    ancestors of `x` and `y` (Smucler, Sapienza and Rotnitzky 2022).
    """
    door = back_door(graph, x, y)
    shield = door.shield(door.ancestors) if door else None
    return None if shield is None else graph.ordered(shield)


def find(graph: Graph, x: Names, y: Names) -> Nodes | None:
    """The minimal valid set that lies within the efficient one, or None when no set is valid."""
    return next(minimal_sets(graph, x, y), None)


def minimal_sets(graph: Graph, x: Names, y: Names) -> Iterator[Nodes]:
    """Every minimal valid set, lazily."""
    door = back_door(graph, x, y)
    return map(graph.ordered, door.minimal_sets() if door else ())


def back_door(graph: Graph, x: Names, y: Names) -> BackDoor | None:
    """What adjustment has to block, or None when a path may be causal and may be not."""
    x, y, _ = disjoint(graph, x, y)
    if not x or not y:
        raise GraphError("Adjustment needs a treatment and an outcome. Name at least one node for each.")
    marks = equivalence.settled(graph)
    first = set(_first_steps(marks, x, y))
    if not all(equivalence.visible(graph.kind, marks, a, b) for a, b in first):
        return None
    forbidden = marks.reach((b, b) for _, b in first)
    edges = [(a, mark, b) for a, mark, b in _decided(graph, marks) if mark != "->" or (a, b) not in first]
    return BackDoor(x, y, neighbours(graph.nodes, edges), set(graph.observed).difference(x, y, forbidden))


def _first_steps(marks: Marks, x: Nodes, y: Nodes) -> Iterator[tuple[str, str]]:
    """The first edges of the possibly causal paths from `x` to `y` that do not come back to `x`."""
    for a in x:
        behind = {*x, *marks.parents(a)}
        onward = marks.reach(((b, b) for b in y if b not in behind), avoid=behind, backward=True)
        yield from ((a, b) for b in marks.ends[a] if b in onward and marks.ends[b][a] is not ARROW)


def _decided(graph: Graph, marks: Marks) -> Iterator[Edge]:
    """The edges of one member. An edge in conflict is read in every way at once, hidden cause included."""
    if graph.kind in ("dag", "admg", "mag"):
        yield from graph.edges
        return
    for a, mark, b in orientation.extend(marks).edges():
        ways = {"o->": ["->", "<->"], "o-o": ["->", "<-", "<->"], "--": ["->", "<-", "<->"]}.get(mark, [mark])
        yield from (as_edge((a, way, b)) for way in ways)
