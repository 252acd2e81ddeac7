from itertools import pairwise
from xml.etree import ElementTree

import numpy as np
import pytest

from causalkit import Graph, GraphError
from causalkit.display.canvas import ORANGE
from causalkit.display.drawing import Drawing, Style
from tests.oracles.graphs import AWKWARD_NAMES, random_admg


def groups(drawing, role):
    return ElementTree.fromstring(drawing.svg).findall(f".//{{*}}g[@class='{role}']")


def words(group):
    return "\n".join(text.text for text in group.findall("{*}text"))


def picked(drawing, role):
    return [group for group in groups(drawing, role) if group[0].get("stroke") == ORANGE]


def test_names_stay_text(capfd):
    names = [name for name in AWKWARD_NAMES if name.isprintable()]
    drawing = Graph(pairwise(AWKWARD_NAMES)).draw(plates={"<i>&amp;\\G</i>": names[:2]})
    assert set(map(words, groups(drawing, "node"))) >= set(names)
    assert words(*groups(drawing, "cluster")) == "<i>&amp;\\G</i>"
    tags = {element.tag.split("}")[1] for element in ElementTree.fromstring(drawing.svg).iter()}
    assert tags <= {"svg", "g", "path", "polygon", "ellipse", "text"}
    assert " id=" not in drawing.svg and capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("mark", "heads", "circles"), [("->", 1, 0), ("<->", 2, 0), ("--", 0, 0), ("o->", 1, 1), ("o-o", 0, 2)]
)
def test_each_mark_has_its_own_ends(mark, heads, circles):
    (edge,) = groups(Graph([("A", mark, "B")]).draw(), "edge")
    assert (len(edge.findall("{*}polygon")), len(edge.findall("{*}ellipse"))) == (heads, circles)


def test_highlights_take_nodes_edges_text_and_paths():
    graph = Graph("X <- Z -> Y <- X; X <-> W")
    path = list(graph.paths("X", "Y"))[1]
    cases = [("Z", 1, 0), (["X", "Y"], 2, 0), (("W", "<->", "X"), 0, 1), ([("X", "Y"), "Z"], 1, 1)]
    for highlight, nodes, edges in [*cases, ("X <- Z", 2, 1), (path, 3, 2)]:
        drawing = graph.draw(highlight=highlight)
        assert (len(picked(drawing, "node")), len(picked(drawing, "edge"))) == (nodes, edges)
    with pytest.raises(GraphError, match="no edge Y -> X"):
        graph.draw(highlight="Y -> X")


def test_latent_adjusted_and_forced_nodes_look_different():
    drawing = Graph("U -> X -> Y <- Z", latent="U").draw(adjusted="Z", do="X")
    shapes = {words(group): group[0] for group in groups(drawing, "node")}
    assert set(shapes) == {"U", "do(X)", "Y", "Z"}
    assert [name for name, shape in shapes.items() if shape.get("stroke-dasharray")] == ["U"]
    assert [name for name, shape in shapes.items() if shape.tag.endswith("polygon")] == ["Z"]
    assert [edge[0].get("stroke-opacity") is not None for edge in groups(drawing, "edge")].count(True) == 1


def test_plates_nest_but_do_not_cross():
    graph = Graph("A -> B -> C")
    assert len(groups(graph.draw(plates={"m": "C", "n": ["B", "C"]}), "cluster")) == 2
    with pytest.raises(GraphError, match="cross"):
        graph.draw(plates={"m": ["A", "B"], "n": ["B", "C"]})


def test_a_drawing_needs_no_valid_graph():
    edges = [("A", "->", "B"), ("B", "->", "A")]
    drawing = Drawing([], edges, {"A": Style(label="first"), edges[0]: Style("<80%>", ORANGE, 3)})
    assert set(map(words, groups(drawing, "node"))) == {"first", "B"}
    assert words(*picked(drawing, "edge")).strip() == "<80%>"


def test_labels_on_many_hidden_causes_lose_no_edge():
    rng = np.random.default_rng(1)
    for _ in range(15):
        edges = random_admg(rng, 13, 0.25, 0.15).edges
        assert len(groups(Drawing([], edges, dict.fromkeys(edges, Style("50%"))), "edge")) == len(edges)


@pytest.mark.parametrize(("ending", "start"), [("svg", b"<svg"), ("PNG", b"\x89PNG"), ("pdf", b"%PDF")])
def test_saving(tmp_path, ending, start):
    Graph("A -> B").draw().save(tmp_path / f"graph.{ending}")
    assert (tmp_path / f"graph.{ending}").read_bytes().startswith(start)


@pytest.mark.parametrize("name", ["graph.bmp", "missing/graph.svg"])
def test_a_file_that_cannot_be_written_is_refused(tmp_path, name):
    with pytest.raises(GraphError):
        Graph("A -> B").draw().save(tmp_path / name)


def test_only_a_graph_small_enough_to_read_draws_itself():
    assert Graph("A -> B")._repr_svg_().startswith("<svg")
    large = Graph(pairwise(range(450)))
    assert large._repr_svg_() is None and len(groups(large.draw(), "node")) == 450
