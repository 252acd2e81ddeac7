"""The route through an identified formula and the counts of discrete rows."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from weakref import WeakKeyDictionary

import networkx as nx

from causalkit.answer import Answer, Refusal
from causalkit.data import Dataset
from causalkit.data.dataset import THIN_CELL
from causalkit.identification import Identification, bounds, evidence, identify_nodes
from causalkit.identification import partial as unidentified
from causalkit.identification.counts import Counts
from causalkit.identification.plugin import ANY_ROWS, PlugIn, allowed
from causalkit.names import listing
from causalkit.task import MOST_UNSEEN, Task, by_halves

MOST_CELLS = 2**22
"""The largest table of counts that is made."""

ROWS_A_CELL = 20
"""Further columns help to fill in empty cells for as long as the joint table stays this full."""

_LATEST: WeakKeyDictionary[Dataset, tuple[tuple[str, ...], Counts]] = WeakKeyDictionary()
"""The halves of a contrast and the rows of a batch read the same columns, which are counted once."""


def answer(task: Task, identification: Identification) -> Answer:
    """One question or one comparison, with an interval; or a "can't tell" if the data falls short."""
    return by_halves(partial(_single, found=identification), task)


def _single(task: Task, found: Identification) -> Answer:
    question = task.single
    _check_evidence(task)
    if ranged := [node for node in found.given if allowed(question, node).sum() > 1]:
        # Evidence that allows several states weighs them, so their own distribution is needed too.
        found = identify_nodes(task.model.graph, [*found.targets, *ranged], found.do, found.given)
    if found.formula is None:
        return unidentified.answer(task, found)
    blank = Answer(question=question, engine="formula", formula=lambda: found.formula, picture=found.picture)
    work = _plug_in(task, found)
    if isinstance(work, Refusal):
        return replace(blank, refusal=work, limits=bounds.natural(task, found.treatments))
    if not work.mass:
        raise evidence.impossible(question.conditions)

    unseen = work.share_on_fewer_than(ANY_ROWS)
    blank = _with_provenance(blank, task, work).noting(unseen=unseen)
    if unseen > MOST_UNSEEN:
        linear = found.strategy != "general" and question.given.keys().isdisjoint(found.targets)
        limits = (
            work.limits() if linear and question.asks != "mode" else bounds.natural(task, found.treatments)
        )
        return replace(blank, refusal=_no_overlap(work, unseen), limits=limits)
    if (thin := work.share_on_fewer_than(THIN_CELL)) > MOST_UNSEEN:
        blank = blank.noting(flags=[f"{thin:.0%} of the answer rests on strata of under {THIN_CELL} rows."])
    return replace(blank, estimate=work.estimate, replicates=partial(work.replicates, task.seed))


def _plug_in(task: Task, found: Identification) -> PlugIn | Refusal:
    """The formula on the model's counts, or why it cannot be counted."""
    assert found.formula is not None
    nodes = found.formula.nodes or task.single.outcomes
    if others := [node for node in nodes if not task.rows.schema[node].discrete]:
        return Refusal(
            "method",
            f"The question is identified, but its formula is worked out from counts, and {listing(others)} "
            "is not discrete. Cut it into bins, or give the evidence a single value.",
        )
    work = PlugIn(task.single, found.formula, found.targets, _counts(task, nodes))
    if work.width > MOST_CELLS:
        return Refusal(
            "data",
            f"The question is identified, but its formula needs a table of {work.width:,} counts, far more "
            "than the rows can fill. Merging states, or a sparser graph, would help.",
        )
    return work


def _counts(task: Task, nodes: Sequence[str]) -> Counts:
    rows = task.rows
    columns = task.model.graph.ordered(nodes)
    if not rows.present(nodes).all():
        columns = task.model.graph.ordered([*nodes, *_auxiliaries(task, nodes)])
    if rows not in _LATEST or _LATEST[rows][0] != columns:
        _LATEST[rows] = columns, Counts.of(rows.select(columns))
    return _LATEST[rows][1]


def _auxiliaries(task: Task, nodes: Sequence[str]) -> list[str]:
    """Other discrete columns, on which it may depend whether a cell is empty; the nearest in the graph first."""
    graph, schema = task.model.graph, task.rows.schema
    skeleton = nx.Graph((a, b) for a, _, b in graph.edges)
    skeleton.add_nodes_from(graph.nodes)
    distance = nx.multi_source_dijkstra_path_length(skeleton, nodes)
    others = [node for node in graph.observed if node not in nodes and schema[node].discrete]
    chosen, cells = [], math.prod(schema[node].size for node in nodes)
    for node in sorted(others, key=lambda node: distance.get(node, math.inf)):
        if cells * schema[node].size <= min(task.rows.total / ROWS_A_CELL, 2**12):
            chosen.append(node)
            cells *= schema[node].size
    return chosen


def _check_evidence(task: Task) -> None:
    """Raise if the evidence has probability zero after the intervention."""
    question, rows = task.single, task.rows
    if not question.given or rows.weights @ evidence.surely(rows, {**question.given, **question.do}):
        if all(allowed(question, node).any() for node in question.conditions):
            return
        raise evidence.impossible(question.conditions)
    evidence.check(task)
    before, after = evidence.timed(task)
    if after:
        chance = replace(question, asks="distribution", targets=tuple(after), event={}, given=question.given)
        found = identify_nodes(task.model.graph, after, question.treatments, before)
        if found.identified and all(allowed(question, node).sum() == 1 for node in found.given):
            work = _plug_in(task.asking(chance), found)
            if isinstance(work, PlugIn) and not work.mass:
                raise evidence.impossible(question.conditions)


def _with_provenance(blank: Answer, task: Task, work: PlugIn) -> Answer:
    used, total = work.counts.rows, task.rows.total
    assumptions, flags, diagnostics = [], [], {"rows_used": round(used.total)}
    if incomplete := round(float(used.weights @ ~used.present(used.columns))):
        diagnostics["incomplete_rows"] = incomplete
    if incomplete or round(total - used.total):
        assumptions.append(f"Cells are empty at random, given what the row shows of {listing(used.columns)}.")
    if left_out := round(total - used.total):
        flags.append(
            f"{left_out:,} of {total:,.0f} rows were left out, as they lack most of {listing(used.columns)}."
        )
    return blank.noting(assumptions=assumptions, flags=flags, **diagnostics)


def _no_overlap(work: PlugIn, unseen: float) -> Refusal:
    empty = [term for term in work.formula.terms if not work.rows_in(term).all()]
    nodes = dict.fromkeys(node for term in empty for node in term.given or term.targets) or work.formula.nodes
    return Refusal(
        "data",
        f"The question is identified, but the data lacks overlap: {unseen:.0%} of the answer rests on "
        f"values of {listing(nodes)} that no row shows together. Rows with those values would settle it.",
    )
