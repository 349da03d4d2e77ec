import itertools

import numpy as np
import pytest

from outlay.optimizers import frontier
from outlay.optimizers.frontier import ValueTable, efficient_policies
from outlay.optimizers.genetic import Settings, search
from outlay.optimizers.surface import MOST_POLICIES, Surface, make_grid


def bumpy_table(customers, most, costs, seed=1):
    """Inverted-U lifts with bumps, so that a customer has several peaks."""
    random = np.random.default_rng(seed)
    lifts = []
    for top in most:
        level = np.linspace(0, 1, top + 1)
        height, phase = random.uniform(0, 1.2, (2, customers, 1))
        lifts.append(
            np.exp(height * level * (1.2 - level) + 0.02 * level * np.sin(20 * level + 5 * phase))
        )
    return ValueTable(random.lognormal(9, 1, customers), lifts, np.array(costs, float))


def enumerate_gains(table):
    grid = np.array(list(itertools.product(*(range(top + 1) for top in table.most))))
    lifts = np.prod([lift[:, grid[:, channel]] for channel, lift in enumerate(table.lifts)], axis=0)
    return grid, table.base[:, None] * (lifts - 1) - grid @ table.contact_cost


@pytest.mark.parametrize("cells", [2_000_000, 300])
def test_the_frontier_holds_the_best_policy_at_every_cost(monkeypatch, cells):
    monkeypatch.setattr(frontier, "CELLS_A_BLOCK", cells)
    table = bumpy_table(12, [5, 8, 4], [60, 6.5, 17])
    found, (grid, gains) = efficient_policies(table), enumerate_gains(table)
    for limit in np.unique(grid @ table.contact_cost)[::7]:
        best, affordable = np.zeros(12), found.policy @ table.contact_cost <= limit
        np.maximum.at(best, found.customer[affordable], found.value[affordable])
        np.testing.assert_allclose(best, gains[:, grid @ table.contact_cost <= limit].max(axis=1))


def test_the_papers_476_variables_reach_the_exact_optimum():
    table = bumpy_table(238, [24, 60], [156, 15.6])
    grid, gains = enumerate_gains(table)
    found = search(table.gain, 238, table.most, 1, efficient_policies(table).best_values(238))
    assert found.gap == 0
    np.testing.assert_array_equal(found.policies, grid[gains.argmax(axis=1)])


def test_without_a_certificate_the_papers_rule_stops_the_search():
    table = bumpy_table(20, [6] * 5, [50, 5, 20, 9, 1])
    found = search(table.gain, 20, table.most, 1, settings=Settings(patience=25))
    assert found.gap is None
    assert found.generations > 25
    assert found.values.sum() == pytest.approx(
        enumerate_gains(table)[1].max(axis=1).sum(), rel=1e-3
    )


def test_a_certificate_out_of_reach_is_reported_as_a_gap():
    table = bumpy_table(5, [4, 4], [50, 5])
    optimum = 2 * enumerate_gains(table)[1].max(axis=1)
    assert search(
        table.gain, 5, table.most, 1, optimum, Settings(patience=10)
    ).gap == pytest.approx(0.5)


def test_the_defaults_are_the_papers():
    assert Settings() == Settings(200, 0.8, 0.25, 10_000, 0.001)


def test_the_papers_stop_searches_on_after_the_optimum():
    table = ValueTable(np.array([100.0]), [np.array([[1, 1.5, 1.6, 1.62]])], np.array([5.0]))
    optimum, patient = np.array([50.0]), Settings(population=8, patience=40, stop_at_optimum=False)
    quick = search(table.gain, 1, table.most, 1, optimum, Settings(population=8, patience=40))
    full = search(table.gain, 1, table.most, 1, optimum, patient)
    assert quick.policies.tolist() == full.policies.tolist() == [[2]]
    assert quick.generations < 40 < full.generations
    assert full.gap == 0


def test_the_search_and_the_frontier_agree_on_a_surface_too_large_for_every_level():
    grid, random = make_grid(np.array([40, 30, 20])), np.random.default_rng(3)
    policies = grid.places * grid.steps
    assert 1000 < len(policies) <= MOST_POLICIES
    peaks = random.uniform(0, 20, (5, 1, 3))
    margin = ((peaks**2).sum(axis=2) - ((policies - peaks) ** 2).sum(axis=2)).astype(np.float32)
    surface = Surface(grid, margin, np.array([3.0, 1, 2]))
    best = (margin - policies @ surface.contact_cost).max(axis=1)
    np.testing.assert_allclose(surface.frontier().best_values(5), best)
    assert search(surface.gain, 5, grid.most, 1, best).gap == 0
