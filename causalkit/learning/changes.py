"""Which mechanisms differ between two data sets."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from causalkit.data import Dataset, Variable, read
from causalkit.dependence import tester
from causalkit.display.card import Card, Shown
from causalkit.errors import GraphError
from causalkit.graph import Graph
from causalkit.learning.binding import with_mechanisms
from causalkit.names import listing
from causalkit_adapters.statsmodels import StatsmodelsAdapter

_SOURCE = "\0source"


@dataclass(frozen=True, repr=False)
class Changes(Shown):
    """`table` has a row for each node, and `changed` names those whose mechanism differs."""

    graph: Graph
    table: pd.DataFrame

    @property
    def changed(self) -> tuple[str, ...]:
        return tuple(self.table.index[self.table["verdict"] == "changed"])

    def _card(self) -> Card:
        title = f"Mechanisms that changed: {listing(self.changed)}"
        return Card(title, tables=[self.table], pictures=[lambda: self.graph.draw(highlight=self.changed)])


def changes(
    graph: Graph | str,
    before: Any,
    after: Any,
    *,
    alpha: float = 0.05,
    types: Mapping[str, str] | None = None,
    counts: str | None = None,
) -> Changes:
    """Test, for each node, whether it follows from its parents in the same way in both data sets.

    A node whose causes moved, but whose own mechanism did not, is not named. `alpha` is the chance of
    naming any node when nothing changed. `counts` names a column of both data sets.

    >>> import causalkit as ck
    >>> rows = ck.datasets.load("survey", rows=2000)
    >>> changes("S -> E <- A", rows, rows.assign(E="uni")).changed
    ('E',)
    """
    graph = graph if isinstance(graph, Graph) else Graph(graph)
    nodes = [n for n in with_mechanisms(graph) if set(graph.latent).isdisjoint([n, *graph.parents(n)])]
    if not nodes:
        raise GraphError(
            "No node of this graph has all of its causes observed, so no mechanism can be compared."
        )
    parts = [read(data, graph.observed, types=types, counts=counts) for data in (before, after)]
    both = pd.concat([part.to_frame() for part in parts], ignore_index=True)
    weights = None if counts is None else np.concatenate([part.weights for part in parts])
    rows = read(both, types=types, counts=weights)
    source = np.repeat(np.array([0, 1], dtype=np.int32), [len(part) for part in parts])

    table = pd.DataFrame([_compare(rows, source, node, graph.parents(node)) for node in nodes], index=nodes)
    table["p_value"] = StatsmodelsAdapter.adjusted_p_values(table["p_value"].to_numpy())
    verdict = np.where(table["p_value"] < alpha, "changed", "no sign of change")
    table.insert(0, "verdict", np.where(table["effect_size"].isna(), "untestable", verdict))
    return Changes(graph, table)


def _compare(rows: Dataset, source: np.ndarray, node: str, parents: tuple[str, ...]) -> dict[str, float]:
    """An unchanged node is independent, given its parents, of the source and of any function of both."""
    probes = {Variable(_SOURCE, "discrete", (0, 1)): source}
    if not all(rows.schema[name].discrete for name in (node, *parents)):
        # A slope can change while the mean stays put. The source times each parent shows that.
        for parent in (rows.schema[name] for name in parents):
            values = rows[parent.name]
            columns = [values == code for code in range(1, parent.size)] if parent.discrete else [values]
            for column in columns:
                probe = Variable(f"{_SOURCE}{len(probes)}", "continuous")
                probes[probe] = (source - source.mean()) * (column - np.nanmean(column))
    probed = replace(
        rows,
        schema={**rows.schema, **{probe.name: probe for probe in probes}},
        columns={**rows.columns, **{probe.name: values for probe, values in probes.items()}},
    )
    test = tester(probed, curved=True)
    best = min((test(node, probe.name, parents) for probe in probes), key=lambda outcome: outcome.p_value)
    return {
        "p_value": min(1.0, best.p_value * len(probes)),
        "effect_size": best.effect_size,
        "rows": round(best.rows),
    }
