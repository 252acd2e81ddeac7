"""Who is next to whom: the plain form of a graph that searches run on."""

import heapq
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from causalkit.graph.edges import Edge


class Neighbours(NamedTuple):
    """For each node, the far ends of its `<-`, `->` and `<->` edges."""

    parents: dict[str, list[str]]
    children: dict[str, list[str]]
    siblings: dict[str, list[str]]


def neighbours(nodes: Collection[str], edges: Iterable[Edge]) -> Neighbours:
    """Index the `->` and `<->` edges by node. Edges with an undecided end are left out."""
    index = Neighbours({n: [] for n in nodes}, {n: [] for n in nodes}, {n: [] for n in nodes})
    for a, mark, b in edges:
        if mark == "->":
            index.children[a].append(b)
            index.parents[b].append(a)
        elif mark == "<->":
            index.siblings[a].append(b)
            index.siblings[b].append(a)
    return index


def reach(steps: Mapping[str, Iterable[str]], start: Iterable[str], avoid: Collection[str] = ()) -> set[str]:
    """`start`, and every node that `steps` lead to from there without entering `avoid`."""
    found = set(start)
    pending = list(found)
    while pending:
        for node in steps[pending.pop()]:
            if node not in found and node not in avoid:
                found.add(node)
                pending.append(node)
    return found


def within(steps: Mapping[str, Iterable[str]], start: Iterable[str], nodes: set[str]) -> set[str]:
    """`start`, and every node that `steps` lead to from there without leaving `nodes`."""
    found = frontier = set(start)
    while frontier:
        frontier = nodes.intersection(other for node in frontier for other in steps[node]) - found
        found |= frontier
    return found


def causal_order(near: Neighbours) -> tuple[str, ...]:
    """The nodes, causes first and otherwise as listed. Those on or below a cycle are left out."""
    nodes = list(near.parents)
    position = {node: index for index, node in enumerate(nodes)}
    waiting = [len(parents) for parents in near.parents.values()]
    ready = [index for index, count in enumerate(waiting) if not count]
    order = []
    while ready:
        order.append(nodes[heapq.heappop(ready)])
        for child in near.children[order[-1]]:
            index = position[child]
            waiting[index] -= 1
            if not waiting[index]:
                heapq.heappush(ready, index)
    return tuple(order)
