"""The route for a question that is not identified: why not, and what can still be said."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace
from itertools import islice

import numpy as np
import pandas as pd

from causalkit.answer import Answer, Refusal
from causalkit.identification import balke_pearl, bounds, evidence, patterns
from causalkit.identification.result import Identification
from causalkit.names import listing
from causalkit.query import readout
from causalkit.task import Task, by_halves
from causalkit_adapters.progress import progress

MOST_ORIENTATIONS = 256
MOST_INSTRUMENTS = 4


def answer(task: Task, identification: Identification) -> Answer:
    """The "can't tell" for one question or one comparison, with bounds where there are any."""
    found, reason = identification, str(identification.reason)
    if found.instruments:
        reason += (
            f" The graph offers {listing(found.instruments, most=3)} as an instrument: "
            'method="iv" gives an estimate under further assumptions.'
        )
    refused = Answer(
        question=task.question, engine="", refusal=Refusal("graph", reason), picture=found.picture
    )
    if found.open_edges and (refused := _with_possible_effects(refused, task, found)).limits:
        return refused
    limits = by_halves(lambda half: _natural(half, found), task).limits
    if limits is None:
        return refused
    refused = replace(refused, engine="natural bounds", limits=limits).noting(
        assumptions=[bounds.OF_SAMPLE],
        rows_used=round(task.rows.total),
    )
    return _sharpened(refused, task, found)


def _natural(task: Task, found: Identification) -> Answer:
    evidence.check(task)
    return Answer(question=task.question, engine="", limits=bounds.natural(task, found.treatments))


def _with_possible_effects(refused: Answer, task: Task, found: Identification) -> Answer:
    """IDA: the answer under each orientation that matters (Maathuis, Kalisch and Bühlmann 2009)."""
    from causalkit import router

    parts = patterns.orientations(found.graph, found.do, found.targets + found.given)
    few = list(islice(parts, MOST_ORIENTATIONS + 1))
    if len(few) > MOST_ORIENTATIONS:
        return refused.noting(
            flags=[f"There are over {MOST_ORIENTATIONS} possible effects, too many to list."]
        )
    answers = {
        "; ".join(f"{a} -> {b}" for a, b in arrows): router.answer(
            replace(task, model=task.model.evolved(graph=part))
        )
        for arrows, part in progress(few, "Possible effects")
    }
    if not answers or task.single.asks == "mode":
        return refused
    values = [readout.labelled(task.single, part.filled(part.estimate), None) for part in answers.values()]
    table = pd.DataFrame([pd.Series({"value": v}) if isinstance(v, float) else v for v in values])
    ranges = [part.limits if part.estimate is None else (part.estimate,) * 2 for part in answers.values()]
    limits = None
    if all(ranges):
        ends = np.array(ranges)
        limits = ends.min(axis=(0, 1)), ends.max(axis=(0, 1))
    return replace(refused, engine="IDA", limits=limits).noting(
        assumptions=[line for part in answers.values() for line in part.assumptions],
        flags=[
            f"If {arrows}: {line}"
            for arrows, part in answers.items()
            for line in (*part.flags, part.reason)
            if line
        ],
        possible_effects=table.set_axis(pd.Index(answers, name="if")),
    )


def _sharpened(refused: Answer, task: Task, found: Identification) -> Answer:
    """The answer with its bounds narrowed by each group of discrete instruments with the same conditions."""
    groups = defaultdict(list)
    for node, given in found.instruments:
        if all(task.rows.schema[name].discrete for name in (node, *given)):
            groups[given].append(node)
    for given, nodes in islice(groups.items(), MOST_INSTRUMENTS):
        used = nodes[:MOST_INSTRUMENTS]
        try:
            narrower = balke_pearl.limits(task, found.treatments, used, given)
        except balke_pearl.Contradicted:
            refused = refused.noting(
                flags=[
                    f"The counts break the instrumental inequalities for {listing(used)}, so the bounds "
                    "make no use of it. Either the graph is wrong, or the rows are too few."
                ]
            )
            continue
        if not task.rows.present([*used, *given]).all():
            refused = refused.noting(
                assumptions=[f"Cells of {listing([*used, *given])} are empty by pure chance."]
            )
        if narrower is not None and refused.limits is not None:
            (low, high), (least, most) = refused.limits, narrower
            limits = np.maximum(low, least), np.minimum(high, most)
            refused = replace(
                refused, engine="Balke-Pearl bounds", limits=(np.minimum(*limits), np.maximum(*limits))
            )
    return refused
