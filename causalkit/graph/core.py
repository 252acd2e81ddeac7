"""The graph as an immutable value. Its algorithms live in the modules beside this one."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

import networkx as nx

from causalkit.errors import GraphError
from causalkit.graph import (
    adjustment,
    equivalence,
    independencies,
    paths,
    roles,
    separation,
    separators,
    text,
)
from causalkit.graph.edges import MARKS_OF, Edge, Kind, as_edge, canonical, spelt
from causalkit.graph.lazy import Lazy
from causalkit.graph.neighbours import Neighbours, causal_order, neighbours, reach
from causalkit.names import Names, as_names, choose, listing

if TYPE_CHECKING:
    from causalkit.display.drawing import Drawing


class Graph:
    """A causal graph: a DAG, one with hidden confounders, or an equivalence class of either.

    `source` is text, pairs, `(a, mark, b)` triples or a networkx graph. `nodes` adds nodes that have
    no edge, and `latent` names those that were not measured. `kind` is inferred from the marks.

    >>> Graph("Z -> X -> Y <- Z").parents("Y")
    ('Z', 'X')
    """

    def __init__(
        self,
        source: str | Iterable[Sequence[str]] | nx.Graph | text.Parts = (),
        *,
        nodes: Names = (),
        latent: Names = (),
        kind: str | None = None,
    ) -> None:
        parts = _parts(source)
        self._edges = tuple({canonical(edge): edge for edge in parts.edges}.values())
        ends = [node for a, _, b in self._edges for node in (a, b)]
        self._nodes = as_names([*as_names(nodes), *parts.nodes, *ends])
        self._position = {node: index for index, node in enumerate(self._nodes)}
        self._latent = self.ordered(self.known([*as_names(latent), *parts.latent]))
        self._neighbours = neighbours(self._nodes, self._edges)
        self._order = causal_order(self._neighbours)
        self._refuse_cycles()
        self._kind = self._settle_kind(kind or parts.kind)

    @classmethod
    def from_roles(
        cls,
        treatment: Names,
        outcome: Names,
        *,
        confounders: Names = (),
        instruments: Names = (),
        mediators: Names = (),
        modifiers: Names = (),
        latent: Names = (),
    ) -> Graph:
        """The DAG that these roles describe. It claims no independence among the covariates.

        `latent` names the nodes that were not measured, such as the confounder that calls for an instrument.

        >>> Graph.from_roles("X", "Y", confounders="Z")
        Graph('Z -> X; Z -> Y; X -> Y')
        """
        return cls(
            roles.from_roles(treatment, outcome, confounders, instruments, mediators, modifiers, latent)
        )

    @property
    def nodes(self) -> tuple[str, ...]:
        """Every node, latent ones too, in the order first named."""
        return self._nodes

    @property
    def edges(self) -> tuple[Edge, ...]:
        """Every edge as `(a, mark, b)`."""
        return self._edges

    @property
    def latent(self) -> tuple[str, ...]:
        """The nodes that were not measured."""
        return self._latent

    @property
    def observed(self) -> tuple[str, ...]:
        """The nodes that are not latent."""
        return self.ordered(set(self._nodes).difference(self._latent))

    @property
    def kind(self) -> Kind:
        """`"dag"`, `"admg"`, `"cpdag"`, `"pdag"`, `"mag"` or `"pag"`."""
        return self._kind

    @property
    def neighbours(self) -> Neighbours:
        """Each node's parents, children and siblings, for searches to read."""
        return self._neighbours

    @cached_property
    def settled(self) -> Neighbours:
        """The neighbours in one member of this class of graphs, on which separation is decided."""
        return separation.settle(self)

    @cached_property
    def arrows(self) -> nx.DiGraph:
        """The `->` edges alone, as a frozen networkx graph."""
        arrows = nx.DiGraph()
        arrows.add_nodes_from(self._nodes)
        arrows.add_edges_from((a, b) for a, mark, b in self._edges if mark == "->")
        return nx.freeze(arrows)

    @property
    def order(self) -> tuple[str, ...]:
        """The nodes, causes before their effects."""
        return self._order

    def known(self, nodes: Names) -> tuple[str, ...]:
        """The names as a tuple, once each is found to be a node."""
        names = as_names(nodes)
        for name in names:
            choose("node", name, self._position, GraphError)
        return names

    def edge(self, item: Sequence[str]) -> Edge:
        """The edge, as `Graph.edges` lists it, that a pair or a triple stands for."""
        wanted = as_edge(item)
        ends = set(self.known(wanted[::2]))
        between = [edge for edge in self._edges if {edge[0], edge[2]} == ends]
        for edge in between:
            if canonical(edge) == canonical(wanted):
                return edge
        raise GraphError(f"There is no edge {spelt(wanted)}. Between them: {listing(map(spelt, between))}.")

    def ordered(self, nodes: Iterable[str]) -> tuple[str, ...]:
        """The nodes in the order of `Graph.nodes`."""
        return tuple(sorted(nodes, key=self._position.__getitem__))

    def parents(self, nodes: Names) -> tuple[str, ...]:
        """The nodes with an arrow `->` into any of `nodes`."""
        return self.ordered(
            {parent for node in self.known(nodes) for parent in self._neighbours.parents[node]}
        )

    def children(self, nodes: Names) -> tuple[str, ...]:
        """The nodes with an arrow `->` out of any of `nodes`."""
        return self.ordered(
            {child for node in self.known(nodes) for child in self._neighbours.children[node]}
        )

    def ancestors(self, nodes: Names) -> tuple[str, ...]:
        """`nodes` themselves, and every node with a directed path to one of them."""
        return self.ordered(reach(self._neighbours.parents, self.known(nodes)))

    def descendants(self, nodes: Names) -> tuple[str, ...]:
        """`nodes` themselves, and every node with a directed path from one of them."""
        return self.ordered(reach(self._neighbours.children, self.known(nodes)))

    def do(self, nodes: Names) -> Graph:
        """The graph after an intervention: nothing points into `nodes` any more."""
        self.require("dag", "admg", to="intervene on a graph")
        cut = set(self.known(nodes))
        kept = [(a, m, b) for a, m, b in self._edges if b not in cut and not (m == "<->" and a in cut)]
        return Graph(kept, nodes=self._nodes, latent=self._latent)

    def separated(self, x: Names, y: Names, given: Names = ()) -> bool:
        """Whether `given` blocks every path between `x` and `y`; in a class of graphs, in every member.

        >>> Graph("X -> Z <- Y").separated("X", "Y", given="Z")
        False
        """
        return separation.separated(self, x, y, given)

    def paths(self, x: Names, y: Names, given: Names = ()) -> Lazy[paths.Path]:
        """Each path between `x` and `y` with why it is open or blocked, shortest first and lazily.

        >>> next(Graph("X -> Z <- Y").paths("X", "Y", given="Z"))
        X -> Z <- Y is open: the collider Z is given
        """
        return paths.paths(self, x, y, given)

    def separators(self, x: Names, y: Names) -> Lazy[tuple[str, ...]]:
        """Every minimal set of observed nodes that separates `x` from `y`, lazily.

        >>> list(Graph("X -> A -> B -> Y").separators("X", "Y"))
        [('A',), ('B',)]
        """
        return separators.separators(self, x, y)

    def independencies(self, *, all: bool = False) -> Lazy[independencies.Independency]:
        """A short list of independencies that covers every pair of observed nodes that can be separated.

        With `all`, every independence of two observed nodes given others instead. Both are lazy.

        >>> list(Graph("A -> B -> C -> D").independencies())
        [C ⊥ A | B, D ⊥ A, B | C]
        """
        return independencies.every(self) if all else independencies.basis(self)

    def verma_constraints(self) -> Iterable[Any]:
        """The equalities beyond independence that hidden causes leave behind (Tian and Pearl 2002)."""
        from causalkit.identification import verma

        return verma.constraints(self)

    def adjustment_sets(self, x: Names, y: Names) -> Iterator[tuple[str, ...]]:
        """Every minimal set of observed nodes that adjusts for the effect of `x` on `y`, lazily."""
        return adjustment.minimal_sets(self, self.known(x), self.known(y))

    def is_adjustment_set(self, x: Names, y: Names, z: Names) -> bool:
        """Whether adjusting for `z` gives the effect of `x` on `y` (Perković et al. 2018)."""
        return adjustment.is_valid(self, self.known(x), self.known(y), self.known(z))

    def efficient_adjustment_set(self, x: Names, y: Names) -> tuple[str, ...] | None:
        """The adjustment set that gives the least variance on a DAG, or None if no set is valid."""
        return adjustment.efficient_set(self, self.known(x), self.known(y))

    def cpdag(self) -> Graph:
        """The class of DAGs that imply the same independencies as this one."""
        return equivalence.cpdag(self)

    def mag(self) -> Graph:
        """The maximal ancestral graph over the observed nodes (Richardson and Spirtes 2002)."""
        return equivalence.mag(self)

    def pag(self) -> Graph:
        """What the independencies among the observed nodes can reveal of this graph (Zhang 2008)."""
        return equivalence.pag(self)

    def dags(self) -> Iterator[Graph]:
        """The DAGs that a CPDAG or a PDAG stands for, lazily."""
        return equivalence.dags(self)

    def equivalent(self, other: Graph) -> bool:
        """Whether both graphs imply the same independencies among their observed nodes."""
        return equivalence.equivalent(self, other)

    def draw(
        self,
        *,
        highlight: Any = (),
        adjusted: Names = (),
        do: Names = (),
        plates: Mapping[str, Names] | None = None,
    ) -> Drawing:
        """A picture that shows itself in a notebook, and saves as SVG, PNG or PDF.

        `highlight` takes nodes, edges, arrow text or a path. Nodes in `adjusted` are boxed, those in
        `do` lose the arrows into them, and `plates` maps a caption to the nodes that it frames.

        >>> Graph("X <- Z -> Y <- X").draw(highlight="X -> Y", adjusted="Z")
        <Drawing of 3 nodes; save it as .svg, .png or .pdf>
        """
        from causalkit.display import diagram

        return diagram.draw(self, highlight, adjusted, do, plates)

    def require(self, *kinds: Kind, to: str) -> None:
        """Refuse a job that only some kinds of graph allow."""
        if self._kind not in kinds:
            allowed = " or ".join(kind.upper() for kind in kinds)
            raise GraphError(f"To {to} it must be a {allowed}, and this one is a {self._kind.upper()}.")

    def __contains__(self, node: object) -> bool:
        return node in self._position

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Graph) and self._identity == other._identity

    def __hash__(self) -> int:
        return hash(self._identity)

    def __str__(self) -> str:
        stated = None if self._kind == self._inferred_kind() else self._kind
        return text.write(self._nodes, self._edges, self._latent, stated)

    def __repr__(self) -> str:
        return f"Graph({str(self)!r})"

    def _repr_svg_(self) -> str | None:
        from causalkit.display import diagram

        return diagram.picture(self)

    @cached_property
    def _identity(self) -> tuple[Any, ...]:
        edges = frozenset(map(canonical, self._edges))
        return frozenset(self._nodes), edges, frozenset(self._latent), self._kind

    def _refuse_cycles(self) -> None:
        for a, mark, b in self._edges:
            if a == b:
                raise GraphError(f"The edge {a} {mark} {b} joins a node to itself. Remove it.")
        if len(self._order) < len(self._nodes):
            cycle = [a for a, _ in nx.find_cycle(self.arrows)]
            raise GraphError(
                f"The graph has a cycle: {' -> '.join([*cycle, cycle[0]])}. "
                "Remove one of these edges, or give each time step its own node."
            )

    def _inferred_kind(self) -> Kind:
        marks = {mark for _, mark, _ in self._edges}
        if marks & {"o->", "o-o"}:
            return "pag"
        if "--" in marks:
            return "cpdag" if equivalence.is_completed(self._edges) else "pdag"
        return "admg" if "<->" in marks else "dag"

    def _settle_kind(self, stated: str | None) -> Kind:
        kind = cast(Kind, stated) or self._inferred_kind()
        choose("kind of graph", kind, MARKS_OF, GraphError)
        for a, mark, b in self._edges:
            if mark not in MARKS_OF[kind]:
                raise GraphError(
                    f"A {kind.upper()} cannot hold the edge {a} {mark} {b}. "
                    f"Its marks are {listing(sorted(MARKS_OF[kind]))}."
                )
        equivalence.check(self._edges, kind)
        return kind


def _parts(source: Any) -> text.Parts:
    if isinstance(source, text.Parts):
        return source
    if isinstance(source, str):
        return text.read(source)
    if isinstance(source, nx.Graph):
        mark = "->" if source.is_directed() else "--"
        return text.Parts(list(source.nodes), [as_edge((a, mark, b)) for a, b in source.edges()])
    return text.Parts(edges=[as_edge(item) for item in source])
