"""Whether an outcome model has missed a shape that it has no terms for.

Adding terms cannot show that. But if the model is right, rows that are alike in its predictors have
unrelated residuals, whatever the true shape.
"""

from collections import Counter

import numpy as np

from causalkit.estimation.study import Study
from causalkit.names import listing
from causalkit.regression.fitting import Fit
from causalkit.regression.selection import is_exact

MOST_NODES, MOST_ROWS = 6, 20_000
"""In more dimensions no row has a near neighbour, and more rows only cost time."""
LEAST_CORRELATION, LEAST_SCORE = 0.05, 3.5
"""By chance, the correlation times the root of the number of units has a standard deviation of about 1.3."""
ROWS_A_BIN = 25


def flags(study: Study, fit: Fit) -> tuple[str, ...]:
    """A flag if the residuals still follow the nodes in which the fit found curves or interactions."""
    plain = {*fit.basis.lines(fit.basis.nodes), *fit.basis.squares(fit.basis.nodes)}
    uses = Counter(node for term in fit.terms if term not in plain for node, _ in term)
    nodes = [node for node, _ in uses.most_common(MOST_NODES)]
    if all(study.rows.schema[node].discrete for node in nodes) or is_exact(fit):
        return ()
    correlation, units = _neighbour_correlation(study, fit, nodes)
    if correlation < LEAST_CORRELATION or correlation * np.sqrt(units) < LEAST_SCORE:
        return ()
    return (
        f"Poor fit: {listing(study.outcomes)} follows {listing(nodes)} in a way that its model cannot match, "
        "so the estimate may be biased by more than its interval allows. Transforming the columns may help.",
    )


def _neighbour_correlation(study: Study, fit: Fit, nodes: list[str]) -> tuple[float, int]:
    """The rank correlation of each residual with its nearest neighbour's, and the units that it rests on."""
    from scipy.spatial import KDTree
    from scipy.stats import rankdata

    # Sorted by prediction. A repeated row is taken once, or it would be its own neighbour.
    rows = np.flatnonzero(study.observed)
    rows = rows[np.unique(fit.fitted[rows] + 1j * fit.response.values[rows], return_index=True)[1]]
    rows = rows[:: len(rows) // MOST_ROWS + 1]
    # Skewed noise gives like ranks to like predictions even under the right model, so that is taken out.
    ranks, bins = rankdata(fit.residuals[rows]), np.arange(len(rows)) // ROWS_A_BIN
    ranks -= (np.bincount(bins, ranks) / np.bincount(bins))[bins]
    places = np.column_stack([rankdata(study.values[node][rows]) for node in nodes])
    places += np.random.default_rng(0).random(places.shape) / 2
    nearest = KDTree(places).query(places, [2])[1][:, 0]
    products = ranks * ranks[nearest]
    if (clusters := study.rows.clusters) is not None:
        products *= clusters[rows] != clusters[rows][nearest]
    return float(products.sum() / max(ranks @ ranks, 1)), study.clusters or len(rows)
