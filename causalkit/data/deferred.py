"""Rows that are not in memory: still in the engine of a lazy frame, or left out of a saved model."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from causalkit.data.dataset import Dataset
from causalkit.data.variable import Schema


@dataclass(frozen=True)
class Summary:
    """What routing and display ask of the rows. With it, a model takes the same route without them."""

    total: float
    incomplete: float
    gaps: Sequence[str]
    spans: Mapping[str, tuple[float, float]]
    fingerprint: str
    counted: bool = False
    clustered: bool = False
    intervened: Sequence[str] = ()

    @classmethod
    def of(cls, rows: Dataset) -> Summary:
        if isinstance(rows, Deferred):
            return replace(rows.summary, fingerprint=rows.fingerprint)
        return cls(
            rows.total,
            rows.incomplete,
            [name for name in rows.schema if rows.has_gaps(name)],
            {name: rows.span(name) for name, v in rows.schema.items() if v.type == "continuous"},
            rows.fingerprint,
            rows.counts is not None,
            rows.clusters is not None,
            list(rows.intervened),
        )


class Deferred(Dataset):
    """A `Dataset` that answers from its summary where it can, and otherwise has `fetch` get some columns.

    `select`, and so `complete` and `tally`, fetch only the columns that they name. Reading single rows
    fetches them all.
    """

    def __init__(self, schema: Schema, summary: Summary, fetch: Callable[[tuple[str, ...]], Dataset]) -> None:
        # Stands in for the frozen dataclass's own constructor.
        vars(self).update(schema=schema, summary=summary, fetch=fetch)

    summary: Summary
    fetch: Callable[[tuple[str, ...]], Dataset]

    @cached_property
    def whole(self) -> Dataset:
        return self.fetch(tuple(self.schema))

    @property
    def columns(self) -> Mapping[str, np.ndarray]:
        return _OnDemand(self.schema, lambda name: self.whole[name])

    @property
    def intervened(self) -> Mapping[str, np.ndarray]:
        return _OnDemand(self.summary.intervened, lambda name: self.whole.intervened[name])

    @property
    def counts(self) -> np.ndarray | None:
        return self.whole.counts if self.summary.counted else None

    @property
    def clusters(self) -> np.ndarray | None:
        return self.whole.clusters if self.clustered else None

    @property
    def clustered(self) -> bool:
        return self.summary.clustered

    @property
    def total(self) -> float:
        return self.summary.total

    @property
    def incomplete(self) -> float:
        return self.summary.incomplete

    @property
    def fingerprint(self) -> str:
        return self.summary.fingerprint

    def has_gaps(self, name: str) -> bool:
        return name in self.summary.gaps

    def span(self, name: str) -> tuple[float, float]:
        return self.summary.spans[name]

    def select(self, names: Iterable[str]) -> Dataset:
        return self.fetch(tuple(dict.fromkeys(names)))

    def take(self, rows: np.ndarray) -> Dataset:
        return self.whole.take(rows)

    def distinct(self) -> Dataset:
        return self.whole.distinct()

    def __repr__(self) -> str:
        return f"Deferred({self.total:,.0f} rows of {len(self.schema)} columns)"


@dataclass(frozen=True, eq=False)
class _OnDemand(Mapping[str, np.ndarray]):
    """A mapping whose keys cost nothing to read."""

    names: Any
    get_one: Callable[[str], np.ndarray]

    def __getitem__(self, name: str) -> np.ndarray:
        if name not in self.names:
            raise KeyError(name)
        return self.get_one(name)

    def __contains__(self, name: object) -> bool:
        return name in self.names

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __len__(self) -> int:
        return len(self.names)
