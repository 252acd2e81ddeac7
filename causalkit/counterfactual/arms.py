"""Default regressions, fitted again in each arm of a treatment.

A default kernel has only the interactions that the data clearly ask for. One that is too weak for that
still shifts a natural effect by about a standard error, which its interval would not allow for. Where the
question reads a kernel in one arm only, that arm's own rows can say.
"""

from __future__ import annotations

from dataclasses import replace
from functools import partial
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

ROWS_A_TERM = 10

_ARMS: WeakKeyDictionary[Kernel, dict[str, list[Kernel]]] = WeakKeyDictionary()


def by_arm(basis: Basis, treatments: set[str]) -> dict[str, tuple[str, Kernel]]:
    """For each node whose kernel is replaced: the arm's name, and the kernel from its rows."""
    model, worlds, found = basis.model, basis.worlds, {}
    for node, (name, *others) in worlds.siblings.items():
        kernel, sources = model.kernels[node], worlds.copies[name].parents
        default = node not in model.kernels.chosen | model.kernels.guessed
        if (
            others
            or len(sources) < 2
            or not (default and isinstance(kernel, Regression | Additive | Hurdle) and model.rows is not None)
        ):
            continue
        for parent in kernel.family.parents:
            values = worlds.known.get(sources[parent.name], np.empty(0))
            if parent.name in treatments and parent.discrete and len(values) == 1:
                fitted = _ARMS.setdefault(kernel, {})
                if parent.name not in fitted:
                    fitted[parent.name] = _fitted(kernel, parent, model.rows)
                if fitted[parent.name]:
                    found[node] = f"{parent.name}={parent.states[values[0]]}", fitted[parent.name][values[0]]
                break
    return found


def _fitted(kernel: Kernel, treatment: Variable, rows: Dataset) -> list[Kernel]:
    """The default kernel for each arm, or none at all if an arm has too few rows for its own."""
    family = kernel.family
    rows = rows.natural([family.node.name]).complete(family.names)
    arms = [rows.take(rows[treatment.name] == code) for code in range(treatment.size)]
    terms = 1 + sum(1 if parent.numeric else parent.size - 1 for parent in family.parents)
    if min(arm.total for arm in arms) < ROWS_A_TERM * terms * max(1, family.node.size - 1):
        return []
    rest = replace(family, parents=tuple(parent for parent in family.parents if parent != treatment))
    try:
        return [defaults.best(rest, arm, partial(_learned, arm)) for arm in arms]
    except ModelError:
        return []


def _learned(rows: Dataset, kernel: Kernel) -> Kernel:
    return kernel.fit(rows, 0).replace(observations=rows.total)
