"""A regression that grows curves and interactions for as long as the data clearly asks for them.

Each round scores every product of a term already in use with a column of the basis, and adds the best
of them one at a time, in the manner of multivariate adaptive regression splines (Friedman 1991).
"""

from collections.abc import Sequence

import numpy as np

from causalkit.data import Dataset
from causalkit.regression.basis import Basis, Term, Values, chunks, products
from causalkit.regression.fitting import Fit, Response, gram, regress

ROUNDS = 10
SHORTLIST = 24
ROWS_A_TERM = 10
"""No term is added once there would be fewer rows than this for each."""
LEAST_ROBUST_SCORE = 4
"""A term must also pass a test that a few outliers cannot carry."""


def flexible(
    basis: Basis, nodes: Sequence[str], rows: Dataset, response: Response, terms: Sequence[Term] = ()
) -> Fit:
    """Regress `response` on the main effects of `nodes`, on `terms`, and on whatever else earns its place."""
    values, lines = rows.columns, basis.lines(nodes)
    columns: list[Term] = [(factor,) for factor in basis.factors(nodes)]
    fit = regress(basis, [*lines, *terms], values, response)
    partners, total = [(), *lines], response.counts.sum()
    price = np.log(total) + np.log(max(len(partners) * len(columns), 1))
    for _ in range(ROUNDS):
        room = int(total / ROWS_A_TERM) - len(fit.terms)
        if not columns or room <= 0 or is_exact(fit):
            break
        steps = basis.steps(nodes, values, response.counts * fit.residuals)
        added = _best(fit, _shortlist(fit, partners, columns, steps, values), rows, price)[:room]
        if not added:
            break
        fit = regress(basis, [*fit.terms, *added], values, response, fit)
        partners += added
    return fit


def affordable_squares(basis: Basis, nodes: Sequence[str], response: Response) -> list[Term]:
    """The squares of `nodes`, if there are rows enough to include them without asking whether they matter."""
    terms = len(basis.lines(nodes)) + len(squares := basis.squares(nodes))
    total = rarer = response.counts.sum()
    if response.bounds is not None:
        high = response.counts @ (response.values == response.bounds[1])
        rarer = min(high, total - high)
    return squares if total >= 2 * ROWS_A_TERM * terms and rarer >= 3 * terms else []


def is_exact(fit: Fit) -> bool:
    """Whether nothing but rounding is left to explain."""
    counts, values = fit.response.counts, fit.response.values
    centre = np.average(values, weights=counts)
    return bool(
        counts @ fit.residuals**2
        <= 1e-12 * (counts @ (values - centre) ** 2) + 1e-24 * centre**2 * counts.sum()
    )


def _shortlist(
    fit: Fit, partners: list[Term], columns: list[Term], steps: list[Term], values: Values
) -> list[Term]:
    """The products that go most with the residuals. Two matrix products score them all, roughly."""
    columns, counts = columns + steps, fit.response.counts.astype(np.float32)
    residuals = (fit.residuals / np.abs(fit.residuals).max()).astype(np.float32)
    sums, squares = np.zeros((2, len(partners), len(columns)))
    for rows in chunks(len(counts)):
        block = fit.basis.design(partners + columns, {n: v[rows] for n, v in values.items()}, np.float32)
        left, right = block[: len(partners)] * residuals[rows], block[len(partners) :]
        weighted = left * counts[rows]
        sums += weighted @ right.T
        squares += (weighted * left) @ (right * right).T
    scores = np.divide(sums**2, squares, out=np.zeros_like(sums), where=squares > 0)
    best = np.unravel_index(np.argsort(-scores, axis=None)[: 2 * SHORTLIST], scores.shape)
    ranked = (products([partners[i]], [columns[j]])[0] for i, j in zip(*best, strict=True))
    return [term for term in dict.fromkeys(ranked) if term not in fit.terms][:SHORTLIST]


def _best(fit: Fit, candidates: list[Term], data: Dataset, price: float) -> list[Term]:
    """Forward selection by score tests: each term must cut the deviance by `price`, or more if rough."""
    response, counts = fit.response, fit.response.counts
    weights = counts * response.slope(fit.fitted)
    novel = fit.basis.design(candidates, data.columns, np.float32).astype(float)  # Waves are faster so.
    sizes = np.einsum("kn,kn,n->k", novel, novel, weights)
    projection = (novel * weights) @ fit.design.T @ fit.inverse
    for rows in chunks(len(counts)):
        novel[:, rows] -= projection @ fit.design[:, rows]
    information, scores = gram(novel, weights), novel @ (counts * fit.residuals)
    variances = np.einsum("kn,kn,n->k", novel, novel, counts * fit.residuals**2)
    eligible = scores**2 > LEAST_ROBUST_SCORE * variances
    unexplained, chosen = counts @ fit.residuals**2, []
    least = 1e-10 * unexplained
    prices = price + np.array([fit.basis.roughness(term) for term in candidates])
    if data.clusters is not None:
        clustered = np.array(
            [_cluster_variance(term * fit.residuals, counts, data.clusters) for term in novel]
        )
        prices *= np.divide(clustered, variances, out=np.ones_like(prices), where=clustered > variances)
    while unexplained > least and (eligible := eligible & (np.diag(information) > 1e-8 * sizes)).any():
        gains = np.divide(scores**2, np.diag(information), out=np.zeros_like(scores), where=eligible)
        noise = np.ptp(response.bounds) if response.bounds else unexplained / (counts.sum() - len(fit.terms))
        # Rounded, so that equivalent terms are told apart by their order and not by the data's units.
        profits = np.round(gains / noise - prices, 4)
        if profits[best := int(profits.argmax())] < 0:
            break
        chosen.append(candidates[best])
        unexplained -= 0 if response.bounds else gains[best]
        along = information[best] / information[best, best]
        scores, information = scores - along * scores[best], information - np.outer(along, information[best])
    return chosen


def _cluster_variance(scores: np.ndarray, counts: np.ndarray, clusters: np.ndarray) -> float:
    """Rows that repeat their cluster's evidence must not count as more of it."""
    sums = np.bincount(clusters, counts * (scores - np.average(scores, weights=counts)))
    return float(sums @ sums)
