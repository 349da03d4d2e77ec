import json

import numpy as np
import pandas as pd
import pytest

import outlay

CHANNELS = {"journey": {"type_a": 2, "type_b": 1, "type_c": 1.5}, "detailing": {"sales_call": 60}}


@pytest.mark.parametrize("name", CHANNELS)
@pytest.mark.slow
def test_a_plan_in_budget_for_every_customer(shared_data, brief, name):
    data = {role: shared_data / name / f"{role}.parquet" for role in ("transactions", "contacts")}
    channels = {channel: {"unit_cost": cost} for channel, cost in CHANNELS[name].items()}
    economics = {"unit_margin": 100} if name == "detailing" else {"margin": 0.25}
    scenario = {"data": data, "channels": channels, "economics": economics | {"horizon_months": 12}}
    result = outlay.run(scenario, overrides=brief)
    assert set(result.plan["customer_id"]) == set(
        pd.read_parquet(data["transactions"])["customer_id"]
    )
    costs = {rule: plan["annual_cost"].sum() for rule, plan in result.plans.items()}
    assert costs.pop("current") > result.summary["budget"] >= max(costs.values())
    for channel in result.summary["channels"].values():
        assert channel["measured"] == (channel["in_the_log"]["standard_error"] <= 0.05)
    assert costs["joint"] > 0
    assert np.isfinite(result.plan.select_dtypes("number")).all(axis=None)


@pytest.mark.parametrize("name", ["journey", "retail", "detailing"])
@pytest.mark.slow
def test_the_papers_model_stays_finite_and_fails_where_it_forecasts_badly(shared_data, brief, name):
    orders = pd.read_parquet(shared_data / name / "transactions.parquet")
    some = orders["customer_id"].isin(orders["customer_id"].unique()[::6])
    scenario = {"data": {"transactions": orders[some]}, "model": {"purchases": "paper"}}
    fit = outlay.fit(scenario, overrides=brief)
    assert all(np.isfinite(values).all() for values in fit.posterior.customers)
    with pytest.raises(outlay.CheckError, match=r'Use model\.purchases = "extended"') as failure:
        fit.forecast()
    json.dumps(failure.value.summary, allow_nan=False)


@pytest.mark.slow
def test_the_cdnow_holdout_is_forecast_as_well_as_pareto_nbd_does(shared_data):
    orders = pd.read_parquet(shared_data / "cdnow" / "transactions.parquet")
    scenario = {"data": {"transactions": orders, "as_of": "1997-09-30"}}
    forecast = outlay.forecast(scenario, "1998-06-30").forecast.set_index("customer_id")
    seen = orders.query("date > '1997-09-30'").groupby("customer_id")["date"].nunique()
    error = forecast["purchases"].sub(seen, fill_value=0)
    assert np.sqrt((error**2).mean()) < 1.02 * 1.6005  # BTYDplus's hierarchical Pareto/NBD
