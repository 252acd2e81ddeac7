"""The complete algorithms ID and IDC (Shpitser and Pearl 2006), in Tian's form.

The graph has no latent nodes here, only `<->` edges.
"""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from causalkit.graph import Graph
from causalkit.graph.neighbours import reach, within
from causalkit.graph.separation import Nodes
from causalkit.identification.calculus import applies, spell
from causalkit.identification.districts import observed_factor
from causalkit.identification.formula import Formula, Step, conditional, probability, product, total
from causalkit.names import listing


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
    steps, factors = [], []
    if exchanged := actions[len(do) :]:
        steps.append(Step(f"By rule 2, seeing {listing(exchanged)} is the same as setting it."))
    if len(districts) > 1:
        groups = listing((f"{{{', '.join(graph.ordered(district))}}}" for district in districts), most=6)
        steps.append(Step(f"{spell(kept, actions)} has one factor for each confounded group: {groups}."))
    for district in districts:
        factor, working = _factor(graph, district, actions, between)
        factors.append(factor)
        steps += working
    joint = total([node for node in graph.order if node in between and node not in kept], product(factors))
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


def _factor(graph: Graph, core: set[str], do: Nodes, between: Collection[str]) -> tuple[Formula, list[Step]]:
    """Q[core] as a function of `do` and `between` alone, and the steps that lead to it."""
    (_, widest), *rounds = _narrowing(graph, core)
    factor = observed_factor(graph, widest)
    steps = [Step(f"By the chain rule, {_named(graph, widest)}", factor.formula)] if rounds else []
    for ancestors, district in rounds:
        summed = [node for node in factor.nodes if node not in ancestors]
        how = f"Summing out {listing(summed)}"
        if divided := graph.ordered(ancestors - district):
            how += f" and dividing off {listing(divided)}"
        factor = factor.marginal(ancestors).part(district)
        steps.append(Step(f"{how}, {_named(graph, district)}", factor.formula))
    free = factor.formula.free
    if not (spare := graph.ordered(free.difference(do, between))):
        return factor.formula, steps
    # Weights given the treatments keep to the strata in which those were seen.
    weights = probability(spare, [node for node in do if node in free])
    steps.append(Step(f"That is the same for every value of {listing(spare)}, so take the average."))
    return total(spare, product([weights, factor.formula])), steps


def _named(graph: Graph, district: set[str]) -> str:
    """Q[district], spelt as the intervention that it is."""
    return spell(graph.ordered(district), [node for node in graph.parents(district) if node not in district])
