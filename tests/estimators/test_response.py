import numpy as np
import pytest
from scipy import optimize, signal, stats

from outlay.estimators.arrays import DAYS_A_MONTH, starts_from
from outlay.estimators.execution import Execution
from outlay.estimators.purchases.history import Purchases
from outlay.estimators.response import curve, strength
from outlay.estimators.response.lift import assumed_lift
from outlay.estimators.response.measure import measure_response
from outlay.estimators.response.memory import MEMORIES, Events, cycle_stock, stock
from outlay.estimators.response.panel import Contacts, without_rhythm
from outlay.estimators.response.within import Outcome, WithinFit


def test_a_contact_acts_from_the_next_period_on():
    events = Events(np.array([0, 2, 2]), np.array([-1, 2]), np.array([1.0, 2.0]))
    found = stock(events, np.array([0.5, 0.25]), np.array([0, 5, 6]), np.array([0, 1, 2, 3, 4, 3]))
    assert found.tolist() == [0.5, 0.25, 0, 1, 0.5, 0]


@pytest.mark.parametrize("period_days", [1.0, 7.0, DAYS_A_MONTH])
def test_evenly_spaced_contacts_give_their_monthly_rate_as_mean_stock(period_days):
    for memory in MEMORIES:
        means = cycle_stock(memory.weights(period_days), period_days, 40).mean(axis=1)
        np.testing.assert_allclose(means, np.arange(41) / 12)


def test_half_of_each_memory_is_spent_at_its_half_life():
    for memory in MEMORIES:
        weights = memory.weights(1.0)
        assert weights[: int(memory.half_life)].sum() / weights.sum() == pytest.approx(
            0.5, abs=0.01
        )


def test_the_basis_interpolates_from_zero_and_is_flat_beyond():
    knots, values, stocks = (
        np.array([1.0, 2.0, 4.0]),
        np.array([0.2, 0.3, 0.1]),
        np.array([0, 0.5, 3, 9]),
    )
    np.testing.assert_allclose(curve.basis(stocks, knots, np.ones(4)) @ values, [0, 0.1, 0.2, 0.1])


def test_repeated_within_fits_reach_poisson_regression_with_dummies():
    random = np.random.default_rng(6)
    customer, week = np.divmod(np.arange(240), 20)
    columns, exposure = random.standard_normal((240, 2)), random.integers(1, 4, 240).astype(float)
    value = (
        random.poisson(50 * exposure * np.exp(columns @ [0.3, -0.2] + customer / 12 + np.sin(week)))
        * 1.0
    )
    outcome, log_lift = Outcome(np.arange(240), customer, week, value, exposure, 12), np.zeros(240)
    for _ in range(4):
        fit = WithinFit(outcome, list(columns.T), log_lift, log_lift)
        log_lift = columns @ fit.coefficients
    design = np.hstack([columns, np.eye(12)[customer], np.eye(20)[week][:, 1:]])

    def hessian(coefficients):
        return design.T @ (design * (exposure * np.exp(design @ coefficients))[:, None])

    start = np.linalg.lstsq(design, np.log(value / exposure))[0]
    exact = optimize.root(
        lambda x: design.T @ (exposure * np.exp(design @ x) - value), start, jac=hessian
    ).x
    estimate = fit.estimate(columns[:, :1], instead_of=slice(0, 1))
    assert estimate.coefficients[0] == pytest.approx(exact[0], abs=1e-4)
    assert 1 / estimate.information[0, 0] == pytest.approx(
        np.linalg.inv(hessian(exact))[0, 0], rel=0.01
    )


def test_the_bayes_factor_matches_scipy():
    estimate, noise, prior = (
        np.array([0.3, -0.1]),
        np.array([[0.04, 0.01], [0.01, 0.02]]),
        np.ones((2, 2)),
    )
    expected = stats.multivariate_normal(cov=noise + prior).logpdf(estimate)
    expected -= stats.multivariate_normal(cov=noise).logpdf(estimate)
    assert curve.update(estimate, noise, prior, 0.0).log_weight == pytest.approx(expected)


@pytest.mark.parametrize(("spread", "wander"), [(0.5, 0.0), (0.0, 0.5)])
def test_strength_is_told_apart_from_a_wandering_pace(spread, wander):
    random = np.random.default_rng(8)
    information = random.uniform(2, 10, (3000, 2))
    slope = spread * random.standard_normal((3000, 1)) + wander * random.standard_normal((3000, 2))
    score = information * slope + np.sqrt(information) * random.standard_normal((3000, 2))
    variance = strength.weigh_own_parts(score, information)[2] @ strength.SPREADS**2
    assert variance == pytest.approx(spread**2, abs=4 * 0.5 / np.sqrt(3000))  # 4 Monte Carlo errors


def test_an_assumed_lift_has_the_stated_range_and_saturates():
    lift = assumed_lift(0.02, 0.1, 4, np.array([0]), 12, 2000, np.random.default_rng(9))
    rise = lift.table(np.array([0]), np.arange(2000))[0].T - 1
    np.testing.assert_allclose(np.quantile(rise[:, 4], [0.05, 0.95]), [0.02, 0.1], atol=2e-4)
    np.testing.assert_allclose(rise.mean(axis=0)[[0, 4, 8, 12]], [0, 0.06, 0.09, 0.105], atol=1e-5)


def test_the_lift_is_right_for_customers_who_buy_like_clockwork():
    random, customers, days = np.random.default_rng(10), 500, 1000
    made = random.random((customers, days)) < 1 / 45
    decay = 0.5 ** (1 / 28)
    stocks = signal.lfilter([0, (1 - decay) * DAYS_A_MONTH], [1, -decay], made)
    clock = np.cumsum(np.exp(0.3 * stocks / (stocks + 0.5)), axis=1) / 50
    due = np.cumsum(random.gamma(6, 1 / 6, (customers, 60)), axis=1)
    periods = [
        np.unique(np.searchsorted(own, at[at < own[-1]]))
        for own, at in zip(clock, due, strict=True)
    ]
    start = starts_from(np.array([len(own) for own in periods]))
    purchases = Purchases(start, np.concatenate(periods), random.gamma(50, 1, start[-1]), days, 1.0)
    outbound = Events(
        starts_from(made.sum(axis=1)), np.nonzero(made)[1].copy(), np.ones(made.sum())
    )
    nothing = Events(np.zeros(customers + 1, np.int64), np.empty(0, np.int64), np.empty(0))
    contacts = Contacts([outbound], nothing, 0, days)

    found = measure_response(purchases, contacts, np.empty((customers, 0)), Execution())[0]
    log_lift, error = found.best.curve.revenue_lift(12, 1.0)
    assert error < 0.05
    assert log_lift == pytest.approx(0.3 * 1 / 1.5, abs=4 * error)  # standard errors


def test_scrambling_keeps_each_customers_count_and_ends():
    purchases = Purchases(
        np.array([0, 1, 5, 9]), np.array([7, 0, 1, 2, 3, 4, 5, 6, 90]), np.ones(9), 99, 1.0
    )
    period = without_rhythm(purchases, np.random.default_rng(11)).period
    assert period[[0, 1, 2, 3, 4, 5, 8]].tolist() == [7, 0, 1, 2, 3, 4, 90]
    assert 4 < period[6] < period[7] < 90
    assert period[7] > 6
