"""From a question about nodes to its `Identification`: the simplest strategy that works."""

from dataclasses import replace

from causalkit.graph import Graph, equivalence
from causalkit.graph.projection import project
from causalkit.graph.separation import Nodes
from causalkit.identification import criteria, general, patterns
from causalkit.identification.calculus import applies, spell
from causalkit.identification.formula import Formula, Step, probability, product, total
from causalkit.identification.invariance import invariant
from causalkit.identification.result import Identification
from causalkit.names import Names, listing


def identify_nodes(graph: Graph, targets: Names, do: Names = (), given: Names = ()) -> Identification:
    """Identify P(targets | do, given) on a graph of any kind, whatever values the nodes take.

    A node that is set is neither a target nor a condition, and a target is not a condition.

    >>> identify_nodes(Graph("Z -> X -> Y <- Z"), "Y", do="X", given="Z").formula
    P(Y | X, Z)
    """
    do = graph.known(do)
    targets = tuple(node for node in graph.known(targets) if node not in do)
    given = tuple(node for node in graph.known(given) if node not in do + targets)
    asked = Identification(graph, targets, do, given, tuple(node for node in graph.order if node in do))
    if not do or not targets:
        return _unmeasured(replace(asked, treatments=())) or _observation(asked)
    if graph.kind in ("dag", "admg"):
        return _on_known_graph(asked, graph)
    if graph.kind in ("cpdag", "pdag") and not _members_agree(graph, targets, do, given):
        return _disagreement(asked) or _on_ancestral_graph(asked)
    if graph.kind in ("mag", "pag") or equivalence.conflicts(graph):
        return _on_ancestral_graph(asked)
    # Every member has the same answer and fits the same distributions, so any of them can speak for all.
    found = _on_known_graph(replace(asked, graph=equivalence.member(graph)), graph)
    if not found.identified:
        return found
    steps = (Step("Every DAG in the class gives the same answer."), *found.derivation)
    return replace(found, graph=graph, derivation=steps)


def _members_agree(pattern: Graph, targets: Nodes, do: Nodes, given: Nodes) -> bool:
    """Whether every member gives one answer (LaPlante and Perković 2025).

    A treatment with an open edge does no harm if, in every member, setting it is the same as seeing it.
    """
    if given and invariant(pattern, targets, do + given, manipulated=do):
        return True
    while edges := patterns.open_edges(pattern, do, targets + given):
        node = edges[0][0]
        others = tuple(other for other in do if other != node)
        if not given or equivalence.conflicts(pattern):
            return False
        members = patterns.members_around(pattern, do)
        if not all(applies(member, 2, targets, [node], others, given) for member in members):
            return False
        do, given = others, (*given, node)
    return True


def _on_known_graph(asked: Identification, stated: Graph) -> Identification:
    """The complete search. `stated` is the graph itself, or the pattern that it is a member of."""
    graph, y, x = asked.graph, asked.targets, tuple(node for node in asked.graph.order if node in asked.do)
    for node in x:
        others = tuple(other for other in x if other != node)
        x = others if applies(graph, 3, y, [node], others, asked.given) else x
    asked = replace(asked, treatments=x)
    if refusal := _unmeasured(asked):
        return refusal
    if not x:
        return _observation(asked)
    if applies(graph, 2, y, x, (), asked.given):
        return _adjusted(asked, ())
    if (adjustment := criteria.adjustment_set(stated, x, y, asked.given)) is not None:
        return _adjusted(asked, adjustment)
    visible = project(graph)
    if hedge := general.find_hedge(visible, y, x, asked.given):
        return _hedged(asked, hedge)
    if not asked.given and (mediators := criteria.front_door(graph, x, y)):
        return by_front_door(asked, mediators)
    if len(x) > 1 and (covariates := criteria.sequential_covariates(graph, x, y, asked.given)):
        return _g_formula(asked, covariates)
    formula, steps = general.derive(visible, y, x, asked.given)
    return _solved(replace(asked, strategy="general"), formula, *steps)


