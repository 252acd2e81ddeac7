import numpy as np
import pytest

from causalkit.contraction import TooLarge, beliefs, contract, contract_scaled, maximise


def random_factors(rng, names=8, count=9):
    sizes = rng.integers(2, 4, names)
    scopes = [tuple(rng.choice(names, rng.integers(0, 4), replace=False).tolist()) for _ in range(count)]
    scopes += [(name,) for name in range(names)]
    return [(scope, rng.random([sizes[name] for name in scope])) for scope in scopes]


def by_numpy(factors, keep):
    return np.einsum(*(part for scope, values in factors for part in (values, [..., *scope])), [..., *keep])


@pytest.mark.parametrize("seed", range(10))
def test_contraction_is_the_sum_of_products(seed):
    rng = np.random.default_rng(seed)
    factors = random_factors(rng)
    np.testing.assert_allclose(contract(factors, (3, 1)), by_numpy(factors, (3, 1)))
    scope, values = factors[0]
    factors[0] = scope, rng.random((2, 5, *values.shape))
    np.testing.assert_allclose(contract(factors, (3, 1)), by_numpy(factors, (3, 1)))


@pytest.mark.parametrize("seed", range(5))
def test_beliefs_are_each_factors_weighted_posterior(seed):
    rng = np.random.default_rng(seed)
    factors, weights = random_factors(rng), rng.random(4)
    factors[-1] = factors[-1][0], rng.random((4, len(factors[-1][1])))
    masses, log_totals = beliefs(factors, weights)
    totals = by_numpy(factors, ())
    np.testing.assert_allclose(log_totals, np.log(totals))
    for (scope, values), mass in zip(factors, masses, strict=True):
        wanted = (by_numpy(factors, scope).T * weights / totals).T
        np.testing.assert_allclose(mass, wanted if values.ndim > len(scope) else wanted.sum(axis=0))


@pytest.mark.parametrize("seed", range(10))
def test_maximise_finds_the_top_of_the_joint_table(seed):
    factors, keep = random_factors(np.random.default_rng(seed)), (0, 2, 4, 5)
    joint, best = by_numpy(factors, keep), maximise(factors, keep)
    assert joint[tuple(best[name] for name in keep)] == joint.max()


def test_a_grid_needs_the_better_order_and_still_adds_up():
    side, link = 14, np.full((2, 2), 0.5)
    cells = [(r, c) for r in range(side) for c in range(side)]
    pairs = [((r, c), (r + dr, c + 1 - dr)) for r, c in cells for dr in (0, 1)]
    pairs = [pair for pair in pairs if max(pair[1]) < side]
    total, log_scale = contract_scaled([(pair, link) for pair in pairs], ())
    assert np.log2(total) + log_scale / np.log(2) == pytest.approx(len(cells) - len(pairs))


def test_a_table_too_large_is_refused_before_it_is_made():
    clique = [((a, b), np.ones((10, 10))) for a in range(14) for b in range(a)]
    with pytest.raises(TooLarge, match="too large"):
        contract(clique, ())
