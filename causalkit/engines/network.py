"""Surgery and pruning: the part of a model that one question needs."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import networkx as nx
import numpy as np

from causalkit.data import Schema
from causalkit.errors import QueryError
from causalkit.kernels import Kernel
from causalkit.kernels.interventions import shifted
from causalkit.query.question import Condition, Each, Is, Question
from causalkit.query.terms import Shift
from causalkit.seeds import generator

if TYPE_CHECKING:
    from causalkit.graph import Graph
    from causalkit.model import Model


@dataclass(frozen=True, eq=False)
class Network:
    """Kernels, causes first, and what is known of the nodes that they read.

    `known` holds exact values with a first axis over rows, of length 1 where all rows agree. A known
    node with a kernel was observed, and one without was set. `vague` holds the other evidence.
    """

    schema: Schema
    kernels: Mapping[str, Kernel]
    known: Mapping[str, np.ndarray] = field(default_factory=dict)
    vague: Mapping[str, Condition] = field(default_factory=dict)

    @property
    def hidden(self) -> list[str]:
        """The nodes to be summed or sampled over."""
        return [node for node in self.kernels if node not in self.known]

    @property
    def observed(self) -> list[str]:
        """The nodes whose evidence weighs on the answer."""
        return [node for node in self.kernels if node in self.known or node in self.vague]

    @property
    def bayesian(self) -> bool:
        return any(kernel.posterior for kernel in self.kernels.values())

    def draws(self, count: int, seed: int) -> list[Network] | None:
        """The network under the uncertainty of its fitted kernels, or None if there is none to tell."""
        if not any(kernel.observations for kernel in self.kernels.values()):
            return None
        drawn = {n: k.posterior or k.draws(count, generator(seed, n)) for n, k in self.kernels.items()}
        usable = {node: kernels for node, kernels in drawn.items() if kernels is not None}
        if len(usable) < len(drawn) and not self.bayesian:
            return None
        count = min([count, *map(len, usable.values())])
        return [
            replace(self, kernels={**self.kernels, **{n: k[i] for n, k in usable.items()}})
            for i in range(count)
        ]


@dataclass(frozen=True)
class Result:
    """What an engine found. `unseen` is the share of each row's answer that rests on no data."""

    estimate: np.ndarray
    unseen: Any = 0.0
    impossible: Any = False
    limits: tuple[np.ndarray, np.ndarray] | None = None
    blocks: np.ndarray | None = None
    draw: Callable[[], Any] | None = None
    flags: tuple[str, ...] = ()
    diagnostics: Mapping[str, Any] = field(default_factory=dict)


def needs(graph: Graph, question: Question) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The nodes whose kernels bear on the answer, and those that only say how likely the evidence is."""
    do = question.do.items()
    return _prune(
        graph,
        question.outcomes,
        tuple(node for node, setting in do if isinstance(setting, Is | Each)),
        tuple((node, setting.family.inputs) for node, setting in do if isinstance(setting, Kernel)),
        question.conditions,
        question.pinned,
    )


def own_kernels(nodes: Iterable[str], question: Question) -> list[str]:
    """Those of `nodes` whose kernel comes from the model, not from the intervention."""
    return [node for node in nodes if not isinstance(question.do.get(node), Kernel)]


def network(model: Model, question: Question, nodes: Iterable[str]) -> Network:
    """The kernels of `nodes` under the question's interventions, with its evidence."""
    kernels = {}
    for node in nodes:
        setting = question.do.get(node)
        kernel = setting if isinstance(setting, Kernel) else model.kernels[node]
        kernels[node] = shifted(kernel, setting.by) if isinstance(setting, Shift) else kernel
    known = {
        node: rows_of(setting) for node, setting in question.do.items() if isinstance(setting, Is | Each)
    }
    vague, pinned = {}, set(question.pinned)
    for node in question.conditions:
        if node in pinned and node not in known:
            known[node] = rows_of(question.given[node])
        elif node not in known and any(node in kernel.family.names for kernel in kernels.values()):
            vague[node] = question.given[node]
    return Network(model.schema, kernels, known, vague)


def contradicted(question: Question) -> Any:
    """Whether, in each row, the evidence on a node disagrees with the value that it was set to."""
    clash: Any = np.False_
    for node, setting in question.do.items():
        if isinstance(setting, Is | Each) and (seen := question.given.get(node)) is not None:
            if isinstance(seen, Each):
                clash = clash | (
                    question.variable(node).present(seen.values) & (seen.values != rows_of(setting))
                )
            else:
                clash = clash | ~seen.holds(rows_of(setting))
    return clash


def rows_of(condition: Any) -> np.ndarray:
    """The values of an `Is` or an `Each`, with a first axis over rows."""
    if isinstance(condition, Each):
        return condition.values
    return np.array([condition.value], dtype=object if isinstance(condition.value, str) else None)


@lru_cache(maxsize=256)
def _prune(
    graph: Graph,
    targets: tuple[str, ...],
    fixed: tuple[str, ...],
    rewired: tuple[tuple[str, tuple[str, ...]], ...],
    evidence: tuple[str, ...],
    exact: tuple[str, ...],
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    inputs, known = {**dict.fromkeys(fixed, ()), **dict(rewired)}, {*fixed, *exact}
    families: dict[str, tuple[str, ...]] = {}
    parents = graph.arrows.pred
    queue = [*targets, *evidence]
    while queue:
        if (node := queue.pop()) not in families:
            families[node] = (node, *(inputs[node] if node in inputs else parents[node]))
            queue += families[node][1:]

    # Kernels matter to one another only through the unknown nodes that they share.
    readers = defaultdict(list)
    for node, family in families.items():
        for member in family:
            readers[member].append(node)
    needed, queue = set(), list(targets)
    while queue:
        if (member := queue.pop()) not in known:
            for node in readers.pop(member, ()):
                needed.add(node)
                queue += families[node]
    order = [
        node for node in _order(graph, families, bool(rewired)) if node in families and node not in fixed
    ]
    return tuple(n for n in order if n in needed), tuple(n for n in order if n not in needed)


def _order(graph: Graph, families: Mapping[str, tuple[str, ...]], rewired: bool) -> Iterable[str]:
    if not rewired:
        return graph.order
    try:
        return list(nx.topological_sort(nx.DiGraph({node: family[1:] for node, family in families.items()})))[
            ::-1
        ]
    except nx.NetworkXUnfeasible:
        raise QueryError(
            "These policies read one another's results in a circle. Drop one of their inputs."
        ) from None
