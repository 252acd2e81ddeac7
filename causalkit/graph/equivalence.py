"""Markov equivalence classes: from a graph to its class, and from a class to its members."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import TYPE_CHECKING

from causalkit.errors import GraphError
from causalkit.graph import orientation
from causalkit.graph.ancestral import maximal_edges
from causalkit.graph.edges import Edge, Kind, Pair, pair_of, spelt
from causalkit.graph.marks import ARROW, Arrow, Marks
from causalkit.graph.orientation_rules import collider_path_starts
from causalkit.graph.projection import project
from causalkit.names import Names, listing

if TYPE_CHECKING:
    from causalkit.graph.core import Graph


def cpdag(graph: Graph) -> Graph:
    """The class of a DAG or a PDAG. An edge is directed when it is so in every equivalent DAG."""
    graph.require("dag", "cpdag", "pdag", to="find the CPDAG of a graph")
    return _like(graph, pattern(_marks(member(graph))), "cpdag")


def mag(graph: Graph) -> Graph:
    """The one MAG with the same separations and ancestry among the observed nodes."""
    graph.require("dag", "admg", "mag", to="find the MAG of a graph")
    admg = type(graph)(graph.edges, nodes=graph.nodes, latent=graph.latent) if graph.kind == "mag" else graph
    marks = Marks.of(maximal_edges(project(admg).edges), graph.observed, hidden=True)
    return type(graph)(marks.edges(), nodes=graph.observed, kind="mag")


def pag(graph: Graph) -> Graph:
    """The complete PAG: a mark is a circle unless every equivalent MAG has it (Zhang 2008)."""
    ancestral = mag(member(graph))
    truth = _marks(ancestral)

    def is_collider(_: str, b: str, c: str) -> bool:
        return truth.ends[c][b] is ARROW

    marks = truth.blank()
    orientation.apply(marks, _colliders(truth))
    orientation.propagate(marks, marks.ends, is_collider)
    return _like(ancestral, marks, "pag")


def equivalent(graph: Graph, other: Graph) -> bool:
    """Whether two graphs of any kinds imply the same independencies among their observed nodes."""
    return pag(graph) == pag(other)


def member(graph: Graph) -> Graph:
    """One DAG of a CPDAG or a PDAG, or one MAG of a PAG. Any other graph is its own member."""
    if graph.kind in ("dag", "admg", "mag"):
        return graph
    marks = _consistent(graph, orientation.extend(settled(graph)))
    return _like(graph, marks, "mag" if marks.hidden else "dag")


def dags(graph: Graph) -> Iterator[Graph]:
    """Each DAG that keeps the arrows of a pattern and adds no unshielded collider, lazily."""
    graph.require("dag", "cpdag", "pdag", to="list the DAGs of a graph")
    return (_like(graph, marks, "dag") for marks in _extensions(_consistent(graph, settled(graph))))


def conflicts(graph: Graph) -> tuple[Edge, ...]:
    """The undecided edges that no choice of direction fits. Discovery on finite data can leave some."""
    return _edges_in_conflict(graph, settled(graph))


def unseen_conflicts(graph: Graph, stated: Iterable[Edge]) -> frozenset[Pair]:
    """The pairs of the `stated` conflicts, or none if the edges already show every one of them."""
    graph.require("pdag", "pag", to="state a conflict in a graph")
    pairs = frozenset(map(pair_of, stated))
    undecided = {frozenset((a, b)) for a, mark, b in graph.edges if mark not in ("->", "<->")}
    if odd := sorted(" with ".join(sorted(pair)) for pair in pairs - undecided):
        raise GraphError(f"Only an undecided edge can be in conflict, and none joins {listing(odd)}.")
    return frozenset() if pairs <= settled(graph).conflicts else pairs


def orient(graph: Graph, arrows: Iterable[tuple[str, str]]) -> Graph | None:
    """A pattern with these (cause, effect) edges directed and Meek's rules applied.

    The result is None when no DAG of the class has them all (Perković, Kalisch and Maathuis 2017).

    >>> from causalkit import Graph
    >>> print(orient(Graph("A -- B -- C"), [("A", "B")]))
    pdag { A -> B; B -> C }
    """
    graph.require("dag", "cpdag", "pdag", to="orient the edges of a graph")
    marks = settled(graph)
    for a, b in arrows:
        graph.known([a, b])
        if b not in marks.ends[a] or marks.directed(b, a) or frozenset((a, b)) in marks.conflicts:
            return None
        orientation.propagate(marks, orientation.apply(marks, [Arrow(a, b)]))
    return _like(graph, marks, "pdag")


def possible_descendants(graph: Graph, nodes: Names) -> tuple[str, ...]:
    """`nodes` themselves, and every node that one of them may cause."""
    return graph.ordered(settled(graph).reach((node, node) for node in graph.known(nodes)))


def possible_ancestors(graph: Graph, nodes: Names) -> tuple[str, ...]:
    """`nodes` themselves, and every node that may cause one of them."""
    return graph.ordered(settled(graph).reach(((node, node) for node in graph.known(nodes)), backward=True))


def visible(kind: Kind, marks: Marks, a: str, b: str) -> bool:
    """Whether the marks have `a -> b`, and in a MAG or a PAG rule out a hidden common cause (Zhang 2008)."""
    if kind in ("mag", "pag") and next(collider_path_starts(marks, a, b), None) is None:
        return False
    return marks.directed(a, b)


def settled(graph: Graph) -> Marks:
    """The graph's marks and all that follows from them, with the edges that nothing fits as conflicts."""
    marks = _marks(graph)
    if graph.kind in ("pdag", "pag"):
        marks.conflicts = set(graph.marked)
        marks.conflicts = orientation.stuck(marks)
        marks = orientation.closed(marks)
    return marks


