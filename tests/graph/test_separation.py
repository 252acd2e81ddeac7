from itertools import chain, combinations, islice

import numpy as np
import pytest

from causalkit import Graph, GraphError
from causalkit.graph.projection import districts, project, with_latents
from tests.oracles.graphs import open_by_definition, random_admg, random_dag, separated_by_definition


def subsets(nodes):
    return chain.from_iterable(combinations(nodes, size) for size in range(len(nodes) + 1))


def question(rng, graph):
    nodes = rng.permutation(graph.observed).tolist()
    one, two = sorted(rng.choice(range(1, 4), 2, replace=False))
    return nodes[:one], nodes[one:two], [node for node in nodes[two:] if rng.random() < 0.4]


def graphs(count, seed):
    rng = np.random.default_rng(seed)
    for index in range(count):
        yield rng, random_admg(rng, 7, 0.3, bidirected=0.12 * (index % 2), latent=index % 3)


def every_independency(graph):
    return {
        (frozenset(pair), frozenset(given))
        for pair in combinations(graph.observed, 2)
        for given in subsets([node for node in graph.observed if node not in pair])
        if graph.separated(*pair, given)
    }


def test_separation_and_paths_match_the_definition():
    for rng, graph in graphs(300, 0):
        x, y, given = question(rng, graph)
        assert graph.separated(x, y, given) == separated_by_definition(graph, x, y, given)
        found = [path.open for path in graph.paths(x[0], y[0], given)]
        assert sorted(found) == sorted(open_by_definition(graph, x[:1], y[:1], given))
        assert any(path.open for path in graph.paths(x, y, given)) != graph.separated(x, y, given)


def test_a_class_has_the_separations_of_its_members_and_paths_never_contradict_them():
    for rng, graph in graphs(90, 1):
        whole_class = graph.cpdag() if graph.kind == "dag" and not graph.latent else graph.pag()
        for _ in range(5):
            x, y, given = question(rng, graph)
            truth = graph.separated(x, y, given)
            assert whole_class.separated(x, y, given) == graph.mag().separated(x, y, given) == truth
            assert any(path.open for path in whole_class.paths(x, y, given)) != truth


def test_a_pattern_that_no_dag_fits_claims_only_what_holds_in_any_reading():
    graph = Graph("A -- B -- C -- D -- A; E -> F -> G")
    assert not graph.separated("A", "C", ["B", "D"])
    assert graph.separated("E", "G", "F")
    assert all(graph.separated(claim.x, claim.y, claim.given) for claim in graph.independencies())


def test_minimal_separators_match_enumeration():
    for rng, graph in graphs(200, 2):
        x, y, _ = question(rng, graph)
        rest = [node for node in graph.observed if node not in x + y]
        valid = [set(given) for given in subsets(rest) if graph.separated(x, y, given)]
        minimal = [sorted(given) for given in valid if not any(other < given for other in valid)]
        assert sorted(map(sorted, graph.separators(x, y))) == sorted(minimal)


def test_the_basis_covers_each_separable_pair_once_and_all_lists_everything():
    for index, (_, truth) in enumerate(graphs(30, 3)):
        graph = truth.pag() if index % 4 == 0 else truth
        wanted = every_independency(truth)
        found = [(frozenset(c.x + c.y), frozenset(c.given)) for c in graph.independencies(all=True)]
        assert len(found) == len(wanted) and set(found) == wanted
        basis = list(graph.independencies())
        assert all(truth.separated(claim.x, claim.y, claim.given) for claim in basis)
        pairs = [sorted([*claim.x, other]) for claim in basis for other in claim.y]
        assert sorted(pairs) == sorted(map(sorted, {pair for pair, _ in wanted}))


def test_the_basis_of_a_dag_is_the_ordered_local_markov_property():
    graph = random_dag(np.random.default_rng(4), 30, 0.15)
    for claim in graph.independencies():
        earlier = graph.order[: graph.order.index(*claim.x)]
        assert claim.given == graph.parents(claim.x)
        assert set(claim.y) == set(earlier) - set(claim.given)


def test_projection_keeps_separation_and_ancestry():
    for rng, graph in graphs(120, 5):
        x, y, given = question(rng, graph)
        for other in (project(graph), with_latents(graph)):
            assert other.separated(x, y, given) == separated_by_definition(graph, x, y, given)
            assert set(other.ancestors(x)) - set(other.latent) == set(graph.ancestors(x)) - set(graph.latent)


def test_districts_see_through_latent_nodes_and_fresh_names_never_clash():
    assert districts(Graph("A <- U -> V -> B; B <-> C -> D", latent=["U", "V"])) == [("A", "B", "C"), ("D",)]
    assert with_latents(Graph('A <-> B; "U(A, B)"')).latent == ("U(A, B)'",)


def test_a_path_names_the_node_that_blocks_or_opens_it():
    graph = Graph("X -> C <- Y; C -> D; X <- Z -> Y")
    paths = {path.nodes[1]: path for path in graph.paths("X", "Y", given=["D", "Z"])}
    assert (paths["C"].open, paths["C"].openers, paths["C"].blockers) == (True, ("D",), ())
    assert str(paths["Z"]) == "X <- Z -> Y is blocked: Z is given"
    assert next(Graph("X -> C <- Y").paths("X", "Y")).blockers == ("C",)
    assert [path.open for path in Graph("A -- B -- C -- A").paths("A", "C")] == [True, None]


def test_exponential_results_are_lazy_and_shown_in_part():
    ladder = Graph("; ".join(f"X -> A{i} -> B{i} -> Y" for i in range(40)))
    complete = Graph(combinations([f"V{i}" for i in range(25)], 2))
    huge = [ladder.separators("X", "Y"), ladder.independencies(all=True), complete.paths("V0", "V24")]
    for result in huge:
        assert "20." in repr(result) and "21." not in repr(result) and "and more" in result._repr_html_()
        assert len(set(islice(result, 30))) == 30
    assert not complete.independencies(all=True)
    assert len(list(complete.edit(add="V0 -> leaf").paths("V0", "leaf"))) == 1


def test_a_lazy_result_is_not_used_up_by_looking():
    sets = Graph("X -> A -> B -> Y").separators("X", "Y")
    assert "{A}" in repr(sets) and list(sets) == list(sets) == [("A",), ("B",)]
    assert next(sets) == ("A",) and list(sets) == [("B",)]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(("A", "Bb"), "Did you mean 'B'"), (("A", "B", "A"), "Both x and given hold A")],
)
def test_bad_questions_are_refused(arguments, message):
    for method in (Graph.separated, Graph.paths):
        with pytest.raises(GraphError, match=message):
            method(Graph("A -> B"), *arguments)


def test_lazy_results_can_be_indexed():
    found = Graph("X -> A -> B -> C -> Y").separators("X", "Y")
    for place in (0, 2, -1, slice(2), slice(1, None), slice(-2, None), slice(2, 0, -1)):
        assert found[place] == list(found)[place]
    wide = Graph([edge for i in range(40) for edge in [("X", i), (i, f"b{i}"), (f"b{i}", "Y")]])
    assert len(wide.separators("X", "Y")[:3]) == 3


def test_slips_in_arguments_are_explained():
    graph = Graph("A -> B")
    assert graph.equivalent("B -> A")
    with pytest.raises(GraphError, match="plates= maps"):
        graph.draw(plates=["A"])
    with pytest.raises(GraphError, match="rename= maps"):
        graph.edit(rename="A")
    with pytest.raises(GraphError, match="a list of pairs"):
        graph.edit(add=("B", "C"))
