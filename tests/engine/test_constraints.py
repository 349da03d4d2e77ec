import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import outlay
from outlay.planning.money import annuity

CHANNELS = ["rich", "standard", "event"]
HOURS = np.array([1.5, 0.25, 4])


def by_id(plan):
    return plan.set_index("customer_id")


def contacts(plan, channels=CHANNELS):
    return by_id(plan)[[f"contacts_{name}" for name in channels]]


def entry(result, name, group=None):
    return next(
        own
        for own in result.summary["constraints"]
        if (own["name"], own.get("group")) == (name, group)
    )


def gain(result):
    return result.summary["rules"]["joint"]["gain"]["mean"]


subsets = st.lists(st.sampled_from(CHANNELS), min_size=1, unique=True)


@pytest.mark.slow
def test_no_plan_breaks_a_constraint_or_the_budget(desk, desk_plan):
    planned = []
    plan_within_constraints(desk, desk_plan, planned)
    assert len(planned) >= 20


@settings(max_examples=40, phases=[Phase.generate])  # shrinking would take minutes
@given(
    seed=st.integers(0, 1000),
    share=st.floats(0.4, 1.5),
    each=st.tuples(subsets, st.integers(0, 2), st.integers(2, 20), st.none() | st.integers(2, 30)),
    capacity=st.tuples(subsets, st.integers(40, 300)),
    floor=st.tuples(subsets, st.integers(0, 4000)),
    rule=st.sampled_from(["joint", "joint", "cvar"]),
)
def plan_within_constraints(desk, desk_plan, planned, seed, share, each, capacity, floor, rule):
    ids = np.random.default_rng(seed).permutation(desk_plan.plan["customer_id"])
    barred = pd.DataFrame({"customer_id": ids[:20], "channel": np.resize(["", *CHANNELS], 20)})
    constraints = {
        "do_not_contact": barred,
        "must_contact": list(ids[20:26]),
        "overrides": pd.DataFrame({"customer_id": ids[26:29], "contacts_standard": [2, 1, 2]}),
        "per_customer": {
            "services": {
                "where": {"industry": "services"},
                **dict(zip(("channels", "min", "max", "max_change"), each, strict=True)),
            }
        },
        "total": {
            "time": {"by": "owner", "unit": "hours", "channels": capacity[0], "max": capacity[1]},
            "big": {
                "where": {"size": {"min": 60}},
                "unit": "spend",
                "channels": floor[0],
                "min": floor[1],
            },
        },
    }
    overrides = {"constraints": constraints, "budget.share_of_recent": share, "plan.rule": rule}
    try:
        result = desk.plan(overrides | {"channels.rich.unit_cost_column": "visit_cost"})
    except outlay.InputError as error:
        assert str(error).startswith("constraints: no plan")  # noqa: PT017
        return
    planned.append(seed)
    traits = by_id(desk.scenario.data.customers).loc[result.plan["customer_id"]]
    costs = np.column_stack(np.broadcast_arrays(traits["visit_cost"].fillna(60), 6, 200))
    allowed = pd.DataFrame(True, traits.index, CHANNELS)
    for customer, channel in barred.itertuples(index=False):
        allowed.loc[customer, channel or CHANNELS] = False
    for name, plan in result.plans.items():
        made = contacts(plan).set_axis(CHANNELS, axis=1)
        assert not made[~allowed].any(axis=None), name
        np.testing.assert_allclose(plan["annual_cost"], (made * costs).sum(axis=1))
        if name == "current":
            today = made
            continue
        assert plan["annual_cost"].sum() <= result.summary["budget"] + 1e-6, name
        assert made.loc[ids[20:26]].any(axis=1).all(), name
        assert made.loc[ids[26:29], "standard"].tolist() == [2, 1, 2], name
        services = traits["industry"] == "services"
        least = each[1] * allowed.loc[services, each[0]].any(axis=1)
        assert made.loc[services, each[0]].sum(axis=1).between(least, each[2]).all(), name
        assert (made - today).loc[services, each[0]].abs().max(axis=None) <= (each[3] or 999), name
        hours = (made * HOURS)[capacity[0]].sum(axis=1).groupby(traits["owner"]).sum()
        assert hours.max() <= capacity[1], name
        spend = (made * costs).loc[traits["size"] >= 60, floor[0]].sum(axis=None)
        assert spend >= floor[1] - 1e-6, name
    gains = result.draws.drop(columns="current").mean()
    assert gains["joint"] >= gains.max() - 0.003 * abs(gains.max())


