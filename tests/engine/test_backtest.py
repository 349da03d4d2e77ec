import json

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import outlay
from outlay.cli import app
from outlay.estimators.arrays import DAYS_A_MONTH

CUTOFF = "2023-12-31"
TAG = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def result(small_firm, brief):
    return outlay.backtest(small_firm.scenario(), CUTOFF, overrides=brief)


def rewrite_the_future(scenario, cutoff):
    """Other customers, sizes and products after the cutoff, with returns, and no contacts."""
    random, data = np.random.default_rng(1), dict(scenario["data"])
    past, future = (data["transactions"].query(f"date {sign} '{cutoff}'") for sign in ("<=", ">"))
    future = future.sample(frac=0.6, random_state=1)
    factor = random.choice([-3, 1, 40], len(future))
    future = future.assign(
        customer_id=random.choice([*past["customer_id"].unique(), "a newcomer"], len(future)),
        **{name: future[name] * factor for name in ("amount", "quantity") if name in future},
        **{name: "new" for name in ("category", "tier") if name in future},
    )
    data["transactions"] = pd.concat([future, past.astype({"tier": str} if "tier" in past else {})])
    data["contacts"] = data["contacts"].query("date <= @cutoff")
    return scenario | {"data": data}


def assert_same_selections(first, second):
    assert list(first.plans) == list(second.plans)
    assert {"status_quo", "regression", "optimal", "esp", "rfm", "joint"} <= set(first.plans)
    for name, plan in first.plans.items():
        assert plan["selected"].any()
        pd.testing.assert_frame_equal(plan, second.plans[name], check_exact=True)
        assert (
            first.summary["rules"][name]["observed_profit"]
            != second.summary["rules"][name]["observed_profit"]
        )
    for key in ("budget", "channels", "covariates", "model"):
        assert first.summary[key] == second.summary[key]


def test_changing_rows_after_the_cutoff_changes_no_selection(small_firm, brief, result):
    changed = outlay.backtest(
        rewrite_the_future(small_firm.scenario(), CUTOFF), CUTOFF, overrides=brief
    )
    assert_same_selections(result, changed)
    assert changed.summary["checks"][-1]["name"] == "holdout_contacts"


@pytest.mark.slow
def test_nor_does_it_under_the_papers_model_where_the_contact_log_had_gone_quiet(brief):
    scenario = outlay.simulate("paper", customers=50, years=5).scenario()
    scenario["data"]["contacts"] = scenario["data"]["contacts"].query(
        "not '2023-10-15' < date < '2024'"
    )
    settings = brief | {
        "model.purchases": "paper",
        "plan.act_on_evidence": False,
        "model.sweeps": 40,
    }
    first, second = (
        outlay.backtest(source, CUTOFF, overrides=settings)
        for source in (scenario, rewrite_the_future(scenario, CUTOFF))
    )
    assert_same_selections(first, second)
    assert first.summary["model_evaluation"] == second.summary["model_evaluation"]


def test_table_4_is_the_present_value_of_what_the_selected_went_on_to_do(small_firm, result):
    def present_value(rows, money, customers):
        months = (rows["date"] - pd.Timestamp(CUTOFF)).dt.days / DAYS_A_MONTH
        return (money * 1.0125**-months)[(months > 0) & rows["customer_id"].isin(customers)].sum()

    orders, contacts = small_firm.transactions, small_firm.contacts
    for name, plan in result.plans.items():
        chosen, rule = plan.query("selected")["customer_id"], result.summary["rules"][name]
        cost = present_value(contacts, contacts["channel"].map({"rich": 60, "standard": 6}), chosen)
        assert rule["customers"] == len(chosen)
        assert rule["observed_cost"] == pytest.approx(cost)
        assert rule["observed_profit"] == pytest.approx(
            present_value(orders, 0.3 * orders["amount"], chosen) - cost
        )


