from types import SimpleNamespace

import numpy as np
import pytest

from outlay.estimators.execution import Execution
from outlay.estimators.purchases.paths import Paths
from outlay.estimators.response.lift import assumed_lift
from outlay.planning import lift_valuation
from outlay.planning.appraisal import Appraiser
from outlay.planning.budget import Allocation
from outlay.planning.money import Rates, annuity, units_in_one, whole_units
from outlay.planning.valuation import Terms
from outlay.scenarios.schema import Economics


def clockwork_customer(posterior, days, steps, summarise, *_):
    """Active with chance 0.8. Spends 1,000 after 2.5 months and then every 10, and after each
    purchase stays with chance 0.9."""
    revenue = np.zeros((1, 1, steps))
    revenue[..., 2::10] = 800 * 0.9 ** np.arange(4)
    return [summarise(Paths(*np.full((4, 1, 1), 0.8), revenue, revenue))]


def test_a_clv_worked_by_hand(monkeypatch):
    monkeypatch.setattr(lift_valuation, "project", clockwork_customer)
    # Two visits a year at 60 each add 10%. Today there are four, which add 15%.
    lift = assumed_lift(0.1, 0.1, 2, np.array([4]), 6, 1, np.random.default_rng(1))
    economics, none = Economics(margin=0.3), np.zeros((1, 1), dtype=int)
    one = SimpleNamespace(purchases=SimpleNamespace(customers=1))
    posterior = SimpleNamespace(population=[0], activity=one)
    outlook = lift_valuation.look_ahead(posterior, economics, Execution())
    valuation = lift_valuation.value_by_lifts(outlook, [lift], Execution())
    rates = Rates(economics, np.array([0.3]), np.array([[60.0]]), np.array([False]))
    appraiser = Appraiser(
        ["visit"], valuation, outlook, rates, np.array([True]), Allocation(none + 4, none)
    )
    today = (
        300
        * 0.8
        * (1.0125**-2.5 + 0.9 * 1.0125**-12.5 + 0.81 * 1.0125**-22.5 + 0.729 * 1.0125**-32.5)
    )
    cost = 120 * (1 + 1.0125**-12 + 1.0125**-24)
    assert (today, cost) == pytest.approx((681.44, 312.44), abs=0.01)

    value = appraiser.appraise(Allocation(none + 2, none))
    assert value.clv == pytest.approx(today / 1.15 * 1.1 - cost, rel=1e-5)
    assert value.gain.item() == pytest.approx(today / 1.15 * 0.1 - cost, rel=1e-5)
    assert value.first_year_gain.item() == pytest.approx(
        240 * 1.0125**-2.5 / 1.15 * 0.1 - 120, rel=1e-5
    )
    terms = Terms(rates.margin, rates.costs * annuity(economics), np.array([6]))
    from_table = valuation.gains(terms).objective(np.array([0]), none + 2)
    assert from_table.item() == pytest.approx(value.gain.item(), rel=1e-5)
    extra = appraiser.flows(value.contacts).extra_margin[0]
    assert np.flatnonzero(extra > 1e-9).tolist() == [2, 12, 22, 32]
    assert extra[[2, 12, 22, 32]] == pytest.approx(240 / 1.15 * 0.1 * 0.9 ** np.arange(4), rel=1e-5)


def test_a_part_year_pays_its_part():
    assert annuity(Economics(horizon_months=18)) == pytest.approx(1 + 0.5 * 1.0125**-12)


def test_costs_round_up_and_the_budget_down():
    units = units_in_one(np.array([60, 0.07]))
    assert whole_units(np.array([60, 0.07]), units, up=True).tolist() == [6000, 7]
    assert whole_units(np.array([100.019, 0.29]), units, up=False).tolist() == [10001, 29]
    third = np.array([1 / 3])
    assert whole_units(third, units_in_one(third), up=True).tolist() == [333334]
