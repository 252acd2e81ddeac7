"""Default kernels for a graph that has none of its own: one with latent nodes, or a class of graphs.

A stand-in DAG over observed nodes is fitted in its place. Its arrows are not causal claims: it only
has to factorise the distribution so that the one intervention at hand comes out right.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from typing import TYPE_CHECKING

import networkx as nx

from causalkit.answer import Answer, Refusal
from causalkit.engines import kernels
from causalkit.graph import Graph, equivalence
from causalkit.graph.projection import project
from causalkit.task import Task

if TYPE_CHECKING:
    from causalkit.identification import Identification


def answer(task: Task, found: Identification, context: Sequence[str]) -> Answer:
    """Regress each node of the question on those before it: `context`, the adjustment set, the treatments."""
    question = task.single
    if found.strategy == "observation":
        order = [*context, *question.outcomes]
        order += [node for node in question.treatments if node not in order]
    elif found.strategy == "adjustment":
        order = [*context, *found.adjustment, *question.treatments, *question.outcomes]
    else:
        reason = (
            f"The question is identified, but by the {found.strategy} formula, which can be worked out "
            "only for a mean or a probability, under plain values of do and with engine= left out."
        )
        return Answer(
            question=task.question,
            engine="",
            refusal=Refusal("method", reason),
            formula=lambda: found.formula,
        )
    order = list(dict.fromkeys(order))
    model = type(task.model)(Graph(combinations(order, 2), nodes=order)).fit(task.rows, seed=task.seed)
    answered = kernels.answer(replace(task, model=model))
    return replace(answered, formula=None if question.soft else lambda: found.formula, picture=found.draw)


def stand_in(graph: Graph, treatments: Sequence[str]) -> Graph | None:
    """A DAG of all observed nodes on which `do(treatments)` is right, given that it is identified.

    Each node's parents are its Markov pillow (Tian and Pearl 2002). Cutting a treatment's factor out is
    then right if nothing after it shares its district. None if no order allows that.
    """
    mixed = project(equivalence.member(graph) if graph.kind in ("cpdag", "pdag", "pag") else graph)
    later = set(mixed.descendants(treatments))
    order = sorted(mixed.order, key=later.__contains__)
    confounded = nx.Graph((a, b) for a, mark, b in mixed.edges if mark == "<->")
    confounded.add_nodes_from(order)
    edges = []
    for position, node in enumerate(order):
        district = nx.node_connected_component(confounded.subgraph(order[: position + 1]), node)
        if not (district - {node}).isdisjoint(treatments):
            return None
        edges += [(other, node) for other in mixed.ordered({*district, *mixed.parents(district)} - {node})]
    return Graph(edges, nodes=mixed.nodes)
