"""Double machine learning (Chernozhukov et al. 2018): each row is predicted by learners that never saw it."""

from __future__ import annotations

from functools import cache

import numpy as np

from causalkit.errors import QueryError
from causalkit.estimation import constant_effect, overlap
from causalkit.estimation.doubly_robust import augmented
from causalkit.estimation.plan import Unanswerable
from causalkit.estimation.population import population, whole_rows
from causalkit.estimation.study import LEAST_CHANCE, Arm, Estimator, Outcome, Study
from causalkit.query.question import Question
from causalkit.regression.basis import LARGEST_SQUARE
from causalkit_adapters.guard import backend
from causalkit_adapters.progress import progress


def estimator(study: Study, outcome: Outcome) -> Estimator:
    """Augmented weighting for a discrete treatment, and the partially linear model for a continuous one."""
    y, everyone = outcome.response.values, np.ones(len(study.counts), dtype=bool)
    if not study.discrete:
        return _partially_linear(study, y)
    chance = cache(
        lambda *levels: _held_out(study, study.having(dict(levels)), everyone).clip(LEAST_CHANCE, 1)
    )

    def arm(question: Question) -> Arm:
        people, levels = population(study, question), study.levels(question)
        thin = overlap.check(study, question, people)
        recorded = study.having(levels) & study.observed
        predicted = _held_out(study, y, recorded)
        odds = chance(*people.factual.items()) / (chance(*levels.items()) * study.follow_up(levels))
        return overlap.noted(
            augmented(study, people, levels, odds, predicted, (y - predicted) * recorded), thin
        )

    return arm


def _partially_linear(study: Study, y: np.ndarray) -> Estimator:
    dose = constant_effect.dose(study)
    surprise = dose - _held_out(study, dose, study.observed)
    unexplained = y - _held_out(study, y, study.observed)

    def arm(question: Question) -> Arm:
        people = whole_rows(study, question)
        thin = overlap.check(study, question, people)
        lever = surprise * study.observed * people.subgroup
        lever /= lever @ surprise
        slope = float(lever @ unexplained)
        errors = (unexplained - slope * surprise) * study.observed
        return overlap.noted(
            constant_effect.arm(study, question, people, y, slope, lever, errors, errors), thin
        )

    return arm


def _held_out(study: Study, target: np.ndarray, training: np.ndarray) -> np.ndarray:
    """A prediction of `target` for every row, learned from the `training` rows of the other folds."""
    plan, basis = study.plan, study.basis
    features = basis.design(basis.lines(plan.covariates), study.values).T
    units = np.arange(len(target)) if study.rows.clusters is None else study.rows.clusters
    units = np.unique(units, return_inverse=True)[1]
    folds = np.random.default_rng(study.seed).permutation(units.max() + 1)[units] % plan.folds
    predicted = np.empty(len(target))
    for fold in progress(np.unique(folds), "Cross-fitting"):
        seen, unseen = training & (folds != fold), folds == fold
        if not seen.any():
            raise Unanswerable(
                "data", "One fold holds all the rows of an arm, so there is nothing to learn from."
            )
        if features.size and target[seen].min() != target[seen].max():
            predicted[unseen] = _learned(study, features[seen], target[seen], features[unseen])
        else:
            predicted[unseen] = target[seen].mean()
    return predicted


def _learned(study: Study, features: np.ndarray, target: np.ndarray, new: np.ndarray) -> np.ndarray:
    from sklearn.base import clone, is_classifier

    plan = study.plan
    learner = plan.classifier if target.dtype == bool and plan.classifier is not None else plan.learner
    if learner is None:
        with backend("scikit-learn", study.seed):
            return _boosted(features, target, new)
    learner = clone(learner)
    classifies = is_classifier(learner)
    if classifies and not (np.isin(target, (0, 1)).all() and hasattr(learner, "predict_proba")):
        raise QueryError(
            f"{type(learner).__name__} cannot give the mean that is needed. Pass a regressor as learner=, "
            "and a classifier that has predict_proba as classifier=."
        )
    with backend(type(learner).__name__, study.seed):
        learner.fit(features, target.astype(float))
        return learner.predict_proba(new)[:, 1] if classifies else learner.predict(new)


def _boosted(features: np.ndarray, target: np.ndarray, new: np.ndarray) -> np.ndarray:
    """Shallow trees, and few for a chance: overconfident scores make wild weights.

    For a number they start from a parabola in each feature, which trees need many rows to draw.
    """
    from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
    from sklearn.linear_model import RidgeCV

    if target.dtype == bool:
        trees = HistGradientBoostingClassifier(max_iter=50, max_depth=2, min_samples_leaf=30)
        return trees.fit(features, target).predict_proba(new)[:, 1]
    known, asked = (np.hstack([part, np.minimum(part**2, LARGEST_SQUARE)]) for part in (features, new))
    start = RidgeCV().fit(known, target)
    trees = HistGradientBoostingRegressor(max_depth=3, min_samples_leaf=10, learning_rate=0.15)
    return start.predict(asked) + trees.fit(features, target - start.predict(known)).predict(new)
