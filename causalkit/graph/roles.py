"""The part that each node plays in a question about one treatment and one outcome."""

from __future__ import annotations

from collections import Counter
from itertools import combinations, product

from causalkit.errors import GraphError
from causalkit.graph.text import Parts
from causalkit.names import Names, as_names, listing


def from_roles(
    treatment: Names,
    outcome: Names,
    confounders: Names,
    instruments: Names,
    mediators: Names,
    modifiers: Names,
    latent: Names,
) -> Parts:
    """Every arrow that the roles allow, so that no independence is claimed beyond what they mean."""
    in_time = confounders, modifiers, instruments, treatment, mediators, outcome
    confounders, modifiers, instruments, treatment, mediators, outcome = groups = list(map(as_names, in_time))
    nodes = [node for group in groups for node in group]
    if not treatment or not outcome:
        raise GraphError("A graph from roles needs a treatment and an outcome. Name both.")
    if repeated := [node for node, count in Counter(nodes).items() if count > 1]:
        raise GraphError(f"More than one role was given to {listing(repeated)}. Give each node one.")
    absent = {
        *product(modifiers, treatment),
        *product(instruments, mediators + outcome),
        *product(as_names(latent), instruments),  # Or they would share a hidden cause with the outcome.
    }
    edges = [(a, "->", b) for a, b in combinations(nodes, 2) if (a, b) not in absent]
    return Parts(nodes, edges, list(as_names(latent)))
