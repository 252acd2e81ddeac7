"""The three rules of the do-calculus."""

from collections.abc import Collection
from dataclasses import dataclass

from causalkit.display.card import Card, Shown
from causalkit.errors import QueryError
from causalkit.graph import Graph
from causalkit.graph.editing import after_cut, cut
from causalkit.graph.neighbours import reach
from causalkit.graph.separation import blocks, disjoint
from causalkit.names import Names, choose, listing, quoted

Nodes = Collection[str]


@dataclass(frozen=True, repr=False)
class Rule(Shown):
    """One rule, tried on one question. It is true when the rule applies."""

    number: int
    equation: str
    condition: str
    surgery: Graph
    applies: bool

    def __bool__(self) -> bool:
        return self.applies

    def _card(self) -> Card:
        title = f"Rule {self.number} {'applies' if self.applies else 'does not apply'}"
        return Card(title, facts={"claim": self.equation, "needs": self.condition}, pictures=[self.surgery])


def do_rule(graph: Graph, number: int, y: Names, z: Names, *, do: Names = (), given: Names = ()) -> Rule:
    """Whether a rule of the do-calculus (Pearl 1995) applies to `z`, beside the other `do` and `given`.

    Rule 1 lets an observation of `z` be ignored, rule 2 swaps setting `z` for seeing it, and rule 3
    lets an intervention on `z` be ignored.

    >>> from causalkit import Graph
    >>> do_rule(Graph("W -> X -> Y <- W"), 2, "Y", "X", given="W")
    Rule 2 applies
      claim  P(Y | do(X), W) = P(Y | X, W)
      needs  Y separated from X given W, with the arrows out of X cut
    """
    graph.require("dag", "admg", to="use the do-calculus on a graph")
    choose("rule of the do-calculus", number, (1, 2, 3), QueryError)
    do, given, _ = disjoint(graph, do, given)
    y, z, held = disjoint(graph, y, z, [*do, *given])
    seen, done, ignored = spell(y, do, [*z, *given]), spell(y, [*z, *do], given), spell(y, do, given)
    equation = {1: f"{seen} = {ignored}", 2: f"{done} = {seen}", 3: f"{done} = {ignored}"}[number]
    into, out_of = _cuts(graph, number, z, do, given)
    cuts = [f"{way} {listing(nodes)}" for way, nodes in (("into", into), ("out of", out_of)) if nodes]
    condition = (
        f"{listing(y)} separated from {listing(z)}"
        + (f" given {listing(held)}" if held else "")
        + (f", with the arrows {' and '.join(cuts)} cut" if cuts else "")
    )
    surgery = Graph(cut(graph, into, out_of), nodes=graph.nodes, latent=graph.latent)
    return Rule(number, equation, condition, surgery, applies(graph, number, y, z, do, given))


def applies(graph: Graph, rule: int, y: Nodes, z: Nodes, do: Nodes = (), given: Nodes = ()) -> bool:
    """The verdict of `do_rule` alone, for searches."""
    return blocks(after_cut(graph, *_cuts(graph, rule, z, do, given)), z, y, {*do, *given})


def spell(targets: Nodes, do: Nodes = (), given: Nodes = ()) -> str:
    """A question about nodes as query text spells it, such as `P(Y | do(X), W)`."""
    conditions = [*([f"do({', '.join(map(quoted, do))})"] if do else []), *map(quoted, given)]
    return f"P({', '.join(map(quoted, targets))}{' | ' * bool(conditions)}{', '.join(conditions)})"


def _cuts(graph: Graph, rule: int, z: Nodes, do: Nodes, given: Nodes) -> tuple[Nodes, Nodes]:
    """The nodes that lose their incoming arrows under a rule, and those that lose their outgoing ones."""
    if rule == 3:
        above_evidence = reach(graph.neighbours.parents, given, avoid=do)
        return [*do, *(node for node in z if node not in above_evidence)], ()
    return do, z if rule == 2 else ()
