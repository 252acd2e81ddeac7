"""The one door to every backend."""

import contextlib
import io
import logging
import random
import warnings
from collections.abc import Iterator

import numpy as np

from causalkit_adapters.errors import BackendError, CausalKitError


@contextlib.contextmanager
def backend(name: str, seed: int | None = None) -> Iterator[None]:
    """Run a backend quietly, translate its errors, and put back the global state that it touches.

    Use it as a decorator or in a `with`, and import the backend inside it: imports warn and add
    warning filters too. `seed` fixes the global generators, for routines that take no seed.
    """
    python_state, numpy_state = random.getstate(), np.random.get_state()  # noqa: NPY002
    muted = logging.root.manager.disable
    try:
        logging.disable(logging.WARNING)
        if seed is not None:
            random.seed(seed)
            np.random.seed(seed)  # noqa: NPY002
        with warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(io.StringIO()):
            yield
    except CausalKitError:
        raise
    except Exception as error:
        # Pyro appends a table of tensor shapes, which means nothing to our users.
        message = str(error).split("Trace Shapes:")[0].strip()
        raise BackendError(f"{name} failed with {type(error).__name__}: {message}") from error
    finally:
        logging.disable(muted)
        random.setstate(python_state)
        np.random.set_state(numpy_state)  # noqa: NPY002