def test_errors_and_coverage_are_those_of_the_forecast_made_at_the_cutoff(
    small_firm, brief, result
):
    forecast = outlay.forecast(
        small_firm.scenario(), "2024-12-31", overrides=brief | {"data.as_of": CUTOFF}
    ).forecast.set_index("customer_id")
    past, later = (
        small_firm.transactions.query(f"date {sign} @CUTOFF").groupby("customer_id")
        for sign in ("<=", ">")
    )
    seen, found = (
        later["amount"].sum().reindex(forecast.index, fill_value=0),
        result.summary["accuracy"]["revenue"],
    )
    assert found["errors"]["model"]["rmse"] == pytest.approx(
        np.sqrt(((forecast["revenue"] - seen) ** 2).mean())
    )
    assert found["coverage"] == pytest.approx(
        seen.between(forecast["revenue_low"], forecast["revenue_high"]).mean()
    )
    days = (pd.Timestamp(CUTOFF) - small_firm.transactions["date"].min()).days + 1
    assert found["errors"]["naive_window"]["mae"] == pytest.approx(
        (past["amount"].sum() * 366 / days - seen).abs().mean()
    )


def test_a_rolling_window_forgets_what_came_before_it(small_firm, brief):
    orders = small_firm.transactions
    other = orders.assign(amount=orders["amount"].where(orders["date"] >= "2023", 7))
    first, second = (
        outlay.backtest(
            {"data": {"transactions": log, "window_months": 12}},
            CUTOFF,
            "2024-06-30",
            overrides=brief,
        )
        for log in (orders, other)
    )
    pd.testing.assert_frame_equal(first.holdout, second.holdout)
    assert (first.plans, first.summary["backtest"]["until"]) == ({}, "2024-06-30")
    assert len(first.holdout) == orders.query("date <= @CUTOFF")["customer_id"].nunique()
    assert (
        first.summary["inputs"]["transactions"]["set_aside"]["before the window"]["rows"]
        == (orders["date"] < "2023").sum()
    )
    assert "window" in [check["name"] for check in first.summary["checks"]]


@pytest.mark.slow
def test_the_papers_tables_are_written_even_when_a_check_fails(brief, tmp_path, monkeypatch):
    monkeypatch.setattr("outlay.presets.paper_checks.SIZE_RATIO", (1, 1))
    rich = f'"{TAG}" = {{unit_cost = 60, includes = ["rich"]}}'
    channels = f"channels={{{rich}, standard = {{unit_cost = 6}}}}"
    settings = [f"--set={key}={value}" for key, value in brief.items()]
    settings += ["--set=data.simulation.customers=50", f"--set={channels}", f"--out={tmp_path}"]
    done = CliRunner().invoke(app, ["backtest", "paper", *settings])
    assert done.exit_code == 0
    summary, report = (
        json.loads((tmp_path / "summary.json").read_text()),
        (tmp_path / "report.html").read_text(),
    )
    for text in (" ".join(done.stdout.split()), report):
        for phrase in ("Table 2", "Table 3", "Figure 2", "Table 4", "never made", "Fail"):
            assert phrase in text
    assert TAG not in report
    assert "contacts_&lt;img" in report
    models = summary["model_evaluation"]["models"]
    assert (
        models["proposed"]["log_cpo"] > models["base"]["log_cpo"] > models["benchmark"]["log_cpo"]
    )
    assert models["naive"]["rae"] == {"months": 1, "quantity": 1}
    assert all(
        model["rae"]["quantity"] < 0.5 for name, model in models.items() if "log_cpo" in model
    )
    assert sum(summary["response_distributions"]["contacts_standard"]["counts"]) == 50
    assert (
        len(pd.read_csv(tmp_path / "coefficients.csv"))
        == len(pd.read_csv(tmp_path / "plans/esp.csv"))
        == 50
    )


@pytest.mark.parametrize(
    ("dates", "message"),
    [
        ((), "give the last day to fit on"),
        (("last year",), "not a date"),
        (("2024-12-31",), "nothing to test against"),
        (("2001-01-01",), "0 repeat purchases"),
        ((CUTOFF, "2023-06-30"), "Give a later date"),
    ],
)
def test_dates_that_leave_nothing_to_fit_or_score_are_refused(small_firm, dates, message):
    with pytest.raises(outlay.InputError, match=message):
        outlay.backtest(small_firm.scenario(), *dates)
