"""Estimands as immutable trees of probabilities, products, ratios and sums.

A sum binds its nodes, as in mathematics: within it, a name means the value being summed over, even
if the same name is free outside. Build formulas with `probability`, `product`, `ratio` and `total`,
which simplify as they go.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from html import escape
from typing import NamedTuple

import networkx as nx

DEEPEST_SIMPLIFIED = 60
"""A sum is not moved further inside a formula than this, which keeps within Python's stack."""


class Formula:
    """A function of the observed distribution. It shows itself as text, LaTeX or HTML.

    >>> print(total(["Z"], product([probability(["Y"], ["X", "Z"]), probability(["Z"])])))
    Σ_{Z} P(Y | X, Z) P(Z)
    """

    @property
    def parts(self) -> tuple[Formula, ...]:
        """The formulas directly inside this one."""
        return ()

    @cached_property
    def free(self) -> frozenset[str]:
        """The nodes whose values the formula is a function of."""
        return frozenset().union(*(part.free for part in self.parts))

    @cached_property
    def depth(self) -> int:
        """How many levels lie inside it."""
        return max((part.depth + 1 for part in self.parts), default=0)

    @cached_property
    def terms(self) -> tuple[Probability, ...]:
        """Each distinct probability in the formula."""
        # A loop, since formulas can nest deeper than Python's stack.
        met: dict[Formula, None] = {}
        pending: list[Formula] = [self]
        while pending:
            if (formula := pending.pop()) not in met:
                met[formula] = None
                pending += reversed(formula.parts)
        return tuple(formula for formula in met if isinstance(formula, Probability))

    @property
    def nodes(self) -> tuple[str, ...]:
        """Every node that must be measured to evaluate the formula."""
        return tuple(dict.fromkeys(node for term in self.terms for node in term.scope))

    @property
    def latex(self) -> str:
        """LaTeX source, without the dollar signs."""
        return self._written("latex")

    def __repr__(self) -> str:
        return self._written("text")

    def _repr_html_(self) -> str:
        return self._written("html")

    def _repr_latex_(self) -> str:
        return f"$\\displaystyle {self.latex}$"

    def _written(self, notation: str) -> str:
        from causalkit.display.formula import write

        return write(self, notation)

    @cached_property
    def _key(self) -> frozenset[Hashable]:
        # A frozenset remembers its hash, so that comparing deep formulas with shared parts stays cheap.
        return frozenset([(type(self).__name__, self._content())])

    def _content(self) -> Hashable:
        return self.parts

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Formula) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)


@dataclass(frozen=True, eq=False, repr=False)
class Probability(Formula):
    """P(targets | given) in the observed distribution."""

    targets: tuple[str, ...]
    given: tuple[str, ...] = ()

    @property
    def scope(self) -> tuple[str, ...]:
        """The axes of its table: the conditions, then the targets."""
        return (*self.given, *self.targets)

    @cached_property
    def free(self) -> frozenset[str]:
        return frozenset(self.scope)

    def _content(self) -> Hashable:
        return frozenset(self.targets), frozenset(self.given)


@dataclass(frozen=True, eq=False, repr=False)
class Product(Formula):
    """Its factors multiplied together. With none, it is the number 1."""

    factors: tuple[Formula, ...]

    @property
    def parts(self) -> tuple[Formula, ...]:
        return self.factors

    def _content(self) -> Hashable:
        return frozenset(Counter(self.factors).items())


@dataclass(frozen=True, eq=False, repr=False)
class Ratio(Formula):
    """One formula divided by another."""

    numerator: Formula
    denominator: Formula

    @property
    def parts(self) -> tuple[Formula, ...]:
        return self.numerator, self.denominator


@dataclass(frozen=True, eq=False, repr=False)
class Sum(Formula):
    """`body` summed over every value of the nodes `over`."""

    over: tuple[str, ...]
    body: Formula

    @property
    def parts(self) -> tuple[Formula, ...]:
        return (self.body,)

    @cached_property
    def free(self) -> frozenset[str]:
        return self.body.free.difference(self.over)

    def _content(self) -> Hashable:
        return frozenset(self.over), self.body


ONE = Product(())


class Step(NamedTuple):
    """One line of a derivation: a sentence, or a quantity and the formula that it equals."""

    words: str
    formula: Formula | None = None

    def __str__(self) -> str:
        return self.words if self.formula is None else f"{self.words} = {self.formula}"

    def _repr_html_(self) -> str:
        return escape(self.words) + ("" if self.formula is None else f" = {self.formula._repr_html_()}")


def probability(targets: Iterable[str], given: Iterable[str] = ()) -> Formula:
    """P(targets | given), which is 1 when there is no target."""
    heads = tuple(targets)
    return Probability(heads, tuple(given)) if heads else ONE


