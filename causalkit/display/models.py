"""How a model shows itself: every type and every kernel, the defaults included."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pandas as pd

from causalkit.display.card import Card, number
from causalkit.errors import CausalKitError
from causalkit.names import listing

if TYPE_CHECKING:
    from causalkit.model import Model

MOST_DRAWN = 60


def card(model: Model) -> Card:
    graph, rows = model.graph, model.rows
    done = list(model.intervention[1]) if model.intervention else []
    table = pd.DataFrame([_describe(model, node) for node in graph.nodes], index=list(graph.nodes))
    title = (
        f"Model on {'an' if graph.kind == 'admg' else 'a'} {graph.kind.upper()} of {len(graph.nodes)} nodes"
    )
    title += f", after setting {listing(done)}" if done else ""
    title += "" if rows is None else f", fitted on {number(round(rows.total))} rows"
    facts = {name.replace("_", " "): value for name, value in model.diagnostics.items()}
    if rows is not None and rows.incomplete:
        facts["incomplete rows"] = round(rows.incomplete)
    pictures = [lambda: graph.draw(do=done)] if len(graph.nodes) <= MOST_DRAWN else []
    flags = list(dict.fromkeys(flag for kernel in model.kernels.ready.values() for flag in kernel.flags))
    return Card(
        title,
        flags,
        tables=[table.loc[:, table.ne("").any()]],
        facts=facts,
        pictures=pictures,
        most_rows=MOST_DRAWN,
    )


def _describe(model: Model, node: str) -> dict[str, str]:
    latent = node in model.graph.latent
    kind = str(model.schema.get(node, "" if latent else "not known until fit"))
    kernel, origin = (model.specified[node].label, "to be learned") if node in model.specified else ("", "")
    if node in model.kernels:
        try:
            kernel, learned = model.kernels[node].label, model.kernels[node].observations
            origin = (
                "default" if node not in model.specified and learned else "chosen" if learned else "given"
            )
            origin += f", {number(round(learned))} rows" if learned else ""
        except CausalKitError as error:
            kernel, origin = "none", str(error)
    return {"type": ", ".join(filter(None, ["latent" * latent, kind])), "kernel": kernel, "source": origin}