@lru_cache(maxsize=8)
def is_completed(edges: tuple[Edge, ...]) -> bool:
    """Whether these edges are the CPDAG of some DAG."""
    marks = Marks.of(edges, hidden=False)
    dag = orientation.extend(marks)
    return not dag.conflicts and pattern(dag).ends == marks.ends


def check(edges: tuple[Edge, ...], kind: Kind) -> None:
    """Refuse edges that no graph of this kind can have. PDAGs and PAGs may be as imperfect as data."""
    if kind in ("dag", "admg"):
        return
    for (a, b), count in Counter((min(a, b), max(a, b)) for a, _, b in edges).items():
        if count > 1:
            raise GraphError(f"A {kind.upper()} has at most one edge between {a} and {b}. Keep one of them.")
    if kind == "cpdag" and not is_completed(edges):
        raise GraphError(
            "These edges are not the CPDAG of any DAG. Use kind='pdag' for a pattern with arrows from "
            "background knowledge, or call cpdag() on a DAG."
        )
    if kind == "mag":
        _check_mag(edges)


def _check_mag(edges: tuple[Edge, ...]) -> None:
    if all(mark == "->" for _, mark, _ in edges):
        return
    fix = "Leave out kind= to read the graph as an ADMG, and call mag() on that."
    marks = Marks.of(edges, hidden=True)
    for a, b in orientation.cyclic_edges(marks):
        raise GraphError(f"A MAG cannot hold {a} <-> {b}, as {a} is an ancestor of {b}. {fix}")
    for a, _, b in sorted(maximal_edges(edges)):
        if marks.apart(a, b):
            raise GraphError(f"A MAG needs an edge between {a} and {b}, as nothing separates them. {fix}")


def _marks(graph: Graph) -> Marks:
    """An ADMG may have both edges on one pair. The arrow is put in last, so it is the one that stays."""
    edges = sorted(graph.edges, key=lambda edge: edge[1] == "->")
    return Marks.of(edges, graph.nodes, hidden=graph.kind in ("admg", "mag", "pag"))


def _like(graph: Graph, marks: Marks, kind: Kind) -> Graph:
    stated = [tuple(pair) for pair in graph.marked]
    return type(graph)(marks.edges(), nodes=graph.nodes, latent=graph.latent, kind=kind, conflicts=stated)


def _colliders(truth: Marks) -> list[Arrow]:
    heads = {b: truth.into(b) for b in truth.ends}
    return [Arrow(a, b) for b in heads for a in heads[b] if any(truth.apart(a, c) for c in heads[b])]


def pattern(dag: Marks) -> Marks:
    """The CPDAG of a DAG, both as marks."""
    marks = dag.blank()
    orientation.propagate(marks, orientation.apply(marks, _colliders(dag)))
    return marks


def _consistent(graph: Graph, marks: Marks) -> Marks:
    if marks.conflicts:
        raise GraphError(
            f"No {'MAG was found that' if marks.hidden else 'DAG'} fits this {graph.kind.upper()}: directing "
            f"{listing(map(spelt, _edges_in_conflict(graph, marks)))} makes a cycle or a new collider, "
            "or goes against the evidence. Direct those edges yourself, or allow for a hidden common cause."
        )
    return marks


def _edges_in_conflict(graph: Graph, marks: Marks) -> tuple[Edge, ...]:
    return tuple(edge for edge in graph.edges if pair_of(edge) in marks.conflicts)


def _extensions(start: Marks) -> Iterator[Marks]:
    """One DAG, then those that differ from it at an open edge, then those that agree with it there.

    Meek's rules are complete, so either direction of an edge that they leave open leads to a DAG.
    """
    stack = [(start, orientation.extend(start))]
    yield stack[0][1]
    while stack:
        marks, dag = stack.pop()
        edge = next(((a, b) for b in marks.ends for a in marks.undecided(b) if dag.directed(a, b)), None)
        if edge:
            turned = marks.copy()
            orientation.propagate(turned, orientation.apply(turned, [Arrow(edge[1], edge[0])]))
            orientation.propagate(marks, orientation.apply(marks, [Arrow(*edge)]))
            stack += [(marks, dag), (turned, orientation.extend(turned))]
            yield stack[-1][1]
