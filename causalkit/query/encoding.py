"""The values in a query, checked against their nodes and encoded."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from causalkit.data import Variable
from causalkit.errors import ImpossibleEvidence, QueryError
from causalkit.kernels import Family, Kernel, Table
from causalkit.kernels.interventions import Drawn, Rule
from causalkit.query.question import Among, Condition, Counts, Each, Is
from causalkit.query.terms import SETS, Between, Key, Not, Policy, Shift, World, node_of

if TYPE_CHECKING:
    from causalkit.model import Model


def key(key: Key, model: Model) -> Key:
    """A node, or a potential outcome with its settings encoded."""
    model.variable(node_of(key))
    if not isinstance(key, World):
        return key
    settings = part("do", dict(key.do), model)
    if not all(isinstance(setting, Is | Shift | World) for setting in settings.values()):
        raise QueryError(
            f"In {key}, each node must be set to one value, shifted, or set to a potential outcome."
        )
    return World(key.node, settings)


def part(role: str, values: Any, model: Model) -> dict[Any, Any]:
    """The `do`, `given` or `factual` of a query."""
    encoded: dict[Any, Any] = {}
    framed = isinstance(values, pd.DataFrame)
    for name, asked in values.items():
        if isinstance(name, World) and role != "given":
            raise QueryError(f"{role}= takes plain nodes. Put what is known of {name} in given=.")
        variable = model.variable(node_of(name))
        if framed or _is_column(asked, variable):
            encoded[key(name, model)] = Each(_column(variable, asked))
        elif role == "do":
            encoded[name] = _setting(variable, asked, model)
        else:
            encoded[key(name, model)] = seen = _condition(variable, asked)
            if isinstance(seen, Among) and not seen.mask.any():
                raise ImpossibleEvidence(
                    f"The evidence on {name} allows none of its states: it is {variable}."
                )
    return encoded


def settings(do: Mapping[str, Any], model: Model) -> dict[str, Any]:
    """An intervention that is the same for every row, in this world."""
    encoded = part("do", {str(node): setting for node, setting in do.items()}, model)
    if any(isinstance(setting, Each | World) for setting in encoded.values()):
        raise QueryError("Here do takes one value, a distribution, a Shift or a Policy for each node.")
    return encoded


def outcome(key: Key, asked: Any, model: Model) -> Any:
    """One condition of an event."""
    variable = model.variable(node_of(key))
    condition = _condition(variable, asked)
    finite = getattr(model.specified.get(variable.name), "finite", False)
    atoms = variable.discrete or variable.support == "count" or finite
    if isinstance(condition, Is) and not (
        atoms or (variable.support == "non-negative" and condition.value == 0)
    ):
        raise QueryError(
            f"{variable.name} is {variable.type}, so any one value has probability zero. "
            f"Ask for a range, as in P({variable.name} > 3), or for its mean. If it has only a few "
            f"values, fit with types={{{variable.name!r}: 'discrete'}}."
        )
    return condition


def value(variable: Variable, literal: Any) -> Any:
    """One value of a node, encoded."""
    if variable.type == "text":
        return str(literal)
    if variable.type == "array":
        return _column(variable, [literal])[0]
    if isinstance(literal, np.ndarray) and literal.ndim:
        raise QueryError(f"{variable.name} takes one value, not {literal!r}. A set means any of several.")
    number = _as_number(literal) if variable.numeric else None
    if variable.discrete:
        return variable.code(number if isinstance(literal, str) and number is not None else literal)
    if number is None:
        raise QueryError(f"{variable.name} is continuous, and {literal!r} is not a finite number.")
    return number


def _as_number(literal: Any) -> float | None:
    try:
        number = float(
            {"true": 1, "false": 0}.get(literal.lower(), literal) if isinstance(literal, str) else literal
        )
    except (TypeError, ValueError, OverflowError):
        return None
    return number if math.isfinite(number) else None


def _is_column(asked: Any, variable: Variable) -> bool:
    """Whether an array holds one value for each row of a batch."""
    return isinstance(asked, np.ndarray | pd.Series) and asked.ndim == len(variable.shape) + 1


def _column(variable: Variable, values: Any) -> np.ndarray:
    try:
        encoded = variable.encode(
            list(values) if variable.shape and not hasattr(values, "reshape") else values
        )
    except (TypeError, ValueError) as error:
        raise QueryError(f"{variable.name} is {variable}, and its values are not: {error}") from None
    if encoded.shape[1:] != variable.shape:
        raise QueryError(f"{variable.name} is {variable}, and the value given has shape {encoded.shape[1:]}.")
    if variable.type == "continuous" and np.isinf(encoded).any():
        raise QueryError(f"The values of {variable.name} hold an infinity. Leave such cells empty.")
    return encoded


def _condition(variable: Variable, asked: Any) -> Condition:
    if variable.shape or not isinstance(asked, (Between, Not, *SETS)):
        return Is(value(variable, asked))
    if isinstance(asked, Between) and variable.numeric:
        return Among(asked.holds(variable.numbers(np.arange(variable.size)))) if variable.discrete else asked
    if isinstance(asked, Between) or not (variable.discrete or variable.support == "count"):
        instead = "a set of its states" if variable.discrete else "one value or a range"
        raise QueryError(f"{variable.name} is {variable}, so give {instead}.")
    states = asked.value if isinstance(asked, Not) else asked
    codes = [value(variable, state) for state in (states if isinstance(states, SETS) else [states])]
    if not variable.discrete:
        return Counts(tuple(codes), isinstance(asked, Not))
    return Among(np.isin(np.arange(variable.size), codes, invert=isinstance(asked, Not)))


def _setting(variable: Variable, asked: Any, model: Model) -> Any:
    if isinstance(asked, World):
        if asked.node != variable.name:
            raise QueryError(f"{variable.name} can be set to its own value in another world, not to {asked}.")
        return key(asked, model)
    if isinstance(asked, Shift):
        if variable.type != "continuous":
            raise QueryError(
                f"{variable.name} is {variable} and cannot be shifted. Set it to a value, or make it a "
                f"number with types={{{variable.name!r}: 'continuous'}}."
            )
        return Shift(value(variable, asked.by))
    if isinstance(asked, (Between, Not, *SETS)) and not variable.shape:
        raise QueryError(
            f"do must say what {variable.name} becomes: one value, or a distribution over several."
        )
    if isinstance(asked, Mapping) and len(certain := [state for state in asked if asked[state]]) == 1:
        asked = certain[0] if asked[certain[0]] == 1 else asked
    kernel = _as_kernel(variable, asked)
    if kernel is None:
        return Is(value(variable, asked))
    if not kernel.complete:
        raise QueryError(
            f"The kernel that sets {variable.name} must be given in full: there is no data for it."
        )
    for name in model.graph.known(kernel.inputs):
        if name in model.graph.descendants(variable.name):
            raise QueryError(f"A policy for {variable.name} cannot depend on {name}, which comes after it.")
    return kernel.bind(Family(variable, tuple(map(model.variable, kernel.inputs))))


def _as_kernel(variable: Variable, asked: Any) -> Kernel | None:
    if isinstance(asked, Policy):
        return Rule(asked.rule, asked.inputs)
    if isinstance(asked, Mapping):
        if not variable.discrete:
            raise QueryError(
                f"{variable.name} is {variable}. Give its distribution as a kernel or from scipy.stats."
            )
        probabilities = np.zeros(variable.size)
        probabilities[[value(variable, state) for state in asked]] = list(asked.values())
        return Table(probabilities, states=variable.states)
    if hasattr(asked, "rvs"):
        if not variable.numeric:
            raise QueryError(
                f"{variable.name} takes labels. Give its distribution as {{state: probability}}."
            )
        return Drawn(asked)
    return asked if isinstance(asked, Kernel) else None
