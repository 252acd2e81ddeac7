"""The complete algorithms ID and IDC (Shpitser and Pearl 2006), in Tian's form.

The graph has no latent nodes here, only `<->` edges.
"""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from causalkit.graph import Graph
from causalkit.graph.neighbours import reach
from causalkit.identification.calculus import applies, spell
from causalkit.identification.districts import observed_factor, within
from causalkit.identification.formula import Formula, Step, conditional, probability, product, total
from causalkit.names import listing

Nodes = tuple[str, ...]


class Hedge(NamedTuple):
    """The witness that an effect is not identified.

    Hidden causes tie all of `nodes` together, a treatment among them, and each of them leads to
    `core`, which leads on to the outcome.
    """

    nodes: Nodes
    core: Nodes


def find_hedge(graph: Graph, targets: Nodes, do: Nodes, given: Nodes, experiment: Nodes = ()) -> Hedge | None:
    """A hedge for P(targets | do, given), or None if it is identified.

    With `experiment`, data in which those nodes were randomised is at hand too (Lee et al. 2019).
    """
    do, given = _exchange(graph, targets, do, given)
    for district in _districts(graph, (*targets, *given), do):
        *_, (_, last) = _narrowing(graph, district, experiment if district.isdisjoint(experiment) else ())
        if last != district:
            return Hedge(graph.ordered(last), graph.ordered(district))
    return None


def derive(graph: Graph, targets: Nodes, do: Nodes, given: Nodes) -> tuple[Formula, list[Step]]:
    """The formula for a question that has no hedge, and the steps that lead to it."""
    actions, evidence = _exchange(graph, targets, do, given)
    kept = (*targets, *evidence)
    districts = list(_districts(graph, kept, actions))
    between = set().union(*districts)
    factors = [_factor(graph, district, actions, between) for district in districts]
    joint = total([node for node in graph.order if node in between and node not in kept], product(factors))

    steps = []
    if exchanged := actions[len(do) :]:
        steps.append(Step(f"By rule 2, seeing {listing(exchanged)} is the same as setting it."))
    steps.append(
        Step(
            f"{spell(kept, actions)} involves {listing(graph.ordered(between))}. Each group of these that "
            "hidden causes tie together gives one factor, found by summing out and dividing off the rest."
        )
    )
    for district, factor in zip(districts, factors, strict=True):
        nodes = graph.ordered(district)
        steps.append(Step(spell(nodes, [n for n in graph.parents(nodes) if n not in district]), factor))
    if not evidence:
        return joint, steps
    return conditional(joint, targets), [*steps, Step(f"Normalise, to condition on {listing(evidence)}.")]


def _exchange(graph: Graph, targets: Nodes, do: Nodes, given: Nodes) -> tuple[Nodes, Nodes]:
    """Turn every observation that rule 2 allows into an action."""
    for node in given:
        others = tuple(other for other in given if other != node)
        if applies(graph, 2, targets, [node], do, others):
            do, given = (*do, node), others
    return do, given


def _districts(graph: Graph, targets: Nodes, do: Nodes) -> Iterator[set[str]]:
    """The districts among the nodes that still affect `targets` once `do` is set, effects first."""
    left = reach(graph.neighbours.parents, targets, avoid=do)
    for node in reversed(graph.order):
        if node in left:
            district = within(graph.neighbours.siblings, [node], left)
            left -= district
            yield district


def _narrowing(graph: Graph, core: set[str], fixed: Nodes = ()) -> Iterator[tuple[set[str], set[str]]]:
    """Close in on `core`: keep its ancestors, then its district among those, until nothing changes."""
    ancestors = reach(graph.neighbours.parents, core, avoid=fixed)
    while True:
        district = within(graph.neighbours.siblings, core, ancestors)
        yield ancestors, district
        ancestors = within(graph.neighbours.parents, core, district)
        if ancestors == district:
            return


def _factor(graph: Graph, core: set[str], do: Nodes, between: Collection[str]) -> Formula:
    """Q[core], as a function of `do` and `between` alone."""
    (_, widest), *rounds = _narrowing(graph, core)
    factor = observed_factor(graph, widest)
    for ancestors, district in rounds:
        factor = factor.marginal(ancestors).part(district)
    # Any value of a spare node gives the same number. Averaging over them uses all the rows, and
    # weights given the treatments keep to the strata in which those were seen.
    free = factor.formula.free
    spare = graph.ordered(free.difference(do, between))
    return total(spare, product([probability(spare, [node for node in do if node in free]), factor.formula]))
