import numpy as np
import pandas as pd
import pytest

import outlay
from outlay.estimators.costs import predict_cost


@pytest.fixture(scope="module")
def model_firm():
    firm = outlay.simulate(
        "model", customers=1200, years=5, seed=5, response="none", contact_log=False
    )
    overrides = {"data.as_of": "2022-12-31", "model.chains": 2, "model.doublings": 1}
    return firm, outlay.fit(firm.scenario(), overrides=overrides)


def test_the_posterior_holds_the_true_parameters(model_firm):
    firm, fit = model_firm
    for name, draws in fit.parameters().items():
        # Within 4.5 posterior standard deviations, which allows for a short chain's own error.
        assert abs(draws.mean() - firm.facts["parameters"][name]) <= 4.5 * draws.std(), name


def test_forecasts_of_the_models_own_future_are_calibrated(model_firm):
    firm, fit = model_firm
    result = fit.forecast("2024-12-31")
    forecast = result.forecast.set_index("customer_id")
    later = firm.transactions.query("date > '2022-12-31'").groupby("customer_id")["amount"]
    revenue, purchases = (
        later.agg(how).reindex(forecast.index, fill_value=0) for how in ("sum", "size")
    )
    errors = 4 * np.sqrt(0.05 * 0.95 / len(forecast))  # 4 Monte Carlo errors
    assert (revenue > forecast["revenue_high"]).mean() == pytest.approx(0.05, abs=errors)
    assert (revenue < forecast["revenue_low"]).mean() < 0.05 + errors
    for name, seen in (("revenue", revenue), ("purchases", purchases)):
        assert seen.sum() == pytest.approx(forecast[name].sum(), abs=4 * result.draws[name].std())


def test_one_time_buyers_are_forecast_too(model_firm):
    firm, fit = model_firm
    counts = firm.transactions.query("date <= '2022-12-31'")["customer_id"].value_counts()
    forecast = fit.forecast().forecast.set_index("customer_id")
    once, often = forecast.loc[counts.index[counts == 1]], forecast.loc[counts.index[counts > 4]]
    assert len(once) > 50
    assert (once["revenue"] > 0).all()
    assert once["p_active"].mean() < often["p_active"].mean()


def test_traits_move_pace_size_and_lapse_only_where_they_tell(brief):
    firms = {
        "plain": {},
        "quick": {"purchases_a_year": 12},
        "large": {"order_value": 2 * 2400},
        "fickle": {"yearly_churn": 0.9},
    }
    usual = {"customers": 500, "years": 2, "purchases_a_year": 6}
    orders = pd.concat(
        outlay.simulate("pareto", **usual | own, seed=seed).transactions.assign(kind=kind)
        for seed, (kind, own) in enumerate(firms.items())
    )
    orders["customer_id"] += orders["kind"]
    traits = orders.groupby("customer_id", as_index=False)["kind"].first()
    traits["noise"] = np.random.default_rng(1).standard_normal(len(traits))
    data = {"transactions": orders.drop(columns="kind"), "customers": traits}
    fit = outlay.fit({"data": data}, overrides=brief | {"model.draws": 80})

    new = pd.DataFrame({"customer_id": [*firms, "noisy"], "kind": [*firms, "plain"]})
    new = new.assign(noise=[0, 0, 0, 0, 2.0]).merge(pd.Series(range(40), name="copy"), how="cross")
    new["customer_id"] += new.pop("copy").map("-{}".format)
    first = new[["customer_id"]].assign(date="2024-12-31", amount=3000)
    found = fit.score(first, customers=new, until="2025-12-31").forecast
    means = found.groupby(found["customer_id"].str.split("-").str[0]).mean(numeric_only=True)
    means["size"] = means["revenue"] / means["purchases"]
    ratios = means / means.loc["plain"]
    assert ratios.loc["quick", "purchases"] > 1.5
    assert ratios.loc["large", "size"] > 1.15  # the first order has already said much
    assert ratios.loc["fickle", "purchases"] < 0.7
    assert ratios.loc["noisy", "revenue"] == pytest.approx(1, abs=0.12)


def test_cost_regression_recovers_an_exact_rule_and_clips_at_zero():
    random = np.random.default_rng(5)
    cost, quantity = random.uniform(0, 100, (2, 50, 4))

    def rule(year):
        return -40 + cost[:, year - 3 : year] @ [0.1, 0.2, 0.5] + 0.3 * quantity[:, year - 1]

    cost[:, 3] = rule(3)
    predicted, lags = predict_cost(cost, quantity, np.ones((50, 4), bool))
    assert lags == 3
    assert (rule(4) < 0).any()
    np.testing.assert_allclose(predicted, rule(4).clip(0), atol=1e-8)
    assert predict_cost(cost[:, 2:], quantity[:, 2:], np.ones((50, 2), bool))[1] == 1
