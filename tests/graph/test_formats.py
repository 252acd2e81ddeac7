import contextlib
import itertools
import random

import networkx as nx
import numpy as np
import pytest

from causalkit import CausalKitError, Graph, GraphError
from causalkit.graph.parts import MOST_CHARACTERS, MOST_NODES
from tests.oracles.graphs import AWKWARD_NAMES, random_admg

CHAIN = Graph([("A", "B"), ("B", "C")])
COLLIDER = Graph([("A", "C"), ("B", "C")])
FORMS = [str, Graph.to_dagitty, Graph.to_dot, Graph.to_gml, Graph.to_networkx, Graph.to_pgmpy]


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("A->B->C", CHAIN),
        ("A -> B, B -> C", CHAIN),
        ("\ufeffA --> B\r\nC <- B;;\r\n", CHAIN),
        ("A → B → C", CHAIN),
        ("# it's a chain\nA -> B  # why -> not\nB -> C // end /* x", CHAIN),
        ("{A B} -> C", COLLIDER),
        ("C <- {A, B}", COLLIDER),
        ("dag { A B C A -> C B -> C }", COLLIDER),
        ("dag G {\nC <-\n{A B} }", COLLIDER),
        ("dag { A -> { B -> C } }", Graph([("A", "B"), ("A", "C"), ("B", "C")])),
        (
            "// x\nstrict digraph { rankdir=LR; A -> B [len=2]; C -> B [dir=back]; A -> C [style=invis] }",
            CHAIN,
        ),
        ("digraph { 0 [label=A]; 1 [label=B]; 2 [label=C]; {0 1} -> 2 }", COLLIDER),
        ('digraph { U [observed="no"]; U -> A; A -> B [dir=both] }', Graph("U -> A <-> B", latent="U")),
        ("graph { A -- B }", Graph([("A", "--", "B")])),
        ('graph[directed 1 node[id "A"] node[id 7 label "B"] edge[source "A" target 7]]', Graph("A -> B")),
        ("Smoking -> Lung cancer -> Death", Graph([("Smoking", "Lung cancer"), ("Lung cancer", "Death")])),
        ("{Blood pressure, Age} -> Y", Graph([("Blood pressure", "Y"), ("Age", "Y")])),
        ("In-game spend->Income (USD)", Graph([("In-game spend", "Income (USD)")])),
        (r"""'a;b' -> "\theta" -> X'""", Graph([("a;b", r"\theta"), (r"\theta", "X'")])),
        ("ratio->y; y<-other", Graph([("ratio", "y"), ("other", "y")])),
        ("ratio o-> y <-o o", Graph([("ratio", "o->", "y"), ("o", "o->", "y")])),
        ("pag { A @-> B <-@ C @-@ D }", Graph("A o-> B <-o C o-o D")),
        ("U [latent] -> A, V [unobserved]", Graph([("U", "A")], nodes="V", latent=["U", "V"])),
        (
            'dag {\nbb="0,0,1,1"\nU [pos="1,2",latent]\nX [exposure] "a b" [outcome]\n'
            'U -> X\nX <-> "a b" [pos="0,1"]\n}',
            Graph([("U", "X"), ("X", "<->", "a b")], latent="U"),
        ),
    ],
)
def test_what_people_type_is_read(text, wanted):
    assert Graph(text) == wanted


@pytest.mark.parametrize(
    "text",
    [
        *("A, B -> C", "A -> B, C", "A B -> C", "A + B -> C", "Y ~ X", "(age sex) -> C", "age and sex -> C"),
        *(
            "A -> B C -> D",
            "age -> tar tar -> cancer",
            "age -> tar smoke -> tar",
            "A ->",
            "-> A",
            "A -> -> B",
        ),
        *("A - B", "A-B", "A - > B", "A => B", "A – B", "A > B", "A ->> B", "smoking causes cancer"),
        *("age o-- sex", "age --o sex", "age o-osex", "Ao-oB", "pag { A @-- B }", "A -> B.", "1. A -> B"),
        *("A -> Item #1", "Order # -> B", "U (latent) -> A", "U [latnet]", "S [selected]", "U [latent=no]"),
        *('"A -> B', "{A B -> C", "A -> B}", "{} -> A", "dag { A -> Lung cancer }", "model.dot"),
        *("{Blood pressure} -> Y; Age -> Blood pressure", "A -> B -> A", "A -> A", "mag { A -- B }"),
        *(
            "digraph { A -> }",
            "digraph { A <-> B }",
            "digraph { 1st -> B }",
            "A -> B [dir=both]",
            "digraph { A } digraph { B }",
            "digraph { A } B",
            "graph [ node [ id ] ]",
        ),
    ],
)
def test_what_could_be_misread_is_refused_quietly(text, capfd):
    with pytest.raises(GraphError):
        Graph(text)
    assert capfd.readouterr() == ("", "")


