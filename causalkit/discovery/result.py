"""A graph that came from data, with the doubts that the search left."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from causalkit.display.card import Card
from causalkit.graph import Graph, equivalence
from causalkit.graph.edges import pair_of, spelt
from causalkit.graph.marks import Marks
from causalkit.names import listing


class Discovered(Graph):
    """A `Graph` like any other that also says how it was found.

    `notes` says in words all that the search had to tell.
    """

    found_by: str = ""
    notes: tuple[str, ...] = ()

    def __repr__(self) -> str:
        return "\n  ! ".join([super().__repr__(), *self.notes])

    def _repr_html_(self) -> str | None:
        from causalkit.display.discovery import graph_picture

        if not self.found_by:  # A graph that was derived from this one.
            return None
        title = f"{self.kind.upper()} found by {self.found_by}"
        return Card(title, flags=self.notes, pictures=[graph_picture(self)]).html()


def discovered(
    marks: Marks, nodes: Sequence[str], found_by: str, notes: Iterable[str], *, is_dag: bool = False
) -> Discovered:
    """The graph of these marks, with its nodes in the user's order."""
    edges = tuple(Marks.of(marks.edges(), nodes, hidden=marks.hidden).edges())
    conflicts = [edge for edge in edges if pair_of(edge) in marks.conflicts]
    kind = "dag" if is_dag else "pag" if marks.hidden else "pdag"
    if kind == "pdag" and not conflicts and equivalence.is_completed(edges):
        kind = "cpdag"
    graph = Discovered(edges, nodes=nodes, kind=kind, conflicts=conflicts)
    graph.found_by, graph.notes = found_by, tuple(notes)
    if graph.conflicts:
        cause = "" if marks.hidden else "a hidden common cause (try method='fci'), "
        graph.notes += (
            f"The evidence on the direction of {listing(map(spelt, graph.conflicts))} is in conflict. "
            f"That points to {cause}a wrong test or too few rows.",
        )
    return graph
