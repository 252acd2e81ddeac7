"""The posterior of kernels' parameters, given rows of data."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from causalkit_adapters.laws import Site
from causalkit_adapters.pyro.inference import continuous_part, run_chains, train
from causalkit_adapters.pyro.program import native, program
from causalkit_adapters.pyro.session import isolated, real, tensor

_PARAMETER = "\0"
"""Joins a node's name to a parameter's in a site name. No node can be confused with the result."""


@dataclass(frozen=True)
class Prior:
    """A Pyro distribution by name, with its arguments."""

    name: str
    arguments: tuple[Any, ...]


def fit(
    sites: Sequence[Site],
    priors: Mapping[str, Mapping[str, Any]],
    laws: Mapping[str, Callable[..., Any]],
    columns: Mapping[str, np.ndarray],
    weights: Mapping[str, np.ndarray],
    method: str,
    size: int,
    seed: int,
) -> tuple[dict[str, dict[str, np.ndarray]], dict[str, Any]]:
    """`size` draws of each node's parameters, and the checks of the run.

    `laws[node](parameters, convert)` gives the node's law function. A site with no column is latent.
    `weights[node]` says how much each row counts for that node: nothing, where an experiment set it.
    """
    with isolated(seed):
        import pyro
        from pyro import distributions as dist
        from pyro.infer.autoguide import init_to_median

        data = {name: tensor(column) for name, column in columns.items()}
        counts = {node: real(values) for node, values in weights.items() if (values != 1).any()}
        rows = len(next(iter(data.values())))

        def weighted(site: Site, values: dict[str, Any], size: int) -> Any:
            distribution = native(site, values, size)
            if site.name not in counts:
                return distribution
            pyro.factor(
                f"{site.name} counts", (counts[site.name] - 1) * distribution.log_prob(data[site.name])
            )
            return distribution

        def parameter(node: str, name: str, prior: Any) -> Any:
            if isinstance(prior, Prior):
                prior = getattr(dist, prior.name)(*map(real, prior.arguments))
            return pyro.sample(f"{node}{_PARAMETER}{name}", prior.to_event()).double()

        def model() -> None:
            drawn = {
                node: {name: parameter(node, name, p) for name, p in own.items()}
                for node, own in priors.items()
            }
            current = [
                replace(s, law=laws[s.name](drawn[s.name], real)) if s.name in laws else s for s in sites
            ]
            pyro.condition(program(current, weighted), data)(rows)

        if method == "nuts":
            start = init_to_median(num_samples=50)
            draws, checks = run_chains(model, size, [start], lambda name: _PARAMETER in name)
        else:
            draws, checks = _variational(model, size), {}
        return {
            node: {name: draws[f"{node}{_PARAMETER}{name}"].detach().double().numpy() for name in own}
            for node, own in priors.items()
        }, checks


def _variational(model: Callable[[], None], size: int) -> dict[str, Any]:
    """A full-covariance Gaussian over the parameters, and an independent one for each row's latent values."""
    import torch
    from pyro import poutine
    from pyro.infer.autoguide import AutoGuideList, AutoMultivariateNormal, AutoNormal

    continuous = continuous_part(model)
    guide = AutoGuideList(continuous)
    guide.append(
        AutoMultivariateNormal(poutine.block(continuous, expose_fn=lambda site: _PARAMETER in site["name"]))
    )
    guide.append(AutoNormal(poutine.block(continuous, hide_fn=lambda site: _PARAMETER in site["name"])))
    train(model, guide, steps=1_500, rate=0.05)
    draws = [guide[0]() for _ in range(size)]
    return {name: torch.stack([draw[name] for draw in draws]) for name in draws[0]}
