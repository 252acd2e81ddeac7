"""Identification of a query, for which only the nodes matter and not their values."""

import re
from typing import Any

from causalkit.errors import QueryError
from causalkit.graph import Graph, equivalence
from causalkit.identification.result import Identification
from causalkit.identification.strategies import identify_nodes
from causalkit.query import Between, Contrast, Effect, Event, Not, Policy, Query, World
from causalkit.query.parser import as_query
from causalkit.query.terms import SETS, node_of

# A node after the bar that has no value. Sets of states match first, so that what is in them is left alone.
_BARE = re.compile(
    r"""\{[^}]*\}|(?<=[|,(])\s*("(?:[^"\\]|\\.)*"|'[^']*'|[^,|()\[\]{}=<>!"']+)(?=\s*[,)\]])"""
)


def identify(graph: Graph | str, query: str | Query | Effect | Contrast) -> Identification:
    """Whether the graph lets observations answer a query: the formula if so, and the reason if not.

    Values may be left out of the text. The verdict is complete on DAGs, with or without hidden causes
    (Shpitser and Pearl 2006), and on CPDAGs (Perković 2020).

    >>> identify("X -> M -> Y; X <-> Y", "P(Y | do(X))").formula
    Σ_{M} P(M | X) Σ_{X'} P(Y | X', M) P(X')
    """
    graph = graph if isinstance(graph, Graph) else Graph(graph)
    asked = as_query(_with_values(query) if isinstance(query, str) else query)
    if isinstance(asked, Effect):
        asked = _one_arm(asked)
    halves = [asked.first, asked.second] if isinstance(asked, Contrast) else [asked]
    verdicts = [_identify_one(graph, half) for half in halves]
    return next((verdict for verdict in verdicts if not verdict.identified), verdicts[0])


def _identify_one(graph: Graph, query: Query) -> Identification:
    worlds = {key.do if isinstance(key, World) else () for key in query.targets}
    do = {**dict(query.do.items()), **dict(min(worlds, key=len))}
    evidence = {**dict(query.factual.items()), **dict(query.given.items())}
    crosses_worlds = (
        len(worlds) > 1
        or any(isinstance(item, World) for item in (*evidence, *do.values()))
        or not set(equivalence.possible_descendants(graph, do)).isdisjoint(query.factual.keys())
    )
    if crosses_worlds:
        raise QueryError(
            f"{query} is a counterfactual, and identify() takes questions of seeing and doing. "
            "Ask Model(graph).fit(data).query(...), which gives a number or bounds."
        )
    # Evidence that allows several values weighs them, so its own distribution is needed too.
    ranged = [node for node, seen in evidence.items() if do and _is_range(seen)]
    inputs = [node for setting in do.values() if isinstance(setting, Policy) for node in setting.inputs]
    return identify_nodes(graph, [*map(node_of, query.targets), *ranged], do, [*evidence, *inputs])


def _one_arm(effect: Effect) -> Query:
    """Both arms of an effect have one verdict."""
    outcomes = effect.outcome.conditions if isinstance(effect.outcome, Event) else [effect.outcome]
    return Query(
        list(outcomes),
        do={effect.treatment: effect.treated},
        given={} if effect.by is None else {effect.by: None},
        factual={} if effect.population == "all" else {effect.treatment: effect.population},
    )


def _is_range(seen: Any) -> bool:
    return isinstance(seen, Between | Not) or (isinstance(seen, SETS) and len(seen) > 1)


def _with_values(text: str) -> str:
    """The text with some value for each node that lacks one, unless it reads as it is."""
    try:
        as_query(text)
    except QueryError:
        return re.sub(r"\|[^|]*?(?=$|[-/]\s*(?:Pr?|E)[(\[])", lambda side: _BARE.sub(_valued, side[0]), text)
    return text


def _valued(found: re.Match[str]) -> str:
    return found[0] if found[1] is None else f"{found[0]}=0"
