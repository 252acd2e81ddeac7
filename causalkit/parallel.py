"""Repeated work, with a progress bar, wherever joblib is configured to run it."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")


def progress(steps: Iterable[T], label: str, total: int | None = None) -> Any:
    """`steps` with a bar that appears only once the work has taken two seconds, and then goes."""
    from tqdm import tqdm

    return tqdm(steps, desc=label, total=total, delay=2, leave=False)


def repeat(task: Callable[[np.random.Generator], T], times: int, seed: int, label: str) -> list[T]:
    """Run `task` with a generator of its own each time, so that it does not matter where it runs."""
    from joblib import Parallel, delayed

    generators = np.random.default_rng(seed).spawn(times)
    results = Parallel(return_as="generator")(delayed(task)(rng) for rng in generators)
    return list(progress(results, label, times))
