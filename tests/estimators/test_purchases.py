import numpy as np
import pytest

import outlay
from outlay.estimators.arrays import starts_from
from outlay.estimators.costs import predict_cost
from outlay.estimators.purchases import extended
from outlay.estimators.purchases.history import Purchases, jitter
from outlay.estimators.purchases.traits import with_traits


@pytest.fixture(scope="module")
def model_firm():
    firm = outlay.simulate(
        "model", customers=1200, years=5, seed=5, response="none", contact_log=False
    )
    overrides = {
        "data.as_of": "2022-12-31",
        "model.chains": 2,
        "model.warmup": 150,
        "model.sweeps": 300,
    }
    return firm, outlay.fit(firm.scenario(), overrides=overrides)


def test_the_posterior_holds_the_true_parameters(model_firm):
    firm, fit = model_firm
    draws = fit.posterior.population
    truth = np.array([firm.facts["parameters"][name] for name in fit.posterior.names])
    # Within 4.5 posterior standard deviations, which allows for a short chain's own error.
    assert (np.abs(draws.mean(axis=0) - truth) <= 4.5 * draws.std(axis=0)).all()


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


def test_one_time_buyers_get_draws_too(model_firm):
    posterior = model_firm[1].posterior
    once = np.diff(posterior.history.start) == 1
    assert once.sum() > 50
    assert (posterior.customers.timing_frailty[once].std(axis=1) > 0).all()
    assert posterior.customers.active[once].mean() < posterior.customers.active[~once].mean()


def test_swapping_segments_exchanges_their_names():
    prior = extended.prior(0, 0)
    before = dict(zip(prior.names, np.arange(1.0, 28), strict=True))
    after = dict(zip(prior.names, extended.swap_segments(np.arange(1.0, 28)[None])[0], strict=True))
    for name, value in before.items():
        twin = name.replace("light", "heavy") if "light" in name else name.replace("heavy", "light")
        assert after[twin] == (-value if name == "segments.mean" else value)


def test_a_trait_moves_size_only_if_it_tells():
    random = np.random.default_rng(4)
    traits = random.standard_normal((600, 2))
    amounts = np.repeat(np.exp(0.5 * traits[:, 0]), 4) * random.gamma(8, 1, 2400)
    purchases = Purchases(
        starts_from(np.full(600, 4)), np.tile([0, 9, 30, 41], 600), amounts, 50, 1.0
    )
    history = with_traits(jitter(purchases, random), traits)
    slopes = np.linalg.lstsq(traits, history.log_size)[0]
    np.testing.assert_allclose(slopes, [0.5, 0], atol=4 / np.sqrt(8 * 2400))  # 4 standard errors
    assert history.log_pace.std() < 0.01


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
