"""The verdict on a question, in words and on the graph."""

from typing import Any

from causalkit.display.card import Card
from causalkit.display.drawing import Drawing
from causalkit.graph.edges import Edge
from causalkit.graph.neighbours import reach
from causalkit.identification.calculus import spell
from causalkit.identification.result import Identification
from causalkit.names import listing

MOST_STEPS = 8

_HOW = {
    "observation": "observation alone",
    "adjustment": "adjustment",
    "front door": "the front door",
    "g-formula": "the g-formula",
    "general": "the general ID algorithm",
}


def card(found: Identification) -> Card:
    question = found.label or spell(found.targets, found.do, found.given)
    facts: dict[str, Any] = {"formula": found.formula, "reason": found.reason}
    facts |= {f"step {number}": step for number, step in enumerate(found.derivation[:MOST_STEPS], start=1)}
    if len(found.derivation) > MOST_STEPS:
        facts["…"] = f"{len(found.derivation) - MOST_STEPS} more steps are in .derivation"
    if found.instruments:
        facts["instruments"] = listing(found.instruments, most=5)
    verdict = (
        f"is identified by {_HOW[found.strategy]}" if found.strategy else "can't be told from this graph"
    )
    return Card(f"{question} {verdict}", facts=facts, pictures=[draw(found)] if found.picture else [])


def draw(found: Identification) -> Drawing:
    """What is held fixed is boxed. The hedge, the open edges or the mediators are picked out."""
    picked = [*found.mediators, *((a, "--", b) for a, b in found.open_edges), *_hedge(found)]
    return found.graph.draw(highlight=picked, adjusted=sum(found.covariates, found.given + found.adjustment))


def _hedge(found: Identification) -> list[str | Edge]:
    """The hedge's nodes, the latent nodes that run between them, and the edges among all those."""
    if found.hedge is None:
        return []
    graph = found.graph
    behind = reach(graph.neighbours.parents, found.hedge.nodes, avoid=graph.observed)
    edges = [(a, mark, b) for a, mark, b in graph.edges if a in behind and b in behind]
    return [*graph.ordered(behind), *edges]
