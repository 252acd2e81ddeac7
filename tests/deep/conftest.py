import numpy as np
import pytest
from sklearn.datasets import load_digits

import causalkit as ck


@pytest.fixture(scope="session")
def digits():
    """scikit-learn's 8x8 digits, shuffled, as (train, test)."""
    found, order = load_digits(), np.random.default_rng(0).permutation(1797)
    return [
        {"digit": found.target[rows], "image": found.images[rows]} for rows in (order[:1400], order[1400:])
    ]


@pytest.fixture(scope="session")
def image_model(digits):
    kernel = ck.VAE(epochs=20, batch_size=128, learning_rate=0.005)
    return ck.Model("digit -> image", {"image": kernel}).fit(digits[0])


@pytest.fixture(scope="session")
def few(digits):
    """Just enough images for a fit whose quality does not matter."""
    return {name: column[:100] for name, column in digits[0].items()}
