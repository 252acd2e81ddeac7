"""A model as a Pyro program on one plate, and importance sampling in it."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np

from causalkit_adapters.guard import backend
from causalkit_adapters.laws import Law, Site
from causalkit_adapters.pyro.session import real, tensor

PLATE = "_rows"


def program(
    sites: Sequence[Site], distribution: Callable[[Site, dict[str, Any], int], Any]
) -> Callable[..., Any]:
    """A function of `size` that draws each site from `distribution(site, values so far, size)`."""
    import pyro
    import pyro.distributions as dist

    def model(size: int = 1) -> dict[str, Any]:
        values: dict[str, Any] = {}
        with pyro.plate(PLATE, size, dim=-1):
            for site in sites:
                outside = site.law is None
                found = dist.Delta(real(0)).mask(False) if outside else distribution(site, values, size)
                value = pyro.sample(site.name, found)
                # `do` leaves a single value single, and kernels expect one a row.
                values[site.name] = value.expand(size) if value.dim() == 0 else value
        return values

    return model


def native(site: Site, values: Mapping[str, Any], size: int) -> Any:
    """The site as one of Pyro's own distributions, through which gradients flow."""
    import pyro.distributions as dist

    law: Any = site.law and site.law({parent: values[parent] for parent in site.parents})
    return law.as_pyro(dist, real)


@backend("Pyro")
def weigh(
    sites: Sequence[Site],
    size: int,
    do: Mapping[str, np.ndarray],
    observed: Mapping[str, np.ndarray],
    rngs: Mapping[str, np.random.Generator],
) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """Likelihood weighting: `size` particles in one pass, and the log likelihood of `observed` in each.

    The values come from what the program returns, since after `do` the trace holds the natural ones.
    """
    from pyro import poutine

    if strays := {*do, *observed} - {site.name for site in sites}:
        raise KeyError(f"no such sites: {sorted(strays)}")
    wire = _Wire()

    def distribution(site: Site, values: Mapping[str, Any], size: int) -> Any:
        assert site.law is not None
        law = site.law({parent: wire.unpack(values[parent]) for parent in site.parents})
        return _wrapper()(law, size, rngs[site.name], wire)

    model = poutine.do(program(sites, distribution), {name: wire.pack(v) for name, v in do.items()})
    model = poutine.condition(model, {name: wire.pack(v) for name, v in observed.items()})
    nodes = poutine.trace(model).get_trace(size).nodes
    log_weight = sum(
        (nodes[name]["fn"].log_prob(nodes[name]["value"]).numpy() for name in observed), np.zeros(size)
    )
    return {name: wire.unpack(value) for name, value in nodes["_RETURN"]["value"].items()}, log_weight


@backend("Pyro")
def export(sites: Sequence[Site], differentiable: Sequence[str]) -> Callable[..., Any]:
    """The program for users to keep. It draws from torch's generator, as any Pyro model does."""
    import torch

    def distribution(site: Site, values: Mapping[str, Any], size: int) -> Any:
        assert site.law is not None
        wire = _Wire()
        if site.name in differentiable:
            return native(site, values, size)
        law = site.law({parent: wire.unpack(values[parent]) for parent in site.parents})
        return _wrapper()(law, size, np.random.default_rng(int(torch.randint(2**62, ()))), wire)

    return program(sites, distribution)


class _Wire:
    """Arrays to tensors and back. Text cannot be a tensor, so a stand-in travels in its place."""

    def __init__(self) -> None:
        self._texts: dict[int, tuple[Any, np.ndarray]] = {}

    def pack(self, values: np.ndarray) -> Any:
        if values.dtype != object:
            return tensor(values)
        stand_in = tensor(np.arange(len(values)))
        self._texts[id(stand_in)] = stand_in, values
        return stand_in

    def unpack(self, values: Any) -> np.ndarray:
        return self._texts[id(values)][1] if id(values) in self._texts else values.detach().numpy()


@cache
def _wrapper() -> type:
    import pyro.distributions as dist

    class Wrapped(dist.Distribution):
        """Any law as a Pyro distribution."""

        def __init__(self, law: Law, size: int, rng: np.random.Generator, wire: _Wire) -> None:
            self.law, self.size, self.rng, self.wire = law, size, rng, wire

        def sample(self, sample_shape: Any = ()) -> Any:
            return self.wire.pack(np.asarray(self.law.sample(self.size, self.rng)))

        def log_prob(self, value: Any) -> Any:
            return real(self.law.log_prob(self.wire.unpack(value))).expand(self.size)

    return Wrapped