def test_dot_that_graphviz_reads_only_in_part_is_refused():
    with pytest.raises(GraphError, match="Graphviz"):
        Graph("digraph {" + " -> ".join(f"v{index}" for index in range(20_000)) + "}")


def test_an_error_gives_the_line_and_the_fix():
    with pytest.raises(GraphError, match=r"'B B' on line 2.*semicolons"):
        Graph("Z -> A\nA -> B B -> C")


@pytest.mark.parametrize("source", [3, None, ["AB"], [("A", None)], [("A", np.nan)], [(["A", "B"], "C")]])
def test_other_bad_sources_are_refused(source):
    with pytest.raises(GraphError):
        Graph(source)


@pytest.mark.parametrize("form", FORMS)
def test_every_kind_survives_every_form(form):
    rng = np.random.default_rng(0)
    stated = [Graph("A -> B; C", kind=kind) for kind in ("admg", "pdag", "mag", "pag")]
    graphs = [Graph(), Graph("A -- B", kind="pdag"), Graph("A -> B -- C"), Graph("A -> B <-> A"), *stated]
    for size in (5, 6, 18):
        admg, dag = random_admg(rng, size, 0.3, 0.1, latent=1), random_admg(rng, size, 0.3, 0)
        graphs += [admg, admg.mag(), admg.pag(), dag, dag.cpdag()]
    for graph in graphs:
        assert Graph(form(graph)) == graph


@pytest.mark.parametrize("form", FORMS)
def test_awkward_names_survive_every_form(form):
    graphs = [Graph(itertools.pairwise(AWKWARD_NAMES), latent=AWKWARD_NAMES[::3])]
    for name in AWKWARD_NAMES:
        graphs += [Graph(nodes=[name]), Graph(nodes=[name], latent=[name]), Graph([(name, "o-o", "Y")])]
    for graph in graphs:
        assert Graph(form(graph)) == graph


def test_pgmpy_and_networkx_see_the_same_graph():
    graph = Graph("A -> C <- B; C -> D; B [latent]")
    assert not graph.to_pgmpy().is_dconnected("A", "D", observed=["C"])
    assert graph.to_pgmpy().latents == {"B"}
    assert not nx.is_directed_acyclic_graph(Graph("A <-> B").to_networkx())
    assert Graph(nx.path_graph(3, nx.DiGraph)) == Graph("0 -> 1 -> 2")


def test_only_our_errors_come_out_of_the_parser(capfd):
    rng = random.Random(0)
    seeds = [Graph('A o-> "b c" <-> C; U [latent]'), Graph("A -> B -> C; A -> C"), Graph("A -- B")]
    texts = [form(graph) for graph in seeds for form in FORMS[:4]]
    pieces = [
        *" \n\t;,\"'{}[]\\#=-<>o@%1\0\ud800é",
        "->",
        "<->",
        "--",
        "o-o",
        "[latent]",
        "dag {",
        "kind=",
        r"\u",
    ]
    read = 0
    for _ in range(4000):
        letters = list(rng.choice(texts))
        for _ in range(rng.randint(1, 4)):
            start = rng.randrange(len(letters) + 1)
            letters[start : start + rng.randint(0, 4)] = rng.choices(pieces, k=rng.randint(0, 2))
        graph = None
        with contextlib.suppress(CausalKitError):
            graph = Graph("".join(letters))
        if graph is not None:
            read += 1
            assert Graph(str(graph)) == graph
    assert read > 300
    assert Graph("digraph { A -> B -> C }") == CHAIN
    assert capfd.readouterr() == ("", "")


def test_the_limits_are_refused_before_the_work_is_done():
    group = "{" + " ".join(f"v{index}" for index in range(5000)) + "}"
    sources = [
        f"{group} -> {group}",
        f"digraph {{ {group} -> {group} }}",
        "{" * 1000,
        " " * (MOST_CHARACTERS + 1),
    ]
    for source in [*sources, ((0, index) for index in itertools.count(1))]:
        with pytest.raises(GraphError, match="at most"):
            Graph(source)
    with pytest.raises(GraphError, match=f"at most {MOST_NODES:,} nodes"):
        Graph.unroll("A -> A", steps=10**9)


def test_a_large_graph_prints_a_line_for_each_effect_and_shows_in_part():
    graph = Graph(itertools.combinations([f"V{index}" for index in range(30)], 2))
    assert str(graph).splitlines()[:2] == ["V0 -> V1", "{V0, V1} -> V2"]
    assert repr(graph).startswith("DAG with 30 nodes and 435 edges") and repr(graph).count("\n") == 21
