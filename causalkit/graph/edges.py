"""Edges and their marks."""

from enum import Enum
from typing import Literal

from causalkit.errors import GraphError
from causalkit.names import choose, quoted

Edge = tuple[str, str, str]
"""`(a, mark, b)`, where the mark is a key of `ENDS`."""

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
        case (a, b):
            return str(a), "->", str(b)
        case (a, str(mark), b):
            choose("edge mark", mark, MARKS, GraphError)
            return (str(b), MIRRORED[mark], str(a)) if mark in MIRRORED else (str(a), mark, str(b))
    raise GraphError(f"{item!r} is not an edge. Write a pair ('A', 'B') or a triple ('A', '->', 'B').")


def canonical(edge: Edge) -> Edge:
    """The one spelling of an edge that may be written in either direction."""
    a, mark, b = edge
    return (b, mark, a) if mark in SYMMETRIC and b < a else edge


def spelt(edge: Edge) -> str:
    """An edge as graph text spells it."""
    a, mark, b = edge
    return f"{quoted(a)} {mark} {quoted(b)}"
