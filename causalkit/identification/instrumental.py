"""Instrumental variables."""

from typing import NamedTuple

from causalkit.graph import Graph
from causalkit.graph.editing import after_cut
from causalkit.graph.separation import disjoint
from causalkit.graph.separators import nearest_separator
from causalkit.names import Names, listing


class Instrument(NamedTuple):
    """A node that moves the treatment and, with `given` held fixed, reaches the outcome only that way."""

    node: str
    given: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"{self.node} (given {listing(self.given)})" if self.given else self.node


def instruments(graph: Graph, treatment: Names, outcome: Names, given: Names = ()) -> list[Instrument]:
    """The observed instruments, each with a minimal set that makes it valid; those that need least first.

    Every set includes `given` (van der Zander, Textor and Liśkiewicz 2015).

    >>> from causalkit import Graph
    >>> instruments(Graph("Y <- W -> Z -> X -> Y; X <-> Y"), "X", "Y")
    [Instrument(node='Z', given=('W',))]
    """
    graph.require("dag", "admg", to="find the instruments in a graph")
    treatment, outcome, given = disjoint(graph, treatment, outcome, given)
    earlier = set(graph.observed).difference(graph.descendants([*treatment, *outcome]))
    if not earlier.issuperset(given):
        return []
    without_effect = after_cut(graph, out_of=treatment)
    found = []
    for node in graph.ordered(earlier.difference(given)):
        # The separator nearest the outcome is the last to cut the node off from the treatment.
        blockers = nearest_separator(without_effect, node, outcome, earlier, given)
        if blockers is not None and not graph.separated(node, treatment, blockers):
            found.append(Instrument(node, graph.ordered(blockers)))
    return sorted(found, key=lambda instrument: len(instrument.given))
