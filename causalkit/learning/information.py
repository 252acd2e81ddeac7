"""How uncertain kernels are when they were learned together from incomplete rows.

Filled-in rows overstate what is known. The rows' own scores do not: the sum of their outer products is
the observed information (Louis 1982; Meilijson 1989), and its inverse gives joint errors for the kernels.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from causalkit.kernels import Table
from causalkit.kernels.regression import Regression

DRAWS = 300
MOST_PARAMETERS = 3_000


def with_errors(
    kernels: Mapping[str, Table | Regression],
    scores: Mapping[str, np.ndarray] | None,
    counts: np.ndarray,
    seed: int,
) -> dict[str, Any]:
    """The kernels with joint draws of their errors, or with none at all if there are no `scores`.

    A kernel's scores have a line for each row, and a column for each number that its `nudged` takes.
    """
    if scores is None:
        return {node: kernel.replace(errors=np.empty((0, 0))) for node, kernel in kernels.items()}
    stacked = np.hstack([scores[node] for node in kernels])
    prior = np.concatenate(
        [np.full(scores[node].shape[1], kernel.prior_precision) for node, kernel in kernels.items()]
    )
    root = np.linalg.cholesky(stacked.T * counts @ stacked + np.diag(prior))
    errors = np.linalg.solve(root.T, np.random.default_rng(seed).standard_normal((len(root), DRAWS))).T
    parts = np.split(
        errors.astype(np.float32), np.cumsum([scores[node].shape[1] for node in kernels])[:-1], axis=1
    )
    return {
        node: kernel.replace(errors=part) for (node, kernel), part in zip(kernels.items(), parts, strict=True)
    }
