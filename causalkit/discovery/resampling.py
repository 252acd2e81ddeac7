"""How much a discovered graph owes to these rows and this significance level."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from causalkit.data import Dataset, read
from causalkit.discovery.search import ALPHA, Plan, prepare
from causalkit.display.card import Card, Shown
from causalkit.errors import QueryError
from causalkit.graph import Graph
from causalkit.graph.edges import BACKWARDS
from causalkit.model import Model
from causalkit.parallel import repeat
from causalkit_adapters.progress import progress

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from causalkit.answer import Answer
    from causalkit.display.drawing import Drawing

LEVELS = (0.01, 0.05, 0.1)
CANT_TELL = "can't tell"


def stability(
    data: Any,
    method: str = "pc",
    *,
    query: Any = None,
    alpha: float | Iterable[float] | None = None,
    resamples: int = 50,
    intervened: Any = (),
    types: Mapping[str, str] | None = None,
    counts: Any = None,
    seed: int = 0,
    **options: Any,
) -> Stability:
    """Repeat `discover` on random halves of the rows, at each significance level in `alpha`.

    Halves vary about as much as fresh samples would, and unlike a bootstrap they repeat no row, which
    tests would take for dependence (Meinshausen and Bühlmann 2010). A `query` is answered on each graph
    from all the rows, so that only the graph varies. Other options go to `discover`.

    >>> from causalkit import datasets
    >>> found = stability(datasets.load("college_plans"), alpha=0.05, resamples=5)
    >>> float(found.table.loc[("pe", "cp"), "joined"])
    1.0
    """
    if not isinstance(resamples, Integral) or resamples < 1:
        raise QueryError(f"resamples= is how many halves to draw, 1 or more, not {resamples!r}.")
    rows = read(data, types=types, counts=counts, intervened=intervened)
    plan = prepare(rows, method, set(types or ()), seed, **options)
    if alpha is None:
        alpha = LEVELS if method in ("pc", "fci") else ALPHA
    levels = list(dict.fromkeys(alpha)) if isinstance(alpha, Iterable) else [alpha]
    if not levels or (len(levels) > 1 and method not in ("pc", "fci")):
        raise QueryError(f"alpha= needs one level, or several for 'pc' and 'fci'; got {alpha!r}.")

    whole = dict(zip(levels, plan.run(rows, levels), strict=True))
    answer = partial(_answer, rows, query, seed)
    answers = {} if query is None else {graph: answer(graph) for graph in whole.values()}
    halves = repeat(partial(_on_half, plan, rows, levels), resamples, seed, "Resampling")
    graphs = {level: tuple(found[index] for found in halves) for index, level in enumerate(levels)}
    if query is not None:
        fresh = dict.fromkeys(graph for found in halves for graph in found if graph not in answers)
        answers |= {graph: answer(graph) for graph in progress(fresh, "Answering")}
    return Stability(method, whole, graphs, query, answers)


def _on_half(plan: Plan, rows: Dataset, levels: list[float], rng: np.random.Generator) -> list[Graph]:
    if rows.counts is None:
        half = rows.take(rng.permutation(len(rows))[: (len(rows) + 1) // 2])
    else:
        whole, part = np.divmod(rows.counts, 1)
        half = replace(
            rows, counts=rng.binomial(whole.astype(np.int64), 0.5) + part * rng.integers(2, size=len(rows))
        )
    return list(replace(plan, seed=int(rng.integers(2**31))).run(half, levels))


def _answer(rows: Dataset, query: Any, seed: int, graph: Graph) -> Answer:
    return Model(graph).fit(rows, seed=seed).query(query, seed=seed)


@dataclass(frozen=True, repr=False, eq=False)
class Stability(Shown):
    """For each significance level, `whole` is the graph from all the rows and `graphs` those from halves."""

    method: str
    whole: Mapping[float, Graph]
    graphs: Mapping[float, tuple[Graph, ...]]
    query: Any
    _answers: Mapping[Graph, Answer]

    @property
    def nodes(self) -> tuple[str, ...]:
        return next(iter(self.whole.values())).nodes

    @property
    def table(self) -> pd.DataFrame:
        """For each pair `(a, b)`, the share of all graphs that join it, and that do so by each mark."""
        return self._shares([graph for graphs in self.graphs.values() for graph in graphs])

    @property
    def by_alpha(self) -> pd.DataFrame:
        """`table`, for each significance level on its own."""
        tables = {level: self._shares(graphs) for level, graphs in self.graphs.items()}
        return pd.concat(tables, names=["alpha"]).fillna(0.0)

    @cached_property
    def answers(self) -> pd.DataFrame:
        """The answer on each graph: `identified`, and a column for each number, NaN for "can't tell"."""
        if self.query is None:
            raise QueryError(
                "No question was asked. Pass one, as in stability(data, query='P(Y | do(X=1))')."
            )
        rows = {
            (level, sample): _numbers(self._answers[graph])
            for level, graphs in self.graphs.items()
            for sample, graph in [("all", self.whole[level]), *enumerate(graphs)]
        }
        return pd.DataFrame(rows.values(), pd.MultiIndex.from_tuples(rows, names=["alpha", "rows"]))

    @property
    def summary(self) -> pd.DataFrame:
        """For each level and number: the answer from all rows, its range on halves, and the can't tells."""
        numbers = self.answers.drop(columns="identified")
        numbers = numbers if len(numbers.columns) else numbers.assign(value=np.nan)
        rows = {}
        for level in self.graphs:
            for name, values in numbers.loc[level].items():
                halves = values.drop("all")
                spread = halves.min(), halves.median(), halves.max()
                rows[level, name] = [values["all"], *spread, halves.isna().mean()]
        index = pd.MultiIndex.from_tuples(rows, names=["alpha", ""])
        return pd.DataFrame(rows.values(), index, ["all rows", "lowest", "median", "highest", CANT_TELL])

    def draw(self, least: float = 0.1) -> Drawing:
        """The pairs joined in at least this share of the graphs, each with its most common mark."""
        from causalkit.display.discovery import stability_picture

        return stability_picture(self, least)

    def plot(self) -> Figure:
        """The answers at each significance level."""
        from causalkit.display.discovery import answers_plot

        return answers_plot(self)

    def _shares(self, graphs: Iterable[Graph]) -> pd.DataFrame:
        graphs, position = list(graphs), {node: index for index, node in enumerate(self.nodes)}
        tally = Counter(
            ((a, b), mark) if position[a] < position[b] else ((b, a), BACKWARDS.get(mark, mark))
            for graph in graphs
            for a, mark, b in graph.edges
        )
        pairs = sorted({pair for pair, _ in tally}, key=lambda pair: [position[node] for node in pair])
        marks = ["->", "<-", *(["<->", "o->", "<-o", "o-o"] if self.method == "fci" else ["--"])]
        counts = [[tally[pair, mark] for mark in marks] for pair in pairs]
        table = pd.DataFrame(counts, pd.MultiIndex.from_tuples(pairs, names=["a", "b"]), marks, dtype=float)
        table.insert(0, "joined", table.sum(axis=1))
        return (table / len(graphs)).sort_values("joined", ascending=False, kind="stable")

    def _card(self) -> Card:
        from causalkit.display.discovery import stability_card

        return stability_card(self)


def _numbers(answer: Answer) -> dict[str, Any]:
    if np.ndim(answer.identified):
        raise QueryError("stability takes one question, not a batch. Ask each row on its own.")
    if not answer.identified:
        return {"identified": False}
    value = answer.value
    numbers = (
        {str(state): p for state, p in value.items()} if isinstance(value, pd.Series) else {"value": value}
    )
    return {"identified": True, **numbers}
