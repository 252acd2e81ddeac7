"""Run by test_limits.py: inputs past each limit, in a process with little memory to spare."""

import gzip
import io
import json
import sys
import zipfile
from pathlib import Path

import duckdb
import numpy as np

import causalkit as ck
from tests.storage.examples import forge, members

SPARE = 700 * 10**6


def zip_bomb(path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as file:
        file.writestr("model.json", b"[" + b"[]," * 20_000_000 + b"[]]")
    return ck.load(path)


def huge_archive(path):
    with zipfile.ZipFile(path, "w") as file:
        file.writestr("arrays/0.npy", b"")
        file.infolist()[0].file_size = 10**10
    return ck.load(path)


def huge_array(path):
    ck.Model("x", {"x": ck.Table([0.5, 0.5])}).save(path)
    np.lib.format.write_array_header_1_0(
        header := io.BytesIO(), {"descr": "<f8", "fortran_order": False, "shape": (10**11,)}
    )
    forge(path, members(path) | {"arrays/0.npy": header.getvalue()})
    return ck.load(path)


def deep_json(path):
    forge(path, {"model.json": b"[" * 1_000_000})
    return ck.load(path)


def gzip_bomb(path):
    path.with_suffix(".bif.gz").write_bytes(gzip.compress(b" " * 10**7, 1) * 300)
    return ck.load(path.with_suffix(".bif.gz"))


def wide_network(path):
    names = [f"x{number}" for number in range(31)]
    text = "".join(f"variable {name} {{\n type discrete [ 2 ] {{ a, b }};\n}}\n" for name in names)
    path.with_suffix(".bif").write_text(f"{text}probability ( x0 | {', '.join(names[1:])} ) {{\n}}\n")
    return ck.load(path.with_suffix(".bif"))


def huge_table(path):
    with path.with_suffix(".csv").open("wb") as file:
        file.truncate(3 * 10**9)  # A hole, which takes no room on the disk.
    return ck.read_table(path.with_suffix(".csv"))


def wide_table(_):
    graph = ck.Graph([(f"x{number}", "y") for number in range(40)])
    return ck.Model(graph, {"y": ck.Table()}).fit(dict.fromkeys(graph.nodes, (0, 1)))


def wide_answer(_):
    coins = {f"x{number}": ck.Table([0.5, 0.5]) for number in range(40)}
    return ck.Model(ck.Graph(nodes=coins), coins).query(ck.Query(list(coins)), engine="einsum")


CASES = {
    "nodes": lambda _: ck.Graph(nodes=map(str, range(50_001))),
    "graph text": lambda _: ck.Graph("a -> b; " * 10**6),
    "graph nesting": lambda _: ck.Graph("digraph " + "{" * 10**4 + "}" * 10**4),
    "query length": lambda _: ck.parse("P(" + "x, " * 10**6 + "y)"),
    "query nesting": lambda _: ck.parse("E[" + "y[x=" * 5000 + "1" + "]" * 5001),
    "states": lambda _: ck.Model("x", types={"x": "discrete"}).fit({"x": np.arange(100_001)}),
    "table cells": wide_table,
    "answer cells": wide_answer,
    "lazy rows": lambda _: ck.Model("x").fit(ENGINE.sql("select range / 7 as x from range(100000001)")),
    "table file": huge_table,
    "unpacked JSON": zip_bomb,
    "unpacked file": huge_archive,
    "array header": huge_array,
    "JSON nesting": deep_json,
    "network text": gzip_bomb,
    "network table": wide_network,
}

if __name__ == "__main__":
    import resource

    ENGINE = duckdb.connect(config={"threads": 1})
    ck.Model("x").fit(ENGINE.sql("select 1 as x"))  # Libraries reserve address space when first used.
    in_use = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (in_use + SPARE,) * 2)
    messages = {}
    for case, attempt in CASES.items():
        try:
            attempt(Path(sys.argv[1], "model.ck"))
        except ck.CausalKitError as error:
            messages[case] = str(error)
    print(json.dumps(messages))
