"""Whether a causal question can be answered from observations, and by which formula."""

from causalkit.identification.formula import Formula as Formula
from causalkit.identification.markov import factorisation as factorisation

__all__: list[str] = []
