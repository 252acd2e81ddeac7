"""Learning kernels from rows."""
