"""Counterfactuals: what would have happened to the same unit in another world."""

from causalkit.counterfactual.causes import causation
from causalkit.counterfactual.paths import mediation
from causalkit.counterfactual.route import answer as answer
from causalkit.counterfactual.route import enumerable as enumerable
from causalkit.kernels.equation import Equation

__all__ = ["Equation", "causation", "mediation"]
