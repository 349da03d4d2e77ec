"""What holds for every plan, on one fit."""

import numpy as np
import pandas as pd
import pytest

import outlay
from outlay.planning.money import annuity
from outlay.simulators.oracle import Oracle

RULES = ["current", "status_quo", "regression", "optimal", "esp", "rfm", "joint"]


@pytest.fixture(scope="module")
def result(fitted):
    return fitted.plan()


def checks(result):
    return {check["name"]: check for check in result.summary["checks"]}


def test_every_rule_covers_everyone_and_adds_up(firm, fitted, result):
    summary = result.summary
    assert list(result.plans) == list(summary["rules"]) == RULES
    for name, plan in result.plans.items():
        rule, contacts = summary["rules"][name], plan.filter(regex="^contacts_")
        assert plan["customer_id"].tolist() == sorted(set(firm.transactions["customer_id"]))
        assert (plan["annual_cost"] == contacts @ [60, 6, 200]).all()
        assert (plan["selected"] == contacts.any(axis=1)).all()
        assert plan["clv"].between(plan["clv_low"], plan["clv_high"]).all()
        assert name == "current" or rule["annual_cost"] <= summary["budget"]
        assert rule["annual_cost"] == plan["annual_cost"].sum()
        assert rule["gain"]["mean"] == pytest.approx(plan["gain"].sum())
        assert rule["clv"]["mean"] == pytest.approx(plan["clv"].sum())
        change = rule["clv"]["mean"] - summary["rules"]["current"]["clv"]["mean"]
        assert rule["change"]["mean"] == pytest.approx(change, abs=10)
        discounted = rule["annual_cost"] * annuity(fitted.scenario.economics)
        assert rule["roi"] == pytest.approx(rule["gain"]["mean"] / discounted)


def test_joint_is_best_and_both_searches_are_proven(result):
    rules = result.summary["rules"]
    assert max(RULES, key=lambda name: rules[name]["gain"]["mean"]) == "joint"
    assert rules["optimal"]["search_gap"] == 0
    assert all(0 <= rules[name]["optimality_gap"] < 1e-4 for name in {*RULES[1:]} - {"esp", "rfm"})
    assert "3 of the three" in rules["regression"]["note"]


def test_the_plan_truly_earns_most_of_what_is_possible(firm, result):
    oracle, summary = Oracle(firm), result.summary
    earned = oracle.gain(result.plan)
    assert earned > 0.85 * oracle.best_gain(summary["budget"] - summary["held_cost"])
    assert earned > oracle.gain(result.plans["status_quo"])
    claims = result.draws["joint"]
    assert claims.mean() == pytest.approx(earned, abs=3.5 * claims.std())  # posterior errors


def test_current_is_the_last_twelve_months_and_the_budget_the_last_three_years(firm, result):
    made = firm.contacts[firm.contacts["customer_id"].isin(result.plan["customer_id"])]
    cost = made["channel"].map({"rich": 60, "standard": 6, "event": 200})
    assert result.summary["rules"]["current"]["annual_cost"] == cost[made["date"] >= "2024"].sum()
    assert result.summary["budget"] == pytest.approx(0.7 * cost[made["date"] >= "2022"].sum() / 3)
    assert checks(result)["default_budget"]["forgone_gain"] > 0


def test_contacts_tied_to_deals_stay_as_they_are(firm, result):
    deals = firm.contacts.query("opportunity != '' and date >= '2024'")[
        "customer_id"
    ].value_counts()
    for plan in result.plans.values():
        held = deals.reindex(plan["customer_id"], fill_value=0).to_numpy()
        assert held.sum() > 50
        np.testing.assert_array_equal(plan["deal_contacts_rich"], held)
        assert (plan["contacts_rich"] >= held).all()


def test_a_budget_below_the_deals_is_refused(fitted):
    with pytest.raises(outlay.InputError, match="tied to open deals"):
        fitted.plan({"budget.annual": 100})


def test_a_rare_channel_is_unmeasured_and_cut_only_as_the_budget_is(fitted, result):
    channel, current = result.summary["channels"]["event"], result.plans["current"]
    share = result.summary["budget"] / current["annual_cost"].sum()
    assert not channel["measured"]
    assert channel["contacts"] == int(10 * share)
    assert channel["cut_at_unknown_loss"] == 200 * (10 - channel["contacts"])
    assert (result.plan["contacts_event"] <= current["contacts_event"]).all()
    assert "outlay experiment" in checks(result)["channel.event"]["sentence"]
    ample = fitted.plan({"budget.share_of_recent": 2})
    pd.testing.assert_series_equal(ample.plan["contacts_event"], current["contacts_event"])


def test_policies_stay_within_the_levels_seen_and_the_users_limit(firm, fitted):
    result = fitted.plan({"channels.rich.unit_cost": 0.01, "channels.standard.max_contacts": 5})
    rich = firm.contacts.query("channel == 'rich'")
    seen = rich.groupby(["customer_id", rich["date"].dt.year]).size()
    most = (result.plan["contacts_rich"] - result.plan["deal_contacts_rich"]).max()
    assert most > seen.quantile(0.9)
    assert (seen >= most).sum() >= 20
    assert all(result.plans[name]["contacts_standard"].max() == 5 for name in RULES[1:])


def test_a_rule_worse_than_an_affordable_today_is_not_followed(fitted):
    # Free contacts leave the regression no cost to predict, so it contacts nobody.
    free = {f"channels.{name}.unit_cost": 0 for name in ("rich", "standard", "event")}
    result = fitted.plan(free | {"budget.annual": 0, "plan.rule": "regression"})
    assert result.summary["rule"] == "current"
    assert checks(result)["rule"]["verdict"] == "review"


def test_a_change_that_needs_a_new_fit_is_refused(fitted):
    with pytest.raises(outlay.InputError, match="new fit"):
        fitted.plan({"data.as_of": "2023-12-31"})


@pytest.mark.slow
def test_one_seed_gives_one_result_whatever_the_row_order_or_thread_count(small_firm, brief):
    scenario = small_firm.scenario()
    first = outlay.run(scenario, overrides=brief, threads=1)
    scenario["data"] = {
        name: table.sample(frac=1, random_state=1) for name, table in scenario["data"].items()
    }
    second = outlay.run(scenario, overrides=brief, threads=3)
    assert first.plan["gain"].sum() > 0
    for name, plan in first.plans.items():
        pd.testing.assert_frame_equal(plan, second.plans[name], check_exact=True)
    assert not outlay.run(scenario, overrides=brief | {"seed": 2}).plan.equals(first.plan)
