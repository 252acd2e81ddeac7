"""DoWhy's search for an adjustment set.

Its other routes are left alone: the default search and the front door try every subset of the nodes,
and its ID algorithm treats hidden nodes as observed.
"""

from collections.abc import Collection

import networkx as nx

from causalkit_adapters.dowhy.session import entered


@entered()
def adjustment_set(
    dag: nx.DiGraph, treatments: Collection[str], outcomes: Collection[str], candidates: Collection[str]
) -> set[str] | None:
    """A minimal adjustment set among `candidates`, or None when they hold none."""
    from dowhy.causal_identifier.auto_identifier import identify_generalized_adjustment_set

    found = identify_generalized_adjustment_set(
        dag.copy(), list(treatments), list(outcomes), list(candidates)
    )
    return set(found[0].get_adjustment_variables()) if found else None
