"""Samples whose independencies are known. Each takes a generator, a number of rows and a `link`.

With `link` at 0, x and y are independent given every other column; otherwise x affects y.
"""

import numpy as np
from scipy.special import expit, softmax

import causalkit as ck

LABELS = np.array([f"state {code}" for code in range(50)])
VERMA = ck.Graph("C -> S -> T -> L; S <- D -> L", latent="D")
CURVED = ck.Graph("A -> B -> D <- C <- A; D -> E -> F")


def draw(rng, probabilities):
    """One state for each row of probabilities."""
    return (rng.random((len(probabilities), 1)) > probabilities.cumsum(axis=1)[:, :-1]).sum(axis=1)


def tables(states, strata, evenness):
    def sample(rng, rows, link=0):
        z = rng.integers(strata, size=rows)
        x, y = (draw(rng, rng.dirichlet([evenness] * states, strata)[z]) for _ in "xy")
        y = np.where(rng.random(rows) < link, x, y)
        return {"x": LABELS[x], "y": LABELS[y], "z": LABELS[z]}

    return sample


def fork(curve, causes=1, spread=lambda *z: 1):
    def sample(rng, rows, link=0):
        z = rng.normal(size=(causes, rows))
        first, second = spread(*z) * rng.normal(size=(2, rows))
        given = {f"z{place}": column for place, column in enumerate(z)}
        return {"x": curve(*z) + first, "y": curve(*z) + second + link * first, **given}

    return sample


full_table = tables(3, 4, 20)
thin_strata = tables(2, 50, 50)
rare_states = tables(4, 30, 0.2)
straight = fork(lambda z: z)
quadratic = fork(lambda z: z**2)
wave = fork(lambda z: 2 * np.sin(3 * z))
step = fork(lambda z: 3.0 * (z > 0.3))
interaction = fork(lambda a, b: a * b, causes=2)
saturating = fork(lambda *z: 2 * np.tanh(sum(z)), causes=3)
uneven_noise = fork(lambda z: z, spread=lambda z: np.exp(0.7 * z))


def mixed_types(rng, rows, link=0):
    """A label and a number, whose curves in a second number differ from group to group."""
    z, group = rng.normal(size=rows), rng.integers(2, size=rows)
    centre = np.where(group, z**2 - 1, -z)
    x = draw(rng, softmax(np.outer(centre, [-1, 0, 1]), axis=1))
    return {"x": LABELS[x], "y": centre + link * (x == 1) + rng.normal(size=rows), "z": z, "g": group}


def images(rng, rows, link=0):
    """An image whose top half follows z, and one row of which reaches y."""
    z, noise = rng.normal(size=rows), rng.normal(size=(rows, 6, 6))
    x = noise + np.sin(z)[:, None, None] * (np.arange(6) < 3)[:, None]
    return {"x": x, "y": np.sin(z) + link * noise[:, 5].sum(axis=1) + rng.normal(size=rows), "z": z}


def verma(rng, rows, link=0):
    """Discrete rows of `VERMA`; `link` is the strength of an edge from C to L."""
    c, d = rng.integers(3, size=rows), rng.integers(2, size=rows)
    s = draw(rng, softmax(np.outer(-1.2 * (c - 1) + 1.5 * (d - 0.5), [-1, 0, 1]), axis=1))
    t = rng.random(rows) < np.array([0.2, 0.5, 0.8])[s]
    chance = expit(-0.7 + 1.5 * t + 3 * (d - 0.5) + link * (c - 1))
    return {"C": c, "S": s, "T": t, "L": rng.random(rows) < chance}


def linear_verma(rng, rows, link=0):
    """Continuous rows of `VERMA`; `link` is the strength of an edge from C to L."""
    c, d, *noise = rng.normal(size=(5, rows))
    s = c + d + noise[0]
    t = np.tanh(s) + noise[1]
    return {"C": c, "S": s, "T": t, "L": t + d + link * c + noise[2]}


def curved_graph(rng, rows, link=0):
    """Rows of `CURVED`, with mixed types; `link` is the strength of an edge from A to F."""
    a, *noise = rng.normal(size=(5, rows))
    b, c = a**2 + noise[0], np.abs(a) + noise[1]
    d = np.tanh(b) * c + noise[2]
    e = rng.random(rows) < expit(2 * d)
    return {"A": a, "B": b, "C": c, "D": d, "E": e, "F": e + link * a + noise[3]}


def p_values(sample, rows, link=0, *, runs, graph=None, **options):
    """The p-value on each of `runs` fresh samples: of `graph` if there is one, else of x and y."""
    found = []
    for seed, rng in enumerate(np.random.default_rng(rows).spawn(runs)):
        data = sample(rng, rows, link)
        if graph is None:
            found.append(ck.independence(data, "x", "y", list(data)[2:], seed=seed, **options).p_value)
        else:
            found.append(ck.falsify(graph, data, seed=seed, **options).p_value)
    return np.array(found)
