"""Default regressions, with slopes of their own in each arm of a treatment.

A default kernel has only the interactions that the data clearly ask for. One that is too weak for that
still shifts a natural effect by about a standard error, which its interval would not allow for. Where the
question reads a kernel in one arm only, that arm's own rows can say.
"""

from __future__ import annotations

from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np

from causalkit.counterfactual.basis import Basis
from causalkit.data import Dataset, Variable
from causalkit.errors import ModelError
from causalkit.kernels import Kernel
from causalkit.kernels.additive import Additive
from causalkit.kernels.hurdle import Hurdle
from causalkit.kernels.regression import Regression
from causalkit.learning import defaults
from causalkit.regression.basis import products
from causalkit.regression.selection import ROWS_A_TERM

Fit = tuple[str, Kernel]
"""A kernel, and a name for the rows that it learned from."""

_ARMS: WeakKeyDictionary[Kernel, dict[str, list[Fit]]] = WeakKeyDictionary()


def by_arm(basis: Basis, treatments: tuple[str, ...]) -> dict[str, Fit]:
    """The kernels that replace those of some nodes."""
    model, worlds, found = basis.model, basis.worlds, {}
    for node, (name, *others) in worlds.siblings.items():
        kernel, sources = model.kernels[node], worlds.copies[name].parents
        default = node not in model.kernels.chosen | model.kernels.guessed
        regression = default and isinstance(kernel, Regression | Additive | Hurdle)
        if others or len(sources) < 2 or not regression or model.rows is None:
            continue
        for parent in kernel.family.parents:
            values = worlds.known.get(sources[parent.name], np.empty(0))
            if parent.name in treatments and parent.discrete and len(values) == 1:
                fits = _ARMS.setdefault(kernel, {})
                if parent.name not in fits:
                    fits[parent.name] = _fits(kernel, parent, model.rows)
                if fits[parent.name]:
                    found[node] = fits[parent.name][values[0]]
                break
    return found


def _fits(kernel: Kernel, treatment: Variable, rows: Dataset) -> list[Fit]:
    """A kernel for each arm, or none at all if an arm has too few rows for its own slopes."""
    family = kernel.family
    rows = rows.natural([family.node.name]).complete(family.names)
    arms = [rows.take(rows[treatment.name] == code) for code in range(treatment.size)]
    terms = 1 + sum(1 if parent.numeric else parent.size - 1 for parent in family.parents)
    if min(arm.total for arm in arms) < ROWS_A_TERM * terms * max(1, family.node.size - 1):
        return []
    rest = replace(family, parents=tuple(parent for parent in family.parents if parent != treatment))
    try:
        if crossed := _crossed(kernel, treatment.name, rows):
            return [(treatment.name, crossed)] * len(arms)
        return [
            (f"{treatment.name}={state}", defaults.best(rest, arm))
            for state, arm in zip(treatment.states, arms, strict=True)
        ]
    except ModelError:
        return []


def _crossed(kernel: Kernel, treatment: str, rows: Dataset) -> Kernel | None:
    """A curved kernel with a slope for each arm. The arms share the curves, which one alone shows in part."""
    mean = kernel.mean if isinstance(kernel, Additive) else kernel
    if not isinstance(mean, Regression) or (curves := mean.curves) is None:
        return None
    others = [parent for parent in kernel.family.inputs if parent != treatment]
    slopes = products(curves.basis.lines([treatment]), curves.basis.lines(others))
    terms = tuple(dict.fromkeys([*curves.terms, *slopes]))
    crossed = mean.replace(curves=replace(curves, terms=terms))
    return defaults.fitted(crossed if mean is kernel else kernel.replace(mean=crossed), rows)