def test_a_shadow_price_is_what_one_more_unit_earns(desk):
    def plan(visits):
        limit = {"channels": ["rich"], "max": visits}
        return desk.plan({"constraints.total.visits": limit, "budget.annual": 20_000})

    price = entry(plan(150), "total.visits")
    assert price["binding"]
    assert price["used"] == 150
    assert price["shadow_price"] == pytest.approx((gain(plan(160)) - gain(plan(140))) / 20, rel=0.1)
    assert entry(plan(5000), "total.visits")["shadow_price"] == 0


def test_each_override_shows_what_it_costs(desk):
    ample = {"budget.annual": 1e6}
    free = by_id(desk.plan(ample).plan).query("deal_contacts_rich == 0").sort_values("gain")
    ids = [free.index[-1], free.index[0], free.index[-2]]
    table = pd.DataFrame(
        {"customer_id": ids, "channel": "Rich", "contacts": [0, 6, free["contacts_rich"].iloc[-2]]}
    )
    result = desk.plan(ample | {"constraints.overrides": table})
    costs, lost = by_id(result.overrides).loc[ids], (free["gain"] - by_id(result.plan)["gain"])[ids]
    assert (lost.iloc[:2] > 100).all()
    np.testing.assert_allclose(costs["gain_forgone"], lost, rtol=0.02, atol=1e-6)
    assert costs["otherwise_rich"].tolist() == free.loc[ids, "contacts_rich"].tolist()
    assert entry(result, "overrides")["customers"] == 2
    assert set(by_id(result.reasons).loc[ids, "set_by_rich"]) == {"overrides"}


@pytest.mark.parametrize(
    ("constraints", "named", "innocent"),
    [
        (
            {"do_not_contact": ["007"], "must_contact": ["007", "C009"]},
            ["do_not_contact together with must_contact", '"007"'],
            "budget",
        ),
        (
            {"per_customer": {"all": {"channels": ["rich"], "min": 9}, "few": {"max": 90}}},
            ["budget (at most", "per_customer.all"],
            "few",
        ),
        (
            {
                "total": {
                    "calls": {"by": "industry", "channels": ["standard"], "min": {"services": 300}},
                    "time": {"unit": "hours", "channels": ["standard"], "max": 70},
                    "visits": {"channels": ["rich"], "max": 100},
                }
            },
            ["total.calls (services: at least 300 contacts", "total.time (at most 70 hours"],
            "visits",
        ),
    ],
)
def test_constraints_that_conflict_are_named(desk, constraints, named, innocent):
    with pytest.raises(outlay.InputError) as refusal:
        desk.plan({"constraints": constraints})
    assert all(part in str(refusal.value) for part in named), refusal.value
    assert innocent not in str(refusal.value)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"constraints.do_not_contact": ["nobody"]}, "Use the same ids"),
        ({"constraints.must_contact": ["007", "nobody"]}, '"nobody" has no purchase'),
        (
            {
                "constraints.do_not_contact": pd.DataFrame(
                    {"customer_id": ["007"], "channel": "fax"}
                )
            },
            '"fax" is not a channel',
        ),
        ({"constraints.overrides": pd.DataFrame({"customer_id": ["007"]})}, "give a channel"),
        ({"constraints.total.x": {"by": "region", "max": 1}}, 'no column "region"'),
        ({"constraints.total.x": {"by": "owner", "max": {"Al": 1}}}, 'no customer has "Al"'),
        ({"constraints.total.x": {"where": {"industry": "mining"}, "max": 1}}, '"mining"'),
        ({"constraints.total.x": {"channels": ["fax"], "max": 1}}, '"fax" is not one of'),
        ({"constraints.total.x": {"mx": 1}}, "Did you mean max"),
        ({"constraints.total.x": {"max": -1}}, "total.x.max: Input should be greater"),
        ({"constraints.total.x": {"by": "owner"}}, "give min, max or max_change"),
        (
            {"constraints.total.x": {"unit": "hours", "max": 1}, "channels.rich.hours": None},
            "hours",
        ),
        ({"economics.margin_column": "size"}, "is not from 0 to 1"),
    ],
)
def test_a_constraint_that_would_be_silently_void_is_refused(desk, overrides, message):
    with pytest.raises(outlay.InputError, match=message):
        desk.plan(overrides)


