"""Several shared limits and customers' own, against a direct CP-SAT model."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from ortools.sat.python import cp_model
from scipy import sparse
from scipy.optimize import linprog

from outlay.optimizers import region as regions
from outlay.optimizers.frontier import ValueTable
from outlay.optimizers.knapsack import Knapsack, Limits
from outlay.optimizers.options import ConflictError
from outlay.optimizers.region import Region, Span
from outlay.optimizers.tail import Trial, maximise_tail, tail_mean

MOST = 3
GRID = np.array(list(itertools.product(range(MOST + 1), repeat=2)))


def random_case(seed, customers):
    random = np.random.default_rng(seed)
    lifts = [
        np.cumprod(np.c_[np.ones(customers), random.uniform(0.95, 1.2, (customers, MOST))], axis=1)
        for _ in range(2)
    ]
    costs = random.integers(0, 9, (customers, 2))
    table = ValueTable(random.uniform(0, 200, customers), lifts, 1.0 * costs)
    spans = [
        Span(
            np.array(channels),
            random.integers(3, size=customers) * (random.random(customers) < 0.15),
            np.where(random.random(customers) < 0.2, random.integers(1, 5, customers), 9),
        )
        for channels in ([True, False], [False, True], [True, True])
    ]
    count = random.integers(4)
    members = random.random((count, customers, 1)) < 0.6
    weights = np.r_[[costs], members * random.integers(4, size=(count, 1, 2))]
    signs = np.r_[1, random.choice([1, 1, -1], count)]
    weights = weights.reshape(count + 1, -1) * signs[:, None]
    capacity = (weights.sum(axis=1) * random.uniform(0.3, 2, count + 1)).astype(np.int64)
    return table, spans, weights, capacity


def knapsack_for(table, spans, weights):
    customers = len(table.base)
    region = Region.within(spans, np.full((customers, 2), MOST))
    floored = (weights < 0).any(axis=0).reshape(customers, 2)
    top = np.where(floored, MOST, table.reach(region.needed))
    found, complete = region.candidates(np.arange(customers), top, table.gain)
    assert complete
    return Knapsack(found.grouped(customers), sparse.csr_array(weights))


def direct(table, spans, weights, capacity):
    model, contacts, total = cp_model.CpModel(), [], 0
    for customer in range(len(table.base)):
        picks = [model.new_bool_var("") for _ in GRID]
        model.add_exactly_one(picks)
        own = [cp_model.LinearExpr.weighted_sum(picks, levels.tolist()) for levels in GRID.T]
        contacts += own
        for span in spans:
            made = sum(own[channel] for channel in np.flatnonzero(span.channels))
            model.add(made >= span.low[customer])
            model.add(made <= span.high[customer])
        lift = table.lifts[0][customer, GRID[:, 0]] * table.lifts[1][customer, GRID[:, 1]]
        gains = table.base[customer] * (lift - 1) - GRID @ table.contact_cost[customer]
        total += cp_model.LinearExpr.weighted_sum(picks, np.round(1e6 * gains).astype(int).tolist())
    for row, most in zip(weights, capacity, strict=True):
        model.add(cp_model.LinearExpr.weighted_sum(contacts, row.tolist()) <= most)
    model.maximize(total)
    solver = cp_model.CpSolver()
    solver.parameters.num_workers = 1
    status = solver.solve(model)
    assert status in (cp_model.OPTIMAL, cp_model.INFEASIBLE)
    return solver.objective_value / 1e6 if status == cp_model.OPTIMAL else None


@settings(max_examples=150)
@given(st.integers(0, 2**32), st.integers(1, 8))
def test_small_cases_match_a_direct_model(seed, customers):
    table, spans, weights, capacity = random_case(seed, customers)
    expected = direct(table, spans, weights, capacity)
    if expected is None:
        with pytest.raises(ConflictError):
            knapsack_for(table, spans, weights).solve(capacity, Limits())
        return
    knapsack = knapsack_for(table, spans, weights)
    for limits in (Limits(work=0), Limits()):
        found = knapsack.solve(capacity, limits)
        policies = knapsack.options.policy[found.choice]
        assert (weights @ policies.ravel() <= capacity).all()
        assert all(span.allows(np.arange(customers), policies).all() for span in spans)
        assert found.value - 1e-4 <= expected <= found.bound + 1e-4
    assert found.value == pytest.approx(expected, abs=1e-4)


def test_prices_are_the_linear_programmes():
    table, _, _, _ = random_case(5, 300)
    owner = np.arange(300) % 3
    weights = [table.contact_cost, *(np.outer(owner == name, [2, 1]) for name in range(3))]
    weights, capacity = np.reshape(weights, (4, -1)).astype(int), np.array([2000, 150, 300, 900])
    knapsack = knapsack_for(table, [], weights)
    options = knapsack.options
    customer = options.owner(np.arange(len(options.value)))
    use = (weights.reshape(4, 300, 2)[:, customer] * options.policy).sum(axis=2)
    one_each = sparse.csr_array((np.ones(len(customer)), (customer, np.arange(len(customer)))))
    relaxed = linprog(-options.value, use, capacity, one_each, np.ones(300))
    prices = knapsack.solve(capacity, Limits(work=0)).prices
    assert prices[1] > prices[2] > prices[3] == 0
    np.testing.assert_allclose(prices, -relaxed.ineqlin.marginals, rtol=1e-3, atol=1e-6)


def test_only_the_limits_that_conflict_are_named():
    table, _, _, _ = random_case(5, 50)
    first, second, both = (np.tile(row, 50) for row in ([1, 0], [0, 1], [1, 1]))
    weights = np.array([-first, 3 * first + second, -second, both])
    with pytest.raises(ConflictError) as conflict:
        knapsack_for(table, [], weights).solve(np.array([-40, 900, -40, 79]), Limits())
    assert conflict.value.rows == [0, 2, 3]


def test_too_many_policies_are_thinned_and_that_is_said(monkeypatch):
    monkeypatch.setattr(regions, "MOST_FOR_A_CUSTOMER", 100)
    region = Region.within([], np.array([[30, 20], [3, 3]]))
    found, complete = region.candidates(np.arange(2), region.high, lambda own, _: 1.0 * own)
    assert not complete
    assert np.bincount(found.customer).tolist() == [pytest.approx(85, abs=15), 16]
    assert found.policy.max(axis=0).tolist() == [30, 20]


@pytest.mark.parametrize("caution", [1, 0.5])
def test_the_tail_search_brackets_the_best_plan(caution):
    random = np.random.default_rng(2)
    items = random.normal(0.3, 1, (10, 60)) + random.normal(0, 1, 60) * random.random((10, 1))
    plans = np.array(list(itertools.product([0, 1], repeat=10)))

    def score(plan):
        return caution * tail_mean(plan @ items, 0.2) + (1 - caution) * (plan @ items).mean()

    def best_under(weights):
        plan = 1 * (items @ weights > 0)
        return Trial(plan, plan @ items)

    neutral = best_under(np.ones(60))
    plan, short = maximise_tail(best_under, [neutral], 0.2, caution)
    assert score(neutral.plan) < score(plan) <= max(map(score, plans)) <= score(plan) + short + 1e-9


def test_the_tail_mean_splits_a_draw():
    assert tail_mean(np.array([5.0, 1, 3, 9]), 0.375) == pytest.approx((1 + 3 / 2) / 1.5)
