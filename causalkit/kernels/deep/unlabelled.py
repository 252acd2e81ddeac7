"""Rows without labels: whether they can help a prediction, and how a `VAE` learns from them."""

import math
from dataclasses import dataclass

import numpy as np

from causalkit.data import MISSING, Dataset
from causalkit.display.card import Card, Shown
from causalkit.errors import ModelError, QueryError
from causalkit.graph import Graph
from causalkit.kernels.deep.units import flat, width
from causalkit.kernels.protocol import Family
from causalkit.names import Names, listing

MOST_FILLINGS = 500
LABELLED_SHARE = 0.25
"""Labelled rows are repeated until they are this share of an epoch, or the labels would drift in meaning."""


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
        """ "anti-causal" if the label causes a feature, else "confounded" or "causal" by whether rows can help."""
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
                f"The mechanism of {listing(self.shared)} shapes both P({features}) and the prediction, so rows "
                f"of {features} alone say something about it. How much they help depends on the data."
            )
        return (
            f"Rows of {features} alone teach only the mechanisms of {listing(self.graph.ancestors(self.features))}, "
            "and the prediction does not depend on those."
        )

    def _card(self) -> Card:
        verb = "can" if self else "cannot"
        facts = {"direction": self.direction, "why": self.reason, "assumes": "No mechanism tells of another."}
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
    extended = Graph([*graph.edges, *((new, "->", node) for node, new in mechanisms.items())], nodes=graph.nodes)
    shared = tuple(node for node, new in mechanisms.items() if not extended.separated(new, labels, features))
    return Prospect(graph, labels[0], features, shared)


def gaps(family: Family, rows: Dataset) -> list[np.ndarray]:
    """The log prior of each way to fill in a row's empty discrete parents, and the one-hot states of each.

    The list is empty when no parent is. The prior is the frequency among the labelled rows. The columns
    of other parents hold minus infinity, so that a maximum with the row's context fills it in.
    """
    gappy = [parent for parent in family.parents if parent.discrete and not rows.present([parent.name]).all()]
    if not gappy:
        return []
    names, sizes = [parent.name for parent in gappy], [parent.size for parent in gappy]
    if math.prod(sizes) > MOST_FILLINGS:
        raise ModelError(
            f"The empty cells of {listing(names)} can be filled in {math.prod(sizes):,} ways, and a VAE tries "
            f"at most {MOST_FILLINGS}. Drop the rows in which some of these are empty."
        )
    ways = dict(zip(names, np.indices(sizes).reshape(len(sizes), -1), strict=True))
    fits = np.all([(rows[n][:, None] == ways[n]) | (rows[n][:, None] == MISSING) for n in names], axis=0)
    # A state that no row is labelled with has no meaning for the network, and must not acquire one.
    named = np.all([rows.tally([name])[ways[name]] > 0 for name in names], axis=0)
    log_prior = np.where(fits & named, np.log(rows.tally(names).ravel() + 1), -np.inf)
    blocks = [flat(p, ways[p.name]) if p.name in ways else np.full((len(named), width(p)), -np.inf) for p in family.parents]
    return [log_prior, np.hstack(blocks)]


def emphasised(training: np.ndarray, labelled: np.ndarray) -> np.ndarray:
    """The positions in `training`, with those of labelled rows repeated if they are few."""
    marked = labelled[training]
    times = LABELLED_SHARE / (1 - LABELLED_SHARE) * (~marked).sum() / marked.sum()
    return training.repeat(np.where(marked, max(1, round(times)), 1))
