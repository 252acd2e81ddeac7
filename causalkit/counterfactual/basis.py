"""Which kernels may stand behind a counterfactual: the model's own, or those of a stand-in DAG.

With hidden causes, the nodes that they tie together form a district, and the data give the joint law
of each district for any one value of its parents. So a question is identified if it asks no district
for two at once (Correa, Lee and Bareinboim 2021).
"""

from __future__ import annotations

from dataclasses import dataclass
from itertools import combinations
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from causalkit.counterfactual.worlds import Worlds, parallel, set_nodes, settings
from causalkit.engines import surrogate
from causalkit.graph import Graph, equivalence
from causalkit.graph.projection import districts, project
from causalkit.identification import identify_nodes
from causalkit.identification.lacking import require_kernels_or_rows
from causalkit.kernels import Kernel
from causalkit.query.question import Question
from causalkit.query.terms import node_of
from causalkit.task import Task

if TYPE_CHECKING:
    from causalkit.model import Model

_STAND_INS: WeakKeyDictionary[Model, dict[Graph, Model]] = WeakKeyDictionary()
"""The halves of a contrast and the rows of a batch need the same stand-in, which is fitted once."""


@dataclass(frozen=True)
class Basis:
    """A model with a kernel for each copy in `worlds`, and the copies set `aside` as irrelevant."""

    model: Model
    worlds: Worlds
    aside: Worlds

    @property
    def kernels(self) -> dict[str, Kernel]:
        return {node: self.model.kernels[node] for node in self.worlds.siblings}


def find(task: Task) -> Basis | None:
    """The basis for a single question, or None where hidden causes or open edges stand in the way."""
    from causalkit import router

    model, question = task.model, task.single
    if model.graph.kind in ("dag", "admg"):
        basis = Basis(model, *parallel(model.graph, question).split())
        if router.trusts(task, list(basis.worlds.siblings)):
            return basis
    if model.rows is None:
        require_kernels_or_rows(model, model.graph.ancestors(named(question)))
        return None
    graph = _visible(model.graph, question) or _adjusted(model.graph, question)
    if graph is None or not task.rows.total:
        return None
    dag = surrogate.stand_in(graph, ())
    assert dag is not None
    tied = [nodes for nodes in districts(graph) if len(nodes) > 1]
    # A fellow member that is no parent only tells of the hidden causes, by its natural value.
    natural = {node: set(nodes).difference(graph.parents(node)) for nodes in tied for node in nodes}
    whole = parallel(dag, question, natural)
    worlds, aside = whole.split()
    if all(_in_one_world(whole, nodes) for nodes in tied if not worlds.siblings.keys().isdisjoint(nodes)):
        return Basis(_stand_in(task, dag), worlds, aside)
    return None


def named(question: Question) -> list[str]:
    """Every node that the question mentions, or that one of its policies reads."""
    done = settings(question)
    inputs = [name for _, setting in done if isinstance(setting, Kernel) for name in setting.family.inputs]
    keys = [*question.targets, *question.given, *question.factual, *(node for node, _ in done), *inputs]
    return list(dict.fromkeys(map(node_of, keys)))


def _visible(graph: Graph, question: Question) -> Graph | None:
    """The observed ancestors of the question, with `<->` for hidden causes, if all candidate graphs agree."""
    nodes = named(question)
    if graph.kind in ("mag", "pag") or not set(nodes).isdisjoint(graph.latent):
        return None
    if graph.kind in ("cpdag", "pdag"):
        moved = set(equivalence.possible_descendants(graph, set_nodes(question)))
        if equivalence.conflicts(graph) or any(mark != "->" and {a, b} & moved for a, mark, b in graph.edges):
            return None
        graph = equivalence.member(graph)
    graph = project(graph)
    kept = set(graph.ancestors(nodes))
    return Graph([(a, mark, b) for a, mark, b in graph.edges if {a, b} <= kept], nodes=graph.ordered(kept))


def _adjusted(graph: Graph, question: Question) -> Graph | None:
    """For the effect on the treated, a DAG of an adjustment set, which makes the treatment ignorable."""
    plain = all(isinstance(key, str) for key in (*question.targets, *question.given))
    if not plain or question.soft or len(question.do) != 1 or question.factual.keys() != question.do.keys():
        return None
    if not set(equivalence.possible_descendants(graph, question.treatments)).isdisjoint(question.conditions):
        return None
    found = identify_nodes(graph, question.outcomes, question.treatments, question.conditions)
    if found.strategy != "adjustment":
        return None
    order = dict.fromkeys([*found.given, *found.adjustment, *found.treatments, *found.targets])
    return Graph(combinations(order, 2))


def _in_one_world(worlds: Worlds, district: tuple[str, ...]) -> bool:
    """Whether each member has one copy, which the others read, and all read one value of any other parent."""
    members = {node: names for node, names in worlds.siblings.items() if node in district}
    values = {node: worlds.stands_for.get(names[0], names[0]) for node, names in members.items()}
    for names in members.values():
        for parent, source in worlds.copies[names[0]].parents.items():
            if source != (values.get(parent) if parent in district else values.setdefault(parent, source)):
                return False
    return all(len(names) == 1 for names in members.values())


def _stand_in(task: Task, dag: Graph) -> Model:
    model, fitted = task.model, _STAND_INS.setdefault(task.model, {})
    if dag not in fitted:
        kept = {
            node: model.kernels[node]
            for node in model.kernels.chosen.intersection(model.specified, dag.nodes) - model.kernels.guessed
            if set(model.kernels[node].family.inputs) == set(dag.parents(node))
        }
        fitted[dag] = type(model)(dag, kept).fit(task.rows, seed=task.seed)
    return fitted[dag]
