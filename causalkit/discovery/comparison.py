"""How far one graph is from another."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Set
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd

from causalkit.display.card import Card, Shown
from causalkit.errors import GraphError
from causalkit.graph import Graph, equivalence
from causalkit.graph.edges import ENDS, Edge, End, Pair, canonical, pair_of, spelt
from causalkit.graph.projection import project
from causalkit.names import listing

if TYPE_CHECKING:
    from causalkit.display.drawing import Drawing


def compare(found: Graph, truth: Graph) -> Comparison:
    """The differences between two graphs on the same observed nodes.

    When just one of them is a CPDAG or a PAG, the other is first turned into one too, so that a
    direction which no data could show is not counted as a miss (Tsamardinos, Brown and Aliferis 2006).

    >>> from causalkit import Graph
    >>> compare(Graph("A -> B -> C"), Graph("A -> B <- C; A -> C")).shd
    2
    """
    found, truth = Graph(found), Graph(truth)
    if odd := set(found.observed) ^ set(truth.observed):
        raise GraphError(f"Only one of the two graphs has {listing(sorted(odd))}. Add them with nodes=.")
    return Comparison(_like(found, truth), _like(truth, found))


def _like(graph: Graph, other: Graph) -> Graph:
    if other.kind == "pag" and graph.kind not in ("pdag", "pag"):
        return graph.pag()
    if graph.kind not in ("dag", "admg", "mag"):
        if graph.latent:
            raise GraphError(f"This {graph.kind.upper()} has latent nodes. Compare its pag() instead.")
        return graph
    if "mag" in (graph.kind, other.kind):
        return graph.mag()
    graph = project(graph)
    if graph.kind != "dag" or other.kind not in ("cpdag", "pdag"):
        return graph
    # A PDAG may know more than its class, so the true arrows that it found stay.
    right = [(a, b) for a, mark, b in set(other.edges) & set(graph.edges) if other.kind == "pdag"]
    return (equivalence.orient(graph.cpdag(), right) or graph) if right else graph.cpdag()


@dataclass(frozen=True, repr=False)
class Comparison(Shown):
    """`precision`, `recall` and `f1` are of the adjacencies; `table` has those of the arrowheads too."""

    found: Graph
    truth: Graph

    @property
    def extra(self) -> tuple[Edge, ...]:
        """The edges found between nodes that are not joined in truth."""
        return _unmatched(self.found, self.truth)

    @property
    def missing(self) -> tuple[Edge, ...]:
        """The true edges between nodes that were not found to be joined."""
        return _unmatched(self.truth, self.found)

    @property
    def different(self) -> tuple[Edge, ...]:
        """The edges found between the right nodes with the wrong marks."""
        found, truth = _by_pair(self.found), _by_pair(self.truth)
        return tuple(e for e in self.found.edges if (p := pair_of(e)) in truth and found[p] != truth[p])

    @property
    def shd(self) -> int:
        """The structural Hamming distance: the number of pairs on which the graphs differ."""
        return len(set(map(pair_of, self.extra + self.missing + self.different)))

    @property
    def table(self) -> pd.DataFrame:
        parts = {"adjacencies": lambda graph: _by_pair(graph).keys(), "arrowheads": _arrowheads}
        rows = {name: _agreement(of(self.found), of(self.truth)) for name, of in parts.items()}
        return pd.DataFrame.from_dict(rows, orient="index")

    @property
    def precision(self) -> float:
        return float(self.table.precision["adjacencies"])

    @property
    def recall(self) -> float:
        return float(self.table.recall["adjacencies"])

    @property
    def f1(self) -> float:
        return float(self.table.f1["adjacencies"])

    def draw(self) -> Drawing:
        """Both graphs in one picture, with each kind of difference in its own colour."""
        from causalkit.display.discovery import difference_picture

        return difference_picture(self)

    def _card(self) -> Card:
        kinds = {
            "Extra (orange)": self.extra,
            "Missing (dashed)": self.missing,
            "Other marks (blue)": self.different,
        }
        facts: dict[str, Any] = {label: listing(map(spelt, edges)) for label, edges in kinds.items() if edges}
        title = f"Structural Hamming distance {self.shd} from the true {self.truth.kind.upper()}"
        return Card(title, tables=[self.table], facts=facts, pictures=[self.draw()])


def _by_pair(graph: Graph) -> dict[Pair, set[Edge]]:
    edges = defaultdict(set)
    for edge in graph.edges:
        edges[pair_of(edge)].add(canonical(edge))
    return dict(edges)


def _unmatched(graph: Graph, other: Graph) -> tuple[Edge, ...]:
    joined = _by_pair(other)
    return tuple(edge for edge in graph.edges if pair_of(edge) not in joined)


def _arrowheads(graph: Graph) -> Set[tuple[str, str]]:
    ends = (zip([(b, a), (a, b)], ENDS[mark], strict=True) for a, mark, b in graph.edges)
    return {place for edge in ends for place, end in edge if end is End.ARROW}


def _agreement(found: Set[Any], truth: Set[Any]) -> dict[str, float]:
    """Claiming nothing makes no false claim, and where there is nothing to find nothing is missed."""
    hits = len(found & truth)
    return {
        "precision": hits / len(found) if found else 1.0,
        "recall": hits / len(truth) if truth else 1.0,
        "f1": 2 * hits / (len(found) + len(truth)) if found or truth else 1.0,
    }
