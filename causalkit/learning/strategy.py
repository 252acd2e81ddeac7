"""Which kernel is learned how: on its own, by EM with those that share its gaps, or by a Bayesian fit."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import networkx as nx

from causalkit.data import Dataset
from causalkit.errors import DataError, ModelError
from causalkit.kernels import Distribution, Family, Kernel, Table
from causalkit.kernels.regression import Regression
from causalkit.learning import bayes, binding, defaults, em, imputation
from causalkit.learning.collection import Kernels
from causalkit.names import choose, listing


def learn(
    families: Mapping[str, Family],
    specified: Mapping[str, Kernel],
    rows: Dataset,
    seed: int,
    method: str | None = None,
    restarts: int | None = None,
    samples: int | None = None,
    **strays: Any,
) -> tuple[Kernels, dict[str, Any]]:
    """A kernel for each family that the rows can teach, causes first, and what the fit has to report."""
    choose("fitting method", method or "nuts", bayes.METHODS, ModelError)
    if strays:
        raise ModelError(
            f"fit has no use for {listing(strays)}. EM takes restarts, and a Bayesian fit samples."
        )
    always_set = {node for node, flags in rows.intervened.items() if flags.all()}
    families = {
        n: f for n, f in families.items() if n not in always_set or (n in specified and specified[n].complete)
    }
    teacher = _Teacher(families, specified, rows, seed, restarts)
    jointly = teacher.bayesian(method)
    ready: dict[str, Kernel] = {}
    pending: dict[str, Callable[[], Kernel]] = {}
    for group in _groups({node: family for node, family in families.items() if node not in jointly}, rows):
        if method or not teacher.can_wait(group):
            ready |= teacher.together(group)
        else:
            pending |= {node: partial(teacher.one_of, group, node) for node in group}
    if jointly:
        # A default is fitted first only to choose its family.
        start = ready | {node: teacher.kernels.get(node) or teacher.alone(node, "lines") for node in jointly}
        start = {n: start[n] for n in families if n in start}
        sampled, checks = bayes.learn(start, jointly, rows, seed, method or "nuts", samples)
        ready, teacher.report = ready | sampled, checks
    chosen = frozenset(ready if method else specified.keys() & ready.keys())
    guessed = frozenset(node for node in teacher.latent if ready[node].observations)
    return Kernels(ready, pending, chosen, guessed), teacher.report


class _Teacher:
    """The rows, and the kernels whose form is known: the user's, and default tables."""

    def __init__(
        self,
        families: Mapping[str, Family],
        specified: Mapping[str, Kernel],
        rows: Dataset,
        seed: int,
        restarts: int | None,
    ) -> None:
        self.families, self.specified, self.rows, self.seed, self.restarts = (
            families,
            specified,
            rows,
            seed,
            restarts,
        )
        self.latent = {
            node for node, family in families.items() if not rows.columns.keys() >= set(family.names)
        }
        self.kernels: dict[str, Kernel] = {}
        for node, family in families.items():
            if node in specified:
                self.kernels[node] = binding.bound(specified[node], family)
            elif family.discrete and (
                node in self.latent or family.node.size == 1 or defaults.tabular(family, rows)
            ):
                self.kernels[node] = Table().bind(family)
            elif node in self.latent:
                self.kernels[node] = defaults.candidates(family, rows)[0].bind(family)
        self.given = {node for node, kernel in self.kernels.items() if kernel.complete}
        self.report: dict[str, Any] = {}
        self._learned: dict[str, Kernel] = {}

    def bayesian(self, method: str | None) -> list[str]:
        """The nodes to fit through Pyro: those asked for, those with priors, and those beyond EM."""
        beyond_em = bool(method) or any(not isinstance(self.kernels[node], Table) for node in self.latent)

        def wanted(node: str, family: Family) -> bool:
            kernel = self.kernels.get(node)
            if isinstance(kernel, Distribution) or node in self.latent:
                return isinstance(kernel, Distribution) or beyond_em
            plain = kernel is None and not _deep(family) and family.node.support != "non-negative"
            return bool(method) and (plain or isinstance(kernel, Regression))

        return [
            node for node, family in self.families.items() if node not in self.given and wanted(node, family)
        ]

    def can_wait(self, group: list[str]) -> bool:
        """Default regressions can wait until they are read, which an effect estimate never does."""
        plain = all(node not in self.specified and not _deep(self.families[node]) for node in group)
        return plain and any(node not in self.kernels for node in group)

    def one_of(self, group: list[str], node: str) -> Kernel:
        if node not in self._learned:
            self._learned |= self.together(group)
        return self._learned[node]

    def together(self, group: list[str]) -> Mapping[str, Kernel]:
        """The kernels of nodes that share their gaps."""
        kernels: dict[str, Any] = {node: self.alone(node) for node in group}
        free = [node for node in group if node not in self.given]
        inputs = {name for kernel in kernels.values() for name in kernel.family.inputs}.difference(group)
        if unknown := inputs - self.rows.columns.keys():
            raise ModelError(
                f"To learn {listing(free)}, learn the latent {listing(unknown)} in the same fit."
            )
        if not free or (len(group) == 1 and self.latent.isdisjoint(group)):
            return kernels
        fillable = not any(map(self.rows.has_gaps, inputs))
        if fillable and all(isinstance(kernel, Table) for kernel in kernels.values()):
            learned, report = em.learn(kernels, free, self.rows, self.seed, self.restarts)
            self.report = max(self.report, report, key=lambda found: found.get("em_iterations", 0))
            return kernels | learned
        if any(k.semi_supervised for k in kernels.values()) or imputation.needless(kernels, self.rows):
            return kernels
        means = {n: k if n in self.kernels else self.alone(n, "curves") for n, k in kernels.items()}
        if fillable and imputation.applies(means, free):
            return imputation.learn(means, free, self.rows, self.seed)
        flag = (
            f"The kernels of {listing(free)} learned from complete rows alone, which may mislead: "
            "the rows with empty cells are not like the others."
        )
        return kernels | {node: kernels[node].replace(flags=(*kernels[node].flags, flag)) for node in free}

    def alone(self, node: str, reach: defaults.Reach = "shapes") -> Kernel:
        """A node's kernel, learned from the rows that are complete for its family."""
        family = self.families[node]
        if node in self.kernels:
            return (
                self.kernels[node] if node in self.given | self.latent else self._fitted(self.kernels[node])
            )
        if _deep(family):
            return self._fitted(defaults.candidates(family, self.rows)[0].bind(family))
        return defaults.best(family, self._usable(family), reach)

    def _usable(self, family: Family, gaps_too: bool = False) -> Dataset:
        usable = self.rows.select(family.names).natural([family.node.name])
        if not (usable := usable if gaps_too else usable.complete(family.names)).total:
            raise DataError(
                f"No row can teach the kernel of {family.node.name}: each lacks one of "
                f"{listing(family.names)}, or had the node set by an experiment."
            )
        return usable

    def _fitted(self, kernel: Kernel) -> Kernel:
        usable = self._usable(kernel.family, kernel.semi_supervised)
        fitted = kernel.fit(usable, self.seed)
        return fitted.replace(observations=fitted.observations or usable.total)


def _groups(families: Mapping[str, Family], rows: Dataset) -> list[list[str]]:
    """The nodes whose families share a latent node or a column with gaps, and each other node alone."""
    linked = nx.utils.UnionFind(families)
    for node, family in families.items():
        linked.union(
            node, *(name for name in family.inputs if name not in rows.columns or rows.has_gaps(name))
        )
    groups: dict[str, list[str]] = {}
    for node in families:
        groups.setdefault(linked[node], []).append(node)
    return list(groups.values())


def _deep(family: Family) -> bool:
    return not all(variable.plain for variable in (family.node, *family.parents))
