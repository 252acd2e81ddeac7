"""An estimator with the columns that it works from, and its way to refuse."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal

from causalkit.answer import Refusal
from causalkit.graph.separation import Nodes

THROUGH_DOWHY = ("regression", "weighting", "matching", "stratification")
METHODS = ("doubly robust", *THROUGH_DOWHY, "dml", "front door", "g-formula", "iv")


class Unanswerable(Exception):
    """Carries a refusal from deep in an estimator up to the answer. Users never see it raised."""

    def __init__(self, code: Literal["graph", "data", "method"], reason: str) -> None:
        self.refusal = Refusal(code, reason)


@dataclass(frozen=True)
class Plan:
    """An estimator, and the part that each column plays in it.

    `covariates` come before every treatment, and include what the question is conditional on. Under
    the g-formula, `stages` holds what else is measured just before each treatment. `precision` holds other
    causes of the outcome, which the estimate does not need but is sharper for.
    """

    method: str
    treatments: Nodes
    covariates: Nodes
    stages: tuple[Nodes, ...] = ()
    precision: Nodes = ()
    scales: Nodes = ()
    """The treatments whose numbered levels are taken as a dose, unless the data clearly say otherwise."""
    mediators: Nodes = ()
    instruments: Nodes = ()
    learner: Any = None
    classifier: Any = None
    folds: int = 5

    @property
    def predictors(self) -> Nodes:
        """Every column but the outcomes."""
        before = (*self.covariates, *self.precision, *sum(self.stages, ()), *self.instruments)
        return (*before, *self.treatments, *self.mediators)

    @property
    def steps(self) -> list[tuple[Nodes, Nodes]]:
        """The past and the treatments of each stage. Only the g-formula has more than one."""
        if not self.stages:
            return [(self.covariates + self.precision, self.treatments)]
        steps: list[tuple[Nodes, Nodes]] = []
        past = self.covariates
        for added, treatment in zip(self.stages, self.treatments, strict=True):
            steps.append((past + added, (treatment,)))
            past += (*added, treatment)
        return steps
