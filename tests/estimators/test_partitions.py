"""Draws that are packed or made again, and results that do not depend on how work is cut."""

import time

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from outlay.estimators.arrays import join_rows
from outlay.estimators.events import before, count_events
from outlay.estimators.execution import Execution
from outlay.estimators.packing import pack
from outlay.estimators.response.curve import Component
from outlay.estimators.response.strength import SPREADS, Strength


@given(arrays(float, (3, 2, 40), elements=st.just(0.0) | st.floats(1e-3, 1e9)))
def test_packing_keeps_the_mean_and_the_least_and_moves_no_draw_far(draws):
    found = pack(draws).unpack()
    np.testing.assert_allclose(found.mean(axis=2, dtype=float), draws.mean(axis=2), rtol=1e-6)
    np.testing.assert_allclose(found.min(axis=2), draws.min(axis=2), rtol=1e-6)
    assert (abs(found - draws) <= 0.01 * np.ptp(draws, axis=2)[..., None] + 1e-6 * draws).all()


def test_packing_adds_almost_nothing_to_the_spread_of_a_long_tail():
    draws = np.random.default_rng(1).lognormal(0, 2, (500, 400))
    error = pack(draws).unpack() - draws
    assert (error.var(axis=1) / draws.var(axis=1)).max() < 1e-3


def test_strengths_have_their_law_and_are_independent_between_customers():
    count, draws, random = 4000, 400, np.random.default_rng(2)
    slopes = Component(np.array([0.1]), np.zeros((1, 1)), 0.0)
    ones, chances = np.ones(count), 1.0 * np.isclose(SPREADS, 0.2)
    made = Strength(ones[:, None], slopes, 2 * ones, 25 * ones, chances).draw(draws, random)
    values, variance = made.values(), 0.2**2 / 2
    np.testing.assert_allclose(values.mean(axis=1), 1 + 0.1 + 2 * variance, rtol=1e-5)
    np.testing.assert_allclose(values.var(axis=1), variance, rtol=0.01)
    # Turns share one sequence, which doubles the variance of a variance: 4 Monte Carlo errors.
    assert values.sum(axis=0).var() == pytest.approx(count * variance, rel=4 * np.sqrt(6 / draws))
    np.testing.assert_array_equal(made.take(np.arange(7, 20)).values(), values[7:20])


@pytest.mark.parametrize("threads", [1, 3])
def test_partitions_come_back_in_order(threads):
    parts = Execution(threads=threads).by_partition(lambda own: lambda: (own, 2 * own), 25, size=4)
    np.testing.assert_array_equal(join_rows(parts, 25), [np.arange(25), 2 * np.arange(25)])


def test_work_stops_soon_after_its_results_are_no_longer_wanted():
    done = []
    results = Execution(threads=2).in_turn(done.append, list(range(10_000)))
    next(results)
    time.sleep(0.2)  # time enough for all of it
    assert len(done) < 100


def test_events_are_merged_by_period_and_counted_before_each_row():
    customer, period = np.array([[0, 0, 0, 0, 2, 2], [-1, 3, 3, 4, 4, 9]])
    chosen = np.array([True, True, True, False, True, True])
    events = count_events(customer, period, np.array([1.0, 2, 3, 7, 5, 0]), chosen, 3)
    assert [own.tolist() for own in events] == [[0, 2, 2, 3], [-1, 3, 4], [1, 5, 5]]
    assert before(events, np.array([0, 2, 3, 4]), np.array([3, 8, 5, 5])).tolist() == [1, 6, 0, 5]
