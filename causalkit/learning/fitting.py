"""Which kernel is learned how: by counting, by EM, by a Bayesian fit, or on its own."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

from causalkit.data import Dataset, Variable, read
from causalkit.errors import ModelError
from causalkit.kernels import Distribution, Family, Kernel, Table
from causalkit.learning import bayes, binding, defaults, em
from causalkit.learning.collection import Kernels
from causalkit.names import choose, listing

if TYPE_CHECKING:
    from causalkit.model import Model


def fit(
    model: Model,
    data: Any,
    nodes: tuple[str, ...] | None,
    types: Mapping[str, str],
    reading: Mapping[str, Any],
    learning: Mapping[str, Any],
) -> Model:
    """`Model.fit`, with its options for `read` and for `learn`."""
    graph = model.graph
    if model.intervention is not None:
        raise ModelError(
            "Fit the model first, and intervene on the result. For experimental rows, use intervened=."
        )
    declared, implied = binding.declarations(graph, model.specified)
    if nodes is None:
        columns = graph.observed
    else:
        declared = {**declared, **model.schema}
        columns = tuple(name for name in (*graph.parents(nodes), *nodes) if name not in graph.latent)
    for node, kind in types.items():
        settled = declared[node].type if node in declared else implied.get(node, kind)
        if settled != kind and node in model.specified:
            raise ModelError(
                f"types= makes {node} {kind}, but its kernel makes it {settled}. Drop one of them."
            )
    hints = {node: Variable(node, "discrete") for node in implied}
    stated = {node: kind for node, kind in types.items() if node in columns}
    rows = read(data, columns, types=stated, declared=hints | declared, defer=True, **reading)
    schema = {**declared, **rows.schema}
    families = binding.families(graph, schema)
    if untyped := [node for node in nodes or model.specified if node not in families]:
        raise ModelError(
            f"The kernel of {listing(untyped)} involves a latent node that has no type. Give each such node "
            "a kernel that says what it is, such as Table(states=[0, 1]) or Linear(sd=1)."
        )
    if nodes is None:
        kernels, report = learn(families, model.specified, rows, **learning)
        return model.evolved(schema=schema, rows=rows, kernels=kernels, diagnostics=report, types=dict(types))

    if given := [node for node in nodes if node in model.specified and model.specified[node].complete]:
        raise ModelError(
            f"The kernel of {listing(given)} was given in full. Swap in one to learn with model.replace()."
        )
    kernels, report = learn(
        {node: families[node] for node in families if node in nodes}, model.specified, rows, **learning
    )
    return model.evolved(schema=schema, kernels=model.kernels.overlaid(kernels), diagnostics=report)


def learn(
    families: Mapping[str, Family],
    specified: Mapping[str, Kernel],
    rows: Dataset,
    seed: int,
    method: str | None = None,
    **options: Any,
) -> tuple[Kernels, dict[str, Any]]:
    """A kernel for each family, and what the fit has to report."""
    choose("fitting method", method or "nuts", bayes.METHODS, ModelError)
    kernels = {
        node: binding.bound(kernel, families[node]) for node, kernel in specified.items() if node in families
    }
    latent = {node for node, family in families.items() if not rows.columns.keys() >= set(family.names)}
    pending = {}
    for node, family in families.items():
        if node in kernels:
            continue
        if defaults.tabular(family, rows) or (family.discrete and (node in latent or family.node.size == 1)):
            kernels[node] = Table().bind(family)
        elif node in latent:
            kernels[node] = defaults.candidates(family, rows)[0].bind(family)
        elif method or any(variable.shape for variable in (family.node, *family.parents)):
            kernels[node] = _default(family, rows, seed)
        else:
            pending[node] = partial(_default, family, rows, seed)
    kernels = {node: kernels[node] for node in families if node in kernels}
    # Under a Bayesian method, a default was fitted above only to choose its family.
    again = {node for node in kernels if method and node not in specified and kernels[node].differentiable}
    unlearned = [node for node, kernel in kernels.items() if not kernel.complete or node in again]

    jointly = _bayesian(kernels, unlearned, latent, method)
    tables = [node for node in unlearned if isinstance(kernels[node], Table) and node not in jointly]
    for node in unlearned:
        if node not in jointly and node not in tables:
            kernels[node] = _fitted(kernels[node], rows, seed)
    counted, report = em.learn(kernels, tables, rows, seed, options.pop("restarts", None))
    kernels |= counted
    if jointly:
        sampled, checks = bayes.learn(
            kernels, jointly, rows, seed, method or "nuts", options.pop("samples", None)
        )
        kernels, report = kernels | sampled, report | checks
    if options:
        raise ModelError(
            f"This fit has no use for {listing(options)}. EM takes restarts, and a Bayesian fit samples."
        )
    chosen = frozenset(kernels if method else specified.keys() & kernels.keys())
    return Kernels(kernels, pending, chosen, frozenset(n for n in latent if kernels[n].observations)), report


def _bayesian(
    kernels: Mapping[str, Kernel], unlearned: list[str], latent: set[str], method: str | None
) -> list[str]:
    """The nodes to fit through Pyro: those asked for, those with priors, and those that EM cannot reach."""
    beyond_em = any(not isinstance(kernels[node], Table) for node in latent)
    return [
        node
        for node in unlearned
        if isinstance(kernels[node], Distribution)
        or (node in latent and (beyond_em or method))
        or (method and kernels[node].differentiable and not isinstance(kernels[node], Table))
    ]


def _usable(family: Family, rows: Dataset) -> Dataset:
    usable = rows.natural([family.node.name]).complete(family.names)
    if not usable.total:
        raise binding.untaught(family)
    return usable


def _fitted(kernel: Kernel, rows: Dataset, seed: int) -> Kernel:
    family = kernel.family
    if kernel.semi_supervised:
        usable = rows.natural([family.node.name]).select(family.names)
    else:
        usable = _usable(family, rows)
    fitted = kernel.fit(usable, seed)
    return fitted.replace(observations=fitted.observations or usable.total)


def _default(family: Family, rows: Dataset, seed: int) -> Kernel:
    usable, fitted, failures = _usable(family, rows), [], []
    for candidate in defaults.candidates(family, usable):
        try:
            fitted.append(_fitted(candidate.bind(family), rows, seed))
        except ModelError as error:
            failures.append(error)
    if not fitted:
        raise failures[0]
    return defaults.best(fitted, usable)
