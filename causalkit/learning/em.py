"""Tables from incomplete rows, by exact EM."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from causalkit.contraction import Factor, beliefs
from causalkit.data import Dataset
from causalkit.engines.factors import allowed, restrict
from causalkit.errors import ModelError
from causalkit.kernels import Table
from causalkit.learning import information
from causalkit.query.question import Each
from causalkit_adapters.progress import progress

RESTARTS = 8
MOST_ITERATIONS = 3_000
TOLERANCE = 1e-8
"""EM stops when an iteration adds less than this to the log-likelihood of the average row."""
MOST_SCORED_ROWS = 10_000

Tables = dict[str, Table]


def learn(
    tables: Tables, free: Sequence[str], rows: Dataset, seed: int, restarts: int | None
) -> tuple[Tables, dict[str, Any]]:
    """The tables of `free`, and a report. The others were given in full, and inform them.

    A table whose family has no latent node arrives fitted on its complete rows.
    """
    latent = {node for node, table in tables.items() if not rows.columns.keys() >= set(table.family.names)}
    steps = [_Expectation.of(tables, part) for part in _by_experiment(tables, rows)]
    rngs = np.random.default_rng(seed).spawn(restarts or (RESTARTS if latent else 1))
    runs = [
        _climb(_start(tables, free, latent if run == 0 else free, rows, rng), free, steps, rows.total)
        for run, rng in enumerate(progress(rngs, "EM"))
    ]
    best, _, iterations = max(runs, key=lambda run: run[1])
    # Filled-in counts overstate what is known, so only complete families vouch that a row was seen.
    learned = {
        node: best[node].replace(support=tables[node].support, observations=rows.natural([node]).total)
        for node in free
    }
    scorable = not latent and sum(table.freedom for table in learned.values()) <= information.MOST_PARAMETERS
    few = [step.thinned(np.random.default_rng(seed)) for step in steps]
    parts = [step.scores(best, free) for step in few] if scorable else []
    scores = {node: np.vstack([part[node] for part in parts]) for node in free} if parts else None
    report = {"em_iterations": iterations, "em_converged": iterations < MOST_ITERATIONS}
    return information.with_errors(learned, scores, np.concatenate([s.weights for s in few]), seed), report


@dataclass(frozen=True)
class _Expectation:
    """The E step on distinct rows from one experiment, in which `nodes` kept their own mechanisms."""

    nodes: list[str]
    known: Mapping[str, np.ndarray]
    evidence: list[Factor]
    weights: np.ndarray

    @classmethod
    def of(cls, tables: Tables, rows: Dataset) -> "_Expectation":
        known = {name: column for name, column in rows.columns.items() if column.min() >= 0}
        evidence = [
            allowed(rows.schema[name], Each(rows[name])) for name in rows.columns if name not in known
        ]
        nodes = [node for node in tables if node not in rows.intervened or not rows.intervened[node][0]]
        return cls(nodes, known, evidence, rows.weights)

    def add(self, tables: Tables, counts: Mapping[str, np.ndarray]) -> float:
        """Add the expected counts to `counts`, and return the log-likelihood."""
        masses, log_likelihoods = beliefs(self._factors(tables) + self.evidence, self.weights)
        for node, mass in zip(self.nodes, masses, strict=False):
            total = counts[node]
            total += np.bincount(self._cells(tables[node]).ravel(), mass.ravel(), total.size).reshape(
                total.shape
            )
        return float(self.weights @ log_likelihoods)

    def scores(self, tables: Tables, free: Sequence[str]) -> dict[str, np.ndarray]:
        """The slope of each row's log-likelihood in the log odds of each cell."""
        rows = len(self.weights)
        apart = [
            (s, np.broadcast_to(v, (rows, *v.shape[v.ndim - len(s) :]))) for s, v in self._factors(tables)
        ]
        masses = dict(zip(self.nodes, beliefs(apart + self.evidence, np.ones(rows))[0], strict=False))
        scores = {}
        for node in free:
            table = tables[node].probabilities
            counts = np.zeros((rows, table.size))
            if node in masses:
                cells = np.broadcast_to(self._cells(tables[node]), masses[node].shape).reshape(rows, -1)
                np.put_along_axis(counts, cells, masses[node].reshape(rows, -1), axis=1)
            lines = counts.reshape(rows, *table.shape).sum(axis=-1, keepdims=True)
            scores[node] = counts - (lines * table).reshape(rows, -1)
        return scores

    def thinned(self, rng: np.random.Generator) -> "_Expectation":
        """A sample of the rows with the same total weight, if there are too many to score."""
        if len(self.weights) <= MOST_SCORED_ROWS:
            return self
        total = self.weights.sum()
        rows = rng.choice(len(self.weights), MOST_SCORED_ROWS, p=self.weights / total)
        known = {name: column[rows] for name, column in self.known.items()}
        evidence = [(scope, values[rows]) for scope, values in self.evidence]
        return replace(self, known=known, evidence=evidence, weights=np.full(len(rows), total / len(rows)))

    def _factors(self, tables: Tables) -> list[Factor]:
        return [restrict(tables[n].family.names, tables[n].probabilities, self.known) for n in self.nodes]

    def _cells(self, table: Table) -> np.ndarray:
        """Where in the table each entry of its factor comes from."""
        return restrict(table.family.names, np.arange(table.freedom).reshape(table.family.shape), self.known)[
            1
        ]


