"""Edges and their marks."""

import re
from enum import Enum
from numbers import Number
from typing import Literal

from causalkit.errors import GraphError
from causalkit.names import choose

Edge = tuple[str, str, str]
"""`(a, mark, b)`, where the mark is a key of `ENDS`."""

Pair = frozenset[str]
"""An edge, whatever its marks."""

Kind = Literal["dag", "admg", "cpdag", "pdag", "mag", "pag"]


class End(Enum):
    """What an edge looks like where it meets a node."""

    TAIL = "-"
    ARROW = ">"
    CIRCLE = "o"


ENDS = {
    "->": (End.TAIL, End.ARROW),
    "<->": (End.ARROW, End.ARROW),
    "--": (End.TAIL, End.TAIL),
    "o->": (End.CIRCLE, End.ARROW),
    "o-o": (End.CIRCLE, End.CIRCLE),
}
MIRRORED = {"<-": "->", "<-o": "o->"}
BACKWARDS = {mark: mirrored for mirrored, mark in MIRRORED.items()}
MARKS = (*ENDS, *MIRRORED)
SYMMETRIC = frozenset(mark for mark, (near, far) in ENDS.items() if near is far)
MARKS_OF: dict[Kind, frozenset[str]] = {
    "dag": frozenset({"->"}),
    "admg": frozenset({"->", "<->"}),
    "cpdag": frozenset({"->", "--"}),
    "pdag": frozenset({"->", "--"}),
    "mag": frozenset({"->", "<->"}),
    "pag": frozenset({"->", "<->", "o->", "o-o"}),
}


def as_edge(item: object) -> Edge:
    """A pair or a triple as an edge whose arrow, if it has just one, points right."""
    match item:
        case (a, b) if _is_name(a) and _is_name(b):
            return str(a), "->", str(b)
        case (a, mark, b) if isinstance(mark, str) and _is_name(a) and _is_name(b):
            choose("edge mark", mark, MARKS, GraphError)
            return (str(b), MIRRORED[mark], str(a)) if mark in MIRRORED else (str(a), mark, str(b))
    raise GraphError(
        f"{item!r} is not an edge. Pass one text, 'A -> B; B <-> C', or a list of pairs and triples, "
        "[('A', 'B'), ('B', '<->', 'C')]."
    )


def _is_name(item: object) -> bool:
    # A missing cell is not equal to itself.
    return isinstance(item, str) or (isinstance(item, Number) and item == item)


def between(a: str, near: End, far: End, b: str) -> Edge:
    """The edge that has the end `near` at `a` and `far` at `b`."""
    for mark, ends in ENDS.items():
        if ends in ((near, far), (far, near)):
            return (a, mark, b) if ends == (near, far) else (b, mark, a)
    raise GraphError(
        f"The edge between {a} and {b} has a circle and a tail, which only selection bias gives."
    )


def pair_of(edge: Edge) -> Pair:
    """The two nodes that an edge joins."""
    return frozenset(edge[::2])


def canonical(edge: Edge) -> Edge:
    """The one spelling of an edge that may be written in either direction."""
    a, mark, b = edge
    return (b, mark, a) if mark in SYMMETRIC and b < a else edge


def spelt(edge: Edge) -> str:
    """An edge as graph text spells it."""
    a, mark, b = edge
    return f"{literal(a)} {mark} {literal(b)}"


def literal(name: str, bare: bool = True) -> str:
    """A name as graph text spells it: in quotes, unless it is an identifier and may go `bare`."""
    if bare and name.isidentifier():
        return name
    escaped = re.sub(r'["\\]', r"\\\g<0>", name)
    return '"' + re.sub(r"[\x00-\x1f\x7f]", lambda control: f"\\u{ord(control[0]):04x}", escaped) + '"'
