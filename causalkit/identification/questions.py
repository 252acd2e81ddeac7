"""Identification of a query, for which only the nodes matter and not their values."""

import re
from dataclasses import replace
from itertools import chain
from typing import Any

from causalkit.errors import QueryError
from causalkit.graph import Graph, equivalence
from causalkit.identification.calculus import spell
from causalkit.identification.result import Identification
from causalkit.identification.strategies import identify_nodes
from causalkit.identification.treated import among_takers, not_shown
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
        return replace(_identify_one(graph, _one_arm(asked)), label=str(asked))
    halves = [asked.first, asked.second] if isinstance(asked, Contrast) else [asked]
    verdicts = [_identify_one(graph, half) for half in halves]
    return next((verdict for verdict in verdicts if not verdict.identified), verdicts[0])


def _identify_one(graph: Graph, query: Query) -> Identification:
    worlds = [key.do if isinstance(key, World) else () for key in query.targets]
    do = dict(chain(query.do.items(), *worlds))
    affected = set(equivalence.possible_descendants(graph, do))
    changed = affected.intersection(query.factual.keys())
    evidence = {key: seen for key, seen in {**query.factual, **query.given}.items() if key not in changed}
    # Evidence that allows several values weighs them, so its own distribution is needed too.
    ranged = [key for key, seen in evidence.items() if do and _is_range(seen)]
    inputs = [node for setting in do.values() if isinstance(setting, Policy) for node in setting.inputs]
    found = identify_nodes(
        graph, map(node_of, [*query.targets, *ranged]), do, map(node_of, [*evidence, *inputs])
    )

    one_world = len(set(worlds)) == 1 and not any(isinstance(v, World) for v in (*evidence, *do.values()))
    if one_world and not changed:
        if found.targets:
            return found
        return replace(found, label=spell(list(map(node_of, query.targets)), found.do, found.given))
    takers = one_world and len(do) == 1 and changed == do.keys() and affected.isdisjoint(evidence)
    return replace(among_takers(found) if takers else not_shown(found), label=str(query))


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
