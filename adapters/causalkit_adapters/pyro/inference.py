"""NUTS and SVI, each with the checks that turn a failed run into an error."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from causalkit_adapters.errors import BackendError
from causalkit_adapters.laws import Site
from causalkit_adapters.progress import progress
from causalkit_adapters.pyro.program import native, program
from causalkit_adapters.pyro.session import isolated, tensor

WARMUP = 150
STARTS = (0.1, 0.9, 0.3, 0.7)
"""A query's chains start at these quantiles of the prior, to find a second mode if there is one."""
MOST_DOUBLINGS = 7
MOST_R_HAT = 1.1
MOST_DIVERGENT = 0.02
FEWEST_EFFECTIVE = 30
SVI_STEPS = 1_000

Posterior = tuple[dict[str, np.ndarray], np.ndarray, dict[str, Any]]
"""Draws of unknown sites, the log density of proposing each, and the checks of the run."""


def nuts(sites: Sequence[Site], known: Mapping[str, np.ndarray], size: int, seed: int) -> Posterior:
    """Draws of every unknown site from its posterior, by chains that start apart and must agree."""
    with isolated(seed):
        from pyro import poutine
        from pyro.infer import config_enumerate, infer_discrete

        model = _conditioned(sites, known)
        draws, checks = run_chains(model, size, [*map(_start_at, STARTS)], lambda name: True)
        filled = poutine.condition(model, {name: values[:, 0] for name, values in draws.items()})
        values = infer_discrete(config_enumerate(filled), first_available_dim=-2)(size)
        unknown = {name: value.detach().numpy() for name, value in values.items() if name not in known}
        return unknown, np.zeros(size), checks


def svi(sites: Sequence[Site], known: Mapping[str, np.ndarray], size: int, seed: int) -> Posterior:
    """Draws of the continuous unknown sites from a fitted Gaussian guide, widened for safety."""
    with isolated(seed):
        import torch
        from pyro import distributions as dist
        from pyro.infer.autoguide import AutoMultivariateNormal

        model = _conditioned(sites, known)
        guide = AutoMultivariateNormal(continuous_part(model), init_scale=0.3)
        train(model, guide)
        fitted = guide.get_posterior()
        proposal = dist.MultivariateStudentT(torch.tensor(7.0).double(), fitted.loc, 1.2 * fitted.scale_tril)
        with torch.no_grad():
            latent = proposal.sample((size,))
            log_proposal, draws = proposal.log_prob(latent), {}
            for site, free in guide._unpack_latent(latent):
                transform = dist.transforms.biject_to(site["fn"].support)
                draws[site["name"]] = (value := transform(free)).reshape(size).numpy()
                log_proposal -= transform.log_abs_det_jacobian(free, value).reshape(size, -1).sum(-1)
        return draws, log_proposal.numpy(), {}


def run_chains(
    model: Callable[..., Any], size: int, starts: Sequence[Any], watch: Callable[[str], bool]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """`size` draws in all by NUTS, a chain from each start, and checks on the sites that `watch` picks."""
    import torch
    from pyro.infer import MCMC, NUTS
    from pyro.ops.stats import effective_sample_size, split_gelman_rubin

    runs, divergent, length = [], 0, -(-size // len(starts))
    with progress(None, "NUTS", len(starts) * (WARMUP + length)) as bar:
        for start in starts:
            mcmc = MCMC(
                NUTS(model, max_plate_nesting=1, max_tree_depth=MOST_DOUBLINGS),
                num_samples=length,
                warmup_steps=WARMUP,
                initial_params=_initial(model, start),
                hook_fn=lambda *_: bar.update(),
                disable_progbar=True,
                disable_validation=True,
            )
            mcmc.run()
            runs.append(mcmc.get_samples())
            divergent += len(mcmc._diagnostics[0]["divergences"])
    draws = {name: torch.stack([run[name] for run in runs]) for name in runs[0]}
    watched = torch.cat([v.reshape(*v.shape[:2], -1) for name, v in draws.items() if watch(name)], dim=-1)
    r_hat, effective = float(split_gelman_rubin(watched).max()), float(effective_sample_size(watched).min())
    if not (r_hat < MOST_R_HAT and effective >= FEWEST_EFFECTIVE and divergent <= MOST_DIVERGENT * size):
        raise BackendError(
            f"NUTS failed: R-hat {r_hat:.2f}, {effective:.0f} effective draws and {divergent} divergences. "
            'The posterior may have several modes, or not be pinned down. Try more samples=, or method="svi".'
        )
    checks = {"r_hat": r_hat, "effective_samples": round(min(effective, size)), "divergences": divergent}
    return {name: values.flatten(0, 1)[:size] for name, values in draws.items()}, checks


def train(model: Callable[..., Any], guide: Any, steps: int = SVI_STEPS, rate: float = 0.1) -> None:
    """Fit `guide` by SVI with a falling step size, summing over discrete unknowns."""
    from pyro.infer import SVI, Trace_ELBO, TraceEnum_ELBO, config_enumerate
    from pyro.optim import ClippedAdam

    elbo = (TraceEnum_ELBO if _discrete_unknowns(model) else Trace_ELBO)(max_plate_nesting=1)
    optimiser = SVI(
        config_enumerate(model), guide, ClippedAdam({"lr": rate, "lrd": 0.02 ** (1 / steps)}), elbo
    )
    losses = np.array([optimiser.step() for _ in progress(range(steps), "SVI")])
    before, last = losses[-steps // 5 :].reshape(2, -1)
    if not before.mean() - last.mean() < 4 * last.std() / np.sqrt(len(last) / 2) + 0.5:
        raise BackendError(
            'SVI was still improving when it stopped, so its answer is unsafe. Try method="nuts".'
        )


def continuous_part(model: Callable[..., Any]) -> Callable[..., Any]:
    """The model as a guide should see it, without the discrete unknowns."""
    from pyro import poutine

    return poutine.block(model, hide=_discrete_unknowns(model)) if _discrete_unknowns(model) else model


def _initial(model: Callable[..., Any], start: Callable[[Any], Any]) -> dict[str, Any]:
    """Where a chain starts. Pyro would give a node one value for each state of a discrete parent."""
    from pyro import poutine
    from pyro.distributions.transforms import biject_to
    from pyro.infer.autoguide.initialization import InitMessenger
    from pyro.poutine.util import prune_subsample_sites

    trace = poutine.trace(InitMessenger(start)(continuous_part(model))).get_trace()
    sites = prune_subsample_sites(trace).iter_stochastic_nodes()
    return {name: biject_to(site["fn"].support).inv(site["value"]).detach() for name, site in sites}


def _start_at(quantile: float) -> Callable[[Any], Any]:
    return lambda site: site["fn"].sample((100,)).quantile(quantile, dim=0)


def _discrete_unknowns(model: Callable[..., Any]) -> list[str]:
    from pyro import poutine

    sites = poutine.trace(model).get_trace().iter_stochastic_nodes()
    return [name for name, site in sites if getattr(site["fn"], "has_enumerate_support", False)]


def _conditioned(sites: Sequence[Site], known: Mapping[str, np.ndarray]) -> Callable[..., Any]:
    from pyro import poutine

    return poutine.condition(program(sites, native), {name: tensor(values) for name, values in known.items()})
