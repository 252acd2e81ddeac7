"""The one progress bar."""

from collections.abc import Iterable
from typing import Any

DELAY = 2
"""Seconds of work before it appears."""


def progress(steps: Iterable[Any] | None, label: str, total: int | None = None) -> Any:
    """`steps` with a bar that appears only once the work has taken a while, and then goes."""
    from tqdm import tqdm

    return tqdm(steps, desc=label, total=total, delay=DELAY, mininterval=DELAY / 2, leave=False)
