"""Timing and reporting for every benchmark."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
"""Public networks and tables. A benchmark that needs one leaves its row out when they are absent."""


def timed(work: Callable[[], Any], repeats: int = 3, budget: float = 2.0) -> tuple[float, Any]:
    """The best wall-clock time of `repeats` runs, or of as many as fit in `budget`, and the result."""
    times: list[float] = []
    while len(times) < repeats and sum(times) < budget:
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return min(times), result


def race(
    work: str,
    ours: Callable[[], Any],
    peer: str,
    theirs: Callable[[], Any],
    *,
    agree: Callable[[Any, Any], bool],
    goal: float = 2,
    repeats: int = 3,
) -> dict[str, str]:
    """Time causalkit beside a peer, check that their answers agree, and return a row of the report."""
    our_time, our_answer = timed(ours, repeats)
    their_time, their_answer = timed(theirs, repeats)
    if not agree(our_answer, their_answer):
        raise AssertionError(f"{work}: causalkit gave {our_answer}, {peer} gave {their_answer}")
    ratio = their_time / our_time
    return {
        "Work": work,
        "causalkit": seconds(our_time),
        "Peer": f"{peer}: {seconds(their_time)}",
        "Speed-up": f"{ratio:,.1f}x",
        "Goal": f"{goal:g}x" + ("" if ratio >= goal else " (missed)"),
    }


def seconds(duration: float) -> str:
    return f"{duration:.3g} s" if duration >= 1 else f"{duration * 1000:.3g} ms"


def report(title: str, method: str, rows: list[dict[str, Any]]) -> None:
    """Print one section of docs/performance.md."""
    table = pd.DataFrame(rows).fillna("").astype(str)
    lines = [table.columns, ["---"] * table.shape[1], *table.to_numpy()]
    cells = ("| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |" for line in lines)
    print(f"### {title}\n\n{method}\n", *cells, "", sep="\n", flush=True)
