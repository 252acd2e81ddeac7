"""Effects among those who did take one level of the treatment (Shpitser and Pearl 2009)."""

from dataclasses import replace

from causalkit.graph import Graph
from causalkit.identification.formula import Step, probability, product, total
from causalkit.identification.result import Identification


def as_seen(graph: Graph, treatment: str) -> str:
    """The name in formulas for the level that was taken, beside the level that is set."""
    name = f"{treatment}_seen"
    return as_seen(graph, name) if name in graph else name


def among_takers(found: Identification) -> Identification:
    """From the verdict on P(Y | do(X), W), for a W that precedes X, the one on P(Y[X] | X_seen, W)."""
    [treatment] = found.do
    y, given, seen = found.targets, found.given, as_seen(found.graph, treatment)
    match found.strategy:
        case None:
            return found  # Were it identified for every level taken, so would their average be.
        case "observation":
            formula = probability(y, [seen, *given])
        case "adjustment":
            z = found.adjustment
            formula = total(
                z, product([probability(y, [treatment, *given, *z]), probability(z, [seen, *given])])
            )
        case "front door":
            m = found.mediators
            formula = total(m, product([probability(m, [treatment]), probability(y, [seen, *m])]))
        case _:
            return not_shown(found)
    step = Step(f"Average over those who took the level {seen} of {treatment}, not over everyone.")
    return replace(found, formula=formula, derivation=(*found.derivation[:1], step))


def not_shown(found: Identification) -> Identification:
    """The verdict on a counterfactual for which no formula is known."""
    obstacle = (
        "This counterfactual is not shown to be identifiable from the graph and observations alone. "
        "Model.query gives its bounds, or a number once the kernels are structural."
    )
    return Identification(
        found.graph, found.targets, found.do, found.given, found.treatments, obstacle=obstacle
    )
