"""Repeated work, with a progress bar, wherever joblib is configured to run it."""

import threading
from collections.abc import Callable
from typing import TypeVar

import numpy as np

from causalkit_adapters.progress import progress

T = TypeVar("T")

_ONE_AT_A_TIME = threading.RLock()


def repeat(task: Callable[[np.random.Generator], T], times: int, seed: int, label: str) -> list[T]:
    """Run `task` with a generator of its own each time, so that it does not matter where it runs.

    It runs serially unless `joblib.parallel_config` says otherwise. An interrupt cancels what is left.
    """
    from joblib import Parallel, delayed

    generators = np.random.default_rng(seed).spawn(times)
    results = Parallel(return_as="generator")(delayed(_alone)(task, rng) for rng in generators)
    return list(progress(results, label, times))


def _alone(task: Callable[[np.random.Generator], T], rng: np.random.Generator) -> T:
    """Some backends draw from their process's global generator, so threads must take turns to repeat."""
    from joblib import parallel_config

    with _ONE_AT_A_TIME, parallel_config(backend="sequential"):
        return task(rng)
