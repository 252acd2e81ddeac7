"""Images as grids, and the loss of a network as it trained."""

from __future__ import annotations

import base64
import io
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from causalkit.display.canvas import BLUE, GREY, ORANGE, canvas, plain
from causalkit.display.card import Card, Shown, number
from causalkit.errors import QueryError
from causalkit.query.question import Comparison

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from causalkit.answer import Answer

COLUMNS = 10
MOST_SHOWN = 40
LEAST_SIDE = 6
"""A flat array is shown as a square image if it makes one with at least this side."""


@dataclass(frozen=True)
class Picture:
    """A plot as a picture for a `Card`, drawn when it is first shown."""

    draw: Callable[[], Figure]

    def _repr_svg_(self) -> str:
        figure, image = self.draw(), io.BytesIO()
        figure.savefig(image, format="png", dpi=110)
        width, height = (round(80 * inches) for inches in figure.get_size_inches())
        source = f"data:image/png;base64,{base64.b64encode(image.getvalue()).decode()}"
        size = f'width="{width}" height="{height}"'
        return f'<svg xmlns="http://www.w3.org/2000/svg" {size}><image {size} href="{source}"/></svg>'


class Thumbnails(Picture):
    """The picture beside an answer that is an image."""

    def __init__(self, answer: Answer) -> None:
        super().__init__(partial(grid, _panels(answer), **_style(answer)))


class Gallery(Shown, dict[str, np.ndarray]):
    """A dict of arrays with one row a case, which shows its images as a grid.

    >>> import numpy as np
    >>> Gallery(digit=np.arange(3), image=np.zeros((3, 8, 8)))["image"].shape
    (3, 8, 8)
    """

    def plot(self, rows: int = MOST_SHOWN) -> Figure:
        """The first `rows` cases, each image under the values of its other columns."""
        columns = {name: np.asarray(column)[:rows] for name, column in self.items()}
        arrays = {name: column for name, column in columns.items() if column.ndim > 1}
        if not arrays:
            raise QueryError("No column here holds images or vectors, so there is nothing to plot.")
        labels = {name: column for name, column in columns.items() if name not in arrays}
        figure = grid(arrays, _captions(labels))
        figure.suptitle(plain(", ".join(labels)), fontsize=9, color=GREY)
        return figure

    def _card(self) -> Card:
        rows = max(map(len, self.values()), default=0)
        facts = {name: _summary(np.asarray(column)) for name, column in self.items()}
        pictured = rows and any(np.ndim(column) > 1 for column in self.values())
        return Card(f"{rows:,} rows", facts=facts, pictures=[Picture(self.plot)] if pictured else [])


def plot(answer: Answer) -> Figure:
    """The mean image of an answer, the difference image of an effect, or one for each row of a batch."""
    if answer.estimate is None:
        raise QueryError(f"{answer.query} has no image to plot. Print the answer instead.")
    figure = grid(_panels(answer), **_style(answer))
    figure.suptitle(plain(answer.query), fontsize=10, wrap=True)
    return figure


def reads_images(answer: Answer) -> bool:
    """Whether the answer gives the chances of one node's states for each of a batch of images."""
    question = answer.question.halves[0]
    single = not isinstance(answer.question, Comparison) and len(question.targets) == 1
    return (
        single and question.asks == "distribution" and answer.estimate is not None and bool(_batches(answer))
    )


def readings(answer: Answer) -> Figure:
    """Each image of a batch, under its most probable state and the chance of that."""
    captions = [
        "can't tell" if row.isna().any() else f"{number(row.idxmax())[:10]}\n{row.max():.0%}"
        for _, row in answer.value.iloc[:MOST_SHOWN].iterrows()
    ]
    figure = grid(_batches(answer), captions)
    cut = f", the first {MOST_SHOWN}" if len(answer.value) > MOST_SHOWN else ""
    figure.suptitle(plain(answer.query) + cut, fontsize=10, wrap=True)
    return figure


def grid(
    panels: Mapping[str, np.ndarray], captions: Sequence[str] = (), centre: float | None = None
) -> Figure:
    """Stacks of arrays, one above the other so that like cases line up. With a `centre`, in red and blue."""
    count = max(map(len, panels.values()))
    if any(_as_image(stack[0]) is None for stack in panels.values()):
        return _profiles(panels)
    columns, bands = min(count, COLUMNS), math.ceil(count / COLUMNS)
    side, gap = (0.62 if count > 2 else 1.7), (0.3 * (1 + captions[0].count("\n")) if captions else 0.1)
    band = len(panels) + gap
    figure, axes = canvas(size=(max(3, side * columns + 1.2), side * band * bands + 0.5))
    for line, (name, stack) in enumerate(panels.items()):
        for place, array in enumerate(stack):
            left, top = place % COLUMNS, place // COLUMNS * band + line
            shown = _draw(axes, array, stack, centre, left, top)
            if not line and captions:
                axes.text(left + 0.5, top, plain(captions[place]), ha="center", va="bottom", fontsize=7)
            if not left and len(panels) > 1:
                axes.text(-0.08, top + 0.5, plain(name), ha="right", va="center", fontsize=8)
    axes.set(xlim=(0, columns), ylim=(band * bands - gap, -gap))
    axes.set_axis_off()
    if centre is not None:
        figure.colorbar(shown, shrink=0.8).ax.tick_params(labelsize=8)
    return figure


