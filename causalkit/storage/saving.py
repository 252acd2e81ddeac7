"""A model as plain data, and the account of what was left out."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from causalkit.data import Dataset
from causalkit.data.deferred import Summary
from causalkit.display.card import Card, Shown
from causalkit.errors import CausalKitError, DataError, ModelError
from causalkit.kernels import Distribution, Kernel, Table
from causalkit.names import listing
from causalkit.query.question import Is
from causalkit.query.terms import Shift
from causalkit.storage import archive, files, kernels, networks, values

if TYPE_CHECKING:
    from causalkit.model import Model


@dataclass(frozen=True, repr=False)
class Saved(Shown):
    """What `Model.save` left out: the questions that `needs_rows`, and the nodes that `needs_kernels`."""

    path: Path
    holds_rows: bool
    needs_rows: tuple[str, ...]
    needs_kernels: tuple[str, ...]

    def _card(self) -> Card:
        rows = ", with its rows" if self.holds_rows else ", without its rows" if self.needs_rows else ""
        facts = {
            "needs load(path, data=...)": "\n".join(self.needs_rows),
            "needs load(path, kernels=...)": self.needs_kernels
            and f"the code behind {listing(self.needs_kernels)}",
        }
        return Card(f"Saved the model to {self.path.name}{rows}", facts={k: v for k, v in facts.items() if v})


def save(model: Model, path: files.FilePath, *, rows: bool = False) -> Saved:
    """Write a model to one file. The rows that it was fitted on go in only with `rows=True`."""
    path = files.as_path(path)
    if networks.suffix(path):
        raise DataError(
            f"{path.name} would not be a network file, as save() writes causalkit's own format. Name it "
            f"{path.name.split('.')[0]}.ck, or write a network file with model.to_pgmpy().save(path)."
        )
    if not isinstance(rows, bool):
        raise DataError("rows= is True or False: whether to save the rows that the model was fitted on.")
    model, done = model.intervention or (model, {})
    graph, fitted = model.graph, model.rows
    content = {
        "graph": {
            "nodes": graph.nodes,
            "source": graph.edges,
            "latent": graph.latent,
            "kind": graph.kind,
            "conflicts": graph.conflicts,
        },
        "schema": list(model.schema.values()),
        "types": model.types,
        "diagnostics": model.diagnostics,
        **_kernels(model),
        "done": {node: _setting(node, setting, model) for node, setting in done.items()},
        "columns": [] if fitted is None else list(fitted.schema),
        "summary": None if fitted is None else asdict(Summary.of(fitted)),
        "rows": _rows(fitted) if rows and fitted is not None else None,
    }
    archive.write(path, content)
    withheld = fitted is not None and not rows
    return Saved(
        path, bool(content["rows"]), _needing_rows(model) if withheld else (), tuple(content["code"])
    )


def _kernels(model: Model) -> dict[str, Any]:
    """Defaults that were still pending are fitted now, as the rows may not be there later."""
    bound, failed = {}, {}
    for node in model.kernels:
        try:
            bound[node] = model.kernels[node]
        except CausalKitError as error:
            failed[node] = str(error)
    learned, specified = (
        {node: kernels.describe(kernel, model.schema) for node, kernel in each.items()}
        for each in (bound, model.specified)
    )
    code = [n for n in model.graph.nodes if None in (learned.get(n, {}), specified.get(n, {}))]
    return {
        "kernels": learned,
        "specified": specified,
        "failed": failed,
        "chosen": model.kernels.chosen,
        "guessed": model.kernels.guessed,
        "code": {node: _left_out(bound.get(node) or model.specified[node]) for node in code},
        "signatures": kernels.signatures(model.graph, model.schema, bound, code),
    }


def _left_out(kernel: Kernel) -> dict[str, Any]:
    """What a kernel with code has learned, if that is a `Distribution`'s parameters or named in `saved`."""
    entry = {"name": kernel.label, "observations": kernel.observations, "flags": kernel.flags}
    if isinstance(kernel, Distribution) and kernel.parameters:
        return entry | {"parameters": [each.parameters for each in (kernel, *kernel.posterior)]}
    if (
        kernel.observations
        and not kernel.posterior
        and (record := kernel.record())
        and values.is_data(record)
    ):
        return entry | {"record": record}
    return entry


def _setting(node: str, setting: Any, model: Model) -> Mapping[str, Any]:
    if isinstance(setting, Is | Shift):
        return asdict(setting)
    if entry := kernels.describe(setting, model.schema):
        return entry
    raise ModelError(
        f"The intervention on {node} holds code, which is never saved. "
        "Save the model from before do(), and intervene again after loading it."
    )


def _rows(rows: Dataset) -> dict[str, Any]:
    columns, intervened = dict(rows.columns), dict(rows.intervened)
    return {"columns": columns, "counts": rows.counts, "intervened": intervened, "clusters": rows.clusters}


def _needing_rows(model: Model) -> tuple[str, ...]:
    """The routes that read rows, in a user's words."""
    graph, ready, chosen = model.graph, model.kernels.ready, model.kernels.chosen
    always = "refute(), attribute(), log_likelihood(), named estimators, and learning in replace()"
    if graph.kind != "dag" or graph.latent:
        hidden = "latent nodes" if graph.kind in ("dag", "admg") else "undecided edges"
        return f"most questions: with {hidden}, answers are worked out from the rows", always
    regressions = [
        node for node in graph.nodes if node not in chosen and not isinstance(ready.get(node), Table)
    ]
    if outcomes := [node for node in graph.descendants(regressions) if graph.parents(node)]:
        return f"effects on {listing(outcomes)}, and their means and probabilities under do", always
    return (always,)
