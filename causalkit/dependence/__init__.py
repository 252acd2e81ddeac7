"""Tests of conditional independence."""

from causalkit.dependence.question import independence
from causalkit.dependence.testers import Tester as Tester
from causalkit.dependence.testers import tester as tester

__all__ = ["independence"]
