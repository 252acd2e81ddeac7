import numpy as np
import pytest

import causalkit as ck


@pytest.mark.parametrize(
    ("graph", "features", "direction", "shared"),
    [
        ("Y -> X", "X", "anti-causal", {"X", "Y"}),
        ("X -> Y", "X", "causal", set()),
        ("X -> M -> Y", "X", "causal", set()),
        ("Z -> X -> Y; Z -> Y", ["X", "Z"], "causal", set()),
        ("Z -> X -> Y; Z -> Y", "X", "confounded", {"X", "Z"}),
        ("X <-> Y", "X", "confounded", {"X"}),
        ("C -> Y -> E", ["C", "E"], "anti-causal", {"Y", "E"}),
        ("X -> W <- Y", "X", "unrelated", set()),
    ],
)
def test_the_graph_says_whether_unlabelled_rows_can_help(graph, features, direction, shared):
    found = ck.unlabelled_helps(graph, "Y", features)
    assert (bool(found), found.direction, set(found.shared)) == (bool(shared), direction, shared)
    assert ("cannot" in repr(found)) != bool(shared)


def test_questions_that_the_graph_cannot_take_are_refused():
    with pytest.raises(ck.GraphError, match="DAG"):
        ck.unlabelled_helps("X -- Y", "Y", "X")
    with pytest.raises(ck.QueryError, match="label"):
        ck.unlabelled_helps("X -> Y", "Y", "Y")


def test_unlabelled_images_raise_accuracy(digits):
    train, test = digits
    model = ck.Model("digit -> image", {"image": ck.VAE(epochs=20, batch_size=128, learning_rate=0.005)})
    alone = model.fit({name: column[:100] for name, column in train.items()})
    helped = model.fit({**train, "digit": [*train["digit"][:100], *[None] * 1300]})
    query = ck.Query("digit", given={"image": test["image"]})
    before, after = (
        np.mean(fit.query(query).value.idxmax(axis=1) == test["digit"]) for fit in (alone, helped)
    )
    assert after > before + 0.02
    assert helped.kernels["image"].unlabelled_rows == 1300


def test_each_parent_may_have_gaps_of_its_own():
    rng = np.random.default_rng(0)
    a, b, dose = rng.integers(2, size=600), rng.integers(3, size=600), rng.normal(size=600)
    vector = np.column_stack([5 * a, 5 * b, dose]) + rng.normal(0, 0.3, (600, 3))
    data = {"a": a.astype(float), "dose": dose, "b": b.astype(float), "v": vector}
    data["a"][:300], data["b"][200:500], data["dose"][-10:], data["v"][-15:-10] = (np.nan,) * 4
    model = ck.Model("a -> v; dose -> v; b -> v", {"v": ck.VAE(epochs=10)}).fit(data)
    assert model.query("E[v | do(a=1, b=2, dose=-1)]").value == pytest.approx([5, 10, -1], abs=0.3)
    kernel = model.kernels["v"]
    assert (kernel.observations, kernel.left_out, kernel.unlabelled_rows) == (585, 15, 500)
