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
from causalkit.identification.treated import among_takers, as_seen, not_shown
from causalkit.names import listing
from causalkit.task import MOST_UNSEEN, Task, by_halves

MOST_CELLS = 2**22
"""The largest table of counts that is made."""

MOST_JOINT_CELLS, ROWS_A_CELL = 2**12, 20
"""Further columns are counted while their joint table stays this small and, if it has gaps, this full."""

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
    if question.factual:
        found = among_takers(found) if len(found.do) == 1 else not_shown(found)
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
    question, copies = task.single, {as_seen(found.graph, node): node for node in task.single.factual}
    nodes = dict.fromkeys(
        copies.get(node, node) for node in (*copies, *found.formula.nodes, *question.outcomes)
    )
    if others := [node for node in nodes if not task.rows.schema[node].discrete]:
        return Refusal(
            "method",
            f"The question is identified, but its formula is worked out from counts, and {listing(others)} "
            "is not discrete. Cut it into bins, or give the evidence a single value.",
        )
    counts = _counts(task, list(nodes))
    for name, node in copies.items():
        counts = counts.with_copy(node, name)
        question = replace(question, schema={**question.schema, name: question.schema[node]})
        question = replace(question, given={**question.given, name: question.factual[node]})
    work = PlugIn(question, found.formula, found.targets, counts)
    if work.width > MOST_CELLS:
        return Refusal(
            "data",
            f"The question is identified, but its formula needs a table of {work.width:,} counts, far more "
            "than the rows can fill. Merging states, or a sparser graph, would help.",
        )
    return work


def _counts(task: Task, nodes: Sequence[str]) -> Counts:
    rows, columns = task.rows, task.model.graph.ordered([*nodes, *_companions(task, nodes)])
    if rows not in _LATEST or _LATEST[rows][0] != columns:
        _LATEST[rows] = columns, Counts.of(rows.select(columns))
    return _LATEST[rows][1]


def _companions(task: Task, nodes: Sequence[str]) -> list[str]:
    """Other discrete columns to count along with `nodes`, the nearest in the graph first.

    They may explain why a cell is empty, and they let different questions share their redrawn rows.
    """
    graph, rows = task.model.graph, task.rows
    others = [node for node in graph.observed if node not in nodes and rows.schema[node].discrete]
    if rows.present(nodes).all():
        others, room = [node for node in others if rows.present([node]).all()], MOST_JOINT_CELLS
    else:
        room = min(MOST_JOINT_CELLS, int(rows.total / ROWS_A_CELL))
    skeleton = nx.Graph((a, b) for a, _, b in graph.edges)
    skeleton.add_nodes_from(nodes)
    distance = nx.multi_source_dijkstra_path_length(skeleton, nodes)
    chosen, cells = [], math.prod(rows.schema[node].size for node in nodes)
    for node in sorted(others, key=lambda node: distance.get(node, math.inf)):
        if cells * rows.schema[node].size <= room:
            chosen.append(node)
            cells *= rows.schema[node].size
    return chosen


def _check_evidence(task: Task) -> None:
    """Raise if the evidence has probability zero after the intervention."""
    question, rows = task.single, task.rows
    if not all(allowed(question, node).any() for node in question.conditions):
        raise evidence.impossible(question.conditions)
    evidence.check(task)
    before, after = evidence.timed(task)
    if not after or rows.weights @ evidence.surely(rows, {**before, **after, **question.do}):
        return
    found = identify_nodes(task.model.graph, after, question.treatments, before)
    if found.identified and all(allowed(question, node).sum() == 1 for node in found.given):
        work = _plug_in(task.asking(replace(question, asks="distribution", targets=tuple(after))), found)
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
