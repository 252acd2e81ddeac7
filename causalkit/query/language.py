"""Whole questions."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass
from types import MappingProxyType
from typing import Any

import pandas as pd

from causalkit.errors import QueryError
from causalkit.names import choose, quoted
from causalkit.query import terms
from causalkit.query.terms import Event, Key, Mean, MostProbable, World

Target = tuple[Key, ...] | Event | Mean | MostProbable
SIGNS = {"difference": "-", "ratio": "/"}


@dataclass(frozen=True, init=False, repr=False, eq=False)
class Query:
    """Intervene with `do`, condition on `given` in that world, and ask about `target`.

    `factual` is what was seen in the real world, which makes the question a counterfactual. Each of
    the three is a mapping, or a frame with one question a row. `target` is one node or several (their
    distribution), an `Event`, a `Mean` or `MostProbable`.

    >>> print(Query("T", do={"E": "uni"}, given={"A": "old"}))
    P(T | do(E=uni), A=old)
    """

    target: Target
    do: Any
    given: Any
    factual: Any

    def __init__(
        self,
        target: Key | Iterable[Key] | Event | Mean | MostProbable,
        *,
        do: Any = None,
        given: Any = None,
        factual: Any = None,
    ) -> None:
        if isinstance(target, Mapping):
            target = Event(target)
        asked = target if isinstance(target, Event | Mean | MostProbable) else terms.as_keys(target)
        object.__setattr__(self, "target", asked)
        for role, values in (("do", do), ("given", given), ("factual", factual)):
            object.__setattr__(self, role, _own_copy(role, values))

    @property
    def targets(self) -> tuple[Key, ...]:
        """The nodes asked about."""
        match self.target:
            case Event(conditions):
                return tuple(conditions)
            case Mean(node):
                return (terms.as_key(node),)
            case MostProbable(nodes):
                return nodes
        return self.target

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Query) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self.target)

    def __reduce__(self) -> tuple[Any, ...]:
        parts = (self.do, self.given, self.factual)
        return _rebuilt, (self.target, *(p if isinstance(p, pd.DataFrame) else dict(p) for p in parts))

    def __str__(self) -> str:
        target = self.target
        asked = ", ".join(map(terms.spell_key, target)) if isinstance(target, tuple) else str(target)
        do = _spell(self.do, terms.spell_settings)
        given, factual = (_spell(part, terms.spell_conditions) for part in (self.given, self.factual))
        if do and factual:
            if (
                not given
                and isinstance(target, tuple | Mean)
                and all(isinstance(k, str) for k in self.targets)
            ):
                asked, do = ", ".join(f"{terms.spell_key(key)}[{do}]" for key in self.targets), ""
            else:
                factual = f"factual({factual})"
        conditions = ", ".join(filter(None, [do and f"do({do})", given, factual]))
        body = f"{asked} | {conditions}" if conditions else asked
        if isinstance(target, Mean):
            return f"E[{body}]"
        return f"argmax P({body})" if isinstance(target, MostProbable) else f"P({body})"

    def __repr__(self) -> str:
        return f"<Query {self}>"

    def _identity(self) -> tuple[Any, ...]:
        def plain(part: Any) -> dict[Any, Any]:
            return {key: value.tolist() if hasattr(value, "tolist") else value for key, value in part.items()}

        return self.target, plain(self.do), plain(self.given), plain(self.factual)


@dataclass(frozen=True)
class Contrast:
    """The difference or the ratio of the answers to two queries."""

    first: Query
    second: Query
    scale: str = "difference"

    def __post_init__(self) -> None:
        choose("scale", self.scale, SIGNS, QueryError)

    def __str__(self) -> str:
        return f"{self.first} {SIGNS[self.scale]} {self.second}"


@dataclass(frozen=True)
class Effect:
    """What setting `treatment` to `treated` rather than `control` does to `outcome`, on average.

    A 0/1 or boolean treatment defaults to 1 against 0, and a continuous one to a unit increase. The
    outcome is a node or an `Event`. `population` is "all", "treated" or "untreated", `by` gives one
    effect for each value of another node, and `scale` is "difference" or "ratio".

    >>> print(Effect("qsmk", "wt82_71", population="treated"))
    Effect of qsmk on wt82_71 among the treated
    """

    treatment: str
    outcome: str | Event
    _: KW_ONLY
    treated: Any = None
    control: Any = None
    population: str = "all"
    by: str | None = None
    scale: str = "difference"

    def __post_init__(self) -> None:
        choose("population", self.population, ("all", "treated", "untreated"), QueryError)
        choose("scale", self.scale, SIGNS, QueryError)
        named = [self.treatment, self.outcome, *([] if self.by is None else [self.by])]
        if not all(isinstance(name, str | Event) for name in named) or len(set(named)) < len(named):
            raise QueryError(
                f"An effect needs one treatment, outcome and `by`, all different, not {named}. "
                "For several, write the Contrast of two queries, with any subgroups as a frame in given=."
            )

    def __str__(self) -> str:
        levels = [self.treated, self.control]
        words = [
            f"Effect of {self.treatment}",
            "" if all(level is None for level in levels) else "({} against {})".format(*map(_level, levels)),
            f"on {self.outcome}",
            "" if self.population == "all" else f"among the {self.population}",
            "" if self.by is None else f"by {self.by}",
            "as a ratio" if self.scale == "ratio" else "",
        ]
        return " ".join(filter(None, words))


def _level(value: Any) -> str:
    if isinstance(value, terms.Shift):
        return f"{value.by:+g}" if value.by else "as it is"
    return terms.spell_value(value)


def _own_copy(role: str, values: Any) -> Any:
    if isinstance(values, pd.DataFrame):
        return values.rename(columns=terms.as_key).copy()
    if values is None or isinstance(values, Mapping | pd.Series):
        # A Series is one row of a frame, in which an empty cell leaves its node alone.
        values = values.dropna() if isinstance(values, pd.Series) else values
        items = () if values is None else values.items()
        return MappingProxyType({terms.as_key(key): value for key, value in items})
    raise QueryError(f"{role}= takes a mapping such as {{'X': 1}}, or a data frame, not {values!r}.")


def _spell(part: Any, spell: Any) -> str:
    if isinstance(part, pd.DataFrame):
        return ", ".join(f"{key if isinstance(key, World) else quoted(key)}=…" for key in part.columns)
    return spell(part)


def _rebuilt(target: Target, do: Any, given: Any, factual: Any) -> Query:
    return Query(target, do=do, given=given, factual=factual)
