"""The model behind the commuting survey."""

import numpy as np

from causalkit.graph import Graph
from causalkit.kernels import Table
from causalkit.model import Model


def survey_model() -> Model:
    """The survey's graph with its true tables, from Ness, Causal AI."""

    def first_of(states: list[str], parents: list[str], chances: list) -> Table:
        return Table(np.stack([chances, np.subtract(1, chances)], axis=-1), states=states, parents=parents)

    travel = [[[0.71, 0.14, 0.15], [0.68, 0.16, 0.16]], [[0.55, 0.08, 0.37], [0.73, 0.25, 0.02]]]
    kernels = {
        "A": Table({"adult": 0.36, "old": 0.16, "young": 0.48}),
        "S": Table({"F": 0.55, "M": 0.45}),
        "E": first_of(["high", "uni"], ["S", "A"], [[0.64, 0.84, 0.16], [0.72, 0.89, 0.81]]),
        "O": first_of(["emp", "self"], ["E"], [0.98, 0.97]),
        "R": first_of(["big", "small"], ["E"], [0.72, 0.94]),
        "T": Table(travel, states=["car", "other", "train"], parents=["R", "O"]),
    }
    return Model(Graph("A -> E <- S; E -> O -> T; E -> R -> T", nodes=list(kernels)), kernels)
