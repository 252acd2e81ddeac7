"""Engines work a question out from kernels, or from a formula and counts."""
