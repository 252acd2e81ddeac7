"""Contingency tables with axes (x, y, stratum)."""

import math
from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate, pairwise, starmap

import numpy as np

from causalkit.data import Dataset
from causalkit.dependence.outcome import Nodes, Triple
from causalkit.errors import DataError

MOST_CELLS = 20_000_000
MOST_PACKED = 128
"""Columns are counted together, in one pass over the rows, up to this many joint states."""


def joint_states(rows: Dataset, names: Nodes) -> tuple[np.ndarray, int]:
    """A code for each row's combination of these discrete columns, and how many codes there are."""
    codes: np.ndarray
    codes, size = np.zeros(len(rows), dtype=np.int32), 1
    most = max(len(rows), MOST_PACKED)
    for name in names:
        size *= rows.schema[name].size
        codes = codes if size < 2**31 else codes.astype(np.int64)
        codes *= rows.schema[name].size
        codes += rows[name]
        if size > most:
            seen, codes = np.unique(codes, return_inverse=True)
            size = len(seen)
    return codes.astype(np.intp), size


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
        if len(y) == 1 and rows.schema[y[0]].size <= MOST_PACKED:
            partners[x, given].add(y[0])
    sharing = {
        (x, given): ys
        for (x, given), ys in partners.items()
        if len(ys) > 2 and _cells(rows, (*x, *given)) * MOST_PACKED <= 2 * len(rows)
    }
    packs = [_Pack(rows, names) for names in _groups(rows, set().union(*sharing.values()))]
    found: dict[Triple, np.ndarray] = {}
    for (x, given), ys in sharing.items():
        width = _cells(rows, x)
        needed = [pack for pack in packs if not ys.isdisjoint(pack.spans)]
        for pack, table in zip(needed, _crossed(rows, (*x, *given), needed), strict=True):
            margins = (table @ pack.unpacking).reshape(width, -1, len(pack.unpacking.T)).swapaxes(1, 2)
            found.update({(x, (y,), given): margins[:, span] for y, span in pack.spans.items()})
    return [found[triple] if triple in found else stratified(rows, *triple) for triple in triples]


class _Pack:
    """Columns coded as one, and the 0/1 matrix that sums their joint counts into each one's own."""

    def __init__(self, rows: Dataset, names: Nodes) -> None:
        sizes = [rows.schema[name].size for name in names]
        codes, states = joint_states(rows, names)
        self.codes = codes.astype(np.uint8)
        self.totals = np.bincount(codes, minlength=MOST_PACKED)
        digits = np.unravel_index(np.arange(MOST_PACKED) % states, sizes)
        self.unpacking = np.hstack([np.eye(size)[digit] for size, digit in zip(sizes, digits, strict=True)])
        self.spans = dict(zip(names, starmap(slice, pairwise(accumulate(sizes, initial=0))), strict=True))


def _crossed(rows: Dataset, names: Nodes, packs: list[_Pack]) -> np.ndarray:
    """The counts, with axes (pack, the joint state of `names`, the pack's joint state)."""
    codes, size = joint_states(rows, names)
    # The rows of the commonest cell need no pass: they are what the others leave of the totals.
    # Fractional counts would leave rounding errors, where an empty cell must be exactly 0.
    commonest = np.bincount(codes[:: len(rows) // 500 + 1]).argmax() if rows.counts is None else size
    rest = np.flatnonzero(codes != commonest)
    codes, cells = codes.take(rest) * MOST_PACKED, size * MOST_PACKED
    counted = [np.bincount(codes + pack.codes.take(rest), rows.counts, cells) for pack in packs]
    tables = np.array(counted, dtype=float).reshape(len(packs), size, MOST_PACKED)
    if rows.counts is None:
        tables[:, commonest] = [pack.totals for pack in packs] - tables.sum(axis=1)
    return tables


def _cells(rows: Dataset, names: Nodes) -> int:
    return math.prod([rows.schema[name].size for name in names])


def _groups(rows: Dataset, names: set[str]) -> list[Nodes]:
    packs: list[Nodes] = []
    for name in filter(names.__contains__, rows.columns):
        if packs and _cells(rows, (*packs[-1], name)) <= MOST_PACKED:
            packs[-1] += (name,)
        else:
            packs.append((name,))
    return packs