def _by_experiment(tables: Tables, rows: Dataset) -> list[Dataset]:
    names = dict.fromkeys(name for table in tables.values() for name in table.family.names)
    return rows.select(name for name in names if name in rows.columns).distinct().occurring().split()


def _start(
    tables: Tables, free: Sequence[str], random: Any, rows: Dataset, rng: np.random.Generator
) -> Tables:
    """Complete rows, or a draw for the `random` nodes: a uniform start is a saddle point."""

    def counts(table: Table, node: str) -> np.ndarray:
        if node in random:
            return rng.standard_exponential(table.family.shape)
        return rows.natural([node]).tally(table.family.names) + 0.5

    return tables | {node: tables[node].from_counts(counts(tables[node], node)) for node in free}


def _climb(
    tables: Tables, free: Sequence[str], steps: list[_Expectation], total: float
) -> tuple[Tables, float, int]:
    """The tables at a local maximum, its log posterior, and the iterations that it took.

    Each step is stretched for as long as that keeps paying (Salakhutdinov and Roweis 2003).
    """
    safe, previous, stretch = tables, -np.inf, 1.0
    for iteration in range(1, MOST_ITERATIONS + 1):  # noqa: B007
        counts = {node: np.zeros(table.family.shape) for node, table in tables.items()}
        score = sum(step.add(tables, counts) for step in steps)
        score += sum(tables[n].prior * np.log(tables[n].probabilities).sum() for n in free if tables[n].prior)
        if score == previous == -np.inf:
            raise ModelError(
                "Some rows are impossible under the tables given in full. Check those for zeros."
            )
        if tables is not safe and not score > previous:
            tables, stretch = safe, 1.0
            continue
        safe = tables | {node: tables[node].from_counts(counts[node]) for node in free}
        if score - previous < TOLERANCE * total:
            break
        tables = safe | {node: _stretched(tables[node], safe[node], stretch) for node in free}
        previous, stretch = score, min(1.5 * stretch, 50)
    return safe, max(score, previous), iteration


def _stretched(old: Table, new: Table, stretch: float) -> Table:
    ratio = (new.probabilities + 1e-300) / (old.probabilities + 1e-300)
    table = new.probabilities * ratio.clip(0.5, 2) ** (stretch - 1)
    return new.replace(probabilities=table / table.sum(axis=-1, keepdims=True))
