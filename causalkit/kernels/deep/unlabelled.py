"""Whether rows without labels can help a prediction, as told by the graph."""

from dataclasses import dataclass

from causalkit.display.card import Card, Shown
from causalkit.errors import QueryError
from causalkit.graph import Graph
from causalkit.names import Names, listing


@dataclass(frozen=True, repr=False)
class Prospect(Shown):
    """Whether unlabelled rows can help, which is also its truth value, and why.

    `shared` holds the nodes whose kernels shape both the features' own distribution and the prediction.
    """

    graph: Graph
    label: str
    features: tuple[str, ...]
    shared: tuple[str, ...]

    def __bool__(self) -> bool:
        return bool(self.shared)

    @property
    def direction(self) -> str:
        """The kind of prediction: "anti-causal", "confounded", "causal" or "unrelated"."""
        if self.label in self.graph.ancestors(self.features):
            return "anti-causal"
        if self.shared:
            return "confounded"
        return "unrelated" if self.graph.separated(self.label, self.features) else "causal"

    @property
    def reason(self) -> str:
        features = listing(self.features)
        if self:
            return (
                f"The mechanism of {listing(self.shared)} shapes both P({features}) and the prediction, "
                f"so rows of {features} alone say something about it. How much depends on the data."
            )
        return (
            f"Rows of {features} alone teach only the mechanisms of "
            f"{listing(self.graph.ancestors(self.features))}, and the prediction does not depend on those."
        )

    def _card(self) -> Card:
        verb = "can" if self else "cannot"
        facts = {
            "direction": self.direction,
            "why": self.reason,
            "assumes": "The mechanisms are independent of one another.",
        }
        title = f"Unlabelled rows {verb} help to predict {self.label} from {listing(self.features)}"
        return Card(title, facts=facts, pictures=[self.graph])


def unlabelled_helps(graph: Graph | str, label: str, features: Names) -> Prospect:
    """Whether rows that hold `features` but lack `label` can improve the estimate of P(label | features).

    They can only if some mechanism bears on both P(features) and the prediction, as when a cause is
    predicted from its effects. Schölkopf et al. (2012), On causal and anticausal learning.

    >>> bool(unlabelled_helps("digit -> image", "digit", "image"))
    True
    >>> unlabelled_helps("gene -> protein", "protein", "gene").direction
    'causal'
    """
    graph = graph if isinstance(graph, Graph) else Graph(graph)
    graph.require("dag", "admg", to="tell from a graph whether unlabelled rows help,")
    labels, features = graph.known(label), graph.known(features)
    if len(labels) != 1 or not features or labels[0] in features:
        raise QueryError("Name one node as the label, and one or more others as the features.")
    if latent := [node for node in (*labels, *features) if node in graph.latent]:
        raise QueryError(f"{listing(latent)} is latent, so no row holds it. Name measured nodes.")
    # A mechanism is one more parent of its node. Its name is longer than any other, and so is new.
    mechanisms = {node: node + "'" * max(map(len, graph.nodes)) for node in graph.ancestors(features)}
    extended = Graph(
        [*graph.edges, *((new, "->", node) for node, new in mechanisms.items())], nodes=graph.nodes
    )
    shared = tuple(node for node, new in mechanisms.items() if not extended.separated(new, labels, features))
    return Prospect(graph, labels[0], features, shared)
