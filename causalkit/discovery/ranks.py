"""Normal scores, for columns that skew or outliers have bent out of line (Harris and Drton 2013)."""

from dataclasses import replace

import numpy as np

from causalkit.data import Dataset

NOTE = "The numbers are more nearly linear by rank, as with skew or outliers, so their ranks were searched."

MARGIN = 1.2
"""Ranks must do better by this factor. On linear data with heavy tails they often win by a little."""


def straightened(rows: Dataset) -> Dataset | None:
    """The rows with each continuous column as normal scores, or None if straight lines fit as well without.

    Ranks change no independence, but they bend a relation that was linear. So they are used only when
    they raise the squared correlations.
    """
    names = [name for name, variable in rows.schema.items() if not variable.discrete]
    if len(names) < 2:
        return None
    scores = {name: _normal_scores(rows[name], rows.weights) for name in names}
    raw, ranked = (
        _linearity([each[name] for name in names], rows.weights) for each in (rows.columns, scores)
    )
    if ranked <= MARGIN * raw:
        return None
    for name in names:
        rows = rows.with_column(replace(rows.schema[name], support="real"), scores[name])
    return rows


def _normal_scores(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The normal quantile of each value's mid-rank. An empty cell stays empty."""
    from scipy.special import ndtri

    present, scores = ~np.isnan(values), values.copy()
    level = np.unique(values[present], return_inverse=True)[1]
    shares = np.bincount(level, weights[present]) / weights[present].sum()
    scores[present] = ndtri((shares.cumsum() - shares / 2).clip(1e-12, 1 - 1e-12))[level]
    return scores


def _linearity(columns: list[np.ndarray], weights: np.ndarray) -> float:
    """The squared correlations, summed as far as they exceed what chance gives the largest of them."""
    values = np.array(columns)
    present = ~np.isnan(values)
    values[~present] = 0
    means = values @ weights / np.maximum(present @ weights, 1e-300)
    values = (values - means[:, None]) * present * np.sqrt(weights)
    norms = np.linalg.norm(values, axis=1, keepdims=True)
    values /= np.where(norms > 0, norms, 1)
    chance = 4 * np.log(len(values)) / weights.sum()
    return float(np.triu(np.maximum((values @ values.T) ** 2, chance) - chance, 1).sum() + chance)
