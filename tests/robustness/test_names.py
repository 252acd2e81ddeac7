"""Users' names stay text, from the file to every display and backend."""

import json
import re
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import causalkit as ck

NAMES = {
    "markup": ("<blink>z", "</td><blink x='", 'y"><blink>&amp;'),
    "escapes": ("z\\", "$x^{ \\frac$", "50% y_{1} #\\N"),
    "keywords": ("class", "C", "Intercept"),
    "operators": ("a:b ~ 1", "x -> y; z", "größe, 日本"),
}
STATES = ["<blink>$\\bad{$", 'it\'s "so"']


def survey(names, discrete):
    rng = np.random.default_rng(0)
    z, noise = rng.integers(2, size=300), rng.normal(size=300)
    x = (rng.random(300) < 0.3 + 0.4 * z).astype(int)
    y = x + z + noise
    return pd.DataFrame(
        dict(zip(names, [np.take(STATES, z), x, np.where(y > 1, *STATES) if discrete else y], strict=True))
    )


def fitted(names, discrete=False, **kernels):
    z, x, y = names
    return ck.Model(ck.Graph([(z, x), (z, y), (x, y)]), kernels).fit(survey(names, discrete))


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data


@pytest.fixture(params=NAMES)
def names(request):
    return NAMES[request.param]


@pytest.mark.filterwarnings("ignore:Glyph")  # matplotlib's own font has no Japanese.
def test_html_and_plots(names, tmp_path):
    z, x, y = names
    model, tables, data = fitted(names), fitted(names, discrete=True), survey(names, False)
    effect, chances = model.query(ck.Effect(x, y)), tables.query(ck.Query(y, do={x: 1}, given={z: STATES[0]}))
    falsified = ck.falsify(ck.Graph([(z, x), (x, y)]), data)
    refuted = model.refute(ck.Effect(x, y), runs=1, checks="subsets")
    stable = ck.stability(data, alpha=0.05, resamples=2)
    results = [
        *(model, model.kernels[y], tables.kernels[y], effect, chances, falsified, refuted, stable),
        tables.query(ck.Query(y, do={x: 1}, factual={x: 0})),
        ck.identify(model.graph, ck.Query(y, do={x: 1})),
        ck.independence(data, x, y, z),
        ck.discover(data),
        model.graph.paths(x, y),
        ck.causation(tables, x, ck.Event({y: STATES[0]})),
        tables.decide(x, ck.Event({y: STATES[0]}), seen=z),
        tables.attribute(ck.Event({y: STATES[0]}), after=survey(names, True).head(150)),
    ]
    figures = [chances.plot(), effect.plot("balance"), falsified.plot()]
    for figure in figures:
        figure.draw_without_rendering()
    ck.write_report(tmp_path / "report.html", y, {x: [*results, data.head(), z]})
    page = Page((tmp_path / "report.html").read_text(encoding="utf-8"))
    assert "blink" not in page.tags
    assert all(name in page.text for name in [*names, *STATES])


def test_svg_dot_and_other_graph_text(names):
    z, x, y = names
    graph = ck.Graph([(z, "->", x), (x, "->", y), (z, "<->", y)])
    drawn = ElementTree.fromstring(graph._repr_svg_())
    words = "".join(text.text for text in drawn.iter("{http://www.w3.org/2000/svg}text"))
    assert all("".join(name.split()) in "".join(words.split()) for name in names)
    for text in (str(graph), graph.to_dot(), graph.to_dagitty(), graph.to_gml()):
        assert ck.Graph(text) == graph


def test_latex(names):
    latex = fitted(names).graph.factorisation().latex
    unescaped = re.sub(r"\\[_#$%&{}]", "", latex)
    assert not set(unescaped) & set("#$%&^~_")
    assert unescaped.count("{") == unescaped.count("}")
    assert set(re.findall(r"\\([a-zA-Z]+)", unescaped)) <= {"text", "mid", "backslash", "hat", "sim"}


def answers(names):
    """One number from each backend."""
    z, x, y = names
    model, tables, effect = fitted(names), fitted(names, discrete=True), ck.Effect(x, y)
    seen = f"P({json.dumps(z)}={json.dumps(STATES[0])} | {json.dumps(y)}={json.dumps(STATES[1])})"
    glm = fitted(names, **{x: ck.GLM()})
    return [
        *(tables.query(seen, engine=engine).value for engine in ("pgmpy", "einsum")),
        tables.query(seen, engine="pyro", samples=1000).value,
        *glm.kernels[x].weights,
        model.query(effect).value,
        model.query(effect, method="regression").value,
        model.query(effect, engine="dowhy").value,
        len(ck.discover(survey(names, False), "ges").edges),
    ]


@pytest.fixture(scope="module")
def plain():
    return answers(("z", "x", "y"))


def test_every_backend_gives_what_it_gives_for_plain_names(names, plain):
    found = answers(names)
    assert found.pop(2) == pytest.approx(plain[0], abs=0.1)  # A sampler's stream follows the node's name.
    assert found == pytest.approx(plain[:2] + plain[3:])


def test_files(names, tmp_path):
    survey(names, True).to_csv(tmp_path / "survey.csv", index=False)
    model = fitted(names, discrete=True)
    model.save(tmp_path / "model.ck")
    loaded = ck.load(tmp_path / "model.ck", data=ck.read_table(tmp_path / "survey.csv"))
    assert (loaded.graph, loaded.schema) == (model.graph, model.schema)
