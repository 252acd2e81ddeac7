"""From a table to a graph."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np

from causalkit.data import Dataset, read
from causalkit.dependence.question import check_fraction
from causalkit.dependence.testers import refuse_equivalence
from causalkit.discovery import ranks, screening
from causalkit.discovery.constraints import constraint_search
from causalkit.discovery.evidence import Evidence, Test
from causalkit.discovery.knowledge import Knowledge, knowledge
from causalkit.discovery.result import Discovered, discovered
from causalkit.discovery.score_search import lingam, score_search
from causalkit.discovery.scores import LocalScore
from causalkit.errors import DataError, QueryError
from causalkit.graph.marks import Marks
from causalkit.names import Names, choose, listing
from causalkit.seeds import as_seed

_KNOWLEDGE = ("required", "forbidden", "tiers", "intervened")
METHODS = {
    "pc": ("PC", ("test", "depth", *_KNOWLEDGE)),
    "fci": ("FCI", ("test", "depth", *_KNOWLEDGE)),
    "ges": ("GES", ("score", "penalty")),
    "boss": ("BOSS", ("score", "penalty", *_KNOWLEDGE)),
    "lingam": ("DirectLiNGAM", ()),
    "hill-climb": ("hill climbing", ("score", "penalty", *_KNOWLEDGE)),
}
"""Each method's name in print, and the options that it takes."""

ALPHA = 0.05
FEW_ROWS = 30
BOSS_PENALTY = 4
"""causal-learn's default for continuous columns, as a multiple of BIC's own penalty."""


def discover(
    data: Any,
    method: str = "pc",
    *,
    test: Test = None,
    alpha: float = ALPHA,
    depth: int | None = None,
    score: str | None = None,
    penalty: float | None = None,
    required: Any = (),
    forbidden: Any = (),
    tiers: Iterable[Names] = (),
    intervened: Any = (),
    types: Mapping[str, str] | None = None,
    counts: Any = None,
    seed: int = 0,
) -> Discovered:
    """Search the data for a graph, with an arrow only where the method can justify one.

    `"pc"` and `"fci"` run tests of independence at the level `alpha`, on sets of at most `depth` nodes;
    FCI allows for hidden causes and gives a PAG. `"ges"`, `"boss"` and `"hill-climb"` maximise a `score`,
    and `"lingam"` reads directions from noise that is not Gaussian.

    `required` and `forbidden` are (cause, effect) pairs, and `tiers` are groups of columns, earliest
    first. `intervened` maps a node to a true/false column that says in which rows an experiment set it.
    See Spirtes, Glymour and Scheines (2000).

    >>> from causalkit import datasets
    >>> discover(datasets.load("college_plans")).parents("cp")
    ('ses', 'iq', 'pe')
    """
    rows = read(data, types=types, counts=counts, intervened=intervened)
    options = {"test": test, "depth": depth, "score": score, "penalty": penalty}
    plan = prepare(rows, method, set(types or ()), seed, required, forbidden, tiers, **options)
    return next(plan.run(rows, [alpha]))


