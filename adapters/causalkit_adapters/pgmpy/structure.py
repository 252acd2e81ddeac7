"""Searching for a DAG by hill climbing."""

from collections.abc import Callable, Collection

import numpy as np
import pandas as pd

from causalkit_adapters.guard import backend


@backend("pgmpy")
def hill_climb(
    size: int,
    score: Callable[[int, Collection[int]], float],
    required: Collection[tuple[int, int]],
    forbidden: Collection[tuple[int, int]],
) -> list[tuple[int, int]]:
    """The edges of a DAG that no single change improves.

    Nodes are numbers because pgmpy breaks ties in the order of a set, which for text differs from one
    process to the next.
    """
    from pgmpy.causal_discovery import ExpertKnowledge, HillClimbSearch
    from pgmpy.structure_score import BaseStructureScore

    class Score(BaseStructureScore):
        def _local_score(self, variable: int, parents: tuple[int, ...]) -> float:
            return score(variable, parents)

    shape = pd.DataFrame(np.zeros((2, size)))
    knowledge = ExpertKnowledge(required_edges=sorted(required), forbidden_edges=sorted(forbidden))
    search = HillClimbSearch(Score(shape), expert_knowledge=knowledge, return_type="dag", show_progress=False)
    return [(int(a), int(b)) for a, b in search.fit(shape).causal_graph_.edges()]
