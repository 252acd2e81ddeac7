"""PC and FCI (Spirtes, Glymour and Scheines 2000): graphs from tests of independence."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import count

import networkx as nx
import numpy as np

from causalkit.discovery.evidence import Evidence
from causalkit.discovery.experiments import experimental_arrows
from causalkit.discovery.knowledge import Knowledge
from causalkit.discovery.skeleton import Search, Skeleton
from causalkit.errors import GraphError
from causalkit.graph import orientation
from causalkit.graph.edges import End, Pair
from causalkit.graph.marks import ARROW, CIRCLE, TAIL, Arrow, Marks
from causalkit.graph.neighbours import reach
from causalkit.names import listing

CONFIRM = 0.05
"""The strictest level for confirming an unshielded collider. One that goes unconfirmed gives arrows the
other way, so a stricter level would not be a safer one."""


def constraint_search(
    evidence: Evidence, known: Knowledge, alpha: float, depth: int | None, *, hidden: bool
) -> tuple[Marks, list[str]]:
    """The marks that PC finds, or FCI when there may be `hidden` causes, and notes on them."""
    names = evidence.names
    kept = np.array([[(a, b) in known.required for b in names] for a in names], dtype=bool)
    search = _Run(Skeleton.complete(evidence, alpha, kept | kept.T), known, hidden)
    search.skeleton.separate_by_neighbours(depth)
    if hidden:
        search.separate_by_possible_d_sep(depth)
    notes = list(search.notes_on_skeleton())
    marks, overruled = search.oriented()
    if overruled:
        notes.append(f"What you know overruled the colliders that the tests found at {listing(overruled)}.")
    return marks, notes + list(_open_despite(known, marks))


@dataclass
class _Run:
    """One search, by the names of the nodes where `Skeleton` goes by their positions."""

    skeleton: Skeleton
    known: Knowledge
    hidden: bool

    @cached_property
    def position(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.skeleton.evidence.names)}

    def pairs(self, which: np.ndarray) -> list[tuple[str, str]]:
        names = self.skeleton.evidence.names
        return [(names[a], names[b]) for a, b in np.argwhere(np.triu(which, 1))]

    @cached_property
    def untested(self) -> set[Pair]:
        """The edges that stand only because no rows could test them, and so are no ground for an arrow."""
        return set(map(frozenset, self.pairs((self.skeleton.best_p < 0) & ~self.skeleton.kept)))

    def ruled_out(self, a: str, b: str) -> bool:
        """With hidden causes, two nodes may be joined although neither causes the other."""
        return not self.hidden and self.known.forbids(a, b) and self.known.forbids(b, a)

    def blank(self) -> Marks:
        edges = [(a, "o-o", b) for a, b in self.pairs(self.skeleton.joined) if not self.ruled_out(a, b)]
        return Marks.of(edges, self.position, hidden=self.hidden)

    def is_collider(self, a: str, b: str, c: str, least: float = 0) -> bool:
        level = max(self.skeleton.alpha, least)
        return self.skeleton.is_collider(self.position[a], self.position[b], self.position[c], level)

    def colliders(self, marks: Marks) -> list[tuple[str, str, str]]:
        return [
            (a, b, c)
            for a, b, c in marks.unshielded_triples()
            if self.is_collider(a, b, c, CONFIRM)
            and self.untested.isdisjoint(map(frozenset, [(a, b), (b, c)]))
        ]

    def separate_by_possible_d_sep(self, depth: int | None) -> None:
        """FCI's second search: hidden causes can make a separating set need nodes beyond the neighbours."""
        marks = self.blank()
        orientation.apply(marks, _heads(self.colliders(marks)))
        searches = list(self._possible_d_sep_searches(marks))
        for size in count(1) if depth is None else range(1, depth + 1):
            searches = [
                (a, b, pool) for a, b, pool in searches if self.skeleton.joined[a, b[0]] and len(pool) >= size
            ]
            if not searches or not self.skeleton.round(searches, size, limited=depth is None):
                return

    def _possible_d_sep_searches(self, marks: Marks) -> Iterator[Search]:
        """Either end's set would do, so an edge is in doubt only when both reach past their neighbours."""
        causes = marks.digraph(TAIL, CIRCLE).pred
        for block in nx.biconnected_component_edges(marks.digraph(*End).to_undirected()):
            inside = {node for edge in block for node in edge}
            for a, b in block:
                pools = {end: _possible_d_sep(marks, causes, end, other) for end, other in ((a, b), (b, a))}
                if all((pool & inside) - marks.ends[end].keys() for end, pool in pools.items()):
                    for end, other in ((a, b), (b, a)):
                        pool = sorted(map(self.position.__getitem__, pools[end] & inside))
                        yield self.position[end], np.array([self.position[other]]), pool

    def oriented(self) -> tuple[Marks, list[str]]:
        """Knowledge first, then experiments, then colliders and the rules. Also the colliders overruled."""
        marks = self.blank()
        found = self.colliders(marks)
        tested = marks.copy()
        orientation.apply(tested, _heads(found))
        orientation.apply(marks, self.known.arrows(tested))
        if cycle := sorted(orientation.cyclic_edges(marks)):
            raise GraphError(
                f"The data join {listing(sorted({node for edge in cycle for node in edge}))}, and what you "
                "know directs those edges in a cycle. Drop one of the required or forbidden edges among them."
            )
        rows, alpha = self.skeleton.evidence.rows, self.skeleton.alpha
        marks = orientation.admit(marks, experimental_arrows(rows, marks, alpha))
        overruled = [(a, b, c) for a, b, c in found if marks.directed(b, a) or marks.directed(b, c)]
        heads = _heads([triple for triple in found if triple not in overruled])
        marks.conflicts |= self.untested
        result = orientation.closed(orientation.admit(marks, heads), self.is_collider)
        return _reopened(result, marks), sorted({b for _, b, _ in overruled})

    def notes_on_skeleton(self) -> Iterator[str]:
        skeleton = self.skeleton
        if skeleton.stopped_at is not None:
            yield (
                f"The search stopped at separating sets of {skeleton.stopped_at}, as larger ones were too "
                "many, so some edges may be spare. Pass depth= to go further."
            )
        joined, independent = self.pairs(skeleton.joined), skeleton.best_p > skeleton.alpha
        remarks = {
            "Required, but independent in the data": self.pairs(skeleton.kept & independent),
            "Forbidden, but dependent in the data": [pair for pair in joined if self.ruled_out(*pair)],
            "Joined only because no rows could test them": self.pairs(skeleton.best_p < 0),
        }
        for remark, pairs in remarks.items():
            if pairs:
                yield f"{remark}: {listing(f'{a} with {b}' for a, b in pairs)}."


