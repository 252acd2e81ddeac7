"""What every route says when a node has neither a kernel nor data to stand in for it."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from causalkit.answer import Refusal
from causalkit.errors import ModelError
from causalkit.names import listing

if TYPE_CHECKING:
    from causalkit.model import Model


def require_kernels_or_rows(model: Model, nodes: Iterable[str]) -> None:
    if model.rows is None and (missing := [node for node in nodes if node not in model.kernels]):
        raise ModelError(
            f"The model has no kernel for {listing(missing)}, and no data. Call model.fit(data), or give "
            "those kernels in full. For a saved model, pass the rows: ck.load(path, data=data)."
        )


def unmeasured(latent: Iterable[str]) -> Refusal:
    return Refusal(
        "graph",
        f"{listing(latent)} was not measured, and the data alone do not fix its kernels. Measure it, give "
        'its kernels in full, or accept the learned ones with assume="latent kernels".',
    )
