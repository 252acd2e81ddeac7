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
from causalkit.names import listing
from causalkit.query.question import Each, Is
from causalkit.task import Task

if TYPE_CHECKING:
    from causalkit.identification import Identification


def answer(task: Task, found: Identification, context: Sequence[str]) -> Answer:
    """Regress each node of the question on those before it: `context`, the adjustment set, the treatments."""
    question = task.single
    after = set(equivalence.possible_descendants(task.model.graph, question.treatments)) & set(context)
    # The stand-in does not know how likely such evidence is under each value of the treatment.
    reweighs = after and (
        question.soft or not all(isinstance(question.given.get(n), Is | Each) for n in after)
    )
    if reweighs or found.strategy not in ("observation", "adjustment"):
        hard = (
            f"has evidence on {listing(sorted(after))}" if reweighs else f"needs the {found.strategy} formula"
        )
        reason = (
            f"The question is identified, but {hard}, which can be worked out only for a mean or a "
            "probability, with plain values in do and in the evidence, and with engine= left out."
        )
        return Answer(question=task.question, engine="", refusal=Refusal("method", reason))
    order = [*context, *found.adjustment, *found.treatments, *question.outcomes, *question.treatments]
    order = list(dict.fromkeys(order))
    dag = Graph(combinations(order, 2), nodes=order)
    if not question.do and any(map(task.rows.has_gaps, order)):
        # Why a cell is empty may turn on any other column, so then all of them must be in the model.
        dag = stand_in(task.model.graph, ()) or dag
    model = type(task.model)(dag).fit(task.rows, seed=task.seed)
    answered = kernels.answer(replace(task, model=model))
    return replace(answered, formula=None if question.soft else lambda: found.formula, picture=found.draw)


def stand_in(graph: Graph, treatments: Sequence[str]) -> Graph | None:
    """A DAG of all observed nodes on which `do(treatments)` is right, given that it is identified.

    Each node's parents are its Markov pillow (Tian and Pearl 2002). Cutting a treatment's factor out is
    then right if nothing after it shares its district. None if no order allows that.
    """
    member = equivalence.member(graph) if graph.kind in ("cpdag", "pdag", "pag") else graph
    # Read as it stands, a MAG is one of the causal graphs that it stands for.
    mixed = project(Graph(member.edges, nodes=member.nodes, latent=member.latent))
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
