"""Deep kernels: neural networks as the mechanisms of images, vectors and plain columns."""

from causalkit.kernels.deep.neural import Flow, Neural
from causalkit.kernels.deep.unlabelled import unlabelled_helps
from causalkit.kernels.deep.vae import VAE
from causalkit.kernels.protocol import Family, Kernel

__all__ = ["VAE", "Flow", "Neural", "unlabelled_helps"]


def default_kernel(family: Family) -> Kernel:
    """The kernel for a node that is an array, or has a parent that is."""
    return VAE() if family.node.shape else Neural()
