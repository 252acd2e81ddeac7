"""New models from old: with other kernels, or after an intervention."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from causalkit.errors import ModelError
from causalkit.graph import Graph
from causalkit.kernels import Family, Kernel
from causalkit.kernels.interventions import constant, shifted
from causalkit.learning import binding, fitting
from causalkit.learning.collection import Kernels
from causalkit.names import listing
from causalkit.query.question import Comparison, Is, Question
from causalkit.query.terms import Shift

if TYPE_CHECKING:
    from causalkit.model import Model


def swapped(model: Model, kernels: Mapping[str, Kernel], seed: int) -> Model:
    specified = {**model.specified, **kernels}
    if model.intervention is not None:
        raise ModelError("Swap the kernels first, and intervene on the result.")
    if not model.kernels and model.rows is None:
        return type(model)(model.graph, specified, types=model.types)
    schema = {**binding.declarations(model.graph, kernels)[0], **model.schema}
    families = binding.families(model.graph, schema)
    if untyped := kernels.keys() - families.keys():
        raise ModelError(
            f"The parents of {listing(sorted(untyped))} have no type yet. Give them kernels, or fit first."
        )
    if model.rows is not None:
        new, _ = fitting.learn(
            {node: families[node] for node in families if node in kernels}, kernels, model.rows, seed
        )
    elif unlearned := [node for node, kernel in kernels.items() if not kernel.complete]:
        raise ModelError(
            f"The model holds no rows from which to learn {listing(unlearned)}. Give that kernel in full."
        )
    else:
        new = Kernels({node: binding.bound(kernel, families[node]) for node, kernel in kernels.items()})
    new = replace(new, guessed=binding.guessed(model.graph, new))
    changed = any(kernel.complete for kernel in kernels.values())
    model = model.evolved(specified=specified, schema=schema, kernels=model.kernels.overlaid(new))
    return fitting.apart_from_rows(model) if changed else model


def intervened(model: Model, settings: Mapping[str, Any]) -> Model:
    """The graph and kernels after surgery. Questions still go to `model`, which has the data."""
    kernels = {}
    for node, setting in settings.items():
        if isinstance(setting, Is):
            kernels[node] = constant(Family(model.schema[node]), setting.value)
        elif isinstance(setting, Kernel):
            kernels[node] = setting
        elif node in model.kernels:
            kernels[node] = shifted(model.kernels[node], setting.by)
    cut = model.graph.do([node for node, setting in settings.items() if not isinstance(setting, Shift)])
    policies = [(name, node) for node, kernel in kernels.items() for name in kernel.family.inputs]
    before, done = model.intervention or (model, {})
    return model.evolved(
        graph=Graph([*cut.edges, *policies], nodes=cut.nodes, latent=cut.latent),
        kernels=model.kernels.overlaid(Kernels(kernels)),
        rows=None,
        intervention=(before, _composed(done, settings)),
    )


def under(settings: Mapping[str, Any], question: Question | Comparison) -> Question | Comparison:
    """The question, asked after `settings` were done."""
    halves = [replace(half, do=_composed(settings, half.do)) for half in question.halves]
    return (
        halves[0] if isinstance(question, Question) else replace(question, first=halves[0], second=halves[1])
    )


def _composed(first: Mapping[str, Any], then: Mapping[str, Any]) -> dict[str, Any]:
    both = {**first, **then}
    for node in first.keys() & then.keys():
        if isinstance(later := then[node], Shift):
            match first[node]:
                case Shift(by):
                    both[node] = Shift(by + later.by)
                case Is(value):
                    both[node] = Is(value + later.by)
                case kernel:
                    both[node] = shifted(kernel, later.by)
    return both
