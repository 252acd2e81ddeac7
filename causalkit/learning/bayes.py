"""Bayesian fits: a prior for each kernel's parameters, and their joint posterior from Pyro."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from causalkit.data import Dataset
from causalkit.errors import DataError, ModelError
from causalkit.kernels import GLM, Distribution, Kernel, Linear, Table
from causalkit.kernels.regression import Regression
from causalkit.names import listing
from causalkit_adapters.laws import Site
from causalkit_adapters.pyro import PyroAdapter
from causalkit_adapters.pyro.posterior import Prior

METHODS = ("nuts", "svi")
DRAWS = 400
WIDTH = 2.5
"""The prior standard deviation of a weight, when the parents and the node are in standard units."""


@dataclass(frozen=True)
class _Unknowns:
    """The priors of a kernel's parameters, and the kernel that any values of them make."""

    priors: Mapping[str, Any]
    kernel: Callable[[Mapping[str, Any], Callable[[Any], Any]], Kernel]
    """Takes the values, and the function that turns an array into their type."""


def learn(
    kernels: Mapping[str, Kernel],
    nodes: Sequence[str],
    rows: Dataset,
    seed: int,
    method: str,
    size: int | None,
) -> tuple[dict[str, Kernel], dict[str, Any]]:
    """The kernels of `nodes` at their posterior means, each holding its draws, and the checks of the run."""
    latent = {name for node in nodes for name in kernels[node].family.names if name not in rows.columns}
    involved = {n: k for n, k in kernels.items() if n in nodes or not latent.isdisjoint(k.family.names)}
    if stuck := [node for node, kernel in involved.items() if not kernel.differentiable]:
        raise ModelError(
            f"A Bayesian fit needs gradients, which the kernel of {listing(stuck)} cannot give. "
            "A latent node can be learned only beside Table, Linear, GLM and Distribution kernels."
        )
    names = dict.fromkeys(name for kernel in involved.values() for name in kernel.family.names)
    rows = rows.complete([name for name in names if name not in latent])
    if not rows.total:
        raise DataError(f"No row has all of {listing(rows.columns)}, which the Bayesian fit needs.")
    if latent and rows.counts is not None:
        raise DataError(
            "Each row has its own value of a latent node, so a Bayesian fit of one cannot take counts=."
        )

    unknowns = {node: _unknowns(kernels[node], rows) for node in nodes}
    sites = [Site(name) for name in names if name not in involved]
    sites += [Site(node, kernel.family.inputs, kernel.law) for node, kernel in involved.items()]
    draws, checks = PyroAdapter.fit_posterior(
        sites,
        {node: unknown.priors for node, unknown in unknowns.items()},
        {node: partial(_law, unknown) for node, unknown in unknowns.items()},
        rows.columns,
        {node: rows.weights * ~rows.intervened.get(node, np.False_) for node in involved},
        method,
        size or DRAWS,
        seed,
    )

    def kernel(node: str, pick: Callable[[np.ndarray], Any]) -> Kernel:
        made = unknowns[node].kernel({name: pick(values) for name, values in draws[node].items()}, np.asarray)
        return made.replace(observations=rows.natural([node]).total)

    order = np.random.default_rng(seed).permutation(size or DRAWS)
    learned = {
        node: kernel(node, partial(np.mean, axis=0)).replace(
            posterior=tuple(kernel(node, partial(np.take, indices=i, axis=0)) for i in order)
        )
        for node in nodes
    }
    return learned, {"method": method, **checks}


def _law(unknowns: _Unknowns, values: Mapping[str, Any], convert: Callable[[Any], Any]) -> Any:
    return unknowns.kernel(values, convert).law


def _unknowns(kernel: Kernel, rows: Dataset) -> _Unknowns:
    if isinstance(kernel, Distribution):
        return _Unknowns(kernel.priors, lambda values, _: kernel.replace(parameters=values))
    if isinstance(kernel, Table):
        prior = Prior("Dirichlet", (np.full(kernel.family.shape, kernel.prior or 1.0),))
        return _Unknowns({"probabilities": prior}, lambda values, _: kernel.replace(**values))
    if isinstance(kernel, Regression):
        return _regression(kernel, rows)
    raise ModelError(
        f"{kernel.label} for {kernel.family.node.name} has no priors. Use a Distribution with priors=."
    )


def _regression(kernel: Regression, rows: Dataset) -> _Unknowns:
    """Weak priors in standard units, so that they mean the same whatever the data's units are."""
    node = kernel.family.node
    if node.name not in rows.columns:
        raise ModelError(
            f"Nothing in the data fixes the scale of {node.name}, which is latent. "
            "Give its kernel in full, as in Linear(sd=1)."
        )
    # A latent parent is taken to be in standard units already.
    rng = np.random.default_rng(0)
    filler = {
        parent.name: rng.integers(parent.size, size=len(rows))
        if parent.discrete
        else rng.standard_normal(len(rows))
        for parent in kernel.family.parents
    }
    _, unscale = kernel.standard_design(replace(rows, columns={**filler, **rows.columns}))
    centre, unit, values = 0.0, 1.0, rows[node.name]
    if isinstance(kernel, Linear):
        centre, unit = values.mean(), values.std() or 1.0
    elif isinstance(kernel, GLM) and node.support != "real" and kernel.distribution != "beta":
        centre = np.log(values.mean())
    origin = centre * np.eye(len(unscale))[0]
    # The first state of a multinomial is the reference, with weights of zero.
    multinomial = isinstance(kernel, GLM) and kernel.distribution == "multinomial"
    shape = (len(unscale), node.size - 1) if multinomial else (len(unscale),)
    priors = {"weights": Prior("Normal", (np.zeros(shape), WIDTH))}
    if not node.discrete and not (isinstance(kernel, GLM) and kernel.distribution == "poisson"):
        priors["spread"] = Prior("HalfNormal", (WIDTH,))

    def made(values: Mapping[str, Any], convert: Callable[[Any], Any]) -> Kernel:
        weights = convert(unscale * unit) @ values["weights"]
        weights = weights @ convert(np.eye(node.size)[1:]) if multinomial else weights + convert(origin)
        spread = values["spread"] * unit if "spread" in values else None
        return kernel.replace(weights=weights, spread=spread, covariance=None)

    return _Unknowns(priors, made)
