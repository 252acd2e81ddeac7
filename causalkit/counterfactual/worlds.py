"""The parallel worlds of a question, with one copy of a node wherever worlds must agree on it.

Two worlds share a copy when they give the node the same parents (Shpitser and Pearl 2007). A parent
that was seen counts as its value, so the world in which X is set to what it was is the real one.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import networkx as nx
import numpy as np

from causalkit.data import Schema
from causalkit.engines.network import rows_of
from causalkit.errors import QueryError
from causalkit.graph import Graph
from causalkit.kernels import Kernel
from causalkit.kernels.equation import agree
from causalkit.names import quoted
from causalkit.query.question import Each, Is, Question
from causalkit.query.terms import Key, Shift, World, node_of, spell_value

Settings = tuple[tuple[str, Any], ...]
REAL: Settings = ()


@dataclass(frozen=True)
class Copy:
    """A node in one world or several. `parents` maps each node that it reads to a copy or a constant.

    It follows the node's own mechanism, unless `setting` is a `Shift` or the kernel of a policy.
    """

    node: str
    parents: Mapping[str, str]
    setting: Any = None


@dataclass(frozen=True)
class Worlds:
    """Named copies and constants, what is known of them, and the name behind each target of the question.

    `known` has a first axis over rows, of length 1 where all agree. `constants` gives the node of each
    value that was set or seen, and `stands_for` the constant that is read in place of an observed copy.
    `contradicted` marks the rows whose evidence is at odds with itself.
    """

    copies: dict[str, Copy] = field(default_factory=dict)
    constants: dict[str, str] = field(default_factory=dict)
    known: dict[str, np.ndarray] = field(default_factory=dict)
    stands_for: dict[str, str] = field(default_factory=dict)
    vague: dict[str, list[Any]] = field(default_factory=dict)
    targets: tuple[str, ...] = ()
    contradicted: Any = False

    @property
    def siblings(self) -> dict[str, list[str]]:
        """For each node, the copies that follow its mechanism and so share its noise."""
        found = defaultdict(list)
        for name, copy in self.copies.items():
            if copy.setting is None:
                found[copy.node].append(name)
        return dict(found)

    @property
    def repeated(self) -> list[str]:
        """The nodes with several copies. Only for these does it matter how the noise enters."""
        return [node for node, names in self.siblings.items() if len(names) > 1]

    def node(self, name: str) -> str:
        return self.copies[name].node if name in self.copies else self.constants[name]

    def groups(self) -> list[list[str]]:
        """The copies, causes first, in groups that share their noise. An observed one leads its group."""
        leader = {name: name for name in self.copies}
        leader |= {name: names[0] for names in self.siblings.values() for name in names}
        members: dict[str, list[str]] = {name: [] for name in leader.values()}
        for name in sorted(self.copies, key=lambda name: name not in self.known):
            members[leader[name]].append(name)
        arrows = nx.DiGraph()
        arrows.add_nodes_from(members)
        arrows.add_edges_from((leader[a], leader[b]) for a, b in self.edges() if a in self.copies)
        if not nx.is_directed_acyclic_graph(arrows):
            raise QueryError(
                "These policies read one another's results in a circle. Drop one of their inputs."
            )
        position = {name: place for place, name in enumerate(members)}
        return [members[name] for name in nx.lexicographical_topological_sort(arrows, position.get)]

    def edges(self) -> list[tuple[str, str]]:
        return [(parent, name) for name, copy in self.copies.items() for parent in copy.parents.values()]

    def split(self) -> tuple[Worlds, Worlds]:
        """The copies that bear on the targets, and those that only say how likely the evidence is."""
        linked = nx.utils.UnionFind()
        for names in self.siblings.values():
            linked.union(*names)
        for parent, name in self.edges():
            if parent not in self.known:
                linked.union(parent, name)
        asked = {linked[name] for name in self.targets if name not in self.known}
        needed = {name for name in self.copies if linked[name] in asked}
        return self.only(needed), replace(self.only(self.copies.keys() - needed), targets=())

    def only(self, names: Collection[str]) -> Worlds:
        return replace(
            self,
            copies={name: copy for name, copy in self.copies.items() if name in names},
            vague={name: seen for name, seen in self.vague.items() if name in names},
        )


def parallel(
    graph: Graph, question: Question, natural: Mapping[str, Collection[str]] | None = None
) -> Worlds:
    """The worlds of a question on a DAG. A node reads its `natural` parents as they were before being set."""
    builder, acted = _Builder(graph, question.schema, natural or {}), tuple(question.do.items())
    for key, world, seen in _evidence(graph, question, acted):
        builder.observe(builder.place(key, world), seen)
    return builder.finished([builder.place(key, acted) for key in question.targets])


def unmerged(graph: Graph, questions: Sequence[Question]) -> tuple[Worlds, list[str]]:
    """The worlds as textbooks draw them, with no evidence put in, and the copies that it is about."""
    builder, seen, targets = _Builder(graph, questions[0].schema, {}), [], []
    for question, acted in [(question, tuple(question.do.items())) for question in questions]:
        seen += [builder.place(key, world) for key, world, _ in _evidence(graph, question, acted)]
        targets += [builder.place(key, acted) for key in question.targets]
    return builder.finished(targets, seen), seen


def settings(question: Question) -> list[tuple[str, Any]]:
    """Every node that the question sets in any world, with what it is set to."""
    found = list(question.do.items())
    worlds = [key for key in (*question.targets, *question.given) if isinstance(key, World)]
    while worlds:
        found += (do := worlds.pop().do)
        worlds += [setting for _, setting in do if isinstance(setting, World)]
    return found


def set_nodes(question: Question) -> tuple[str, ...]:
    """Every node that the question sets in any world, once each."""
    return tuple(dict.fromkeys(node for node, _ in settings(question)))


def _evidence(graph: Graph, question: Question, acted: Settings) -> list[tuple[Key, Settings, Any]]:
    """Causes first and exact values first, so that each is in place before it could merge two copies."""
    position = {node: place for place, node in enumerate(graph.order)}
    found: list[tuple[Key, Settings, Any]] = [(node, REAL, seen) for node, seen in question.factual.items()]
    found += [(key, acted, seen) for key, seen in question.given.items()]
    return sorted(found, key=lambda part: (position[node_of(part[0])], not isinstance(part[2], Is | Each)))


class _Builder:
    """Names copies as they are needed. Worlds are told apart by identity, as an image cannot be hashed."""

    def __init__(self, graph: Graph, schema: Schema, natural: Mapping[str, Collection[str]]) -> None:
        self.graph, self.schema, self.natural = graph, schema, natural
        self.worlds, self.contradicted = Worlds(), np.zeros(1, dtype=bool)
        self.taken = set(graph.nodes)
        self.names: dict[Any, str] = {}
        self.placed: dict[tuple[str, int], str] = {}
        self.marks: dict[str, frozenset[str]] = {}

    def place(self, key: Key, world: Settings) -> str:
        """The name of a node in a world. Its ancestors go first, so that a long chain does not recurse."""
        node, world = (key.node, key.do) if isinstance(key, World) else (key, world)
        if (node, id(world)) not in self.placed:
            ancestors = set(self.graph.ancestors(node))
            for earlier in filter(ancestors.__contains__, self.graph.order):
                self._value(earlier, world)
        return self._value(node, world)

    def observe(self, name: str, seen: Any) -> None:
        worlds, exact = self.worlds, isinstance(seen, Is | Each)
        if name in worlds.known:
            value = worlds.known[name]
            self.contradicted = self.contradicted | ~(
                agree(value, rows_of(seen)) if exact else seen.holds(value)
            )
        elif not exact:
            worlds.vague.setdefault(name, []).append(seen)
        elif isinstance(shift := (copy := worlds.copies[name]).setting, Shift):
            self.observe(copy.parents[copy.node], Each(rows_of(seen) - shift.by))
            self.worlds.stands_for[name] = self._constant(copy.node, rows_of(seen))
        else:
            worlds.known[name] = rows_of(seen)
            self.worlds.stands_for[name] = self._constant(copy.node, rows_of(seen))

    def finished(self, targets: list[str], seen: Iterable[str] = ()) -> Worlds:
        worlds, kept = self.worlds, {*targets, *seen, *self.worlds.known, *self.worlds.vague}
        for name, copy in reversed(worlds.copies.items()):
            if name in kept:
                kept.update(copy.parents.values())
        return replace(worlds.only(kept), targets=tuple(targets), contradicted=self.contradicted)

    def _value(self, node: str, world: Settings) -> str:
        if (node, id(world)) not in self.placed:
            self.placed[node, id(world)] = self._set(node, world, dict(world).get(node))
        name = self.placed[node, id(world)]
        return self.worlds.stands_for.get(name, name)

    def _set(self, node: str, world: Settings, setting: Any) -> str:
        if isinstance(setting, Is | Each):
            return self._constant(node, rows_of(setting))
        if isinstance(setting, World):
            return self.place(setting, world)
        if isinstance(setting, Kernel):
            inputs = {name: self.place(name, world) for name in setting.family.inputs}
            return self._copy(Copy(node, inputs, setting), f"{quoted(node)}=policy")
        own = self._own(node, world)
        if setting is None or not setting.by:
            return own
        if own in self.worlds.known:
            return self._constant(node, self.worlds.known[own] + setting.by)
        return self._copy(Copy(node, {node: own}, setting), f"{quoted(node)} += {setting.by:g}")

    def _own(self, node: str, world: Settings) -> str:
        """The copy that the node's own mechanism gives in this world."""
        natural, done = self.natural.get(node, ()), dict(world)
        parents = {
            parent: self._own(parent, world)
            if parent in natural and parent in done
            else self._value(parent, world)
            for parent in self.graph.parents(node)
        }
        name = self._copy(Copy(node, parents))
        return self.worlds.stands_for.get(name, name)

    def _copy(self, copy: Copy, *marks: str) -> str:
        identity = (copy.node, tuple(copy.parents.values()), copy.setting)
        if identity not in self.names:
            inherited = frozenset(marks).union(*(self.marks[parent] for parent in copy.parents.values()))
            name = self._fresh(f"{copy.node}[{', '.join(sorted(inherited))}]") if inherited else copy.node
            self.names[identity], self.marks[name], self.worlds.copies[name] = name, inherited, copy
        return self.names[identity]

    def _constant(self, node: str, values: np.ndarray) -> str:
        single = len(values) == 1 and values.ndim == 1
        identity = (node, values[0] if single else id(values))
        if identity not in self.names:
            spelt = spell_value(self.schema[node].decode(values)[0]) if single else "…"
            self.names[identity] = name = self._fresh(f"{quoted(node)}={spelt}")
            self.marks[name], self.worlds.constants[name] = frozenset([name]), node
            self.worlds.known[name] = values
        return self.names[identity]

    def _fresh(self, name: str) -> str:
        self.taken.add(name := fresh(name, self.taken))
        return name


def fresh(name: str, taken: Collection[str]) -> str:
    """`name`, with as many primes as it takes to be new."""
    while name in taken:
        name += "′"
    return name
