"""Who is next to whom: the plain form of a graph that searches run on."""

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
    index = Neighbours(*({node: [] for node in nodes} for _ in Neighbours._fields))
    for a, mark, b in edges:
        if mark == "->":
            index.children[a].append(b)
            index.parents[b].append(a)
        elif mark == "<->":
            index.siblings[a].append(b)
            index.siblings[b].append(a)
    return index


def reach(steps: Mapping[str, Iterable[str]], start: Iterable[str], avoid: Iterable[str] = ()) -> set[str]:
    """`start`, and every node that `steps` lead to from there without entering `avoid`."""
    found, avoided = set(start), set(avoid)
    pending = list(found)
    while pending:
        for node in steps[pending.pop()]:
            if node not in found and node not in avoided:
                found.add(node)
                pending.append(node)
    return found