def product(factors: Iterable[Formula]) -> Formula:
    """The factors multiplied together, with at most one ratio, in its lowest terms."""
    above: Counter[Formula] = Counter()
    below: Counter[Formula] = Counter()
    for factor in factors:
        numerator, denominator = fraction(factor)
        above.update(numerator)
        below.update(denominator)
    top, bottom = _multiplied((above - below).elements()), _multiplied((below - above).elements())
    return top if bottom == ONE else Ratio(top, bottom)


def ratio(numerator: Formula, denominator: Formula) -> Formula:
    """One formula over another, with common factors cancelled."""
    above, below = fraction(denominator)
    return product([numerator, Ratio(Product(below), Product(above))])


def conditional(joint: Formula, targets: Sequence[str]) -> Formula:
    """`joint` normalised over `targets`, which conditions on its other nodes."""
    found = ratio(joint, total(targets, joint))
    match found:
        case Ratio(Probability(both, given) as top, Probability(evidence, same) as bottom) if (
            set(given) == set(same) and bottom.free < top.free
        ):
            return probability([node for node in both if node not in evidence], [*given, *evidence])
    return found


def total(over: Iterable[str], body: Formula) -> Formula:
    """`body` summed over `over`. What sums to one is dropped, and constant factors move outside."""
    summed = dict.fromkeys(node for node in over if node in body.free)
    factors = _eliminate(summed, _single_factors(body))
    return product(_separate_sums(summed, factors))


def fraction(formula: Formula) -> tuple[tuple[Formula, ...], tuple[Formula, ...]]:
    """The factors above the line, and those below it."""
    if isinstance(formula, Ratio):
        return fraction(formula.numerator)[0], fraction(formula.denominator)[0]
    return (formula.factors if isinstance(formula, Product) else (formula,)), ()


def _multiplied(factors: Iterable[Formula]) -> Formula:
    # A sum is written last, where it needs no brackets.
    ordered = tuple(sorted(factors, key=lambda factor: isinstance(factor, Sum)))
    return ordered[0] if len(ordered) == 1 else Product(ordered)


def _eliminate(summed: dict[str, None], factors: Sequence[Formula]) -> list[Formula]:
    """Carry out each sum that has a closed form, and strike its node from `summed`."""
    slots = dict(enumerate(factors))
    homes: dict[str, set[int]] = defaultdict(set)
    for slot, factor in slots.items():
        for node in factor.free & summed.keys():
            homes[node].add(slot)
    waiting = list(summed)
    while waiting:
        node = waiting.pop()
        if node not in summed or len(homes[node]) > 2:
            continue
        used = sorted(homes[node])
        closed = _closed_form(node, [slots[slot] for slot in used])
        if closed is None:
            continue
        del summed[node]
        touched = frozenset().union(*(slots.pop(slot).free for slot in used)) & summed.keys()
        slots[used[0]] = closed
        for other in sorted(touched):
            homes[other].difference_update(used)
            homes[other].update(used[:1] if other in closed.free else ())
            waiting.append(other)
    return [factor for slot in sorted(slots) for factor in _single_factors(slots[slot])]


def _closed_form(node: str, factors: Sequence[Formula]) -> Formula | None:
    """The sum over `node` of all the factors that mention it, if that is no longer than they are."""
    match factors:
        case [Probability(targets, given)] if node in targets:
            return probability([target for target in targets if target != node], given)
        case [Sum(over, body)] if body.depth < DEEPEST_SIMPLIFIED:
            return total([*over, node], body)
        case [Product() as several]:
            return total([node], several)
        case [Probability() as one, Probability() as other]:
            for first, then in ((one, other), (other, one)):
                if node in first.targets and set(then.given) == first.free:
                    kept = [target for target in first.targets if target != node]
                    return probability([*kept, *then.targets], first.given)
    return None


def _separate_sums(summed: Collection[str], factors: Sequence[Formula]) -> list[Formula]:
    """The factors, with those that share a summed node gathered under one sum."""
    linked = nx.utils.UnionFind()
    for factor in factors:
        linked.union(*factor.free.intersection(summed))
    outside, inside = [], defaultdict(list)
    for factor in factors:
        if bound := factor.free.intersection(summed):
            inside[linked[min(bound)]].append(factor)
        else:
            outside.append(factor)
    bodies = [product(group) for group in inside.values()]
    return [*outside, *(Sum(tuple(node for node in summed if node in body.free), body) for body in bodies)]


def _single_factors(formula: Formula) -> list[Formula]:
    above, below = fraction(formula)
    return [*above, *(Ratio(ONE, factor) for factor in below)]