def losses(history: pd.DataFrame, title: str) -> Figure:
    """The loss by epoch, with a line at the epoch whose weights were kept."""
    figure, axes = canvas(size=(4.5, 2.6))
    for name, colour in zip(history, (BLUE, ORANGE), strict=True):
        axes.plot(history[name], color=colour, label=name, marker="." if len(history) < 3 else None)
    axes.axvline(history["validation"].idxmin(), color=GREY, linewidth=1, linestyle="--", label="kept")
    axes.set(xlabel="epoch", ylabel="loss")
    axes.locator_params("x", integer=True)
    axes.set_title(plain(title), fontsize=9, wrap=True)
    axes.legend(frameon=False, fontsize=8)
    return figure


def _panels(answer: Answer) -> dict[str, np.ndarray]:
    """The answer's images, under the one that was seen if it is a counterfactual."""
    question = answer.question.halves[0]
    variable = question.variable(question.targets[0])
    found = np.reshape(answer.filled(answer.estimate), (-1, *variable.shape))[:MOST_SHOWN]
    seen: Any = question.factual.get(variable.name)
    if seen is None or isinstance(answer.question, Comparison):
        return {variable.name: found}
    originals = np.reshape(seen.values if hasattr(seen, "values") else seen.value, (-1, *variable.shape))
    return {"seen": np.broadcast_to(originals[:MOST_SHOWN], found.shape), "imagined": found}


def _batches(answer: Answer) -> dict[str, np.ndarray]:
    return {
        str(key): values[:MOST_SHOWN]
        for _, key, values in answer.question.halves[0].columns()
        if _as_image(values[0]) is not None
    }


def _style(answer: Answer) -> dict[str, Any]:
    question = answer.question.halves[0]
    varying = {
        str(key): question.variable(key).column(values[:MOST_SHOWN])
        for role, key, values in question.columns()
        if values.ndim == 1 and role != "factual"
    }
    centre = float(answer.question.scale == "ratio") if isinstance(answer.question, Comparison) else None
    return {"captions": _captions(varying), "centre": centre}


def _captions(labels: Mapping[str, Any]) -> list[str]:
    return [
        "\n".join(number(value)[:10] for value in row) for row in zip(*list(labels.values())[:3], strict=True)
    ]


def _summary(column: np.ndarray) -> str:
    if column.ndim > 1:
        return f"{'×'.join(map(str, column.shape[1:]))} each"
    return ", ".join([*map(number, column[:6].tolist()), *["..."] * (len(column) > 6)])


def _as_image(array: np.ndarray) -> np.ndarray | None:
    """The array as rows by columns, with any colours last. None if it makes no picture."""
    array = np.squeeze(array)
    if array.ndim == 1 and (side := math.isqrt(array.size)) ** 2 == array.size and side >= LEAST_SIDE:
        return array.reshape(side, side)
    if array.ndim == 3 and array.shape[-1] not in (3, 4):
        array = np.moveaxis(array, 0, -1)
    return array if array.ndim == 2 or (array.ndim == 3 and array.shape[-1] in (3, 4)) else None


def _draw(
    axes: Any, array: np.ndarray, stack: np.ndarray, centre: float | None, left: float, top: float
) -> Any:
    """One image in its cell, on the colour scale of its whole stack."""
    image: Any = _as_image(array)
    finite = stack[np.isfinite(stack)]
    low, high = (finite.min(), finite.max()) if finite.size else (0, 1)
    half_height, half_width = 0.47 * np.divide(image.shape[:2], max(image.shape[:2]))
    across, down = left + 0.5, top + 0.5
    extent = (across - half_width, across + half_width, down + half_height, down - half_height)
    if centre is None:
        scaled = (image - float(low)) / (float(high) - float(low) or 1)
        return axes.imshow(scaled.clip(0, 1), cmap="gray", vmin=0, vmax=1, extent=extent)
    reach = max(high - centre, centre - low) or 1
    grey = image.mean(axis=2) if image.ndim == 3 else image
    return axes.imshow(grey, cmap="RdBu_r", vmin=centre - reach, vmax=centre + reach, extent=extent)


def _profiles(panels: Mapping[str, np.ndarray]) -> Figure:
    """Vectors, each as a line over its positions."""
    figure, _ = canvas(len(panels), size=(5, 0.6 + 1.6 * len(panels)))
    for axes, (name, stack) in zip(figure.axes, panels.items(), strict=True):
        axes.plot(stack.reshape(len(stack), -1).T, ".-", color=BLUE, alpha=max(0.25, 1 / len(stack)))
        axes.set(xlabel="position", ylabel=plain(name))
        axes.locator_params("x", integer=True)
    return figure
