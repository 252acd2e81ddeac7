"""Tests of conditional independence."""

from causalkit.dependence.testers import Tester as Tester
from causalkit.dependence.testers import tester as tester

__all__: list[str] = []
