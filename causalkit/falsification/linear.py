"""A Verma constraint among numbers, where the regressions in its formula are straight lines.

Each probability then stands for a Gaussian, and the formula for the precision matrix that they make.
"""

import numpy as np

from causalkit.data import Dataset
from causalkit.dependence.correlation import standard_scores, suits
from causalkit.dependence.outcome import Nodes, Outcome, untestable
from causalkit.dependence.terms import flexible
from causalkit.falsification.wald import slopes, wald
from causalkit.identification.formula import Formula, Probability, Ratio, Sum
from causalkit.identification.verma import Constraint
from causalkit.names import listing
from causalkit.regression.fitting import gram

ROWS_A_NODE = 25
CURVED = 0.05
"""The level at which the formula's regressions, taken together, are judged not to be straight."""


def linear_test(rows: Dataset, constraint: Constraint) -> Outcome:
    """Test that the formula's mean has no slope in the nodes that it must ignore, with robust errors."""
    nodes, weights = constraint.formula.nodes, rows.weights
    if unfit := [node for node in nodes if not suits(rows.schema[node])]:
        return untestable(
            rows.total, f"The test needs discrete nodes alone or numbers alone, unlike {listing(unfit)} here."
        )
    values = standard_scores(rows, nodes).T
    covariance = gram(values.T, weights) / rows.total
    if rows.total < ROWS_A_NODE * len(nodes) or np.linalg.eigvalsh(covariance)[0] < 1e-8:
        return untestable(rows.total, "There are too few rows, or one node is determined by the others.")
    if bent := _bent(values, weights, constraint.formula):
        return untestable(
            rows.total, f"The test needs straight-line relations, and that of {bent} is curved."
        )
    node, ignored = nodes.index(constraint.node), [nodes.index(name) for name in constraint.independent_of]

    def coefficients(batch: np.ndarray) -> np.ndarray:
        row = _precision(constraint.formula, batch, nodes)[:, node]
        return -row[:, ignored] / row[:, [node]]

    entries = np.eye(len(nodes) ** 2).reshape(-1, len(nodes), len(nodes))
    gradient = slopes(coefficients, covariance, entries).reshape(len(nodes), len(nodes), -1)
    influence = np.einsum("ri,ijk,rj->rk", values, gradient, values, optimize=True)
    influence -= weights @ influence / rows.total
    spread = gram(influence.T, weights) / rows.total / (rows.total - 2 * len(nodes))
    return wald(
        coefficients(covariance[None])[0], spread, rows.total, "The relations are taken to be linear."
    )


def _precision(formula: Formula, covariance: np.ndarray, nodes: Nodes) -> np.ndarray:
    """The formula as exp(-v'Kv / 2): its K, for each of a batch of covariance matrices."""
    if isinstance(formula, Probability):
        return _inverse(covariance, nodes, formula.scope) - _inverse(covariance, nodes, formula.given)
    parts = [_precision(part, covariance, nodes) for part in formula.parts]
    if isinstance(formula, Sum):
        return parts[0] - parts[0] @ _inverse(parts[0], nodes, formula.over) @ parts[0]
    return parts[0] - parts[1] if isinstance(formula, Ratio) else sum(parts, np.zeros_like(covariance))


def _inverse(matrices: np.ndarray, nodes: Nodes, among: Nodes) -> np.ndarray:
    """The inverse of the block for the nodes `among`, with zeros around it."""
    pick = np.eye(len(nodes))[[nodes.index(node) for node in among]]
    return pick.T @ np.linalg.inv(pick @ matrices @ pick.T) @ pick


def _bent(values: np.ndarray, weights: np.ndarray, formula: Formula) -> str:
    """A node whose regression in the formula has clear curves or interactions, if there is one."""
    position = formula.nodes.index
    regressions = [
        (target, list(map(position, (*term.given, *term.targets[:place]))))
        for term in formula.terms
        for place, target in enumerate(term.targets)
        if term.given or place
    ]
    for target, given in regressions:
        if _straightness(values[:, position(target)], values[:, given], weights) < CURVED / len(regressions):
            return target
    return ""


def _straightness(target: np.ndarray, given: np.ndarray, weights: np.ndarray) -> float:
    """The p-value of a robust score test of a straight line against squares, cubes and products."""
    width, root = given.shape[1], np.sqrt(weights)[:, None]
    both = np.column_stack([target, flexible(given, [], weights, width * (width + 7) // 2)[:, width:]])
    lines = np.column_stack([np.ones(len(given)), given])
    left = both - lines @ np.linalg.lstsq(lines * root, both * root)[0]
    scores = (left[:, :1] * left[:, 1:])[:, left[:, 1:].std(axis=0) > 1e-8]
    if not scores.size:
        return 1.0
    return wald(weights @ scores, gram(scores.T, weights), weights.sum()).p_value
