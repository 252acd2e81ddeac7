"""What a graph says about the data, as a list of things to test."""

from collections.abc import Iterator
from typing import Any

from causalkit.graph import Graph
from causalkit.graph.equivalence import possible_ancestors
from causalkit.graph.independencies import Independency
from causalkit.identification.verma import Constraint
from causalkit.query import Contrast, Effect, Policy, Query, World
from causalkit.query.parser import as_query


def relevant(graph: Graph, query: Any) -> tuple[str, ...]:
    """The observed nodes that the answer to `query` can rest on: those it names and their possible causes."""
    if query is None:
        return graph.observed
    causes = set(possible_ancestors(graph, list(_named(as_query(query)))))
    return tuple(node for node in graph.observed if node in causes)


def independencies(graph: Graph, nodes: tuple[str, ...]) -> list[Independency]:
    """The graph's basis among `nodes`, one pair at a time, so that a failure points to an edge."""
    kept = set(nodes)
    return [
        Independency(claim.x, (other,), claim.given)
        for claim in graph.independencies()
        if kept.issuperset((*claim.x, *claim.given))
        for other in claim.y
        if other in kept
    ]


def constraints(graph: Graph, nodes: tuple[str, ...]) -> Iterator[Constraint]:
    """The graph's Verma constraints among `nodes`, lazily."""
    kept = set(nodes)
    return (found for found in graph.verma_constraints() if kept.issuperset(found.formula.nodes))


def _named(part: Any) -> Iterator[str]:
    match part:
        case Contrast(first, second):
            yield from (*_named(first), *_named(second))
        case Effect(treatment, outcome, by=by):
            yield from (treatment, *_named(Query(outcome)), *([by] if by else []))
        case Query():
            for key in (*part.targets, *part.do, *part.given, *part.factual):
                yield from _named(key)
            yield from (
                node for _, rule in part.do.items() if isinstance(rule, Policy) for node in rule.inputs
            )
        case World(node, settings):
            yield from (node, *(name for name, _ in settings))
            yield from (name for _, value in settings if isinstance(value, World) for name in _named(value))
        case _:
            yield part
