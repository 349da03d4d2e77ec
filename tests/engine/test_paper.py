"""The bundled `paper` scenario, on one fit."""

import numpy as np
import pytest

import outlay
from outlay.estimators.purchases.paper import chains
from outlay.estimators.purchases.paper.knots import at_index, find_knots
from outlay.estimators.purchases.paper.projection import simulate
from outlay.forecasting import predict
from outlay.optimizers.ranking import fill_budget

SHORTER = {"model.chains": 2, "model.warmup": 150, "model.sweeps": 300, "model.draws": 50}

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def cohort():
    return outlay.simulate("paper")


@pytest.fixture(scope="module")
def fit():
    return outlay.fit("paper", overrides=SHORTER)


@pytest.fixture(scope="module")
def result(fit):
    return fit.plan()


def test_the_cohort_has_the_papers_summary_figures(fit, result):
    spells = fit.posterior.spells
    assert (spells.customers, spells.end) == (238, 1461)
    assert len(spells.day) == pytest.approx(4326, rel=0.06)
    assert spells.quantity.mean() == pytest.approx(23, rel=0.1)
    assert result.summary["budget"] == pytest.approx(100_000, rel=0.1)
    assert not result.summary["covariates"]["not_used"]


def test_table_3_holds_the_true_parameters(cohort, result):
    found, truth = result.summary["model"]["parameters"], cohort.facts["parameters"]
    assert set(found) == set(truth)
    # Within 4 posterior standard deviations, which allows for a short chain's own error.
    assert [
        name for name in truth if abs(found[name]["mean"] - truth[name]) > 4 * found[name]["sd"]
    ] == []
    assert (
        found["segments.mean.contacts_rich_squared"]["high"]
        < 0
        < found["segments.mean.contacts_rich"]["low"]
    )


def test_the_36_month_forecast_holds_what_the_cohort_went_on_to_buy(cohort, fit):
    prediction = predict(fit.estimates.preset, 1096)
    later = (
        cohort.transactions.query("date > '2021-12-31'").groupby("customer_id")["quantity"].sum()
    )
    table, bought = (
        prediction.table("quantity"),
        later.reindex(fit.estimates.logs.purchases.buyers, fill_value=0).to_numpy(),
    )
    inside = np.mean((bought >= table["quantity_low"]) & (bought <= table["quantity_high"]))
    assert inside == pytest.approx(0.9, abs=4 * np.sqrt(0.09 / 238))  # Monte Carlo errors
    totals = prediction.totals["sampled"]
    assert bought.sum() == pytest.approx(totals.mean(), abs=3 * totals.std())


def test_knots_stand_in_for_simulating_at_the_index_itself(fit):
    posterior = fit.posterior
    knots, between = find_knots(posterior), np.full((len(posterior.population), 1), 0.05)
    parts = simulate(
        posterior,
        1096,
        1,
        lambda found: found.quantity[..., 0],
        fit.execution,
        np.hstack([knots.at, between]),
    )
    values = np.concatenate(parts)
    interpolated = at_index(knots, values[..., :-1].copy(), np.full(values.shape[:2], 0.05))
    assert interpolated.mean() == pytest.approx(values[..., -1].mean(), rel=0.015)


def test_step_5_ranks_by_clv_and_stops_at_the_budget(result):
    current, ranked = result.plans["current"], result.plans["status_quo"]
    by_clv = current.sort_values("clv", ascending=False)
    affordable = by_clv[by_clv["annual_cost"].cumsum() <= result.summary["budget"]]
    assert set(ranked.index[ranked["selected"]]) == set(affordable.index)
    assert fill_budget(np.array([3.0, 9, 5, 1]), np.array([5, 2, 3, 1]), 7).tolist() == [1, 2]


def test_the_knapsack_beside_each_ranking_packs_at_least_as_much_clv(result):
    summary = result.summary
    assert summary["rule"] == "optimal"
    assert summary["rules"]["optimal"]["search_gap"] == 0
    for rule in ("status_quo", "regression", "optimal"):
        ranked, packed = (
            result.plans[name].query("selected") for name in (rule, f"{rule}_knapsack")
        )
        assert packed["clv"].sum() > ranked["clv"].sum()
    for name, rule in summary["rules"].items():
        assert name == "current" or rule["annual_cost"] <= summary["budget"]
        assert rule["gain"]["mean"] <= summary["rules"]["joint"]["gain"]["mean"]


def test_the_clv_objective_gives_up_gain(fit, result):
    on_gain = fit.plan({"plan.selection": "knapsack", "plan.objective": "gain"}).plans
    assert "optimal_knapsack" not in on_gain
    assert on_gain["optimal"]["gain"].sum() > result.plans["optimal_knapsack"]["gain"].sum()


def test_esp_and_rfm_give_todays_contacts_to_the_bigger_customers(result):
    current = result.plans["current"]
    for rule in ("esp", "rfm"):
        chosen = result.plans[rule]["selected"]
        assert (result.plans[rule]["annual_cost"] == current["annual_cost"] * chosen).all()
        assert current["clv"][chosen].median() > 3 * current["clv"][~chosen].median()


def test_unmeasured_channels_are_optimised_only_because_the_scenario_says_so(fit, result):
    assert not any(
        channel["measured"] or channel["held"] for channel in result.summary["channels"].values()
    )
    assert {"paper_response", "channel.rich"} <= {
        check["name"] for check in result.summary["checks"] if check["verdict"] == "review"
    }
    careful = fit.plan({"plan.act_on_evidence": True})
    assert all(channel["held"] for channel in careful.summary["channels"].values())
    assert (careful.plan["gain"] == 0).all()


def test_one_segment_leaves_contacts_no_role_and_so_holds_them(brief):
    result = outlay.run(
        "paper", overrides=brief | {"model.segments": 1, "economics.horizon_months": 12}
    )
    assert all(channel["held"] for channel in result.summary["channels"].values())
    assert result.plan["annual_cost"].sum() > 0.95 * result.summary["budget"]


def test_log_cpo_finds_the_two_segments(brief):
    fit = outlay.fit(
        "paper", overrides=brief | {"model.segments": "auto", "data.simulation.customers": 80}
    )
    described = fit.estimates.preset.describe()
    assert (described["segments"], list(described["log_cpo"])) == (2, ["1", "2", "3", "4"])


def test_customers_outside_the_sample_are_scored_as_those_inside_are(fit, monkeypatch):
    monkeypatch.setattr(chains, "SAMPLE_ROWS", (4000, 4000))
    scored = outlay.fit("paper", overrides=SHORTER).posterior.customers
    for inside, outside in zip(fit.posterior.customers, scored, strict=True):
        gaps = (inside.mean(axis=1) - outside.mean(axis=1)) / inside.std(axis=1)
        # A mean of 100 correlated draws has a Monte Carlo error of about 0.2 of a posterior sd.
        assert np.sqrt(np.mean(gaps**2)) < 2 * np.sqrt(2) * 0.2


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"model.purchases": "extended"}, "act_on_evidence = false needs"),
        ({"model.purchases": "extended", "model.segments": 3}, "segments belong to the paper"),
        ({"model.segments": 5}, "model.segments"),
        (
            {"channels.rich.assumed_lift": [0, 0.1], "channels.rich.assumed_at": 2},
            "Remove assumed_lift",
        ),
        ({"data.simulation.response": "none"}, 'does not apply to firm = "paper"'),
    ],
)
def test_settings_that_the_model_cannot_honour_are_refused(overrides, message):
    with pytest.raises(outlay.InputError, match=message):
        outlay.run("paper", overrides=overrides)
