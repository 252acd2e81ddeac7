"""Effects estimated from rows of data, with intervals, diagnostics and stress tests."""

from causalkit.estimation.answering import answer as answer
from causalkit.estimation.plan import METHODS as METHODS
from causalkit.estimation.plan import requested as requested

__all__: list[str] = []