def test_limits_can_come_from_a_column_and_totals_can_stay_near_today(desk, desk_plan):
    result = desk.plan(
        {
            "constraints.per_customer.calls": {"channels": ["standard"], "max": "most_calls"},
            "constraints.total.steady": {"by": "industry", "channels": ["rich"], "max_change": 0.1},
            "budget.share_of_recent": 1.2,
        }
    )
    traits, plan = by_id(desk.scenario.data.customers), by_id(result.plan)
    limited = traits.loc[plan.index, "most_calls"].notna()
    assert plan.loc[limited, "contacts_standard"].max() == 2 < plan["contacts_standard"].max()
    now, then = (
        own["contacts_rich"].groupby(traits["industry"]).sum()
        for own in (plan, by_id(result.plans["current"]))
    )
    assert (now / then).between(0.9, 1.1).all()


def test_each_customer_is_valued_at_their_own_margin(desk, desk_plan):
    own = desk.plan({"economics.margin_column": "margin"})
    margin = by_id(desk.scenario.data.customers).loc[own.plan["customer_id"], "margin"].to_numpy()
    years = annuity(desk.scenario.economics)
    before, after = (
        result.plans["current"].eval(f"clv + annual_cost * {years}") for result in (desk_plan, own)
    )
    np.testing.assert_allclose(after, before * margin / 0.3, rtol=1e-5, atol=1e-6)
    moved = own.plan["annual_cost"] - desk_plan.plan["annual_cost"]
    assert moved[margin < 0.15].sum() < 0 < moved[margin > 0.45].sum()


def test_a_cost_given_as_a_number_is_not_read_again_by_the_decimal_mark(desk):
    scenario = desk.scenario.data
    costs = scenario.customers.assign(visit_cost=pd.Series([1.125, ""] * 75, dtype=object))
    changes = {
        "data.customers": costs,
        "data.decimal": ",",
        "channels.rich.unit_cost_column": "visit_cost",
    }
    plan = pd.DataFrame({"customer_id": ["=1+1"], "contacts_rich": [8]})
    assert outlay.fit(desk.scenario, overrides=changes).evaluate(plan).summary["annual_cost"] == 9


def test_money_forced_into_an_unmeasured_channel_is_a_cost_with_no_gain(desk):
    ample = {"budget.annual": 1e6}
    floor = {"constraints.total.events": {"channels": ["event"], "min": 40}}
    free, forced = desk.plan(ample), desk.plan(ample | floor)
    extra = 40 - free.summary["channels"]["event"]["contacts"]
    assert forced.summary["channels"]["event"]["contacts"] == 40
    assert gain(free) - gain(forced) == pytest.approx(
        200 * extra * annuity(desk.scenario.economics)
    )


def test_an_unmeasured_channel_gives_way_only_as_far_as_other_minimums_need(desk):
    limits = {
        "total": {
            "time": {"unit": "hours", "channels": ["standard", "event"], "max": 100},
            "calls": {"channels": ["standard"], "min": 240},
        }
    }
    channels = desk.plan({"constraints": limits, "budget.annual": 1e6}).summary["channels"]
    assert channels["event"]["contacts_today"] > 10
    assert (channels["standard"]["contacts"], channels["event"]["contacts"]) == (240, 10)


def test_an_empty_list_changes_nothing(desk, desk_plan, tmp_path):
    (tmp_path / "none.csv").write_text("customer_id\n")
    lists = {"do_not_contact": tmp_path / "none.csv", "must_contact": [], "overrides": []}
    pd.testing.assert_frame_equal(desk.plan({"constraints": lists}).plan, desk_plan.plan)


def test_freed_salaried_time_is_not_reported_as_cash(desk, desk_plan):
    summary = desk.plan({"channels.rich.salaried": True}).summary
    rich, change = summary["channels"]["rich"], summary["rules"]["joint"]["change"]["mean"]
    freed = 60 * (rich["contacts_today"] - rich["contacts"])
    assert summary["cash"]["freed_time"] == freed > 0
    years = annuity(desk.scenario.economics)
    assert summary["cash"]["change"]["mean"] == pytest.approx(change - freed * years)
    first, usual = (
        own["cash_flow"][0]["cash_change"]["mean"] for own in (summary, desk_plan.summary)
    )
    assert first == pytest.approx(usual - freed)
