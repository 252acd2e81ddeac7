"""Searching data for graphs, and seeing how far to trust what is found."""

from causalkit.discovery.comparison import compare
from causalkit.discovery.resampling import stability
from causalkit.discovery.scores import score
from causalkit.discovery.search import discover

__all__ = ["compare", "discover", "score", "stability"]
