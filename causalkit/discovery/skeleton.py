"""Which pairs are joined, and what separates the others."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, islice

import numpy as np

from causalkit.discovery.evidence import Evidence
from causalkit.parallel import progress
from causalkit_adapters.causal_learn import search

MOST_FOR_BACKEND = 12
"""causal-learn's search tests one pair at a time and rebuilds its graph after each. Past this many
columns that is most of the wait, so the same search runs on arrays."""

MOST_TESTS = 300_000
BULK_SAVING = 100
"""Unless a depth is given, a search stops before a round of more than `MOST_TESTS` tests, or this many
times as many when they run in bulk."""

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
        if len(nodes) <= MOST_FOR_BACKEND:
            pairs = search.adjacencies(len(nodes), self._p_value, self.alpha, -1 if depth is None else depth)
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
        if limited and tests > MOST_TESTS * (BULK_SAVING if self.evidence.batched else 1):
            self.stopped_at = min(size - 1, size if self.stopped_at is None else self.stopped_at)
            return False
        for node, others, pool in progress(searches, f"Testing sets of {size}"):
            for sets in _subsets(pool, size, CHUNK // len(others) + 1):
                self._try(node, others, sets)
        self.joined &= self.kept | (self.best_p <= self.alpha)
        return True

    def _try(self, node: int, others: np.ndarray, sets: np.ndarray) -> None:
        other, chosen = np.nonzero((sets != others[:, None, None]).all(axis=2))
        p_values = np.full((len(others), len(sets)), -1.0)
        if len(other):
            triples = np.column_stack([np.full(len(other), node), others[other], sets[chosen]])
            p_values[other, chosen] = np.nan_to_num(self.evidence.p_values(triples), nan=-1)
        for row in np.flatnonzero(p_values.max(axis=1) > self.best_p[node, others]):
            best = p_values[row].argmax()
            self._record(node, others[row], tuple(sets[best].tolist()), p_values[row, best])

    def _p_value(self, a: int, b: int, given: tuple[int, ...]) -> float:
        p_value = self.evidence(a, b, given)
        if p_value > self.best_p[a, b]:
            self._record(a, b, given, p_value)
        return 0 if self.kept[a, b] else p_value

    def _record(self, a: int, b: int, given: tuple[int, ...], p_value: float) -> None:
        self.best_p[a, b] = self.best_p[b, a] = p_value
        self.best_set[a, b] = self.best_set[b, a] = given


def _subsets(pool: Sequence[int], size: int, most: int) -> Iterator[np.ndarray]:
    """Every subset of this size as a row, at most `most` rows at a time."""
    subsets = combinations(pool, size)
    while chunk := list(islice(subsets, most)):
        yield np.array(chunk, dtype=np.intp).reshape(len(chunk), size)
