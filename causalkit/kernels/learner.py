"""Any scikit-learn estimator as a kernel."""

from __future__ import annotations

from typing import Any, Self

import numpy as np

from causalkit.data import Dataset, Variable
from causalkit.errors import ModelError
from causalkit.kernels.noise import Shape, Shaped
from causalkit.kernels.protocol import Family, Kernel, Values
from causalkit_adapters.guard import backend
from causalkit_adapters.laws import Categorical, Law

FOLDS = 5
MOST_CLASSES = 100


class Learner(Kernel):
    """A scikit-learn classifier for a discrete node, or a regressor for a continuous one.

    A regressor's noise is added to its prediction, and follows its residuals on held-out rows: a
    flexible learner's residuals on its own training rows would be too small.

    >>> from sklearn.ensemble import GradientBoostingRegressor
    >>> print(Learner(GradientBoostingRegressor()))
    Learner(GradientBoostingRegressor)
    """

    def __init__(self, estimator: Any) -> None:
        if isinstance(estimator, type) or not hasattr(estimator, "get_params"):
            raise ModelError(f"Learner takes a scikit-learn estimator such as Ridge(), not {estimator!r}.")
        self.estimator = estimator

    def declares(self, name: str, parents: tuple[str, ...]) -> Variable | None:
        from sklearn.base import is_classifier

        kind: Any = "discrete" if is_classifier(self.estimator) else "continuous"
        return super().declares(name, parents) or Variable(name, kind)

    def bind(self, family: Family) -> Self:
        name = family.node.name
        if not family.parents or any(parent.type == "text" for parent in family.parents):
            raise ModelError(
                f"{self.label} needs parents that are not text to predict {name} from. Use another kernel."
            )
        if family.node.size > MOST_CLASSES:
            raise ModelError(
                f"{name} has {family.node.size:,} values, too many for a classifier. Use a regressor."
            )
        if family.node.discrete and not hasattr(self.estimator, "predict_proba"):
            raise ModelError(
                f"{name} is discrete, so {self.label} needs predict_proba. Choose a classifier that has it."
            )
        return super().bind(family)

    def fit(self, rows: Dataset, seed: int) -> Self:
        from sklearn.base import clone
        from sklearn.model_selection import KFold, cross_val_predict

        features, response = self._features(rows.columns), rows[self.family.node.name]
        options = {} if rows.counts is None else {"sample_weight": rows.counts}
        seen = {p.name: rows.tally([p.name]) > 0 for p in self.family.parents if p.discrete}
        with backend(f"{self.label} for {self.family.node.name}", seed):
            fitted = self.replace(
                estimator=clone(self.estimator).fit(features, response, **options), _seen=seen
            )
            if self.family.node.discrete:
                return fitted
            folds = KFold(FOLDS, shuffle=True, random_state=seed)
            errors = response - cross_val_predict(
                self.estimator, features, response, cv=folds, params=options
            )
        return fitted.replace(_noise=Shape.of(errors, rows.weights))

    def law(self, parents: Values) -> Law:
        features = self._features(parents)
        with backend(f"{self.label} for {self.family.node.name}"):
            if not self.family.node.discrete:
                return Shaped(self.estimator.predict(features), 1.0, self._noise)
            table = np.zeros((len(features), self.family.node.size))
            table[:, self.estimator.classes_] = self.estimator.predict_proba(features)
        return Categorical(table, np.arange(len(table)))

    def unseen(self, parents: Values) -> np.ndarray | None:
        strange = [~seen[parents[name]] for name, seen in self._seen.items() if not seen.all()]
        return np.any(strange, axis=0) if strange else None

    @property
    def label(self) -> str:
        return f"Learner({type(self.estimator).__name__})"

    def _features(self, parents: Values) -> np.ndarray:
        blocks = [
            parent.numbers(parents[parent.name])
            if parent.numeric
            else np.eye(parent.size)[parents[parent.name]]
            for parent in self.family.parents
        ]
        return np.hstack([block.reshape(len(block), -1) for block in blocks])

    _seen: dict[str, np.ndarray]
    _noise: Shape
