"""The budget curve, risk, the calendar, and scripted simulations."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import outlay
from outlay.planning.calendar import spread_over_months
from outlay.planning.money import annuity


def joint(result):
    return result.summary["rules"]["joint"]


def test_the_curve_is_what_planning_at_each_budget_gives(desk, desk_plan):
    curve, summary = desk_plan.curve.set_index("budget"), desk_plan.summary
    assert curve.loc[summary["budget"], "gain"] == joint(desk_plan)["gain"]["mean"]
    assert (curve["annual_cost"] <= curve.index).all()
    assert (curve["gain"].diff().dropna() > -0.002 * curve["gain"].max()).all()
    assert (curve["marginal_roi"].diff().dropna() <= 1e-9).all()
    for budget in curve.index[[3, 10]]:
        again = joint(desk.plan({"budget.annual": budget}))
        found = curve.loc[budget, ["gain", "gain_low"]].tolist()
        ends = [again["gain"]["mean"], again["gain"]["low"]]
        assert ends == pytest.approx(found, abs=0.01 * found[0])
    ample = joint(desk.plan({"budget.annual": 1e9}))
    assert ample["annual_cost"] == summary["wasted_beyond"]
    assert (curve.loc[summary["wasted_beyond"] :, "marginal_roi_high"] == 0).all()
    assert curve["gain"].max() == pytest.approx(ample["gain"]["mean"], rel=1e-3)


def test_the_next_units_return_is_the_curves_slope(desk, desk_plan):
    free = {"channels.event.unit_cost": 0}  # so that every further unit goes to planned channels
    curve = desk.plan(free).curve.iloc[4:12]
    slope = (curve["gain"].diff() / curve["annual_cost"].diff() / annuity(desk.scenario.economics))[
        1:
    ]
    assert slope.between(
        curve["marginal_roi"][1:] - 0.05, curve["marginal_roi"].shift()[1:] + 0.05
    ).all()
    assert (curve["marginal_roi_low"] < curve["marginal_roi"]).all()


@pytest.mark.parametrize("key", ["target_roi", "target_marginal_roi", "match_current"])
def test_a_target_is_met_and_only_just(desk, key):
    def margin(result):
        point = result.curve.set_index("budget").loc[result.summary["budget"]]
        return {
            "target_roi": joint(result)["roi"] - 3,
            "target_marginal_roi": point["marginal_roi"] - 3,
            "match_current": joint(result)["change"]["mean"],
        }[key]

    result = desk.plan({f"budget.{key}": True if key == "match_current" else 3})
    step = 0.97 if key == "match_current" else 1.03
    assert (
        margin(result) >= 0 > margin(desk.plan({"budget.annual": step * result.summary["budget"]}))
    )


@pytest.mark.parametrize(
    "overrides",
    [{"budget.target_roi": 900}, {"budget.match_current": True, "constraints.total.x.max": 99}],
)
def test_a_target_out_of_reach_is_refused(desk, overrides):
    with pytest.raises(outlay.InputError, match="no plan meets this"):
        desk.plan(overrides)


@pytest.mark.parametrize("months", [36, 18, 5])
def test_cash_flow_and_chances_agree_with_the_draws(desk, months):
    result = desk.plan({"economics.horizon_months": months})
    summary, gain = result.summary, result.draws["joint"]
    assert sum(year["months"] for year in summary["cash_flow"]) == months
    assert sum(year["present_value"] for year in summary["cash_flow"]) == pytest.approx(
        gain.mean(), rel=1e-5
    )
    risk = summary["risk"]
    assert risk["beats_current"] == (gain > result.draws["current"]).mean()
    assert risk["pays_back"] == (gain > 0).mean()
    assert 1 <= risk["payback_month"]["low"] <= risk["payback_month"]["median"] <= months
    assert risk["actual_profit"] == joint(result)["clv"]


def test_sensitivities_are_the_same_plan_valued_on_other_terms(desk, desk_plan):
    cases = {own["case"]: own for own in desk_plan.summary["sensitivity"]}
    changes = {
        "As planned": {},
        "Margin 20% lower": {"economics.margin": 0.24},
        "Response half as strong": {"economics.margin": 0.15},
        "Unit costs 20% higher": {
            "channels.rich.unit_cost": 72,
            "channels.standard.unit_cost": 7.2,
        },
        "Discount rate 2.5% a month": {"economics.monthly_discount_rate": 0.025},
    }
    for name, overrides in changes.items():
        valued = desk.evaluate(desk_plan.plan, overrides).summary
        for key in ("gain", "change"):
            assert cases[name][key] == pytest.approx(valued[key], rel=0.02), name


def test_the_cautious_rule_gives_up_expected_gain_for_a_better_worst_case(desk, desk_plan):
    result = desk.plan({"plan.rule": "cvar"})
    rules = result.summary["rules"]
    assert result.summary["risk"]["tail_change"] > desk_plan.summary["risk"]["tail_change"]
    assert rules["cvar"]["gain"]["mean"] < rules["joint"]["gain"]["mean"]
    assert rules["cvar"]["optimality_gap"] < 0.01


def test_the_ledger_adds_up_to_the_modelled_revenue(small_firm, brief):
    orders = small_firm.transactions
    extra = pd.DataFrame(
        {
            "customer_id": ["", "stranger"],
            "date": pd.Timestamp("2024-03-03"),
            "amount": [700.0, -50],
        }
    )
    scenario = small_firm.scenario()
    scenario["data"]["transactions"] = ledger = pd.concat([orders, extra])
    found = outlay.run(scenario, overrides=brief).summary["reconciliation"]
    past = pd.DataFrame(found["past"]).tail(3)
    np.testing.assert_allclose(
        past["ledger"], ledger.groupby(ledger["date"].dt.year)["amount"].sum()
    )
    np.testing.assert_allclose(
        past["modelled"], orders.groupby(orders["date"].dt.year)["amount"].sum()
    )
    assert past[["anonymous", "other"]].iloc[-1].tolist() == pytest.approx([700, -50])
    assert 0.7 < found["ahead"][0]["current"] / past["modelled"].iloc[-1] < 1.1


@given(st.integers(0, 2**32), st.integers(1, 300), st.integers(1, 4))
def test_the_calendar_is_evenly_spaced_and_level(seed, customers, owners):
    random = np.random.default_rng(seed)
    contacts = random.geometric([0.3, 0.07], (customers, 2)) - 1
    owner = random.integers(owners, size=customers)
    months = spread_over_months(contacts, owner)
    assert (months.sum(axis=2) == contacts).all()
    due = contacts[:, :, None] * np.arange(1, 13) / 12
    assert (np.abs(months.cumsum(axis=2) - due) < 1).all()
    for who in range(owners):
        assert np.ptp(months[owner == who].sum(axis=0), axis=1).max() <= 3


def test_the_calendar_starts_when_the_plan_does(desk):
    calendar = desk.plan({"plan.start": "2025-03-01"}).calendar
    assert list(calendar.columns[[1, 4, -1]]) == ["owner", "2025-03", "2026-02"]


def test_a_sweep_keeps_the_cut_apart_from_reallocating(desk):
    found = desk.sweep({"budget.scale": np.array([1, 0.8])}, {"budget.annual": 20_000})
    table, (whole, cut) = found.table, found.plans.values()
    assert table["budget"].tolist() == [20_000, 16_000]
    np.testing.assert_allclose(table["from_reallocating"] + table["from_budget"], table["change"])
    assert table["from_reallocating"][1] == pytest.approx(table["from_reallocating"][0], rel=1e-12)
    assert table["difference"][1] == pytest.approx(table["from_budget"].diff()[1])
    paired = found.draws.diff(axis=1).iloc[:, 1]
    assert table["difference_low"][1] == pytest.approx(paired.quantile(0.05))
    dropped = whole.loc[whole["selected"] & ~cut["selected"], "customer_id"]
    assert found.moves.query("move == 'out'")["customer_id"].tolist() == dropped.tolist() != []


def test_a_users_plan_is_valued_as_the_rules_are(desk, desk_plan):
    for name in ("joint", "current"):
        plan = desk_plan.plans[name]
        valued = desk.evaluate(plan[plan["selected"]].sample(frac=1, random_state=1))
        pd.testing.assert_frame_equal(valued.plan, plan)
        np.testing.assert_allclose(valued.draws["gain"], desk_plan.draws[name])
        assert bool(valued.summary["breaks"]) == (name == "current")
    wild = desk.evaluate(pd.DataFrame({"customer_id": ["007"], "contacts_rich": [300]}))
    assert {"beyond_evidence", "unknown_loss"} <= {own["name"] for own in wild.summary["checks"]}
    assert wild.summary["gain"]["high"] < 0
