"""A saved model made whole again, with the rows and the code that the user hands back."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

from causalkit.data import Dataset, Schema, read
from causalkit.data.deferred import Deferred, Summary
from causalkit.errors import DataError, ModelError
from causalkit.graph import Graph
from causalkit.kernels import Distribution, Kernel
from causalkit.learning import binding, fitting, surgery
from causalkit.learning.collection import Kernels
from causalkit.names import Names, listing
from causalkit.query.question import Is
from causalkit.query.terms import Shift
from causalkit.storage import archive, files, networks
from causalkit.storage.kernels import alike, rebuild, signatures

if TYPE_CHECKING:
    from causalkit.model import Model

Content = Mapping[str, Any]


def load(
    path: files.FilePath,
    *,
    data: Any = None,
    kernels: Mapping[str, Kernel] | None = None,
    counts: Any = None,
    intervened: Names | Mapping[str, Any] = (),
    clusters: Any = None,
    seed: int = 0,
) -> Model:
    """The model that `Model.save` wrote, or the one in a BIF, XMLBIF or NET file. No code is run from it.

    `data` hands back the rows that it was fitted on, and the last four options are those of that `fit`.
    `kernels` hands back the kernels that hold code. Both are checked against what was saved.

    >>> import tempfile
    >>> from causalkit import Model, Table
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     saved = Model("coin", {"coin": Table({"heads": 0.25, "tails": 0.75})}).save(f"{folder}/coin.ck")
    ...     load(saved.path).query("P(coin=heads)").value
    0.25
    """
    path = files.existing(path)
    if not archive.is_archive(path):
        network = networks.read(path)
        if data is not None or kernels:
            raise DataError(
                f"{path.name} is a network file, and needs nothing handed back. To learn from rows, call "
                "ck.Model(model.graph).fit(data); to change kernels, model.replace(kernels)."
            )
        return network
    content = archive.read(path)
    with archive.reading(path):
        model = _model(content, path)
        if data is not None:
            options = {"counts": counts, "intervened": intervened, "clusters": clusters}
            model = model.evolved(rows=_same_rows(model, content, data, options))
        model = _with_code(model, content, binding.checked(model.graph, kernels), seed)
        done = {node: _setting(entry, model.schema) for node, entry in content["done"].items()}
        return surgery.intervened(model, done) if done else model


def _model(content: Content, path: Path) -> Model:
    """The model less the kernels that hold code."""
    from causalkit.model import Model

    graph = Graph(**content["graph"])
    schema = {variable.name: variable for variable in content["schema"]}
    ready, specified = (
        {node: rebuild(entry, schema) for node, entry in content[part].items() if entry}
        for part in ("kernels", "specified")
    )
    failed = {node: partial(_refuse, ModelError, why) for node, why in content["failed"].items()}
    return Model(graph).evolved(
        schema=schema,
        types=content["types"],
        diagnostics=content["diagnostics"],
        specified=specified,
        kernels=Kernels(ready, failed, content["chosen"], content["guessed"]),
        rows=_saved_rows(content, {name: schema[name] for name in content["columns"]}, path),
    )


def _saved_rows(content: Content, schema: Schema, path: Path) -> Dataset | None:
    if content["rows"] is not None:
        return Dataset(schema, **content["rows"])
    if content["summary"] is None:
        return None
    why = (
        "This is worked out from the rows that the model was fitted on, and they were not saved. "
        f"Hand them back with ck.load({str(path)!r}, data=...), or save them with save(path, rows=True)."
    )
    return Deferred(schema, Summary(**content["summary"]), partial(_refuse, DataError, why))


def _refuse(error: type[Exception], why: str, *_: Any) -> NoReturn:
    raise error(why)


def _same_rows(model: Model, content: Content, data: Any, options: Mapping[str, Any]) -> Dataset:
    if model.rows is None:
        raise DataError(
            "The saved model was not fitted on any rows. Load it without data=, then call fit(data)."
        )
    saved = Summary(**content["summary"])
    rows = read(data, list(model.rows.schema), declared=model.rows.schema, defer=True, **options)
    if rows.fingerprint == saved.fingerprint:
        return rows
    used = {
        "counts= (or a lazy frame)": saved.counted,
        "intervened=": saved.intervened,
        "clusters=": saved.clustered,
    }
    also = listing(option for option in used if used[option])
    raise DataError(
        f"These are not the rows that the model was fitted on: {rows.total:,.0f} now, and {saved.total:,.0f} "
        f"then. Pass the same rows in the same order{f', with the same {also}' * any(used.values())}. "
        "To learn from other rows, load the model without data= and call fit(data)."
    )


def _with_code(model: Model, content: Content, handed: Mapping[str, Kernel], seed: int) -> Model:
    code = content["code"]
    if missing := [node for node in code if node not in handed]:
        described = listing(f"{node} ({code[node]['name']})" for node in missing)
        raise ModelError(
            f"Code is never saved, and the kernel of {described} holds some. "
            f"Hand each back, as in ck.load(path, kernels={{{missing[0]!r}: ...}})."
        )
    if strays := [node for node in handed if node not in code]:
        raise ModelError(
            f"The file needs no kernel for {listing(strays)}. To swap one in, load it and call "
            "model.replace()."
        )
    ready = {
        node: _bound(model, node, handed[node], code[node], seed) if node in code else model.kernels[node]
        for node in content["kernels"]
    }
    now = signatures(model.graph, model.schema, ready, code)
    for node, signature in content["signatures"].items():
        if not alike(signature, now[node]):
            raise ModelError(
                f"The kernel handed back for {node} does not draw what the saved {code[node]['name']} did. "
                "Pass the same one, with the seed= of its fit if it learns. To change it, use "
                "model.replace() after."
            )
    specified = {node: handed.get(node) or model.specified[node] for node in content["specified"]}
    kernels = Kernels(ready, model.kernels.pending, model.kernels.chosen, model.kernels.guessed)
    return model.evolved(specified=specified, kernels=kernels)


def _bound(model: Model, node: str, kernel: Kernel, entry: Content, seed: int) -> Kernel:
    """A kernel that was handed back, with what it had learned."""
    family = binding.families(model.graph, model.schema)[node]
    if kernel.complete:
        return binding.bound(kernel, family)
    learned = {"observations": entry["observations"], "flags": entry["flags"]}
    if isinstance(kernel, Distribution) and "parameters" in entry:
        mean, *draws = (kernel.bind(family).replace(parameters=p, **learned) for p in entry["parameters"])
        return mean.replace(posterior=tuple(draws))
    if "record" in entry and kernel.saved:
        return kernel.replace(**vars(kernel.restore(entry["record"], family)) | learned)
    if model.rows is None:
        raise ModelError(f"The kernel handed back for {node} has not been fitted. Pass the fitted one.")
    return fitting.learn({node: family}, {node: kernel}, model.rows, seed)[0][node].replace(
        flags=entry["flags"]
    )


def _setting(entry: Content, schema: Schema) -> Is | Shift | Kernel:
    if "class" in entry:
        return rebuild(entry, schema)
    return Shift(**entry) if "by" in entry else Is(**entry)
