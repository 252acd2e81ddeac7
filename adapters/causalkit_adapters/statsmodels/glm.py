"""Generalised linear models."""

import numpy as np

from causalkit_adapters.errors import BackendError
from causalkit_adapters.guard import backend


@backend("statsmodels")
def fit(
    design: np.ndarray, response: np.ndarray, counts: np.ndarray, family: str
) -> tuple[np.ndarray, np.ndarray]:
    """The coefficients of a GLM, and their sandwich covariance.

    `family` is "binomial", "poisson" or "gamma" (with a log link). `counts` are frequencies.
    """
    from statsmodels.genmod import families
    from statsmodels.genmod.generalized_linear_model import GLM

    distribution = {
        "binomial": families.Binomial(),
        "poisson": families.Poisson(),
        "gamma": families.Gamma(families.links.Log()),
    }[family]
    model = GLM(response, design, distribution, freq_weights=counts / counts.mean())
    result = model.fit(maxiter=200)
    if not (result.converged and np.isfinite(result.params).all()):
        raise BackendError(f"the {family} regression did not converge")
    # statsmodels' own sandwich squares the frequencies, as if they were sampling weights.
    slope = 1 / distribution.link.deriv(result.mu)
    weight = slope / distribution.variance(result.mu)
    bread = np.linalg.pinv(design.T * (counts * weight * slope) @ design)
    meat = design.T * (counts * (weight * (response - result.mu)) ** 2) @ design
    return result.params, bread @ meat @ bread


@backend("statsmodels")
def fit_choice(
    design: np.ndarray, shares: np.ndarray, counts: np.ndarray, least: float = 0
) -> tuple[np.ndarray, np.ndarray]:
    """A logit for two or more states: coefficients for each, the first zero, and their covariance.

    `shares` holds each row's share of each state. The covariance is the inverse information, which
    grows without bound under separation, where a sandwich would shrink to nothing. In it, no
    state's chance counts as less than `least`.
    """
    from scipy.special import softmax

    terms, states = design.shape[1], shares.shape[1]
    if states == 2:
        weights = np.column_stack([np.zeros(terms), fit(design, shares[:, 1], counts, "binomial")[0]])
    else:
        weights = _multinomial(design, shares, counts)
    chances = np.maximum(softmax(design @ weights, axis=1), least)
    chances /= chances.sum(axis=1, keepdims=True)
    information = np.empty((terms, states - 1, terms, states - 1))
    for j, k in np.ndindex(states - 1, states - 1):
        curvature = chances[:, j + 1] * ((j == k) - chances[:, k + 1])
        information[:, j, :, k] = design.T * (counts * curvature) @ design
    free = terms * (states - 1)
    covariance = np.zeros((terms, states, terms, states))
    covariance[:, 1:, :, 1:] = np.linalg.pinv(information.reshape(free, free)).reshape(information.shape)
    return weights, covariance.reshape(terms * states, -1)


def _multinomial(design: np.ndarray, shares: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """statsmodels' `MNLogit` takes no frequencies, so scikit-learn fits this one."""
    from sklearn.linear_model import LogisticRegression

    states = shares.shape[1]
    model = LogisticRegression(
        C=np.inf, fit_intercept=False, solver="newton-cholesky", tol=1e-9, max_iter=200
    )
    frequencies = (shares * (counts / counts.mean())[:, None]).ravel()
    model.fit(np.repeat(design, states, axis=0), np.tile(np.arange(states), len(design)), frequencies)
    return (model.coef_ - model.coef_[0]).T
