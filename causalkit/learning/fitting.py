"""From a model and a user's table to the fitted model."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from causalkit.data import Variable, read
from causalkit.engines import likelihood
from causalkit.errors import ModelError
from causalkit.kernels import Table
from causalkit.learning import binding
from causalkit.learning.strategy import learn
from causalkit.names import listing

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
        guesses = binding.presumed(graph, model.specified) if model.rows is None else {}
        declared |= {
            n: variable
            for n, variable in model.schema.items()
            if variable != guesses.get(n) or n in model.kernels
        }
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
        model = model.evolved(
            schema=schema, rows=rows, kernels=kernels, diagnostics=report, types=dict(types)
        )
        if "em_iterations" in report and all(
            isinstance(kernels.ready.get(node), Table) for node in graph.nodes
        ):
            return model.evolved(diagnostics={"log_likelihood": likelihood.total(model, rows), **report})
        return model

    if given := [node for node in nodes if node in model.specified and model.specified[node].complete]:
        raise ModelError(
            f"The kernel of {listing(given)} was given in full. Swap in one to learn with model.replace()."
        )
    kernels, report = learn(
        {node: families[node] for node in families if node in nodes}, model.specified, rows, **learning
    )
    return apart_from_rows(
        model.evolved(schema=schema, kernels=model.kernels.overlaid(kernels), diagnostics=report)
    )


def apart_from_rows(model: Model) -> Model:
    """A model one of whose mechanisms is no longer the one behind its rows.

    Where some node has no kernel, questions would be answered from those rows and miss the change.
    """
    return model if all(node in model.kernels for node in model.graph.nodes) else model.evolved(rows=None)
