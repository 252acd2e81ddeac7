"""The order in which to multiply factors, planned before any table is allocated."""

import heapq
import math
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, cycle
from string import ascii_letters
from typing import Any

Scope = tuple[Hashable, ...]
Pairs = list[tuple[int, int]]

WORTH_A_SEARCH = 20_000
"""Below this many multiplications a factor, finding a better order takes longer than using this one."""

MANY_FACTORS = 100
"""Past this, greedy order is so often poor that min-fill is tried first."""


@dataclass(frozen=True)
class Step:
    """One product of two operands. Operands are numbered as given, and each product takes the next number.

    The three strings are einsum subscripts, lettered afresh in each step since numpy has only 52.
    """

    left: int
    right: int
    subscripts: tuple[str, str, str]
    work: int

    @cached_property
    def equation(self) -> str:
        return "{},{}->{}".format(*self.subscripts)


@dataclass(frozen=True)
class Plan:
    """The steps, the cells of the largest table they make, and whether plain greedy order was best."""

    steps: tuple[Step, ...]
    largest: int
    greedy: bool

    @cached_property
    def work(self) -> int:
        return sum(step.work for step in self.steps)


def plan(scopes: Sequence[Scope], size: Mapping[Hashable, int], keep: Scope) -> Plan:
    """The cheaper of opt_einsum's greedy order and weighted min-fill, for two or more factors.

    Neither always wins: on munin greedy can plan a table a billion times larger.
    """

    def greedy() -> Plan:
        return _steps(scopes, size, keep, _greedy_pairs(scopes, size, keep), greedy=True)

    def by_min_fill() -> Plan:
        order = min_fill(scopes, size, size.keys() - set(keep))
        return _steps(scopes, size, keep, _bucket_pairs(scopes, size, order), greedy=False)

    first, second = (greedy, by_min_fill) if len(scopes) <= MANY_FACTORS else (by_min_fill, greedy)
    found = first()
    if found.work < WORTH_A_SEARCH * len(scopes):
        return found
    return min(found, second(), key=lambda option: option.work)


def min_fill(
    scopes: Iterable[Scope], size: Mapping[Hashable, int], drop: Iterable[Hashable]
) -> list[Hashable]:
    """An order for eliminating `drop`, each time the variable whose new links weigh least."""
    near: dict[Hashable, set[Hashable]] = {name: set() for name in size}
    for scope in scopes:
        for name in scope:
            near[name].update(other for other in scope if other != name)

    def cost(name: Hashable) -> tuple[int, int]:
        fill = sum([size[a] * size[b] for a, b in combinations(near[name], 2) if b not in near[a]])
        return fill, math.prod(map(size.__getitem__, near[name]))

    drop = set(drop)
    costs: dict[Hashable, Any] = {
        name: (*cost(name), position, name) for position, name in enumerate(size) if name in drop
    }
    heap, order = sorted(costs.values()), []
    while costs:
        entry = heapq.heappop(heap)
        if (name := entry[-1]) not in costs or costs[name] != entry:
            continue
        order.append(name)
        del costs[name]
        clique = near.pop(name)
        for other in clique:
            near[other] |= clique
            near[other] -= {other, name}
        # New links change the cost of a node only if it sees both ends of one.
        seen = Counter(far for other in clique if entry[0] for far in near[other])
        for other in costs.keys() & clique.union(far for far in seen if seen[far] > 1):
            costs[other] = (*cost(other), *costs[other][2:])
            heapq.heappush(heap, costs[other])
    return order


def _greedy_pairs(scopes: Sequence[Scope], size: Mapping[Hashable, int], keep: Scope) -> Pairs:
    from opt_einsum.paths import ssa_greedy_optimize

    # Numbers hash alike in every process, so the order, and with it the rounding, repeats.
    number = {name: position for position, name in enumerate(size)}
    inputs = [frozenset(number[name] for name in scope) for scope in scopes]
    output = frozenset(number[name] for name in keep)
    return list(ssa_greedy_optimize(inputs, output, dict(enumerate(size.values()))))


def _bucket_pairs(scopes: Sequence[Scope], size: Mapping[Hashable, int], order: list[Hashable]) -> Pairs:
    """Bucket elimination as pairwise products, the smallest tables of each bucket first."""
    last = len(order)
    rank = dict.fromkeys(size, last) | {name: position for position, name in enumerate(order)}
    buckets: list[list[tuple[int, set[Hashable]]]] = [[] for _ in range(last + 1)]
    pairs: Pairs = []

    def file(operand: int, scope: set[Hashable]) -> None:
        buckets[min(map(rank.__getitem__, scope), default=last)].append((operand, scope))

    for operand, scope in enumerate(scopes):
        file(operand, set(scope))
    for position, bucket in enumerate(buckets):
        if not bucket:
            continue
        (product, union), *others = sorted(
            bucket, key=lambda entry: math.prod(map(size.__getitem__, entry[1]))
        )
        for operand, names in others:
            pairs.append((product, operand))
            product, union = len(scopes) + len(pairs) - 1, union | names
        if position < last:
            file(product, union - {order[position]})
    return pairs


def _steps(
    scopes: Sequence[Scope], size: Mapping[Hashable, int], keep: Scope, pairs: Pairs, greedy: bool
) -> Plan:
    scopes, steps, largest = list(scopes), [], 1
    uses = Counter(name for scope in (*scopes, keep) for name in scope)
    for number, (left, right) in enumerate(pairs, start=1):
        first, second = scopes[left], scopes[right]
        for name in second:
            uses[name] -= name in first
        # Letters repeat only in a step far too large to be run.
        letter = dict(zip(dict.fromkeys(first + second), cycle(ascii_letters)))
        result = keep if number == len(pairs) else tuple([name for name in letter if uses[name] > 1])
        a, b, out = ["".join(map(letter.__getitem__, scope)) for scope in (first, second, result)]
        steps.append(Step(left, right, (a, b, out), math.prod(map(size.__getitem__, letter))))
        scopes.append(result)
        largest = max(largest, math.prod(map(size.__getitem__, result)))
    return Plan(tuple(steps), largest, greedy)
