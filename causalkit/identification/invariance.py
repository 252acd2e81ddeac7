"""Whether a conditional distribution stays the same when some nodes are manipulated."""

from causalkit.graph import Graph, equivalence, orientation
from causalkit.graph.marks import Arrow
from causalkit.graph.neighbours import Neighbours
from causalkit.graph.separation import Nodes, blocks, disjoint
from causalkit.identification.patterns import members_around
from causalkit.names import Names


def invariant(graph: Graph, target: Names, given: Names = (), *, manipulated: Names) -> bool:
    """Whether P(target | given) is the same under any manipulation; in a class of graphs, in every member.

    It is when a policy variable, with an arrow into each manipulated node, is separated from the
    target (Spirtes, Glymour and Scheines 2000, theorem 7.1; Zhang 2008, theorem 30).

    >>> graph = Graph("Z -> X -> Y <- Z")
    >>> invariant(graph, "Y", ["X", "Z"], manipulated="X"), invariant(graph, "Y", "X", manipulated="X")
    (True, False)
    """
    target, given, _ = disjoint(graph, target, given)
    manipulated = graph.known(manipulated)
    if graph.kind not in ("dag", "admg"):
        if all(_invariant_in_class(graph, target, given, node) for node in manipulated):
            return True
        if graph.kind != "pdag" or equivalence.conflicts(graph):
            return False
        # Background knowledge can block a path that the marks alone leave open.
        members = members_around(graph, manipulated)
        return all(invariant(member, target, given, manipulated=manipulated) for member in members)
    policy = max(graph.nodes, key=len) + "'"
    edges = [*graph.edges, *((policy, "->", node) for node in manipulated)]
    return Graph(edges, nodes=[*graph.nodes, policy]).separated(policy, target, given)


def _invariant_in_class(graph: Graph, target: Nodes, given: Nodes, node: str) -> bool:
    """A path from the policy goes on through `node` unless the class says that its next edge blocks it."""
    marks = equivalence.settled(graph)
    if node in given:
        blocked = {other for other in marks.ends[node] if equivalence.visible(graph.kind, marks, node, other)}
    elif node in equivalence.possible_ancestors(graph, given):
        blocked = set()
    else:
        blocked = set(marks.into(node))
    # Any member has all the paths that count. One whose open edges leave `node` has the fewest others.
    orientation.apply(marks, [Arrow(node, other, tail=True) for other in marks.undecided(node)])
    turned = Graph(
        marks.edges(), nodes=graph.nodes, kind="pag" if marks.hidden else "pdag", conflicts=graph.conflicts
    )
    rest = Neighbours(*(_without(steps, node, blocked) for steps in turned.settled))
    return blocks(rest, [node], target, set(given) - {node})


def _without(steps: dict[str, list[str]], node: str, others: set[str]) -> dict[str, list[str]]:
    """`steps` without the edges between `node` and `others`."""
    ends = {node: others, **{other: {node} for other in others}}
    return steps | {a: [b for b in steps[a] if b not in gone] for a, gone in ends.items()}
