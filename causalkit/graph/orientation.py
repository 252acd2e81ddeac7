"""Applying the orientation rules, to exact graphs and to the imperfect ones that data gives.

Rules fire in rounds, all at once, so the result does not depend on the order of the nodes. An edge
that two rules pull in different ways is a conflict, and stays open.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace

import networkx as nx

from causalkit.graph.edges import End, Pair
from causalkit.graph.marks import ARROW, CIRCLE, TAIL, Arrow, Marks
from causalkit.graph.orientation_rules import IsCollider, discriminating_rule, local_rules, tail_rules


def apply(marks: Marks, arrows: Iterable[Arrow]) -> set[str]:
    """Put in the arrows that agree with the graph and each other. Returns the nodes that they changed."""
    arrows = {arrow for arrow in arrows if arrow.pair not in marks.conflicts}
    wanted: dict[tuple[str, str], set[End]] = defaultdict(set)
    for arrow in arrows:
        for (a, b), end in marks.claims(arrow).items():
            wanted[a, b] |= {end, marks.ends[a][b]}
    marks.conflicts |= {frozenset(pair) for pair, ends in wanted.items() if {TAIL, ARROW} <= ends}
    fresh = [arrow for arrow in arrows if arrow.pair not in marks.conflicts and not marks.has(arrow)]
    for arrow in fresh:
        marks.put(arrow)
    return {node for arrow in fresh for node in arrow.pair}


def propagate(marks: Marks, changed: Iterable[str], is_collider: IsCollider | None = None) -> None:
    """Fire the rules until none applies, starting around the nodes that `changed`."""
    changed = set(changed)
    while changed:
        near = changed.union(*(marks.ends[node] for node in changed))
        circles = [(a, b) for b in near for a in marks.undecided(b)]
        changed = apply(marks, [arrow for a, b in circles for arrow in local_rules(marks, a, b)])
        if marks.hidden and is_collider and not changed:
            circles = [(a, b) for b in marks.ends for a in marks.undecided(b)]
            changed = apply(
                marks, [x for a, b in circles for x in discriminating_rule(marks, a, b, is_collider)]
            )
        if marks.hidden and not changed:
            changed = apply(marks, [arrow for b in marks.ends for arrow in tail_rules(marks, b)])


def admit(known: Marks, found: Collection[Arrow]) -> Marks:
    """`known` with the arrows `found` in data. Those that clash or close a cycle become conflicts."""
    known = known.copy()
    while True:
        result = known.copy()
        apply(result, found)
        doubted = _in_cycles(result, known)
        if not doubted:
            return result
        known.conflicts |= doubted


def closed(given: Marks, is_collider: IsCollider | None = None) -> Marks:
    """`given` with all that follows from it, as far as that is consistent.

    An arrow that ends up in a cycle, or in a collider that nobody found, becomes a conflict. The work
    then starts again, so that nothing rests on it.
    """
    given = given.copy()
    while True:
        result = given.copy()
        propagate(result, result.ends, is_collider)
        doubted = _in_cycles(result, given) | set(_in_new_colliders(result, given))
        if not doubted:
            return result
        given.conflicts |= doubted | result.conflicts


def cyclic_edges(marks: Marks) -> Iterator[tuple[str, str]]:
    """The edges on a directed cycle, or on a directed path between the two ends of a `<->`."""
    arrows = marks.digraph(TAIL)
    for cycle in nx.strongly_connected_components(arrows):
        if len(cycle) > 1:
            yield from arrows.subgraph(cycle).edges
    for a in marks.ends:
        spouses = [b for b in marks.into(a) if marks.ends[a][b] is ARROW]
        below = nx.descendants(arrows, a) if spouses else set()
        for b in below.intersection(spouses):
            yield a, b
            yield from arrows.subgraph({a, b} | below & nx.ancestors(arrows, b)).edges


def _in_cycles(marks: Marks, before: Marks) -> set[Pair]:
    return {
        frozenset((a, b))
        for a, b in cyclic_edges(marks)
        if (marks.ends[a][b], marks.ends[b][a]) != (before.ends[a][b], before.ends[b][a])
    }


def _in_new_colliders(marks: Marks, before: Marks) -> Iterator[Pair]:
    """Derived arrowheads that make an unshielded collider, or would if a conflict went the other way."""
    for b, far in marks.ends.items():
        heads = marks.into(b)
        rivals = heads + [
            c for c in far if frozenset((b, c)) in marks.conflicts and marks.ends[c][b] is CIRCLE
        ]
        for a in heads:
            if before.ends[a][b] is CIRCLE and any(marks.apart(a, c) for c in rivals):
                yield frozenset((a, b))


def extend(marks: Marks) -> Marks:
    """Decide every circle without a cycle or a new unshielded collider (Dor and Tarsi 1992).

    Where that fails, the edges at fault are left as conflicts.
    """
    result = _directed(marks)
    if marks.hidden and (doubted := _in_cycles(result, marks)):
        return extend(replace(marks, conflicts=marks.conflicts | doubted))
    return result


def stuck(marks: Marks) -> set[Pair]:
    """The undecided edges that no choice of arrows suits, with all those that hang together with them."""
    return _directed(marks).conflicts


def _directed(marks: Marks) -> Marks:
    result = marks.copy()
    for group in nx.strongly_connected_components(marks.digraph(TAIL, CIRCLE)):
        circles = [(b, a) for b in group for a in marks.undecided(b)]
        inside = _peel(marks, group) if circles else []
        if inside is None:
            result.conflicts |= set(map(frozenset, circles))
            continue
        for arrow in inside + [Arrow(b, a, tail=True) for b, a in circles if a not in group]:
            if arrow.pair not in marks.conflicts:
                result.put(arrow)
    return result


def _peel(marks: Marks, group: set[str]) -> list[Arrow] | None:
    """Remove one node after another that can be a sink, and return the arrows into them."""
    left, arrows = set(group), []
    candidates = sorted(group)
    while candidates:
        node = candidates.pop()
        if node not in left:
            continue
        beside = sorted(left.intersection(marks.ends[node]))
        if any(marks.ends[node][b] is ARROW and marks.ends[b][node] is not ARROW for b in beside):
            continue
        loose = [b for b in beside if marks.ends[node][b] is CIRCLE]
        turned = [b for b in loose if marks.ends[b][node] is CIRCLE]
        if not any(marks.apart(a, b) for a in turned for b in (*turned, *marks.into(node))):
            arrows += [Arrow(b, node, tail=True) for b in loose]
            left.remove(node)
            candidates += beside
    return None if left else arrows