def _heads(colliders: list[tuple[str, str, str]]) -> list[Arrow]:
    return [Arrow(end, b) for a, b, c in colliders for end in (a, c)]


def _reopened(marks: Marks, trusted: Marks) -> Marks:
    """Leave each conflict with its `trusted` marks alone. One that they decide in full is no conflict."""
    marks = marks.copy()
    pairs, marks.conflicts = marks.conflicts, set()
    for a, b in pairs:
        if not marks.apart(a, b):
            marks.ends[a][b], marks.ends[b][a] = trusted.ends[a][b], trusted.ends[b][a]
            if CIRCLE in (marks.ends[a][b], marks.ends[b][a]):
                marks.conflicts.add(frozenset((a, b)))
    return marks


def _possible_d_sep(marks: Marks, causes: nx.DiGraph, start: str, other: str) -> set[str]:
    """The nodes on paths from `start` that may be all colliders, and all ancestors of the two ends.

    The first collider has an arrowhead from `start`, so it is no ancestor of that end.
    """
    ancestors = reach(causes, [start, other]) - {start, other}
    first = ancestors.intersection(marks.ends[start])
    seen = {(start, node) for node in first.intersection(reach(causes, [other], avoid=[start]))}
    stack = list(seen)
    while stack:
        a, b = stack.pop()
        for c in ancestors.intersection(marks.ends[b]) - {a}:
            collider = marks.ends[a][b] is ARROW and marks.ends[c][b] is ARROW
            if (collider or not marks.apart(a, c)) and (b, c) not in seen:
                seen.add((b, c))
                stack.append((b, c))
    return first | {node for _, node in seen}


def _open_despite(known: Knowledge, marks: Marks) -> Iterator[str]:
    """Take the tail off each forbidden arrow of a PAG, and name the edges that may yet be one."""
    doubtful = sorted((a, b) for a, b in known.forbidden if marks.ends.get(b, {}).get(a, ARROW) is not ARROW)
    for a, b in doubtful:
        marks.ends[b][a] = CIRCLE
    if doubtful:
        yield (
            f"Forbidden, but left open as it may stand for an indirect cause: "
            f"{listing(f'{a} -> {b}' for a, b in doubtful)}. Use tiers= to rule those out too."
        )