def _on_ancestral_graph(asked: Identification) -> Identification:
    """Sufficient conditions alone: absent causal paths, invariance and adjustment."""
    graph, y, given = asked.graph, asked.targets, asked.given
    causes = equivalence.possible_ancestors(graph, y + given)
    x = tuple(node for node in asked.treatments if node in causes)
    x = () if invariant(graph, y, given, manipulated=x) else x
    asked = replace(asked, treatments=x)
    if refusal := _unmeasured(asked):
        return refusal
    if not x:
        return _observation(asked)
    if invariant(graph, y, x + given, manipulated=x):
        return _adjusted(asked, ())
    if (adjustment := criteria.adjustment_set(graph, x, y, given)) is not None:
        return _adjusted(asked, adjustment)
    obstacle = (
        f"The effect of {listing(x)} on {listing(y)} is not shown to be identifiable: this "
        f"{graph.kind.upper()} allows a causal path, and no adjustment set is valid in every graph that it "
        f"stands for. An experiment that sets {listing(x)} would settle it; knowing more arrows might."
    )
    return replace(asked, obstacle=obstacle)


def _unmeasured(asked: Identification) -> Identification | None:
    hidden = [node for node in asked.graph.latent if node in asked.targets + asked.treatments + asked.given]
    if not hidden:
        return None
    obstacle = (
        f"The question names {listing(hidden)}, which the graph declares latent, so the data does not "
        "say. Measuring it would help, and kernels given in full would settle it."
    )
    return replace(asked, obstacle=obstacle)


def _disagreement(asked: Identification) -> Identification | None:
    """The verdict on a pattern whose members differ, unless no direction fits an edge that matters."""
    edges = patterns.open_edges(asked.graph, asked.do, asked.targets + asked.given)
    if not equivalence.settled(asked.graph).conflicts.isdisjoint(map(frozenset, edges)):
        return None
    obstacle = (
        f"The DAGs in this class disagree: the answer depends on the direction of "
        f"{listing(f'{a} -- {b}' for a, b in edges)}. Directing "
        f"{'that edge' if len(edges) == 1 else 'those edges'} from what you know, or an experiment that "
        f"sets {listing(asked.do)}, would settle it."
    )
    return replace(asked, obstacle=obstacle, open_edges=edges)


def _hedged(asked: Identification, hedge: general.Hedge) -> Identification:
    confounded = [node for node in hedge.nodes if node in asked.treatments + asked.given]
    obstacle = (
        f"Hidden causes tie {listing(confounded)} to {listing(hedge.core)} in a way that no formula can "
        f"undo (a hedge on {listing(hedge.nodes)}), so models that fit the data equally well disagree."
    )
    return replace(asked, obstacle=obstacle, hedge=hedge)


def _observation(asked: Identification) -> Identification:
    asked = replace(asked, treatments=(), strategy="observation")
    return _solved(asked, probability(asked.targets, asked.given))


def _adjusted(asked: Identification, adjustment: Nodes) -> Identification:
    x, y, given = asked.treatments, asked.targets, asked.given
    terms = [probability(y, x + given + adjustment), probability(adjustment, given)]
    if adjustment:
        why = (
            f"Every back door from {listing(x)} to {listing(y)} is blocked by {listing(given + adjustment)}."
        )
    else:
        why = f"No back door is open, so setting {listing(x)} is the same as seeing it."
    found = replace(asked, strategy="adjustment", adjustment=adjustment)
    return _solved(found, total(adjustment, product(terms)), Step(why))


def by_front_door(asked: Identification, mediators: Nodes) -> Identification:
    """The verdict by the front-door formula, for `mediators` that meet its criterion."""
    x, y = asked.treatments, asked.targets
    first = probability(mediators, x)
    second = total(x, product([probability(y, x + mediators), probability(x)]))
    return _solved(
        replace(asked, strategy="front door", mediators=mediators),
        total(mediators, product([first, second])),
        Step(f"Every causal path from {listing(x)} to {listing(y)} runs through {listing(mediators)}."),
        Step(f"With no back door, {spell(mediators, x)}", first),
        Step(f"Adjusting for {listing(x)}, {spell(y, mediators)}", second),
    )


def _g_formula(asked: Identification, covariates: tuple[Nodes, ...]) -> Identification:
    past, factors, steps = asked.given, [], []
    for treatment, added in zip(asked.treatments, covariates, strict=True):
        factors.append(probability(added, past))
        past += added
        given = f" given {listing(past)}" if past else ""
        steps.append(Step(f"{treatment} is as good as randomised{given}."))
        past += (treatment,)
    formula = total(sum(covariates, ()), product([probability(asked.targets, past), *reversed(factors)]))
    return _solved(replace(asked, strategy="g-formula", covariates=covariates), formula, *steps)


def _solved(found: Identification, formula: Formula, *steps: Step) -> Identification:
    if idle := [node for node in found.do if node not in found.treatments]:
        steps = (Step(f"Setting {listing(idle)} makes no difference here (rule 3)."), *steps)
    return replace(found, formula=formula, derivation=steps)
