"""Kernels: how each node follows from its parents."""

from causalkit.kernels.distribution import Distribution
from causalkit.kernels.glm import GLM
from causalkit.kernels.learner import Learner
from causalkit.kernels.linear import Linear
from causalkit.kernels.protocol import Family, Kernel, Structural, Values
from causalkit.kernels.table import Table

__all__ = ["GLM", "Distribution", "Family", "Kernel", "Learner", "Linear", "Structural", "Table", "Values"]
