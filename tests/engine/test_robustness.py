"""Thin data, chains that disagree, stated limits, and changes that should change nothing."""

import numpy as np
import pandas as pd
import pytest

import outlay
from outlay import fitting

VISITS = {"unit_cost": 20, "assumed_lift": [0, 0.2], "assumed_at": 3, "max_contacts": 8}


def assuming(orders):
    return {
        "data": {"transactions": orders},
        "economics": {"margin": 0.3},
        "channels": {"visit": VISITS},
        "budget": {"annual": 2000},
    }


THIN = {
    "20 customers": lambda orders: orders[orders["customer_id"] <= "C020"],
    "77 days": lambda orders: orders[orders["date"] > "2024-10-15"],
    "equal amounts": lambda orders: orders.assign(amount=9.99),
}


@pytest.mark.parametrize("kind", THIN)
def test_thin_data_gives_finite_and_wide_results(small_firm, brief, kind):
    overrides = brief | {"model.doublings": 3, "model.draws": 80}
    result = outlay.run(assuming(THIN[kind](small_firm.transactions)), overrides=overrides)
    assert np.isfinite(result.plan.select_dtypes("number")).all(axis=None)
    clv = result.summary["rules"]["joint"]["clv"]
    assert clv["high"] - clv["low"] > (0.1 if kind == "equal amounts" else 0.4) * clv["mean"]
    flagged = {check["name"] for check in result.summary["checks"] if check["verdict"] == "review"}
    assert ("horizon" in flagged) == (kind == "77 days")


def test_one_time_buyers_alone_are_refused_with_what_is_lacking(small_firm):
    with pytest.raises(outlay.InputError, match="0 repeat purchases"):
        outlay.run(assuming(small_firm.transactions.drop_duplicates("customer_id")))


@pytest.mark.parametrize(("astray", "sweeps"), [(1, 160), (3, None)])
def test_chains_that_disagree_run_longer_up_to_a_limit(
    small_firm, brief, monkeypatch, astray, sweeps
):
    attempts, fit_checks = [], fitting.fit_checks

    def at_first_astray(preset, totals, days):
        attempts.append(len(totals))
        steady = np.random.default_rng(1).normal(100, 1, len(totals))
        apart = np.repeat([0, 50 * (len(attempts) <= astray)], len(totals) // 2)
        return fit_checks(preset, steady + apart, days)

    monkeypatch.setattr(fitting, "fit_checks", at_first_astray)
    settings = brief | {"model.doublings": 2, "model.purchases": "paper"}
    fit = outlay.fit(outlay.simulate(customers=40, years=3).scenario(), overrides=settings)
    if sweeps:
        assert fit.estimates.preset.describe()["sweeps"] == sweeps
    else:
        with pytest.raises(outlay.CheckError, match="chains"):
            fit.plan()
    assert len(attempts) == 3  # two to decide on, and one for the plan


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"channels": {f"c{n}": VISITS for n in range(13)}}, "at most 12"),
        ({"channels": {f"c{n}": VISITS | {"max_contacts": 300} for n in range(6)}}, "1e\\+14"),
        ({"channels.visit.max_contacts": 366}, "365"),
        ({"economics.horizon_months": 121}, "120"),
        ({}, "times 400 draws is past the limit"),
    ],
)
def test_input_past_a_stated_limit_is_refused_before_fitting(
    small_firm, monkeypatch, overrides, message
):
    monkeypatch.setattr(fitting, "MOST_CUSTOMER_DRAWS", 1000)
    with pytest.raises(outlay.InputError, match=message):
        outlay.run(assuming(small_firm.transactions), overrides=overrides)


def scaled(scenario):
    orders = scenario["data"]["transactions"]
    scenario["data"]["transactions"] = orders.assign(amount=100 * orders["amount"])
    for channel in scenario["channels"].values():
        channel["unit_cost"] *= 100


def reordered(scenario):
    scenario["channels"] = dict(reversed(scenario["channels"].items()))


def shifted(scenario):
    for role in ("transactions", "contacts"):
        table = scenario["data"][role]
        scenario["data"][role] = table.assign(date=table["date"] - pd.DateOffset(years=7))


@pytest.fixture(scope="module")
def usual(small_firm, brief):
    return outlay.fit(small_firm.scenario(), overrides=brief | {"model.draws": 80})


@pytest.mark.parametrize(("change", "factor"), [(scaled, 100), (reordered, 1), (shifted, 1)])
def test_units_order_and_calendar_leave_the_plan_as_it_was(
    small_firm, brief, usual, change, factor
):
    change(scenario := small_firm.scenario())
    before, after = usual.plan(), outlay.run(scenario, overrides=brief | {"model.draws": 80})
    assert before.draws["joint"].mean() > 0
    for key in ("gain", "clv"):
        old, new = (result.summary["rules"]["joint"][key] for result in (before, after))
        # The Monte Carlo error of a difference of two means, each of about 100 effective draws.
        error = (old["high"] - old["low"]) / 3.3 * np.sqrt(2 / 100)
        assert new["mean"] / factor == pytest.approx(old["mean"], abs=3 * error)
    # Valued on the first fit's draws, the new plan is all but as good as that fit's own.
    assert usual.evaluate(after.plan).draws["gain"].mean() > 0.99 * before.draws["joint"].mean()
    assert (before.plan["selected"] == after.plan["selected"]).mean() > 0.93
