"""The orientation rules of Meek (1995) and Zhang (2008), without those for selection bias.

Each looks at an edge `a *-o b` and yields the arrows that it forces. Zhang's first three rules are
Meek's once an arrowhead implies a tail, so they serve patterns and PAGs alike.
"""

from collections import deque
from collections.abc import Callable, Iterator
from itertools import combinations

from causalkit.graph.marks import ARROW, CIRCLE, Arrow, Marks

IsCollider = Callable[[str, str, str], bool]
"""Whether the second node is a collider on a path between the other two."""


def local_rules(marks: Marks, a: str, b: str) -> Iterator[Arrow]:
    """The rules that need nothing beyond the neighbours of `a` and `b`."""
    heads = marks.into(b)
    if any(marks.apart(a, c) for c in heads):
        yield Arrow(b, a, tail=True)
    if (
        _avoids_cycle(marks, a, b, heads)
        or _shares_collider(marks, a, heads)
        or (not marks.hidden and _follows_chain(marks, a, b, heads))
    ):
        yield Arrow(a, b)


def _avoids_cycle(marks: Marks, a: str, b: str, heads: list[str]) -> bool:
    """Rule 2: `a -> c *-> b` or `a *-> c -> b`."""
    return any(
        marks.directed(a, c) or (marks.ends[a].get(c) is ARROW and marks.directed(c, b)) for c in heads
    )


def _shares_collider(marks: Marks, a: str, heads: list[str]) -> bool:
    """Rule 3: `c *-> b <-* d` and `c *-o a o-* d`, with `c` and `d` apart."""
    sides = [c for c in heads if marks.ends[c].get(a) is CIRCLE]
    return any(marks.apart(c, d) for c, d in combinations(sides, 2))


def _follows_chain(marks: Marks, a: str, b: str, heads: list[str]) -> bool:
    """Meek's rule 4: `a -- c -> d -> b`, with `c` and `b` apart. Only background knowledge sets it off."""
    return any(marks.ends[c].get(a) is CIRCLE and marks.apart(c, b) for d in heads for c in marks.parents(d))


def discriminating_rule(marks: Marks, a: str, b: str, is_collider: IsCollider) -> Iterator[Arrow]:
    """Zhang's rule 4: a path of colliders, all parents of `a`, tells whether `b` is a collider."""
    for near in marks.parents(a):
        if marks.ends[b].get(near) is not ARROW:
            continue
        for start in collider_path_starts(marks, near, a):
            if is_collider(start, b, a):
                yield from (Arrow(near, b), Arrow(a, b), Arrow(b, a))
            else:
                yield Arrow(b, a, tail=True)


def collider_path_starts(marks: Marks, last: str, child: str) -> Iterator[str]:
    """The nodes apart from `child` with a path into `last` through colliders that are its parents."""
    queue, seen = deque([last]), {last}
    while queue:
        collider = queue.popleft()
        for node in marks.into(collider):
            if marks.apart(node, child):
                yield node
            elif node not in seen and marks.directed(node, child) and marks.ends[collider][node] is ARROW:
                seen.add(node)
                queue.append(node)


def tail_rules(marks: Marks, b: str) -> Iterator[Arrow]:
    """Zhang's rules 8 to 10, for each `b o-> a`: `b` is an ancestor of `a`, so the circle is a tail.

    Two neighbours of `b` that are apart cannot both point into it. Rules 9 and 10 both find two such
    neighbours that would each lead on to `a`.
    """
    targets = [a for a in marks.undecided(b) if marks.ends[b][a] is ARROW]
    if not targets:
        return
    onward = {c: marks.reach([(b, c)]) for c in marks.ends[b] if marks.ends[c][b] is not ARROW}
    for a in targets:
        goals = {a, *marks.parents(a)}
        leads = [c for c, reached in onward.items() if not goals.isdisjoint(reached)]
        through_child = any(marks.directed(b, c) for c in marks.parents(a))
        if through_child or any(marks.apart(c, d) for c, d in combinations(leads, 2)):
            yield Arrow(b, a, tail=True)
