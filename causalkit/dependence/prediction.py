"""A test for vectors, images and text: does one side help to predict the other, in rows held out?"""

from collections.abc import Callable, Sequence

import numpy as np

from causalkit.data import Dataset, Variable
from causalkit.dependence.mixed import mixed
from causalkit.dependence.outcome import Nodes, Outcome, untestable
from causalkit.dependence.residuals import Regression
from causalkit.dependence.terms import columns

FEWEST_ROWS = 40
MOST_TRAINING_ROWS = 2000
MOST_TARGETS = 16


def prediction(rows: Dataset, x: Nodes, y: Nodes, given: Nodes, seed: int) -> Outcome:
    """Learn on some rows the one score of each side that best predicts the other, and test it on the rest.

    An array among the given variables is stood in for by what it predicts of the two scores.
    """
    if len(rows) < FEWEST_ROWS:
        return untestable(rows.total, f"Learning to predict takes at least {FEWEST_ROWS} rows.")
    training = np.random.default_rng(seed).permutation(len(rows)) < min(len(rows) // 2, MOST_TRAINING_ROWS)
    wide, narrow = sorted((_inputs(rows, names) for names in sorted((x, y))), key=lambda a: -a.shape[1])
    if not narrow.size:
        return untestable(rows.total, "One side is constant.")

    def predicted(inputs: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return _learner(inputs[training], targets[training], seed)(inputs) if inputs.size else 0 * targets

    conditions = _inputs(rows, given)
    targets = narrow @ _axes(narrow[training])[:, :MOST_TARGETS]
    guesses = predicted(wide, targets - predicted(conditions, targets))
    best = _axes(guesses[training])[:, :1]
    scores = np.hstack([guesses @ best, targets @ best])

    plain = tuple(name for name in given if rows.schema[name].plain)
    stand_ins = list(predicted(conditions, scores).T) if plain != given else []
    outcome = _test_held_out(rows.select(plain), [*scores.T, *stand_ins], ~training)
    note = f"{training.sum():,} of the rows trained the predictor, and the rest tested it."
    return outcome._replace(rows=rows.total, note=outcome.note or note)


def _test_held_out(given: Dataset, scores: Sequence[np.ndarray], held_out: np.ndarray) -> Outcome:
    """The mixed test of the first two scores, given the other scores and the columns of `given`."""
    variables = [*(Variable("score", "continuous") for _ in scores), *given.schema.values()]
    names = tuple(map(str, range(len(variables))))
    values = [*scores, *given.columns.values()]
    rows = Dataset(dict(zip(names, variables, strict=True)), dict(zip(names, values, strict=True)))
    return mixed(Regression(rows.take(held_out), names[2:]), names[:1], names[1:2])


def _inputs(rows: Dataset, names: Nodes) -> np.ndarray:
    """Centred numbers, with the same total variance for each variable."""
    from sklearn.feature_extraction.text import HashingVectorizer

    blocks = [np.empty((len(rows), 0))]
    for name in names:
        if rows.schema[name].type == "text":
            block = HashingVectorizer(n_features=512).transform(map(str, rows[name])).toarray()
        else:
            block = columns(rows, (name,))
        block = block[:, (block != block[:1]).any(axis=0)]
        spread = block.std(axis=0)
        # A pixel that is almost always blank must not be blown up into an outlier.
        floor = np.median(spread) if rows.schema[name].shape[1:] and spread.size else 0
        blocks.append((block - block.mean(axis=0)) / np.maximum(spread, floor) / np.sqrt(block.shape[1]))
    return np.hstack(blocks)


def _axes(values: np.ndarray) -> np.ndarray:
    """The principal axes, as columns, the longest first."""
    return np.linalg.svd(values - values.mean(axis=0), full_matrices=False)[2].T


def _learner(inputs: np.ndarray, targets: np.ndarray, seed: int) -> Callable[[np.ndarray], np.ndarray]:
    """Ridge regression on the inputs and on Gaussian bumps around some of the rows."""
    from sklearn.kernel_approximation import Nystroem
    from sklearn.linear_model import RidgeCV
    from sklearn.pipeline import make_pipeline, make_union

    width = max(inputs.var(axis=0).sum(), 1e-12)
    bumps = Nystroem(gamma=0.5 / width, n_components=min(len(inputs) // 2, 300), random_state=seed)
    ridge = RidgeCV(np.logspace(-4, 3, 8), alpha_per_target=True)
    model = make_pipeline(make_union("passthrough", bumps), ridge).fit(inputs, targets)
    return lambda new: model.predict(new).reshape(len(new), -1)
