"""Causal graphs, and what can be read off them without data."""

from causalkit.graph.core import Graph

__all__ = ["Graph"]
