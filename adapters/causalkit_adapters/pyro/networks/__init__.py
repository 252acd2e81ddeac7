"""torch modules that are also Pyro programs. This loads torch, so only `deep` imports it, on first use."""

from causalkit_adapters.pyro.networks.autoencoder import Autoencoder
from causalkit_adapters.pyro.networks.density import NormalisingFlow, Parametric

KINDS = {"autoencoder": Autoencoder, "parametric": Parametric, "flow": NormalisingFlow}