@dataclass(frozen=True)
class Plan:
    """A checked search that can run on the rows, or on any part of them."""

    method: str
    known: Knowledge
    columns: list[str]
    notes: list[str]
    seed: int
    test: Test = None
    depth: int | None = None
    score: str | None = None
    penalty: float | None = None

    def run(self, rows: Dataset, levels: Sequence[float]) -> Iterator[Discovered]:
        """The graph at each significance level. The levels share their tests."""
        nodes, name = tuple(rows.columns), METHODS[self.method][0]
        rows = _distinct(rows.occurring().select(self.columns))
        notes = self.notes
        if self.method != "lingam" and not (self.test or self.score) and (ranked := ranks.straightened(rows)):
            rows, notes = ranked, [*notes, ranks.NOTE]
        evidence = Evidence(rows, self.test, self.seed)
        for alpha in levels:
            check_fraction("alpha", alpha)
            if self.method in ("pc", "fci"):
                marks, more = constraint_search(
                    evidence, self.known, alpha, self.depth, hidden=self.method == "fci"
                )
                yield discovered(marks, nodes, f"{name} at alpha = {alpha:g}", notes + more)
            elif self.method == "lingam":
                marks, more = self._lingam(rows, alpha)
                yield discovered(marks, nodes, name, notes + more, is_dag=not more)
            else:
                marks = score_search(self.method, self._score(rows), self.known, self.seed)
                unused = f"{name} runs no tests, so alpha= had no effect. Use penalty= instead."
                yield discovered(marks, nodes, name, notes if alpha == ALPHA else [*notes, unused])

    def _score(self, rows: Dataset) -> LocalScore:
        continuous = not any(variable.discrete for variable in rows.schema.values())
        penalty = self.penalty or (BOSS_PENALTY if continuous and self.method == "boss" else 1)
        return LocalScore(rows, self.score or "bic", penalty)

    def _lingam(self, rows: Dataset, alpha: float) -> tuple[Marks, list[str]]:
        """An edge between two nodes with Gaussian noise fits as well either way (Hoyer et al. 2008)."""
        edges, gaussian = lingam(rows, alpha)
        sure = [edge for edge in edges if not set(edge) <= set(gaussian)]
        if sure == edges:
            return Marks.of([(a, "->", b) for a, b in edges], hidden=False), []
        note = f"The noise of {listing(gaussian)} looks Gaussian, so BOSS searched for the edges among those."
        return score_search("boss", self._score(rows), Knowledge(frozenset(sure)), self.seed), [note]


def prepare(
    rows: Dataset,
    method: str,
    typed: set[str],
    seed: int,
    required: Any = (),
    forbidden: Any = (),
    tiers: Iterable[Names] = (),
    **options: Any,
) -> Plan:
    """Check the options and the columns. `options` are the fields of `Plan` that tune the search."""
    choose("method", method, METHODS, QueryError)
    rows = rows.occurring()
    randomised = [name for name, mask in rows.intervened.items() if mask.all()]
    known = knowledge(tuple(rows.columns), required, forbidden, tiers, randomised)
    facts = zip(_KNOWLEDGE, (known.required, known.forbidden, known.tier, rows.intervened), strict=True)
    options = {name: value for name, value in options.items() if value is not None}
    _check_options(method, options | {name: value for name, value in facts if value})

    columns, notes = screening.screen(rows, typed)
    if stuck := sorted({node for edge in known.required for node in edge}.difference(columns)):
        raise DataError(f"required= names {listing(stuck)}, which never varies. Drop its edges.")
    if method not in ("pc", "fci"):
        advice = "Drop those rows, or use 'pc' or 'fci'."
        screening.refuse_missing(rows.select(columns), f"method={method!r}", advice)
    for note in notes:
        warnings.warn(note, stacklevel=3)
    if rows.total < FEW_ROWS and not callable(options.get("test")):
        notes.append(f"With {rows.total:g} rows, an edge may be missing or present by mere chance.")
    # Ties fall to the names of the columns, so that their order cannot matter.
    return Plan(method, known, sorted(columns), notes, as_seed(seed), **options)


def _check_options(method: str, given: dict[str, Any]) -> None:
    for option in given:
        choose("option", option, [*METHODS["pc"][1], *METHODS["ges"][1]], QueryError)
        if option not in METHODS[method][1]:
            others = [repr(name) for name, (_, options) in METHODS.items() if option in options]
            raise QueryError(f"method={method!r} cannot use {option}=. These methods can: {listing(others)}.")
    refuse_equivalence(given.get("test"))
    depth, penalty = given.get("depth", 0), given.get("penalty", 1)
    if not isinstance(depth, Integral) or depth < 0:
        raise QueryError(f"depth= is the size of the largest separating set, 0 or more, not {depth!r}.")
    if not isinstance(penalty, Real) or not 0 < float(penalty) < np.inf:
        raise QueryError(f"penalty= multiplies that of BIC, so it is a positive number, not {penalty!r}.")
    if "penalty" in given and given.get("score") == "bdeu":
        raise QueryError("BDeu has no penalty to scale. Leave out penalty=, or use score='bic'.")


def _distinct(rows: Dataset) -> Dataset:
    """Each distinct row of a discrete table once, with its count, where that saves work."""
    if not all(variable.discrete for variable in rows.schema.values()):
        return rows
    distinct = rows.distinct()
    return rows if 3 * len(distinct) > 2 * len(rows) else distinct
