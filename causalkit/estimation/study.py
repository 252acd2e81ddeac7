"""The rows behind an estimate, and the models that its arms share."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np

from causalkit.data import Dataset
from causalkit.estimation.plan import Plan, Unanswerable
from causalkit.graph.separation import Nodes
from causalkit.names import listing
from causalkit.query import readout
from causalkit.query.question import Question
from causalkit.query.terms import Shift
from causalkit.regression.basis import Basis, Term, Values, products
from causalkit.regression.fitting import Fit, Response, regress
from causalkit.regression.selection import ROWS_A_TERM, affordable_squares, flexible

MOST_EXPANDED = 5_000_000
LEAST_CHANCE = 1e-15
"""A fitted chance is raised to this, so that it can be divided by."""
OUTCOME_RIDGE = 0.1
"""Keeps a logistic model of a rare outcome from fitting it perfectly, and so from seeming certain."""


@dataclass(frozen=True, eq=False)
class Outcome:
    """One number a row, whose mean is asked for.

    The terms of its regression are chosen on `guides`, if it has any. All questions about a discrete node
    then share their terms, and its probabilities add up.
    """

    response: Response
    guides: Sequence[np.ndarray] = ()


@dataclass(frozen=True, eq=False)
class Arm:
    """The mean outcome under one intervention.

    `influence` is what one observation in each row adds to its error, and `weights` is the weight of
    its outcome in the value. `residuals` is what the outcome model leaves unexplained.
    """

    value: float
    influence: np.ndarray
    weights: np.ndarray
    residuals: np.ndarray
    offset: float = 0
    """How far the centre of the interval is from the value."""
    flags: tuple[str, ...] = ()
    diagnostics: Mapping[str, float] = field(default_factory=dict)


Estimator = Callable[[Question], Arm]


class Study:
    """Those of `source`'s rows that have every column but the outcomes, which may be missing.

    A study that repeats an `earlier` one on changed rows refits that one's terms, and selects none.
    """

    def __init__(
        self, source: Dataset, plan: Plan, question: Question, seed: int, earlier: Study | None = None
    ) -> None:
        self.source, self.plan, self.seed, self.earlier = source, plan, seed, earlier
        self.fits: dict[tuple[Hashable, Nodes], list[Fit]] = {}
        """The flexible regressions so far, by what they predict and from which nodes."""
        self.outcomes, self.modifiers = question.outcomes, question.conditions
        needed = tuple(node for node in source.schema if node not in self.outcomes)
        self.kept = source.present(needed) & (source.weights > 0)
        self.rows = source.take(self.kept)
        self.values, self.counts = self.rows.columns, self.rows.weights
        self.observed = self.rows.present(self.outcomes)
        self._propensities: dict[tuple[Any, ...], np.ndarray] = {}
        if not self.observed.any():
            raise Unanswerable("data", f"No row has all of {listing(needed + self.outcomes)}.")
        by_level = set(plan.treatments) - set(plan.scales)
        # The effect of a short shift across a step would turn on the one or two rows just below it.
        shifted = [node for node, setting in question.do.items() if isinstance(setting, Shift)]
        self.basis: Basis = Basis(
            self.rows, plan.predictors, by_level, shifted, earlier.basis if earlier else None
        )
        terms, complete = 1 + len(self.basis.lines(plan.predictors)), self.counts @ self.observed
        if complete < 2 * terms:
            raise Unanswerable(
                "data",
                f"{complete:g} complete rows are too few for a model of {terms} terms. More would settle it.",
            )
        self.clusters = self.clusters_among(self.counts > 0)
        if self.clusters == 1:
            raise Unanswerable("data", "All the rows are in one cluster, so their error cannot be judged.")

    @property
    def discrete(self) -> bool:
        """Whether every treatment is."""
        return all(self.rows.schema[node].discrete for node in self.plan.treatments)

    def asked(self, question: Question) -> list[Outcome]:
        """An outcome for each number in the answer to `question`."""
        variables = [self.rows.schema[node] for node in self.outcomes]
        codes = {node: np.where(self.observed, self.values[node], 0) for node in self.outcomes}
        discrete = all(variable.discrete for variable in variables)
        if question.asks == "distribution":
            states = np.ravel_multi_index(tuple(codes.values()), [variable.size for variable in variables])
            columns = np.equal.outer(np.arange(readout.shape(question)[0]), states).astype(float)
        else:
            columns = np.atleast_2d(readout.scores(question, codes).T)  # type: ignore[arg-type]
        counts = self.counts * self.observed
        if discrete and sum(variable.size for variable in variables) > 2:
            guides = [codes[v.name] == code for v in variables for code in range(1, v.size)]
            guides = [*(v.numbers(codes[v.name]) for v in variables if v.numeric), *guides]
            return [Outcome(Response(column, counts), guides) for column in columns]
        if not discrete and question.asks == "mean":
            return [Outcome(Response(column, counts)) for column in columns]
        ranges = [(column[self.observed].min(), column[self.observed].max()) for column in columns]
        return [
            Outcome(Response(column, counts, (low, high) if low < high else None, OUTCOME_RIDGE))
            for column, (low, high) in zip(columns, ranges, strict=True)
        ]

    def outcome_model(self, outcome: Outcome, nodes: Nodes, terms: Sequence[Term] = ()) -> Fit:
        """A flexible regression on `nodes`, in which the effect always varies with the modifiers."""
        basis, response = self.basis, outcome.response
        treatments = [node for node in nodes if node in self.plan.treatments]
        others = [node for node in nodes if node not in (*treatments, *self.plan.mediators)]
        terms = [
            *affordable_squares(basis, others, response),
            *products(basis.lines(treatments), basis.lines(self.modifiers)),
            *terms,
        ]
        joint = [
            term
            for a, b in combinations(treatments, 2)
            for term in products(basis.lines([a]), basis.lines([b]))
        ]
        terms += joint if ROWS_A_TERM * (len(terms) + len(joint)) < self.rows.total else []
        return self._model("outcome", nodes, response, terms, outcome.guides)

    def chance_model(
        self, name: Hashable, event: np.ndarray, nodes: Nodes, terms: Sequence[Term] = ()
    ) -> Fit:
        """A flexible logistic regression of whether `event` holds. `name` tells it from other events."""
        response = Response(event.astype(float), self.counts, (0, 1))
        return self._model(name, nodes, response, [*affordable_squares(self.basis, nodes, response), *terms])

    def _model(
        self,
        name: Hashable,
        nodes: Nodes,
        response: Response,
        terms: Sequence[Term] = (),
        guides: Sequence[np.ndarray] = (),
    ) -> Fit:
        basis, earlier = self.basis, self.earlier
        if earlier and (
            fits := earlier.fits.get((name, tuple(n for n in nodes if n in earlier.basis.nodes)))
        ):
            terms = [*(term for fit in fits for term in fit.terms), *basis.lines(nodes)]
            fit = regress(basis, terms, self.values, response, fits[0])
        elif guides:
            for guide in guides:
                guided = replace(response, values=guide.astype(float))
                terms = flexible(basis, nodes, self.rows, guided, terms).terms
            fit = regress(basis, terms, self.values, response)
        else:
            fit = flexible(basis, nodes, self.rows, response, terms)
        self.fits.setdefault((name, nodes), []).append(fit)
        return fit

    def without_outcome_models(self) -> Study:
        """A copy whose repeats select their own."""
        twin = copy(self)
        twin.fits = {key: fits for key, fits in self.fits.items() if key[0] != "outcome"}
        return twin

    def propensity(self, levels: Mapping[str, int], nodes: Nodes) -> np.ndarray:
        """Each row's chance of having these levels, given `nodes`."""
        key = (*sorted(levels.items()), nodes)
        if key not in self._propensities:
            members = self.having(levels)
            self._propensities[key] = (
                np.ones(len(members)) if members.all() else self.chance_model(key[:-1], members, nodes).fitted
            )
            if len(levels) == 1:
                [(node, level)] = levels.items()
                if self.rows.schema[node].size == 2:
                    self._propensities[(node, 1 - level), nodes] = 1 - self._propensities[key]
        return np.maximum(self._propensities[key], LEAST_CHANCE)

    def dose_model(self, node: str, nodes: Nodes) -> Fit:
        """A flexible regression of a continuous node on `nodes`."""
        name = ("dose", node)
        if (name, nodes) in self.fits:
            return self.fits[name, nodes][0]
        return self._model(name, nodes, Response(self.values[node], self.counts))

    @cached_property
    def follow_up_model(self) -> Fit | None:
        """The chance that a row's outcome was recorded, or None if all were."""
        if self.observed.all():
            return None
        return self.chance_model("follow-up", self.observed, self.plan.predictors)

    @cached_property
    def linear_outcome(self) -> Fit:
        """The first outcome, or its codes, as a straight line in the covariates alone."""
        response = Response(
            np.where(self.observed, self.values[self.outcomes[0]], 0), self.counts * self.observed
        )
        return regress(self.basis, self.basis.lines(self.plan.covariates), self.values, response)

    def follow_up(self, levels: Mapping[str, int]) -> np.ndarray | float:
        """Each row's chance of having its outcome recorded, were its treatments at `levels`."""
        if (model := self.follow_up_model) is None:
            return 1.0
        values = {**self.values, **{node: np.full(len(self.counts), code) for node, code in levels.items()}}
        return np.maximum(model.predict(model.at(values)), LEAST_CHANCE)

    def chances(self, levels: Mapping[str, int], nodes: Nodes) -> np.ndarray:
        """Each row's chance of having these levels, and an outcome too."""
        return self.propensity(levels, nodes) * self.follow_up(levels)

    def levels(self, question: Question) -> dict[str, int]:
        """The discrete treatments, with the code that each is set to."""
        schema = self.rows.schema
        return {node: int(question.do[node].value) for node in self.plan.treatments if schema[node].discrete}

    def having(self, levels: Mapping[str, int]) -> np.ndarray:
        """Which rows have these levels."""
        members = np.ones(len(self.counts), dtype=bool)
        for node, level in levels.items():
            members &= self.values[node] == level
        return members

    def under(self, question: Question, nodes: Sequence[str] | None = None) -> Values:
        """The rows with the treatments, or those of them in `nodes`, set as the question says."""
        values = dict(self.values)
        for node in self.plan.treatments if nodes is None else nodes:
            setting = question.do[node]
            shifted = isinstance(setting, Shift)
            values[node] = values[node] + setting.by if shifted else np.full_like(values[node], setting.value)
        return values

    def clusters_among(self, rows: np.ndarray) -> int:
        """How many clusters the marked rows come from, or 0 if there are none."""
        return 0 if self.rows.clusters is None else len(np.unique(self.rows.clusters[rows]))

    def spell(self, levels: Mapping[str, int]) -> str:
        return listing(f"{node}={self.rows.schema[node].states[code]}" for node, code in levels.items())


def expanded(rows: Dataset, job: str) -> Dataset:
    """One row for each observation, for work that cannot take counts."""
    if (each := rows.expanded(MOST_EXPANDED)) is None:
        raise Unanswerable(
            "method",
            f"{job} needs whole counts, {MOST_EXPANDED:,} at most in all. The default estimator takes any.",
        )
    return each
