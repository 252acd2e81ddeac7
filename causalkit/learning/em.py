"""Tables from rows: by counting where the rows are complete, and by EM where they are not."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from causalkit.contraction import Factor, beliefs
from causalkit.data import Dataset
from causalkit.engines.factors import allowed, restrict
from causalkit.errors import ModelError
from causalkit.kernels import Kernel, Table
from causalkit.learning.binding import untaught
from causalkit.parallel import progress
from causalkit.query.question import Each

RESTARTS = 8
MOST_ITERATIONS = 3_000
TOLERANCE = 1e-9
"""EM stops when an iteration adds less than this to the log-likelihood of the average row."""

Tables = dict[str, Table]


def learn(
    kernels: Mapping[str, Kernel], nodes: Sequence[str], rows: Dataset, seed: int, restarts: int | None
) -> tuple[Tables, dict[str, Any]]:
    """The tables of `nodes`, and EM's report if it ran. Tables given in full stay, and inform the rest."""
    tables = {node: kernel for node, kernel in kernels.items() if isinstance(kernel, Table)}
    names = dict.fromkeys(name for table in tables.values() for name in table.family.names)
    gaps = {name for name in names if name not in rows.columns or rows.has_gaps(name)}
    # A node with no table of its own cannot be filled in, so the families that hold it use complete rows.
    joint = {
        n: t
        for n, t in tables.items()
        if gaps & set(t.family.names) and gaps & set(t.family.names) <= tables.keys()
    }
    while orphans := [n for n, table in joint.items() if not gaps & set(table.family.names) <= joint.keys()]:
        joint = {node: table for node, table in joint.items() if node not in orphans}
    learned = {node: _counted(tables[node], rows) for node in nodes if node not in joint}
    if not (free := [node for node in nodes if node in joint]):
        return learned, {}

    latent = any(name not in rows.columns for name in joint)
    steps = [_Expectation.of(joint, part) for part in _by_experiment(joint, rows)]
    rngs = np.random.default_rng(seed).spawn(restarts or (RESTARTS if latent else 1))
    runs = [
        _climb(_start(joint, free, rows, rng, run > 0), free, steps, rows.total)
        for run, rng in enumerate(progress(rngs, "EM"))
    ]
    best, _, iterations = max(runs, key=lambda run: run[1])
    for node in free:
        # Filled-in counts overstate what is known, so only complete families vouch for a row of a table.
        counted = (
            None
            if latent and not rows.columns.keys() >= set(best[node].family.names)
            else _counted(best[node], rows)
        )
        learned[node] = best[node].replace(
            support=counted and counted.support, observations=rows.natural([node]).total
        )
    return learned, {
        "log_likelihood": sum(
            step.add(best, {n: np.zeros(t.family.shape) for n, t in best.items()}) for step in steps
        )
        + sum(
            _log_likelihood(table, rows) for node, table in (tables | learned).items() if node not in joint
        ),
        "em_iterations": iterations,
        "em_restarts": len(runs),
        "em_converged": iterations < MOST_ITERATIONS,
    }


def _counted(table: Table, rows: Dataset) -> Table:
    counted = table.fit(rows.natural([table.family.node.name]), 0)
    if not (total := float(np.sum(counted.support))):  # type: ignore[arg-type]
        raise untaught(table.family)
    return counted.replace(observations=total)


def _log_likelihood(table: Table, rows: Dataset) -> float:
    counts = rows.natural([table.family.node.name]).tally(table.family.names)
    with np.errstate(divide="ignore"):
        return float(counts[counts > 0] @ np.log(table.probabilities[counts > 0]))


@dataclass(frozen=True)
class _Expectation:
    """The E step on distinct rows from one experiment, in which `nodes` kept their own mechanisms."""

    nodes: list[str]
    known: dict[str, np.ndarray]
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

    def add(self, tables: Tables, counts: dict[str, np.ndarray]) -> float:
        """Add the expected counts to `counts`, and return the log-likelihood."""
        factors = [restrict(tables[n].family.names, tables[n].probabilities, self.known) for n in self.nodes]
        masses, log_likelihoods = beliefs(factors + self.evidence, self.weights)
        for node, mass in zip(self.nodes, masses, strict=False):
            names, total = tables[node].family.names, counts[node]
            _, cells = restrict(names, np.arange(total.size).reshape(total.shape), self.known)
            total += np.bincount(cells.ravel(), mass.ravel(), total.size).reshape(total.shape)
        return float(self.weights @ log_likelihoods)


def _by_experiment(tables: Tables, rows: Dataset) -> list[Dataset]:
    names = dict.fromkeys(name for table in tables.values() for name in table.family.names)
    distinct = rows.select(name for name in names if name in rows.columns).distinct()
    distinct = distinct.take(distinct.weights > 0)
    flags = np.column_stack([np.zeros(len(distinct)), *distinct.intervened.values()])
    _, experiment = np.unique(flags, axis=0, return_inverse=True)
    return [distinct.take(experiment == number) for number in range(experiment.max() + 1)]


def _start(
    tables: Tables, free: Sequence[str], rows: Dataset, rng: np.random.Generator, afresh: bool
) -> Tables:
    """Complete rows where there are any. A latent family starts at random: uniform is a saddle point."""
    start = dict(tables)
    for node in free:
        family = tables[node].family
        if afresh or not rows.columns.keys() >= set(family.names):
            start[node] = tables[node].from_counts(rng.standard_exponential(family.shape))
        else:
            start[node] = tables[node].from_counts(rows.natural([node]).tally(family.names) + 0.5)
    return start


def _climb(
    tables: Tables, free: Sequence[str], steps: list[_Expectation], total: float
) -> tuple[Tables, float, int]:
    """The tables at a local maximum, its log posterior, and the iterations that it took."""
    previous = -np.inf
    for iteration in range(1, MOST_ITERATIONS + 1):  # noqa: B007
        counts = {node: np.zeros(table.family.shape) for node, table in tables.items()}
        score = sum(step.add(tables, counts) for step in steps)
        if score == -np.inf:
            raise ModelError(
                "Some rows are impossible under the tables given in full. Check those tables for zeros."
            )
        score += sum(tables[n].prior * np.log(tables[n].probabilities).sum() for n in free if tables[n].prior)
        tables = tables | {node: tables[node].from_counts(counts[node]) for node in free}
        if score - previous < TOLERANCE * total:
            break
        previous = score
    return tables, score, iteration
