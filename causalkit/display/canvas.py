"""The figure and the colours that every plot starts from."""

from __future__ import annotations

import io
from functools import cache
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.figure import Figure

BLUE, ORANGE, GREEN, GREY = "#2b7bba", "#d97706", "#2a9d6f", "#8a8f98"


def canvas(rows: int = 1, columns: int = 1, size: tuple[float, float] = (6, 3)) -> tuple[Figure, Any]:
    """A figure and its axes. It shows itself in a notebook, and leaves pyplot's state alone."""
    figure = _figure_class()(figsize=size, layout="constrained")
    axes = figure.subplots(rows, columns)
    for panel in figure.axes:
        panel.spines[["top", "right"]].set_visible(False)
    return figure, axes


def plain(label: Any) -> str:
    """A user's text as a label that matplotlib will not read as mathematics."""
    return str(label).replace("$", r"\$")


@cache
def _figure_class() -> type[Figure]:
    from matplotlib.figure import Figure

    class Plot(Figure):
        def _repr_png_(self) -> bytes:
            image = io.BytesIO()
            self.savefig(image, format="png", dpi=100)
            return image.getvalue()

    return Plot
