"""Exact inference in linear Gaussian networks.

Every node is a mean plus loadings on independent standard noises, and evidence is a linear constraint
on those noises. No covariance is formed, so units do not matter and a noise of width zero is allowed.
pgmpy's own routine rounds its moments to eight decimals.
"""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from causalkit.engines.network import Network, Result
from causalkit.kernels import Linear, Values
from causalkit.query.question import Question
from causalkit.query.terms import Between

DRAWS = 10_000


def applies(network: Network, question: Question) -> bool:
    linear = all(isinstance(kernel, Linear) for kernel in network.kernels.values())
    one_range = [isinstance(seen, Between) for seen in question.event.values()] in ([], [True])
    continuous = all(question.variable(key).type == "continuous" for key in question.targets)
    return linear and one_range and continuous and not network.vague


def evaluate(network: Network, question: Question, seed: int = 0) -> Result:
    kernels: Mapping[str, Any] = network.kernels
    means, loadings, impossible = _posterior(network, question.outcomes)
    sd = np.linalg.norm(loadings, axis=1)
    if question.asks == "probability":
        found = _chance(next(iter(question.event.values())), means[:, 0], sd[0])
    else:
        found = means if len(sd) > 1 else means[:, 0]
    masks = [kernel.unseen(network.known) for kernel in kernels.values()]
    unseen = sum((mask for mask in masks if mask is not None), np.zeros(len(means))) > 0
    if question.index is not None:
        return Result(found, unseen * 1.0, impossible)

    def draw() -> pd.DataFrame:
        noise = np.random.default_rng(seed).standard_normal((DRAWS, loadings.shape[1]))
        return pd.DataFrame(means + noise @ loadings.T, columns=list(question.outcomes))

    spread = {"sd": float(sd[0])} if len(sd) == 1 else {}
    return Result(found[0], float(unseen[0]), impossible[0], draw=draw, diagnostics=spread)


def log_evidence(network: Network) -> np.ndarray:
    """The log density of the evidence in each row."""
    _, _, matrix, surprises = _unrolled(network)
    _, triangle = np.linalg.qr(matrix.T)
    standard = np.linalg.solve(triangle.T, surprises)
    return -0.5 * (standard**2).sum(axis=0) - np.log(np.abs(np.diag(triangle)) * math.sqrt(math.tau)).sum()


def _posterior(network: Network, targets: tuple[str, ...]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The targets' means in each row, their loadings on the noises left free, and the impossible rows."""
    mean, loading, matrix, surprises = _unrolled(network)
    means, loadings = np.column_stack([mean[t] for t in targets]), np.array([loading[t] for t in targets])
    if not len(matrix):
        return means, loadings, np.zeros(len(means), dtype=bool)
    scale = np.linalg.norm(matrix, axis=1, keepdims=True)
    scale[scale == 0] = 1
    inverse = np.linalg.pinv(matrix / scale, rtol=1e-12) / scale.T
    noise = inverse @ surprises
    sizes = scale + np.abs([mean[node] for node in network.observed])
    impossible = (np.abs(matrix @ noise - surprises) > 1e-7 * sizes).any(axis=0)
    return means + (loadings @ noise).T, loadings - loadings @ inverse @ matrix, impossible


def _unrolled(network: Network) -> tuple[Values, Values, np.ndarray, np.ndarray]:
    """Each node's prior mean and loadings, and the evidence as `matrix @ noise == surprises`."""
    kernels: Mapping[str, Any] = network.kernels
    rows, noises = max(map(len, network.known.values()), default=1), len(kernels)
    mean = {node: np.broadcast_to(values, rows) for node, values in network.known.items() if values.ndim == 1}
    loading = dict.fromkeys(network.known, np.zeros(noises))
    constraints, surprises = [], []
    for own, (node, kernel) in zip(np.eye(noises), kernels.items(), strict=True):
        expected = np.broadcast_to(kernel.predictor(mean), rows)
        inherited = zip(kernel.terms, kernel.weights[1:], strict=True)
        total = kernel.sd * own + sum(weight * loading[term.parent.name] for term, weight in inherited)
        if node in network.known:
            constraints.append(total)
            surprises.append(mean[node] - expected)
        else:
            mean[node], loading[node] = expected, total
    return mean, loading, np.array(constraints), np.array(surprises)


def _chance(span: Any, mean: np.ndarray, sd: float) -> np.ndarray:
    from scipy.special import ndtr

    if math.isclose(sd, 0):
        return span.holds(mean) * 1.0
    low, high = (span.low - mean) / sd, (span.high - mean) / sd
    return np.where(low > 0, ndtr(-low) - ndtr(-high), ndtr(high) - ndtr(low))
