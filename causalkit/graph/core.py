"""The graph as an immutable value. Its algorithms live in the modules beside this one."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import networkx as nx

from causalkit.display.card import MOST_ROWS
from causalkit.errors import GraphError
from causalkit.graph import adjustment, editing, equivalence, formats, kinds, roles, separation
from causalkit.graph.edges import Edge, Kind, Pair, canonical, pair_of
from causalkit.graph.formats import dot, objects, text
from causalkit.graph.independencies import Independency, basis, every
from causalkit.graph.lazy import Lazy
from causalkit.graph.neighbours import Neighbours, causal_order, neighbours, reach
from causalkit.graph.parts import MOST_EDGES, MOST_NODES, Parts, limit
from causalkit.graph.paths import Path, paths
from causalkit.graph.projection import with_latents
from causalkit.graph.separators import separators
from causalkit.names import Names, as_names, choose, listing

if TYPE_CHECKING:
    from causalkit.display.drawing import Drawing
    from causalkit.identification.formula import Formula
    from causalkit.identification.verma import Constraint


class Graph:
    """A causal graph: a DAG, one with hidden confounders, or an equivalence class of either.

    `source` is text (arrows, dagitty, DOT or GML), pairs, `(a, mark, b)` triples, or a networkx or
    pgmpy graph. `nodes` adds nodes that have no edge, and `latent` names those that were not
    measured. `kind` is inferred from the marks. `conflicts` are undecided edges to read in every way at once.

    >>> Graph("Z -> X -> Y <- Z").parents("Y")
    ('Z', 'X')
    """

    def __init__(
        self,
        source: str | Iterable[Sequence[str]] | nx.Graph | Graph | Parts = (),
        *,
        nodes: Names = (),
        latent: Names = (),
        kind: str | None = None,
        conflicts: Any = (),
    ) -> None:
        parts = source._parts() if isinstance(source, Graph) else formats.read(source)
        limit(len(parts.edges), MOST_EDGES, "edges")
        self._edges = tuple({canonical(edge): edge for edge in parts.edges}.values())
        ends = [node for a, _, b in self._edges for node in (a, b)]
        self._nodes = tuple(dict.fromkeys([*as_names(nodes), *parts.nodes, *ends]))
        limit(len(self._nodes), MOST_NODES, "nodes")
        self._position = {node: index for index, node in enumerate(self._nodes)}
        self._latent = self.ordered(self.known([*as_names(latent), *parts.latent]))
        self._neighbours = neighbours(self._nodes, self._edges)
        self._order = causal_order(self._neighbours)
        self._kind = kinds.checked(self._edges, kind or parts.kind, len(self._order) == len(self._nodes))
        self._marked: frozenset[Pair] = frozenset()
        if stated := parts.conflicts + formats.read(conflicts).edges:
            self._marked = equivalence.unseen_conflicts(self, stated)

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

    @classmethod
    def unroll(cls, lagged: Any, steps: int, *, instant: Any = ()) -> Graph:
        """Feedback as a graph over time. `lagged` edges take one step and may loop; `instant` ones take none.

        >>> Graph.unroll("price -> sales -> price", steps=2)
        Graph('price_0 -> sales_1; sales_0 -> price_1')
        """
        return cls(editing.unroll(lagged, steps, instant))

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

    @cached_property
    def conflicts(self) -> tuple[Edge, ...]:
        """The undecided edges that no direction fits, or that the evidence of a search pulled both ways."""
        return equivalence.conflicts(self)

    @property
    def marked(self) -> frozenset[Pair]:
        """The conflicts that had to be stated, since the edges alone do not show them all."""
        return self._marked

    @property
    def neighbours(self) -> Neighbours:
        """Each node's parents, children and siblings, for searches to read."""
        return self._neighbours

    @cached_property
    def settled(self) -> Neighbours:
        """The neighbours in one member of this class of graphs, on which separation is decided."""
        return neighbours(self._nodes, separation.settled_edges(self))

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
        return Graph(editing.do(self, nodes))

    def edit(
        self,
        *,
        add: Any = (),
        remove: Any = (),
        drop: Names = (),
        latent: Names = (),
        observed: Names = (),
        rename: Mapping[str, str] | None = None,
    ) -> Graph:
        """A new graph: edges to `add` or `remove`; nodes to `drop`, make `latent` or `observed`, `rename`.

        >>> Graph("A -> B -> C").edit(remove="A -> B", add="B -> A")
        Graph('B -> C; B -> A')
        """
        return Graph(editing.edit(self, add, remove, drop, latent, observed, rename or {}))

    def roles(self, treatment: Names, outcome: Names) -> dict[str, str]:
        """What each node is to this treatment and outcome: a confounder, a mediator, an instrument...

        >>> Graph("Z -> X -> Y; X <-> Y").roles("X", "Y")
        {'Z': 'instrument', 'X': 'treatment', 'Y': 'outcome'}
        """
        return roles.roles(self, treatment, outcome)

    def common_causes(self, nodes: Names | None = None) -> tuple[str, ...]:
        """The common causes that `nodes` leave out. By default the set is the observed nodes.

        >>> Graph("W -> Z -> {X Y}; Y <-> V").common_causes(["X", "Y", "V"])
        ('Z', 'U(Y, V)')
        """
        return roles.common_causes(self, nodes)

    def is_sufficient(self, nodes: Names | None = None) -> bool:
        """Whether `nodes` are causally sufficient: they leave out no common cause (Spirtes et al. 2000)."""
        return not self.common_causes(nodes)

    def factorisation(self) -> Formula:
        """The joint distribution as a product of one kernel a node. A `<->` edge becomes a latent node.

        >>> Graph("A -> B -> C").factorisation()
        P(A) P(B | A) P(C | B)
        """
        from causalkit.identification import markov

        return markov.factorisation(with_latents(equivalence.member(self)))

    def separated(self, x: Names, y: Names, given: Names = ()) -> bool:
        """Whether `given` blocks every path between `x` and `y`; in a class of graphs, in every member.

        >>> Graph("X -> Z <- Y").separated("X", "Y", given="Z")
        False
        """
        return separation.separated(self, x, y, given)

    def paths(self, x: Names, y: Names, given: Names = ()) -> Lazy[Path]:
        """Each path between `x` and `y` with why it is open or blocked, shortest first and lazily.

        >>> next(Graph("X -> Z <- Y").paths("X", "Y", given="Z"))
        X -> Z <- Y is open: the collider Z is given
        """
        return paths(self, x, y, given)

    def separators(self, x: Names, y: Names) -> Lazy[tuple[str, ...]]:
        """Every minimal set of observed nodes that separates `x` from `y`, lazily.

        >>> list(Graph("X -> A -> B -> Y").separators("X", "Y"))
        [('A',), ('B',)]
        """
        return separators(self, x, y)

    def independencies(self, *, all: bool = False) -> Lazy[Independency]:
        """A short list of independencies that covers every pair of observed nodes that can be separated.

        With `all`, every independence of two observed nodes given others instead. Both are lazy.

        >>> list(Graph("A -> B -> C -> D").independencies())
        [C ⊥ A | B, D ⊥ A, B | C]
        """
        return every(self) if all else basis(self)

    def verma_constraints(self) -> Lazy[Constraint]:
        """The equalities beyond independence that hidden causes leave behind (Tian and Pearl 2002)."""
        from causalkit.identification import verma

        return Lazy("Verma constraints", partial(verma.constraints, self))

    def adjustment_sets(self, x: Names, y: Names) -> Lazy[tuple[str, ...]]:
        """Every minimal set of observed nodes that adjusts for the effect of `x` on `y`, lazily."""
        find = partial(adjustment.minimal_sets, self, self.known(x), self.known(y))
        return Lazy("Minimal adjustment sets", find)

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

    def dags(self) -> Lazy[Graph]:
        """The DAGs that a CPDAG or a PDAG stands for, lazily."""
        return Lazy("DAGs of the class", partial(equivalence.dags, self))

    def equivalent(self, other: Graph | str) -> bool:
        """Whether both graphs imply the same independencies among their observed nodes."""
        return equivalence.equivalent(self, Graph(other))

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

    def to_dagitty(self) -> str:
        """Text for dagitty. `Graph` reads it back, as it does each form below."""
        return text.write_dagitty(self._parts(), self._kind)

    def to_dot(self) -> str:
        """Text for Graphviz."""
        return dot.write(self._parts())

    def to_gml(self) -> str:
        """GML text, with the attributes of `to_networkx`."""
        return objects.to_gml(self._parts())

    def to_networkx(self) -> nx.DiGraph:
        """A new networkx graph. Edges other than `->` have a `mark`, and latent nodes have `latent=True`."""
        return objects.to_networkx(self._parts())

    def to_pgmpy(self) -> Any:
        """A pgmpy `DAG`, `PDAG`, `ADMG` or `MAG`; for a PAG, an `AncestralBase`."""
        return objects.to_pgmpy(self._parts(), self._kind)

    def require(self, *allowed: Kind, to: str) -> None:
        """Refuse a job that only some kinds of graph allow."""
        if self._kind not in allowed:
            either = listing(kind.upper() for kind in allowed).replace(" and ", " or ")
            raise GraphError(f"To {to} it must be a {either}, and this one is a {self._kind.upper()}.")

    def __contains__(self, node: object) -> bool:
        return node in self._position

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Graph) and self._identity == other._identity

    def __hash__(self) -> int:
        return hash(self._identity)

    def __str__(self) -> str:
        return text.write(self._parts())

    def __repr__(self) -> str:
        lines = str(self).split("\n")
        if len(lines) == 1:
            return f"Graph({lines[0]!r})"
        title = f"{self._kind.upper()} with {len(self._nodes):,} nodes and {len(self._edges):,} edges"
        rest = ["... print it to see the rest"] if len(lines) > MOST_ROWS else []
        return "\n  ".join([title, *lines[:MOST_ROWS], *rest])

    def _repr_svg_(self) -> str | None:
        from causalkit.display import diagram

        return diagram.picture(self)

    @cached_property
    def _identity(self) -> tuple[Any, ...]:
        edges = frozenset(map(canonical, self._edges))
        return frozenset(self._nodes), edges, frozenset(self._latent), self._kind, self._marked

    def _parts(self) -> Parts:
        stated = None if self._kind == kinds.inferred(self._edges) else self._kind
        marked = [edge for edge in self._edges if pair_of(edge) in self._marked]
        return Parts(list(self._nodes), list(self._edges), list(self._latent), stated, marked)
