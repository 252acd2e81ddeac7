import pickle

import numpy as np
import pytest

import causalkit as ck
from causalkit.identification import factorisation
from causalkit.identification.evaluation import evaluate, marginals
from causalkit.identification.formula import ONE, conditional, probability, product, ratio, total
from tests.oracles.formulas import World, random_question
from tests.oracles.graphs import random_dag

P = probability


@pytest.mark.parametrize(
    ("built", "expected"),
    [
        (total("Y", P("Y", "X")), "1"),
        (total("YZ", product([P("Y", "Z"), P("Z", "X"), P("X")])), "P(X)"),
        (total("Z", product([P("Y", "ZX"), P("Z", "X")])), "P(Y | X)"),
        (total("Z", product([P("Y", "Z"), P("Z", "X"), P("X")])), "P(X) Σ_{Z} P(Y | Z) P(Z | X)"),
        (ratio(product([P("A"), P("B", "A")]), P("A")), "P(B | A)"),
        (conditional(P("AB", "C"), "A"), "P(A | C, B)"),
    ],
)
def test_formulas_simplify_as_they_are_built(built, expected):
    assert str(built) == expected


def test_a_formula_is_a_value():
    one, other = product([P("A"), P("B", "AC")]), product([P("B", "CA"), P("A")])
    assert one == other and len({one, other, ONE}) == 2
    assert pickle.loads(pickle.dumps(one)) == one
    with pytest.raises(AttributeError):
        one.factors = ()


def test_a_summed_node_is_primed_only_where_its_name_is_taken():
    formula = ck.identify("X -> M -> Y; X <-> Y", "P(Y | do(X))").formula
    assert formula.latex == r"\sum_{M} P(M \mid X)\,\sum_{X'} P(Y \mid X', M)\,P(X')"
    assert formula.free == {"X", "Y"}


def test_names_stay_text():
    formula = P(["<b>"], [r"a_$\x", "收入"])
    assert str(formula) == r'P("<b>" | "a_$\\x", 收入)'
    assert formula.latex == r"P({<}\text{b}{>} \mid \text{a}\_\${\backslash}\text{x}, \text{收入})"
    assert "<b>" not in formula._repr_html_() and "&lt;b&gt;" in formula._repr_html_()


def test_a_long_formula_is_cut_short():
    chain = factorisation(ck.Graph([(f"V{i}", f"V{i + 1}") for i in range(2000)]), "V2000", do="V0")
    assert str(chain).endswith("…") and len(str(chain)) < 3000 and len(chain.terms) == 2000


def test_factorisations_match_enumeration():
    rng = np.random.default_rng(0)
    for _ in range(60):
        graph = random_dag(rng, 6, 0.5)
        world, (y, x, w) = World(rng, graph), random_question(rng, graph)
        value = evaluate(factorisation(graph, y, x, w), world.tally, x + w + y)
        assert np.allclose(value, world.answers(y, x, w))


def test_batch_axes_are_kept_apart():
    counts = np.random.default_rng(0).integers(1, 9, (3, 4, 2, 3, 2)).astype(float)
    formula = total("Z", product([P("Y", "XZ"), P("Z")]))
    together = evaluate(formula, marginals(counts, "XZY"), "XY")
    assert np.allclose(together[2, 1], evaluate(formula, marginals(counts[2, 1], "XZY"), "XY"))
