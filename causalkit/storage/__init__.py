"""Models in files."""

from causalkit.storage.networks import load

__all__ = ["load"]
