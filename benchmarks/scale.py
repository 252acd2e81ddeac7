"""Fitting tables on a Parquet file that is never loaded. `python -m benchmarks.scale [ROWS]`"""

import multiprocessing
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pandas as pd
import polars
import pyarrow as pa
import pyarrow.parquet as pq

import causalkit as ck
from benchmarks.harness import report, seconds

ROWS, SLICE = 50_000_000, 1_000_000
STATES = ("none", "low", "medium", "high")
NODES = [f"x{number}" for number in range(10)]
GRAPH = ck.Graph([(a, b) for gap in (1, 3) for a, b in zip(NODES, NODES[gap:], strict=False)])
GOAL = 2 * 10**9


def truth() -> ck.Model:
    rng, kernels = np.random.default_rng(0), {}
    for node in NODES:
        parents = GRAPH.parents(node)
        table = rng.dirichlet(np.full(len(STATES), 2), (len(STATES),) * len(parents))
        kernels[node] = ck.Table(table, states=STATES, parents=parents)
    return ck.Model(GRAPH, kernels)


def write(folder: Path, rows: int) -> None:
    """One file for each slice, with text columns. Each is stored as a dictionary, as Parquet does anyway."""
    model = truth()
    for part in range(rows // SLICE):
        table = pa.Table.from_pandas(model.sample(SLICE, seed=part))
        pq.write_table(table, folder / f"{part:03}.parquet", store_schema=False)


def scan(engine: str, files: str) -> Any:
    return duckdb.read_parquet(files) if engine == "DuckDB" else polars.scan_parquet(files)


def gap(one: ck.Model, other: ck.Model) -> float:
    tables = ((one.kernels[node].to_frame(), other.kernels[node].to_frame()) for node in NODES)
    return max(float((a - b).abs().to_numpy().max()) for a, b in tables)


def measure(engine: str, folder: Path) -> dict[str, str]:
    """Runs in a process of its own, so that the peak memory is this fit's."""
    start = time.perf_counter()
    model = ck.Model(GRAPH).fit(scan(engine, str(folder / "*.parquet")))
    duration = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    first = str(folder / "000.parquet")
    if gap(*(ck.Model(GRAPH).fit(data) for data in (scan(engine, first), pd.read_parquet(first)))):
        raise AssertionError(f"{engine} and pandas give different tables on a slice")
    return {
        "Engine": engine,
        "Rows": f"{model.rows.total:,.0f}",
        "Fit": seconds(duration),
        "Peak memory": f"{peak / 10**6:,.0f} MB",
        "Goal": "under 2 GB" + ("" if peak < GOAL else " (missed)"),
        "Largest error in a table": f"{gap(model, truth()):.4f}",
    }


def main(rows: int = ROWS) -> None:
    spawn = multiprocessing.get_context("spawn")
    with tempfile.TemporaryDirectory() as name, ProcessPoolExecutor(1, spawn, max_tasks_per_child=1) as pool:
        pool.submit(write, folder := Path(name), rows).result()
        results = [pool.submit(measure, engine, folder).result() for engine in ("DuckDB", "Polars")]
    method = (
        f"A network of {len(NODES)} text columns is fitted on Parquet files of its own samples, through a "
        "lazy frame, in a fresh process whose peak resident memory is reported. On a slice of "
        f"{SLICE:,} rows, each engine's tables equal those fitted in memory exactly."
    )
    report("Past memory", method, results)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
