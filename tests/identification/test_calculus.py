from collections import Counter

import numpy as np
import pytest

import causalkit as ck
from tests.oracles.classes import mags_by_definition, random_pdag, subsets
from tests.oracles.formulas import World, random_question
from tests.oracles.graphs import random_admg


def same(one, other):
    return np.abs(one - other).max() < 1e-11


def test_each_rule_applies_exactly_when_its_equation_holds():
    rng, verdicts = np.random.default_rng(0), Counter()
    for _ in range(80):
        graph = random_admg(rng, 5, 0.4, 0.15)
        world, (y, z, x, w) = (
            World(rng, graph),
            ([node] for node in rng.permutation(graph.nodes)[:4].tolist()),
        )
        seen, done = world.answers(y, x, z + w), world.answers(y, x + z, w)
        ignored = world.answers(y, x, w)[:, None]
        for number, holds in {1: same(seen, ignored), 2: same(done, seen), 3: same(done, ignored)}.items():
            assert bool(ck.do_rule(graph, number, y, z, do=x, given=w)) == holds
            verdicts[number, holds] += 1
    assert len(verdicts) == 6


def test_a_rule_is_asked_for_properly():
    with pytest.raises(ck.QueryError, match="1, 2 and 3"):
        ck.do_rule(ck.Graph("X -> Y"), 4, "Y", "X")
    with pytest.raises(ck.GraphError, match="DAG"):
        ck.do_rule(ck.Graph("X -- Y"), 2, "Y", "X")


def test_invariance_matches_enumeration():
    rng, verdicts = np.random.default_rng(1), Counter()
    for _ in range(80):
        graph = random_admg(rng, 6, 0.4, 0.1)
        world, (y, x, w) = World(rng, graph), random_question(rng, graph)
        holds = same(world.answers(y, x, w), world.answers(y, (), x + w))
        assert ck.invariant(graph, y, x + w, manipulated=x) == holds
        verdicts[holds] += 1
    assert min(verdicts.values()) > 10


def test_invariance_in_a_class_is_invariance_in_every_member():
    rng = np.random.default_rng(2)
    classes = [(pattern, list(pattern.dags())) for pattern in (random_pdag(rng, 5, 0.45) for _ in range(25))]
    mags = [random_admg(rng, 4, 0.4, 0.15).mag() for _ in range(10)]
    classes += [(mag.pag(), mags_by_definition(mag)) for mag in mags if len(mag.edges) < 5]
    for graph, members in classes:
        y, x, w = random_question(rng, graph)
        for given in (w, w + x):
            everywhere = all(ck.invariant(member, y, given, manipulated=x) for member in members)
            assert ck.invariant(graph, y, given, manipulated=x) == everywhere


def test_instruments_are_valid_observed_and_not_missed():
    rng, conditional = np.random.default_rng(3), 0
    for _ in range(100):
        graph = random_admg(rng, 8, 0.35, 0.05, latent=1)
        *earlier, x, y = (node for node in graph.order if node in graph.observed)
        cut = ck.Graph([e for e in graph.edges if e[:2] != (x, "->")], nodes=graph.nodes)
        found = dict(ck.instruments(graph, x, y))
        assert set(found) <= set(earlier)
        for z in earlier:
            pool = [node for node in earlier if node != z and node in graph.ancestors([z, y])]
            valid = [w for w in subsets(pool) if cut.separated(z, y, w) and not graph.separated(z, x, w)]
            assert set(found[z]) in map(set, valid) if valid else z not in found
            conditional += bool(found.get(z))
    assert conditional > 20
