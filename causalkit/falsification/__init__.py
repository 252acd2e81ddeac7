"""Testing a whole graph against data."""

from causalkit.falsification.report import falsify

__all__ = ["falsify"]
