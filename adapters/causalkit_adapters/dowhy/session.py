"""Entering DoWhy without letting it change the user's session."""

import contextlib
import sys
from collections.abc import Iterator

from causalkit_adapters.guard import backend


@contextlib.contextmanager
def entered(seed: int | None = None) -> Iterator[None]:
    """On import, DoWhy has SymPy take over the display of every number and list. This import does not."""
    with backend("DoWhy", seed):
        if "dowhy" not in sys.modules:
            from unittest import mock

            with mock.patch("sympy.init_printing"):
                import dowhy  # noqa: F401
        yield
