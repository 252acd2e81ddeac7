"""The plug-in estimate: an identified formula, on counts, at the values that a question names."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from causalkit.answer import Range
from causalkit.contraction import Factor, contract
from causalkit.identification.counts import Counts
from causalkit.identification.evaluation import Tally, evaluate, stratum_sizes, supported
from causalkit.identification.formula import Formula, Probability
from causalkit.query import readout
from causalkit.query.question import Question

REPLICATES = 1_000
ANY_ROWS = 1e-300
"""Counts need not be whole, so this is the least that a stratum has if it has anything."""


def allowed(question: Question, node: str) -> np.ndarray:
    """One for each state of a node that both the question's `do` and its evidence allow."""
    states = np.arange(question.schema[node].size)
    named: list[Any] = [part[node] for part in (question.do, question.given) if node in part]
    return np.prod([np.ones(len(states)), *(seen.holds(states) for seen in named)], axis=0)


@dataclass(frozen=True)
class PlugIn:
    """`formula` is a distribution over `targets`: the outcomes, and evidence that allows several states."""

    question: Question
    formula: Formula
    targets: tuple[str, ...]
    counts: Counts

    @property
    def width(self) -> int:
        """The number of cells in the largest table of counts."""
        sizes = ([self.question.schema[node].size for node in term.scope] for term in self.formula.terms)
        return max(map(math.prod, sizes), default=1)

    @cached_property
    def mass(self) -> float:
        """The probability of the evidence on the targets, and of what was lost to a division by zero."""
        lost = round(1 - float(self._table.sum()), 12)
        return float(self._observed(self._table).sum()) + max(lost, 0)

    @cached_property
    def estimate(self) -> np.ndarray:
        joint = self._observed(self._table)
        return self._read(joint + max(0, round(self.mass - joint.sum(), 12)) / joint.size)

    def share_on_fewer_than(self, rows: float) -> float:
        """How much of the answer rests on strata with fewer than this many rows."""
        return max(0.0, round(1 - float(self._backed_by(rows).sum()) / self.mass, 12))

    def rows_in(self, term: Probability) -> np.ndarray:
        """How many rows inform each stratum of a term."""
        return stratum_sizes(self.counts.rows.tally(term.scope), term)

    def limits(self) -> Range:
        """For a formula with no division: the empty strata move their own share of the answer and no more."""
        settled = self._backed_by(ANY_ROWS)
        known, free = readout.from_table(self.question, settled), 1 - settled.sum()
        least, most = readout.extremes(self.question)
        return known + free * least, known + free * most

    def replicates(self, seed: int) -> np.ndarray:
        """Estimates from redrawn rows. One seed gives both halves of a contrast the same rows."""
        parts = []
        for count, tally in self.counts.redrawn(REPLICATES, seed, self.width):
            estimates = self._read(self._observed(self._evaluated(tally)))
            parts.append(np.broadcast_to(estimates, (count, *self.estimate.shape)))
        draws = np.concatenate(parts)
        # Over many strata the extra rows add up to a pull towards uniform. It may widen the interval but
        # must not move it, so the tail on the other side is put back.
        pull = np.median(draws, axis=0) - self.estimate
        behind = (draws - self.estimate - pull) * pull < 0
        return np.clip(draws - pull * behind, *readout.extremes(self.question))

    @cached_property
    def _table(self) -> np.ndarray:
        return self._evaluated(self.counts.tally)

    @property
    def _axes(self) -> tuple[str, ...]:
        return tuple(sorted(self.formula.free))

    def _evaluated(self, tally: Tally) -> np.ndarray:
        return self._at_values(evaluate(self.formula, tally, self._axes))

    def _backed_by(self, rows: float) -> np.ndarray:
        table = supported(self.formula, self.counts.tally, self._axes, lambda t: self.rows_in(t) >= rows)
        return self._observed(self._at_values(table))

    def _at_values(self, table: np.ndarray) -> np.ndarray:
        """From a table over all the formula's free nodes to one over the targets."""
        conditions = [node for node in self._axes if node not in self.targets]
        return contract([(self._axes, table), *map(self._mask, conditions)], self.targets)

    def _observed(self, table: np.ndarray) -> np.ndarray:
        """From a table over the targets to one over the outcomes, joint with the evidence on the targets."""
        nodes = dict.fromkeys([*self.targets, *self.question.outcomes])
        return contract([(self.targets, table), *map(self._mask, nodes)], self.question.outcomes)

    def _mask(self, node: str) -> Factor:
        return (node,), allowed(self.question, node)

    def _read(self, joint: np.ndarray) -> np.ndarray:
        total = joint.sum(axis=tuple(range(-len(self.question.outcomes), 0)), keepdims=True)
        return readout.from_table(self.question, joint / total)
