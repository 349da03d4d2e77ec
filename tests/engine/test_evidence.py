"""Whether money follows real effects, and only those."""

import pytest

import outlay
from outlay.simulators.oracle import Oracle


def plan(brief, **settings):
    firm = outlay.simulate(customers=1500, seed=12, **settings)
    return firm, outlay.run(firm.scenario(), overrides=brief)


@pytest.mark.parametrize(
    "settings",
    [
        {"response": "none"},
        {"response": "split"},
        {"response": "none", "inbound_share": 0.4, "deal_share": 0.1},
    ],
    ids=["placebo", "split orders", "inbound calls and open deals"],
)
@pytest.mark.slow
def test_contacts_that_earn_nothing_get_no_money(brief, settings):
    summary = plan(brief, **settings)[1].summary
    joint, current = summary["rules"]["joint"], summary["rules"]["current"]
    assert all(channel["measured"] for channel in summary["channels"].values())
    assert joint["annual_cost"] - summary["held_cost"] <= 0.05 * current["annual_cost"]
    assert joint["gain"]["low"] <= 0 <= joint["gain"]["high"]


@pytest.mark.slow
def test_a_response_in_amounts_alone_is_found(brief):
    firm, result = plan(brief, response="amounts")
    claims = result.draws["joint"]
    assert result.summary["rules"]["joint"]["gain"]["low"] > 0
    assert claims.mean() == pytest.approx(Oracle(firm).gain(result.plan), abs=3.5 * claims.std())
    assert not any("just_before" in check["name"] for check in result.summary["checks"])


@pytest.mark.slow
def test_unmarked_visits_just_before_orders_are_flagged(brief):
    scenario = outlay.simulate(customers=1000, seed=12, response="none", deal_share=0.1).scenario()
    scenario["data"]["contacts"] = scenario["data"]["contacts"].drop(columns="opportunity")
    checks = outlay.run(scenario, overrides=brief).summary["checks"]
    (flag,) = (check for check in checks if check["name"] == "just_before_orders.rich")
    assert flag["verdict"] == "review"
    assert "deal" in flag["sentence"]


def test_with_nothing_measured_everything_is_held(small_firm, brief):
    scenario = small_firm.scenario()
    scenario["data"]["contacts"] = small_firm.contacts.query("customer_id < 'C015'")
    result = outlay.run(scenario, overrides=brief | {"budget.share_of_recent": 3})
    assert not any(channel["measured"] for channel in result.summary["channels"].values())
    assert result.plan["annual_cost"].sum() > 0
    assert result.plan.equals(result.plans["current"])
    assert (result.plan["gain"] == 0).all()


def test_an_assumed_response_breaks_even_at_the_lift_it_reports(brief):
    fit = outlay.fit("shop", overrides=brief | {"data.simulation.customers": 300})
    result = fit.plan()
    channel = result.summary["channels"]["catalogue"]
    assert (channel["evidence"], channel["measured"]) == ("assumed", False)
    assert "regression" in result.summary["unavailable_rules"]
    # Earnings are proportional to the lift, whose stated mean is 10%.
    earned_over_cost = 1 + result.summary["rules"]["joint"]["roi"]
    assert channel["break_even_lift"] == pytest.approx(0.1 / earned_over_cost, rel=1e-4)
    with pytest.raises(outlay.InputError, match="two years of contact log"):
        fit.plan({"plan.rule": "regression"})
