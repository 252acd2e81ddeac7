"""Contingency tables with axes (x, y, stratum)."""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from causalkit.data import Dataset
from causalkit.dependence.outcome import Nodes, Triple
from causalkit.errors import DataError

MOST_CELLS = 20_000_000
MOST_PACKED = 128
"""Columns are counted together, in one pass over the rows, up to this many joint states."""


def joint_states(rows: Dataset, names: Nodes) -> tuple[np.ndarray, int]:
    """A code for each row's combination of these discrete columns, and how many codes there are."""
    codes, size = np.zeros(len(rows), dtype=np.intp), 1
    for name in names:
        codes *= rows.schema[name].size
        codes += rows[name]
        size *= rows.schema[name].size
        if size > max(len(rows), MOST_PACKED):
            seen, codes = np.unique(codes, return_inverse=True)
            size = len(seen)
    return codes, size


def stratified(rows: Dataset, x: Nodes, y: Nodes, given: Nodes) -> np.ndarray:
    """The table of one test, on rows with no empty cell."""
    shape = [_cells(rows, names) for names in (x, y, given)]
    if math.prod(shape) <= min(4 * len(rows), MOST_CELLS):
        cells = np.zeros(len(rows), dtype=np.int32)
        for name in (*x, *y, *given):
            cells *= rows.schema[name].size
            cells += rows[name]
    else:
        codes, shape = map(list, zip(*(joint_states(rows, names) for names in (x, y, given)), strict=True))
        if math.prod(shape) > MOST_CELLS:
            widest = max((*x, *y, *given), key=lambda name: rows.schema[name].size)
            raise DataError(
                f"{widest} has {rows.schema[widest].size} states, which makes too large a table. "
                "Merge some of them, or use test='mixed'."
            )
        cells = np.ravel_multi_index(codes, shape)
    return np.bincount(cells, rows.counts, math.prod(shape)).reshape(shape)


def stratified_together(rows: Dataset, triples: Sequence[Triple]) -> list[np.ndarray]:
    """The tables of many tests. Those that differ only in a single `y` share their passes over the rows."""
    partners = defaultdict(set)
    for x, y, given in triples:
        if len(y) == 1 and _cells(rows, (*x, *given)) * max(_cells(rows, y), MOST_PACKED) <= len(rows):
            partners[x, given].add(y[0])
    partners = {pair: ys for pair, ys in partners.items() if len(ys) > 2}
    wanted = set().union(*partners.values())
    packs = {
        pack: joint_states(rows, pack) for pack in _packs(rows, [n for n in rows.columns if n in wanted])
    }
    found: dict[Triple, np.ndarray] = {}
    for (x, given), ys in partners.items():
        codes, size = joint_states(rows, (*x, *given))
        for pack, (packed, states) in packs.items():
            if not ys.isdisjoint(pack):
                table = np.bincount(packed * size + codes, rows.counts, states * size)
                for y in pack:
                    table = table.reshape(rows.schema[y].size, -1)
                    if y in ys:
                        margin = table.reshape(len(table), -1, size).sum(axis=1)
                        found[x, (y,), given] = margin.reshape(len(table), _cells(rows, x), -1).swapaxes(0, 1)
                    table = table.sum(axis=0)
    return [found[triple] if triple in found else stratified(rows, *triple) for triple in triples]


def _cells(rows: Dataset, names: Nodes) -> int:
    return math.prod([rows.schema[name].size for name in names])


def _packs(rows: Dataset, names: Sequence[str]) -> list[Nodes]:
    packs: list[Nodes] = []
    for name in names:
        if packs and _cells(rows, (*packs[-1], name)) <= MOST_PACKED:
            packs[-1] += (name,)
        else:
            packs.append((name,))
    return packs
