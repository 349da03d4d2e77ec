import itertools
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from outlay.optimizers import knapsack
from outlay.optimizers.knapsack import Limits, select_items, select_options
from outlay.optimizers.rounding import largest_remainder

values = st.one_of(
    st.integers(-5, 40).map(float), st.floats(-5, 40).map(lambda value: round(value, 4))
)
groups = st.lists(
    st.lists(st.tuples(values, st.integers(0, 30)), max_size=3), min_size=1, max_size=6
)


def solve(options, budget, limits=None):
    group = np.repeat(np.arange(len(options)), [len(members) for members in options])
    value, cost = (
        np.array([pair for members in options for pair in members], float).reshape(-1, 2).T
    )
    selection = select_options(group, value, cost.astype(np.int64), len(options), budget, limits)
    taken = selection.choice[selection.choice >= 0]
    assert (group[taken] == np.flatnonzero(selection.choice >= 0)).all()
    assert cost[taken].sum() == selection.used[0] <= budget
    assert value[taken].sum() == pytest.approx(selection.value)
    return selection


def brute_force(options, budget):
    picks = itertools.product(*([(0, 0), *members] for members in options))
    return max(
        sum(value for value, _ in pick) for pick in picks if sum(cost for _, cost in pick) <= budget
    )


@given(groups, st.integers(0, 80))
def test_multiple_choice_matches_brute_force(options, budget):
    selection = solve(options, budget)
    assert selection.value == pytest.approx(brute_force(options, budget))
    assert selection.gap <= 1e-7


@given(
    st.lists(st.tuples(values, st.integers(0, 30)), min_size=1, max_size=10), st.integers(0, 120)
)
def test_zero_one_matches_brute_force(items, budget):
    value, cost = map(np.array, zip(*items, strict=True))
    expected = brute_force([[item] for item in items], budget)
    assert select_items(value, cost, budget).value == pytest.approx(expected)


@given(groups, st.integers(0, 80), st.sampled_from([0.0, 0.05]))
def test_the_bound_is_true_when_the_search_stops_early(options, budget, work):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(knapsack, "FIRST_CORE", 1)
        selection = solve(options, budget, Limits(gap=0.02, work=work))
    assert selection.bound >= brute_force(options, budget) - 1e-9


def test_identical_customers_fill_the_budget():
    selection = select_items(np.full(5000, 2.5), np.full(5000, 6), 10_000)
    assert (selection.used[0], selection.gap) == (9996, pytest.approx(0, abs=1e-9))
    assert selection.prices[0] == pytest.approx(2.5 / 6)


def test_costs_that_would_overflow_are_refused():
    with pytest.raises(ValueError, match="larger unit"):
        select_items(np.ones(3), np.array([2**60, 2**60 + 1, 3]), 2**61)


@pytest.mark.parametrize(("family", "count"), [("knapPI", 9), ("IDKP", 11), ("jooken", 6)])
@pytest.mark.slow
def test_published_instances(shared_data, family, count):
    paths = sorted((shared_data / "knapsack").glob(f"{family}*.json"))
    assert len(paths) == count
    for path in paths:
        instance = json.loads(path.read_text())
        limits = Limits(work=0.5) if family == "jooken" else None
        selection = solve(instance["groups"], instance["capacity"], limits)
        assert selection.value <= instance["optimum"] <= selection.bound, path.name
        assert family == "jooken" or selection.value == instance["optimum"], path.name


def test_largest_remainder_keeps_the_total_and_breaks_ties_by_priority():
    shares, priority = np.array([0.7, 0.7, 0.7, 1.9]), np.array([1.0, 3.0, 2.0, 0.0])
    assert largest_remainder(shares, priority).tolist() == [0, 1, 1, 2]
