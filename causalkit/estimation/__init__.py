"""Effects estimated from rows of data, with intervals, diagnostics and stress tests."""

from causalkit.estimation.answering import answer as answer
from causalkit.estimation.choice import by_instrument as by_instrument
from causalkit.estimation.choice import requested as requested
from causalkit.estimation.export import to_dowhy as to_dowhy
from causalkit.estimation.plan import METHODS as METHODS
from causalkit.estimation.refutation import refute as refute

__all__: list[str] = []
