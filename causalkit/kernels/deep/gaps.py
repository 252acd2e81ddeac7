"""How a `VAE` trains on rows whose labels are missing."""

import math

import numpy as np

from causalkit.data import MISSING, Dataset
from causalkit.errors import ModelError
from causalkit.kernels.deep.units import flat, width
from causalkit.kernels.protocol import Family
from causalkit.names import listing

MOST_FILLINGS = 500
LABELLED_SHARE = 0.25
"""Labelled rows are repeated until they are this share of an epoch, or the labels would drift in meaning."""


def fillings(family: Family, rows: Dataset) -> list[np.ndarray]:
    """Each row's log prior of each way to fill in its discrete parents, and each way's one-hot states.

    The list is empty when no parent is. The prior is the frequency among the labelled rows. The
    columns of other parents hold minus infinity, so that a maximum with the row's context fills it in.
    """
    gappy = [parent for parent in family.parents if parent.discrete and not rows.present([parent.name]).all()]
    if not gappy:
        return []
    names, sizes = [parent.name for parent in gappy], [parent.size for parent in gappy]
    if math.prod(sizes) > MOST_FILLINGS:
        raise ModelError(
            f"The empty cells of {listing(names)} can be filled in {math.prod(sizes):,} ways, and a VAE "
            f"tries at most {MOST_FILLINGS}. Drop the rows in which some of these are empty."
        )
    ways = dict(zip(names, np.indices(sizes).reshape(len(sizes), -1), strict=True))
    fits = np.all([(rows[n][:, None] == ways[n]) | (rows[n][:, None] == MISSING) for n in names], axis=0)
    # A state that no row is labelled with has no meaning for the network, and must not acquire one.
    named = np.all([rows.tally([name])[ways[name]] > 0 for name in names], axis=0)
    log_prior = np.where(fits & named, np.log(rows.tally(names).ravel() + 1), -np.inf)
    blocks = [
        flat(p, ways[p.name]) if p.name in ways else np.full((len(named), width(p)), -np.inf)
        for p in family.parents
    ]
    return [log_prior, np.hstack(blocks)]


def emphasised(training: np.ndarray, labelled: np.ndarray) -> np.ndarray:
    """The positions in `training`, with those of labelled rows repeated if they are few."""
    marked = labelled[training]
    times = LABELLED_SHARE / (1 - LABELLED_SHARE) * (~marked).sum() / marked.sum()
    return training.repeat(np.where(marked, max(1, round(times)), 1))
