"""GES, BOSS, hill climbing and LiNGAM: graphs that fit the data best."""

import numpy as np

from causalkit.data import Dataset
from causalkit.discovery.experiments import regimes
from causalkit.discovery.knowledge import Cause, Knowledge
from causalkit.discovery.scores import LocalScore
from causalkit.errors import DataError
from causalkit.graph import equivalence, orientation
from causalkit.graph.marks import Arrow, Marks
from causalkit.names import listing
from causalkit_adapters.causal_learn import CausalLearnAdapter
from causalkit_adapters.pgmpy import PgmpyAdapter

FEWEST_FOR_LINGAM = 20
MOST_FOR_LINGAM = 5_000_000


def score_search(method: str, score: LocalScore, known: Knowledge, seed: int) -> Marks:
    """The pattern of the best DAG that the method finds, with the arrows that are known or were tested."""
    names = tuple(score.rows.columns)
    if method == "ges":
        edges = [(names[a], mark, names[b]) for a, mark, b in CausalLearnAdapter.ges(len(names), score)]
        return Marks.of(edges, names, hidden=False)
    position = {name: index for index, name in enumerate(names)}
    required = {(position[a], position[b]) for a, b in known.required}
    forbidden = {(position[a], position[b]) for a in names for b in names if a != b and known.forbids(a, b)}
    if method == "boss":
        shuffles = np.random.default_rng(seed).permuted([range(len(names))] * _starts(len(names)), axis=1)
        starts = [[position[name] for name in known.order([names[i] for i in order])] for order in shuffles]
        found = CausalLearnAdapter.boss(starts, score, required, forbidden, seed)
    else:
        found = PgmpyAdapter.hill_climb(len(names), score, required, forbidden)
    return _pattern([(names[a], names[b]) for a, b in found], score.rows, known)


def _starts(columns: int) -> int:
    """One start can end at a local optimum even on four columns. More are tried where they are cheap."""
    return min(10, max(1, 150 // columns))


def _pattern(dag: list[Cause], rows: Dataset, known: Knowledge) -> Marks:
    """An experiment that sets just one end of an edge tells its direction (Hauser and Bühlmann 2012)."""
    marks = equivalence.pattern(Marks.of([(a, "->", b) for a, b in dag], rows.columns, hidden=False))
    experiments = regimes(rows)
    tested = [Arrow(a, b) for a, b in dag if any((a in targets) != (b in targets) for targets in experiments)]
    orientation.propagate(marks, orientation.apply(marks, known.arrows(marks) + tested))
    return marks


def lingam(rows: Dataset, alpha: float) -> tuple[list[Cause], list[str]]:
    """DirectLiNGAM's edges, and the columns whose noise cannot be told from Gaussian."""
    from scipy.stats import normaltest

    names = tuple(rows.columns)
    if discrete := [name for name in names if rows.schema[name].discrete]:
        raise DataError(
            f"LiNGAM needs continuous columns, and not so {listing(discrete)}. Use method='boss'."
        )
    each, fewest = rows.expanded(MOST_FOR_LINGAM), max(FEWEST_FOR_LINGAM, len(names) + 2)
    if each is None or not fewest <= len(each) <= MOST_FOR_LINGAM:
        raise DataError(
            f"LiNGAM needs from {FEWEST_FOR_LINGAM} to {MOST_FOR_LINGAM:,} rows, more rows than columns, and "
            "whole numbers in counts=. Use method='boss'."
        )
    values = np.column_stack(list(each.columns.values()))
    values = (values - values.mean(axis=0)) / values.std(axis=0)
    effects = CausalLearnAdapter.lingam(values)
    p_values = normaltest(values - values @ effects).pvalue
    gaussian = [
        name for name, p_value in zip(names, p_values, strict=True) if p_value > alpha / len(names) / 10
    ]
    return [(names[a], names[b]) for a, b in np.argwhere(effects)], gaussian
