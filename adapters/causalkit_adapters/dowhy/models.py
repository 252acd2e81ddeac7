"""DoWhy's own model object, for those who want to carry on in DoWhy."""

from collections.abc import Sequence
from typing import Any

import networkx as nx
import pandas as pd

from causalkit_adapters.dowhy.session import entered


@entered()
def causal_model(
    frame: pd.DataFrame, dag: nx.DiGraph, treatments: Sequence[str], outcomes: Sequence[str]
) -> Any:
    """A `CausalModel` in which the nodes without a column are hidden."""
    from dowhy import CausalModel

    model = CausalModel(frame, list(treatments), list(outcomes), graph=nx.DiGraph(dag))
    # DoWhy takes other causes of the outcome for modifiers, and its regression then invents heterogeneity.
    model._graph.get_effect_modifiers = lambda *_: []
    return model
