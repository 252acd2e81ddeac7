"""The log-likelihood of rows of data."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from causalkit.data import Dataset
from causalkit.engines import exact, factors, gaussian
from causalkit.engines.network import Network
from causalkit.errors import ModelError
from causalkit.kernels import Linear
from causalkit.names import listing
from causalkit.query.question import Each

if TYPE_CHECKING:
    from causalkit.model import Model


def total(model: Model, rows: Dataset) -> float:
    """Exact, with latent nodes and empty cells summed over where they are discrete or linear Gaussian."""
    if missing := [node for node in model.graph.nodes if node not in model.kernels]:
        raise ModelError(f"A likelihood needs a kernel for every node, and {listing(missing)} has none.")
    if all(variable.discrete for variable in rows.schema.values()):
        rows = rows.distinct()
    rows = rows.occurring()
    gaps = [rows.present([name]) for name, variable in rows.schema.items() if not variable.discrete]
    return float(sum(np.sum(part.weights * _by_row(model, part)) for part in rows.split(*gaps)))


def _by_row(model: Model, rows: Dataset) -> np.ndarray:
    """For rows that lack the same continuous cells, and in which the same nodes were set."""
    seen = [name for name in rows.columns if rows.present([name]).any()]
    known = {name: rows[name] for name in seen if rows.present([name]).all()}
    relevant = set(model.graph.ancestors(seen)) - {
        node for node, flags in rows.intervened.items() if flags[0]
    }
    net = Network(
        model.schema,
        {node: model.kernels[node] for node in model.graph.order if node in relevant},
        known,
        {name: Each(rows[name]) for name in seen if name not in known},
    )
    if factors.tabular(net):
        return exact.log_evidence(net)
    if not net.vague and all(isinstance(kernel, Linear) and kernel.sd for kernel in net.kernels.values()):
        return gaussian.log_evidence(net)
    stuck = [
        n
        for n, k in net.kernels.items()
        if not k.has_density or (n in net.hidden and not net.schema[n].discrete)
    ]
    raise ModelError(
        f"The likelihood has no exact form, as {listing(stuck)} is unobserved and not discrete, or has no "
        "density. Score the complete rows, or use kernels with a density."
    )
