"""Sets that separate, listed with polynomial work between one and the next.

See van der Zander, Liśkiewicz and Textor (2019).
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from causalkit.graph.lazy import Lazy
from causalkit.graph.neighbours import Neighbours, reach
from causalkit.graph.separation import Nodes, blocks, connected, disjoint
from causalkit.names import Names, listing

if TYPE_CHECKING:
    from causalkit.graph.core import Graph


def separators(graph: Graph, x: Names, y: Names) -> Lazy[Nodes]:
    """Every minimal set of observed nodes that separates `x` from `y`."""
    x, y, _ = disjoint(graph, x, y)
    allowed = set(graph.observed).difference(x, y)
    return Lazy(
        f"Minimal sets that separate {listing(x)} from {listing(y)}",
        lambda: map(graph.ordered, minimal_separators(graph.settled, x, y, allowed)),
    )


def minimal_separators(near: Neighbours, x: Nodes, y: Nodes, allowed: Collection[str]) -> Iterator[set[str]]:
    """Each subset of `allowed` that separates and has no node to spare, starting nearest to `x`."""
    links = moral(near, reach(near.parents, x + y))
    cuttable = set(allowed).difference(x, y)
    # Each entry holds nodes that must lie on the side of x, and nodes that must not.
    pending: list[tuple[set[Any], set[str]]] = [(set(x), set())]
    while pending:
        seeds, barred = pending.pop()
        side = reach(links, seeds, avoid=cuttable)
        if not side.isdisjoint(y):
            continue
        cut = _border(links, reach(links, y, avoid=_border(links, side)))
        side = reach(links, x, avoid=cut)
        if side.isdisjoint(barred):
            yield cut
            free = sorted(cut - barred)
            pending += [(side | {node}, barred.union(free[:index])) for index, node in enumerate(free)]


def nearest_separator(
    near: Neighbours, x: str, y: Nodes, allowed: set[str], given: Collection[str]
) -> set[str] | None:
    """`given` and a minimal part of `allowed`, as near to `y` as can be, that separate `x` from `y`.

    networkx finds the same set, but in quadratic time (van der Zander and Liśkiewicz 2020).
    """
    ancestors = (reach(near.parents, [x, *y, *given]) & allowed).difference([x], y).union(given)
    reached = set(connected(near, y, ancestors))
    if x in reached:
        return None
    shield = (ancestors & reached).union(given)
    return shield.intersection(connected(near, [x], shield)).union(given)


def all_separators(near: Neighbours, x: Nodes, y: Nodes, allowed: Sequence[str]) -> Iterator[Nodes]:
    """Each subset of `allowed` that separates, minimal or not."""
    pending: list[tuple[Nodes, int]] = [((), 0)]
    while pending:
        chosen, decided = pending.pop()
        # If any set that holds `chosen` separates, then the one made of ancestors does.
        completed = reach(near.parents, x + y + chosen).intersection(allowed[decided:]).union(chosen)
        if not blocks(near, x, y, completed):
            continue
        if decided == len(allowed):
            yield chosen
        else:
            pending += [((*chosen, allowed[decided]), decided + 1), (chosen, decided + 1)]


def moral(near: Neighbours, ancestors: set[str]) -> dict[Any, list[Any]]:
    """The moral graph of an ancestral set. A numbered hub stands for each clique, to keep it sparse."""
    links: dict[Any, list[Any]] = {node: [] for node in ancestors}
    others, placed = near.parents.keys() - ancestors, set[str]()
    for hub, node in enumerate(ancestors):
        if node not in placed:
            district = reach(near.siblings, [node], avoid=others)
            placed |= district
            links[hub] = list(district.union(*(near.parents[member] for member in district)))
            for member in links[hub]:
                links[member].append(hub)
    return links


def _border(links: dict[Any, list[Any]], side: set[Any]) -> set[str]:
    return {other for node in side for other in links[node]} - side
