"""Which pairs are joined, and what separates the others."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, islice

import numpy as np

from causalkit.discovery.evidence import Evidence
from causalkit_adapters.causal_learn import CausalLearnAdapter
from causalkit_adapters.progress import progress

MOST_FOR_BACKEND = 10
"""causal-learn's search asks for one test at a time and rebuilds its graph for each edge that it cuts.
Past this many columns, or where tests could share a regression, the same search runs in batches."""

MOST_TESTS = {"bulk": 30_000_000, "plain": 300_000, "slow": 20_000}
"""Unless a depth is given, a search stops before a round of more tests than this."""

CHUNK = 100_000

Search = tuple[int, np.ndarray, Sequence[int]]
"""A node, the neighbours to separate it from, and the nodes to draw separating sets from."""


@dataclass
class Skeleton:
    """The adjacencies so far. For every pair, it keeps the set that came nearest to separating them."""

    evidence: Evidence
    alpha: float
    kept: np.ndarray
    joined: np.ndarray
    best_p: np.ndarray
    best_set: np.ndarray
    stopped_at: int | None = None

    @classmethod
    def complete(cls, evidence: Evidence, alpha: float, kept: np.ndarray) -> Skeleton:
        """Every pair joined. Those that are `kept` stay so whatever the tests say."""
        best_set = np.empty(kept.shape, dtype=object)
        best_set.fill(())
        return cls(evidence, alpha, kept, ~np.eye(len(kept), dtype=bool), np.full(kept.shape, -1.0), best_set)

    def neighbours(self, node: int) -> np.ndarray:
        return np.flatnonzero(self.joined[node])

    def is_collider(self, a: int, b: int, c: int, level: float) -> bool:
        """Whether `b` lies outside the set that separates `a` from `c`, and adding it joins them again."""
        given = self.best_set[a, c]
        return b not in given and not self.evidence(a, c, (*given, b)) >= min(self.best_p[a, c], level)

    def separate_by_neighbours(self, depth: int | None) -> None:
        """The order-independent adjacency search of PC (Colombo and Maathuis 2014)."""
        nodes = range(len(self.joined))
        if len(nodes) <= MOST_FOR_BACKEND and self.evidence.pace != "slow":
            pairs = CausalLearnAdapter.adjacencies(
                len(nodes), self._p_value, self.alpha, -1 if depth is None else depth
            )
            self.joined[:] = False
            for a, b in pairs:
                self.joined[a, b] = self.joined[b, a] = True
            return
        for size in range(len(nodes) if depth is None else depth + 1):
            searches = [
                (node, near, near.tolist()) for node in nodes if len(near := self.neighbours(node)) > size
            ]
            if not searches or not self.round(searches, size, limited=depth is None and size > 0):
                return

    def round(self, searches: Sequence[Search], size: int, *, limited: bool) -> bool:
        """Try every set of this size, and only then cut edges. False means that there were too many sets."""
        tests = sum(len(others) * math.comb(len(pool), size) for _, others, pool in searches)
        if limited and tests > MOST_TESTS[self.evidence.pace]:
            self.stopped_at = min(size - 1, size if self.stopped_at is None else self.stopped_at)
            return False
        label = f"Testing sets of {size}"
        if self.evidence.pace == "slow":
            self.evidence.run_ahead(
                np.vstack([t for search in searches for t in _triples(search, size)]), label
            )
        for search in progress(searches, label):
            for triples in _triples(search, size):
                self._try(triples)
        self.joined &= self.kept | (self.best_p <= self.alpha)
        return True

    def _try(self, triples: np.ndarray) -> None:
        p_values = self.evidence.p_values(triples)
        better = np.flatnonzero(p_values > self.best_p[triples[:, 0], triples[:, 1]])
        ranked = better[np.argsort(-p_values[better], kind="stable")]
        for row in ranked[np.unique(triples[ranked, 1], return_index=True)[1]]:
            a, b, *given = triples[row].tolist()
            self._record(a, b, tuple(given), p_values[row])

    def _p_value(self, a: int, b: int, given: tuple[int, ...]) -> float:
        p_value = self.evidence(a, b, given)
        if p_value > self.best_p[a, b]:
            self._record(a, b, given, p_value)
        return 0 if self.kept[a, b] else p_value

    def _record(self, a: int, b: int, given: tuple[int, ...], p_value: float) -> None:
        self.best_p[a, b] = self.best_p[b, a] = p_value
        self.best_set[a, b] = self.best_set[b, a] = given


def _triples(search: Search, size: int) -> Iterator[np.ndarray]:
    """The tests of a search as rows `(node, other, *given)`, a chunk at a time."""
    node, others, pool = search
    subsets = combinations(pool, size)
    while chunk := list(islice(subsets, CHUNK // len(others) + 1)):
        sets = np.array(chunk, dtype=np.intp).reshape(len(chunk), size)
        other, chosen = np.nonzero((sets != others[:, None, None]).all(axis=2))
        yield np.column_stack([np.full(len(other), node), others[other], sets[chosen]])
