"""Whether a causal question can be answered from observations, and by which formula."""

from causalkit.identification.calculus import do_rule
from causalkit.identification.formula import Formula as Formula
from causalkit.identification.instrumental import instruments
from causalkit.identification.invariance import invariant
from causalkit.identification.markov import factorisation as factorisation
from causalkit.identification.questions import identify
from causalkit.identification.result import Identification as Identification
from causalkit.identification.strategies import identify_nodes as identify_nodes

__all__ = ["do_rule", "identify", "instruments", "invariant"]
