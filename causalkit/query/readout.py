"""From a joint table or from samples to the number that was asked for, and on to its labels.

An estimate is a plain array: any batch axes, and then one axis over the joint states for a
distribution, one over the targets for several means or a mode, an array node's own axes for its mean,
and none for a probability or a single mean.
"""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from causalkit.data import Schema
from causalkit.query.question import Is, Question
from causalkit.query.terms import Key, World


def shape(question: Question) -> tuple[int, ...]:
    """The shape of the estimate for one row."""
    variables = [question.variable(key) for key in question.targets]
    if question.asks == "distribution":
        return (math.prod(variable.size for variable in variables),)
    if question.asks == "probability":
        return ()
    return (len(variables),) if question.asks == "mode" or len(variables) > 1 else variables[0].shape


def from_table(question: Question, joint: np.ndarray) -> np.ndarray:
    """The estimate from a joint table whose last axes are the targets, which are all discrete."""
    sizes = joint.shape[joint.ndim - len(question.targets) :]
    flat = joint.reshape(*joint.shape[: joint.ndim - len(sizes)], -1)
    if question.asks == "distribution":
        return flat
    if question.asks == "mode":
        return np.stack(np.unravel_index(flat.argmax(axis=-1), sizes), axis=-1).astype(float)
    return flat @ scores(question, _every_state(question))


def scores(question: Question, values: Mapping[Key, np.ndarray]) -> np.ndarray:
    """For a probability or a mean: one number a row of encoded `values`, whose average is the estimate."""
    if question.asks == "probability":
        return np.all([seen.holds(values[key]) for key, seen in question.event.items()], axis=0).astype(float)
    numbers = [question.variable(key).numbers(values[key]) for key in question.targets]
    return numbers[0] if len(numbers) == 1 else np.stack(numbers, axis=-1)


def from_samples(question: Question, values: Mapping[Key, np.ndarray], weights: np.ndarray) -> np.ndarray:
    """The estimate from encoded samples. It is linear in `weights`, unless a mode is asked for."""
    if question.asks in ("probability", "mean"):
        return np.tensordot(weights, scores(question, values), axes=1)
    columns = [values[key] for key in question.targets]
    if question.asks == "mode":
        states, which = np.unique(np.stack(columns, axis=-1), axis=0, return_inverse=True)
        return states[np.bincount(which, weights).argmax()].astype(float)
    sizes = question.sizes
    return np.bincount(np.ravel_multi_index(columns, sizes), weights, math.prod(sizes))


def extremes(question: Question) -> tuple[np.ndarray, np.ndarray]:
    """The least and the most that one row could add to the estimate, when the targets are discrete."""
    if question.asks == "distribution":
        return np.zeros(shape(question)), np.ones(shape(question))
    possible = scores(question, _every_state(question))
    return possible.min(axis=0), possible.max(axis=0)


def label(schema: Schema, key: Key) -> str:
    """A target's name, with the settings of a potential outcome in the user's own values."""
    if isinstance(key, str):
        return key

    def decoded(node: str, setting: Any) -> Any:
        if isinstance(setting, World):
            return World(setting.node, {name: decoded(name, value) for name, value in setting.do})
        return schema[node].decode(setting.value) if isinstance(setting, Is) else setting

    return str(decoded(key.node, key))


def labelled(question: Question, estimate: np.ndarray, index: pd.Index | None) -> Any:
    """An estimate as users see it: a float, a Series, a frame or an image."""
    names = [label(question.schema, key) for key in question.targets]
    variables = [question.variable(key) for key in question.targets]
    if question.asks == "mode":
        codes = np.nan_to_num(np.atleast_2d(estimate), nan=-1).astype(int).T
        states = {n: v.column(column) for n, v, column in zip(names, variables, codes, strict=True)}
        frame = pd.DataFrame(states, index=index)
        return frame.astype(object).iloc[0].rename(None) if index is None else frame
    if question.asks != "probability" and variables[0].shape:
        return np.array(estimate)
    if not shape(question):
        return float(estimate) if index is None else pd.Series(estimate, index=index, copy=True)
    if question.asks == "mean":
        labels = pd.Index(names)
    elif len(names) == 1:
        labels = variables[0].index
        labels = labels.view() if labels.name == names[0] else labels.rename(names[0])
    else:
        labels = pd.MultiIndex.from_product([variable.index for variable in variables], names=names)
    if index is None:
        return pd.Series(estimate, index=labels, copy=True)
    return pd.DataFrame(estimate, index=index, columns=labels, copy=True)


def _every_state(question: Question) -> dict[Key, np.ndarray]:
    sizes = question.sizes
    return dict(zip(question.targets, np.indices(sizes).reshape(len(sizes), -1), strict=True))
