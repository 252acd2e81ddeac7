"""How far to trust the likelihood of an image.

A decoder scores neighbouring pixels as if they erred independently, and so counts the same evidence
many times over. Dividing the log likelihood by one number undoes that (Guo et al. 2017).
"""

import numpy as np

from causalkit.data import Dataset
from causalkit.kernels.protocol import Kernel

MOST_ROWS = 1000
RIVALS = 20
TEMPERATURES = np.geomspace(1, 100, 200)
USUAL = 3
"""A handful of held-out rows cannot show how often the model is wrong, so a prior leans towards this."""

USUAL_UNLABELLED = 9
"""A network that trains on its own guesses at the labels grows surer of them, right or wrong."""

LEAST_GAIN = 3
"""A vector's likelihood may well be right, and is tempered only if the held-out rows gain this many nats."""


def temperature(kernel: Kernel, rows: Dataset, pixels: bool, unlabelled: bool) -> float:
    """The temperature under which each held-out array best picks its own parents from those of other rows."""
    from scipy.special import log_softmax

    count, family = min(len(rows), MOST_ROWS), kernel.family
    lineup = (np.arange(count)[:, None] + np.arange(min(count, RIVALS))) % count
    law = kernel.law({name: rows[name][lineup.ravel()] for name in family.inputs})
    scores = law.log_prob(rows[family.node.name][:count].repeat(lineup.shape[1], axis=0))
    fits = log_softmax(scores.reshape(lineup.shape) / TEMPERATURES[:, None, None], axis=2)[:, :, 0].sum(
        axis=1
    )
    if not pixels and fits.max() - fits[0] < LEAST_GAIN:
        return 1
    usual = USUAL_UNLABELLED if unlabelled else USUAL
    return float(TEMPERATURES[np.argmax(fits - np.log(TEMPERATURES / usual) ** 2 / 2)])
