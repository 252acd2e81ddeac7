import numpy as np
import pytest
from scipy.stats import norm

import causalkit as ck


def located(mean, sd):
    """An equation whose Gaussian noise has a mean and a width that depend on the parents."""
    return ck.Equation(
        lambda p, u: mean(p) + sd(p) * u, noise=norm(), inverse=lambda p, value: (value - mean(p)) / sd(p)
    )


@pytest.fixture(scope="session")
def skeleton():
    def by_sex(male, female):
        return lambda p: np.where(p["sex"] == "male", male(p), female(p))

    def constants(male, female):
        return by_sex(lambda p: male, lambda p: female)

    height = by_sex(lambda p: 61.41 + 2.21 * p["femur"], lambda p: 54.1 + 2.47 * p["femur"])
    kernels = {
        "sex": ck.Table({"male": 0.5, "female": 0.5}),
        "femur": located(constants(43.7, 40.238), constants(2.3, 1.9)),
        "height": located(height, constants(7.62, 7)),
    }
    return ck.Model("sex -> femur -> height; sex -> height", kernels)


@pytest.fixture(scope="session")
def triangle():
    kernels = {"Z": ck.Linear(sd=1), "X": ck.Linear({"Z": 1}, sd=1), "Y": ck.Linear({"X": 2, "Z": 1}, sd=1)}
    return ck.Model("Z -> X -> Y; Z -> Y", kernels)
