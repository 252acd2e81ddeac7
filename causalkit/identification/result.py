"""The verdict on a question, from the graph alone."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from causalkit.display.card import Card, Shown
from causalkit.display.diagram import MOST_SHOWN
from causalkit.graph import Graph
from causalkit.graph.projection import with_latents
from causalkit.graph.separation import Nodes
from causalkit.identification import remedies
from causalkit.identification.formula import Formula, Step
from causalkit.identification.general import Hedge
from causalkit.identification.instrumental import Instrument, instruments
from causalkit.identification.patterns import Arrows
from causalkit.names import listing

Strategy = Literal["observation", "adjustment", "front door", "g-formula", "general"]


@dataclass(frozen=True, repr=False)
class Identification(Shown):
    """Whether P(targets | do, given) follows from the graph and the observed distribution, and how."""

    graph: Graph
    targets: Nodes
    do: Nodes
    given: Nodes
    treatments: Nodes = ()
    """Those of `do` that can make a difference, in causal order. The formula leaves out the others."""
    strategy: Strategy | None = None
    formula: Formula | None = None
    derivation: tuple[Step, ...] = ()
    adjustment: Nodes = ()
    """Under adjustment, the smallest set that is valid together with `given`."""
    mediators: Nodes = ()
    covariates: tuple[Nodes, ...] = ()
    """Under the g-formula, what is added to the history just before each of `treatments`."""
    obstacle: str = ""
    hedge: Hedge | None = None
    open_edges: Arrows = ()
    """The undirected edges on which the answer depends."""
    label: str = ""
    """The question in words, where its nodes alone do not spell it."""

    @property
    def identified(self) -> bool:
        return self.formula is not None

    @cached_property
    def reason(self) -> str | None:
        """Why the question is not identified, and what would settle it."""
        if self.hedge is None:
            return self.obstacle or None
        measure = " or ".join(listing(map(self._hidden_cause, nodes)) for nodes in self.measurements[:3])
        randomise = " or ".join(map(listing, self.experiments[:3]))
        return f"{self.obstacle} To settle it, measure {measure}, or run an experiment that sets {randomise}."

    @cached_property
    def measurements(self) -> list[Nodes]:
        """Sets of hidden causes, any one of which would remove the hedge once measured."""
        return remedies.measurements(*self._question, self.hedge) if self.hedge else []

    @cached_property
    def experiments(self) -> list[Nodes]:
        """Sets of nodes, any one of which would remove the hedge once randomised."""
        return remedies.experiments(*self._question, self.hedge) if self.hedge else []

    @cached_property
    def instruments(self) -> list[Instrument]:
        """The instruments that can narrow down an effect which has a hedge."""
        return instruments(self.graph, self.treatments, self.targets, self.given) if self.hedge else []

    def draw(self) -> Any:
        """The graph, with what the verdict rests on picked out: the hedge, say, or the adjustment set."""
        from causalkit.display import identification

        return identification.draw(self)

    @property
    def picture(self) -> Callable[[], Any] | None:
        """`draw`, unless the graph is too large to show unasked."""
        return self.draw if max(len(self.graph.nodes), len(self.graph.edges)) <= MOST_SHOWN else None

    @property
    def _question(self) -> tuple[Graph, Nodes, Nodes, Nodes]:
        return self.graph, self.targets, self.treatments, self.given

    def _hidden_cause(self, node: str) -> str:
        if node in self.graph:
            return node
        return f"what confounds {' with '.join(with_latents(self.graph).children(node))}"

    def _card(self) -> Card:
        from causalkit.display import identification

        return identification.card(self)
