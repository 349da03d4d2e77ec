"""`outlay wallet`, and wallets in the plan."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import outlay
from outlay.cli import app
from outlay.planning.money import annuity
from outlay.simulators.bank import TABLE_5
from outlay.simulators.oracle import Oracle

QUICK = {"model.wallet": "C", "wallet.factors": 1}


@pytest.fixture(scope="module")
def bank():
    return outlay.simulate("bank", customers=3000, survey_share=0.1, seed=2)


@pytest.fixture(scope="module")
def result(bank):
    return outlay.wallet(bank.scenario())


@pytest.mark.slow
def test_a_survey_of_300_beats_a_constant_median_and_its_intervals_hold(bank, result):
    wallet, truth = result.wallet, bank.truth["outside"]
    asked = wallet["surveyed"]
    assert asked.sum() == 300
    gain = ((truth[asked].median() - truth).abs() - (wallet["outside_median"] - truth).abs())[
        ~asked
    ]
    assert gain.mean() > 4 * gain.sem()
    inside = truth.between(wallet["outside_low"], wallet["outside_high"])[~asked]
    assert inside.mean() == pytest.approx(
        0.9, abs=4 * np.sqrt(0.09 / 2700 + 0.09 / 3000)
    )  # Monte Carlo errors
    totals = result.draws.sum(axis=0, dtype=float)
    assert truth.sum() == pytest.approx(totals.mean(), abs=3.5 * totals.std())


def test_the_surveyed_keep_what_they_reported(bank, result):
    reported = result.by_category.merge(
        bank.survey, on=["customer_id", "category"], suffixes=("", "_said")
    )
    assert len(reported) == result.by_category["surveyed"].sum() == 3000
    for column in ("outside", "outside_median", "outside_low", "outside_high"):
        assert (reported[column] == reported["outside_said"]).all()
    assert (reported["p_outside"] == (reported["outside_said"] > 0)).all()


def test_categories_groups_and_segments_add_up(bank, result):
    wallet, summary = result.wallet.set_index("customer_id"), result.summary["wallet"]
    for table in (result.by_category, result.by_group):
        columns = ["inside", "outside", "total"]
        pd.testing.assert_frame_equal(table.groupby("customer_id")[columns].sum(), wallet[columns])
    assert summary["inside"] == pytest.approx(bank.holdings["inside"].sum())
    assert {
        name: found["customers"]
        for name, found in summary["segments"].items()
        if found["customers"]
    } == wallet["segment"].value_counts().to_dict()
    largest = wallet["segment"].str.startswith("wallet5")
    assert largest.sum() == 600
    assert wallet["total"][largest].min() > wallet["total"][~largest].max()
    assert set(result.high_potential["customer_id"]) == set(
        wallet.index[largest & (wallet["share"] < summary["share"])]
    )
    assert sum(model["weight"] or 0 for model in summary["models"].values()) == pytest.approx(1)
    assert set(summary["models"]) >= {"naive", "log_linear", "A", "A+", "B", "C"}


def test_cross_sell_candidates_hold_nothing_inside_and_mostly_something_outside(bank, result):
    rows = result.cross_sell.query("not surveyed").merge(bank.holdings)
    truth = bank.truth.set_index("customer_id")
    has = np.array(
        [
            truth.loc[who, f"outside_{name}"] > 0
            for who, name in zip(rows["customer_id"], rows["category"], strict=True)
        ]
    )
    assert (rows["inside"] == 0).all()
    assert has.mean() > 0.6


def test_estimates_are_in_the_traits_own_units(result):
    slopes = result.parameters.query(
        "model == 'C' and decision == 'total' and term == 'log_income'"
    )
    truth = slopes["category"].map({name: rows[1][1] for name, rows in TABLE_5.items()})
    assert len(slopes) == 10
    assert (np.abs(slopes["estimate"] - truth) < 4 * slopes["standard_error"]).all()


def test_one_seed_gives_one_result_whatever_the_row_order_or_thread_count(bank):
    scenario = bank.scenario()
    first = outlay.wallet(scenario, overrides=QUICK, threads=1)
    scenario["data"] = {
        role: table.sample(frac=1, random_state=1) for role, table in scenario["data"].items()
    }
    second = outlay.wallet(scenario, overrides=QUICK, threads=3)
    for name, table in first.tables.items():
        pd.testing.assert_frame_equal(table, second.tables[name], check_exact=True)


@pytest.mark.parametrize("model", ["naive", "log_linear", "A+", "B"])
def test_every_model_gives_finite_ordered_amounts(bank, model):
    overrides = {
        "model.wallet": model,
        "wallet.factors": 1,
        "wallet.estimator": "halton",
        "wallet.factor_scores": "mode",
    }
    table = outlay.wallet(bank.scenario(), overrides=overrides).by_category
    assert np.isfinite(table.select_dtypes("number")).all(axis=None)
    assert table.eval(
        "0 <= outside_low <= outside_median <= outside_high and 0 <= share <= 1"
    ).all()
    assert table["outside"].sum() == pytest.approx(bank.truth["outside"].sum(), rel=0.35)


def two_dates(bank, second_wave):
    """Each customer's wallet is constant, but every tenth has moved half of what was inside."""
    scenario = bank.scenario()
    moved = bank.holdings["inside"] / 2 * bank.holdings["customer_id"].str.endswith("0")
    now = bank.holdings.assign(inside=bank.holdings["inside"] - moved, date="2024-12-31")
    waves = [bank.survey.assign(date="2023-12-31")]
    if second_wave:
        later = bank.survey.merge(bank.holdings.assign(moved=moved))
        waves.append(
            later.eval("outside = outside + moved").assign(date="2024-12-31")[waves[0].columns]
        )
    scenario["data"] |= {
        "holdings": pd.concat([bank.holdings.assign(date="2023-12-31"), now]),
        "survey": pd.concat(waves),
    }
    inside = bank.holdings.groupby("customer_id")["inside"].sum()
    fall = moved.groupby(bank.holdings["customer_id"]).sum() / (
        inside + bank.truth["outside"].to_numpy()
    )
    return outlay.wallet(scenario, overrides=QUICK), fall >= 0.05


@pytest.mark.parametrize("second_wave", [False, True])
@pytest.mark.slow
def test_silent_attrition_finds_those_whose_share_fell(bank, second_wave):
    result, fell = two_dates(bank, second_wave)
    chance = result.attrition.set_index("customer_id")["p_fell"].reindex(fell.index, fill_value=0)
    summary = result.summary["wallet"]["attrition"]
    assert (summary["since"], summary["wallet_assumed_constant"]) == ("2023-12-31", not second_wave)
    assert ("assumed constant" in summary["basis"]) != second_wave
    asked = bank.truth["surveyed"].to_numpy()
    assert (chance[asked] == fell[asked]).all()
    assert fell[~asked & (chance > 0.5)].mean() > 0.75
    assert chance.sum() == pytest.approx(
        fell.sum(), abs=4 * np.sqrt(fell.sum())
    )  # Monte Carlo errors


def test_the_command_writes_its_files_with_users_text_kept_as_text(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runner, tag = CliRunner(), "<a href=x>car</a>"
    assert (
        "outlay wallet"
        in runner.invoke(app, ["simulate", "bank", "--out=bank", "--set=customers=300"]).stdout
    )
    for name in ("holdings", "survey"):
        pd.read_csv(f"bank/{name}.csv").replace({"car_loan": tag, "cds": "=1+1"}).to_csv(
            f"bank/{name}.csv", index=False
        )
    settings = ["--set=wallet.groups={}", *(f"--set={key}={value}" for key, value in QUICK.items())]
    assert (
        runner.invoke(app, ["wallet", "bank/scenario.toml", "--out=out", *settings]).exit_code == 0
    )
    summary, report = (
        json.loads((tmp_path / "out/summary.json").read_text()),
        (tmp_path / "out/report.html").read_text(),
    )
    assert {"wallet.csv", "wallet_by_category.csv", "report.html", "cross_sell.csv"} <= set(
        summary["files"]
    )
    assert "'=1+1" in set(pd.read_csv("out/wallet_by_category.csv")["category"])
    assert tag not in report
    assert "\\u003ca href" not in report
    assert (
        "only outlay wallet"
        in runner.invoke(app, ["run", "bank/scenario.toml", "--out=out"]).stderr
    )


@pytest.fixture(scope="module")
def loyal_firm():
    return outlay.simulate(wallets=True, customers=1500, survey_share=0.5, seed=4)


@pytest.fixture(scope="module")
def with_survey(loyal_firm, brief):
    return outlay.fit(loyal_firm.scenario(), overrides=brief | {"model.wallet": "A+"})


@pytest.mark.slow
def test_the_plan_with_the_survey_truly_earns_more(loyal_firm, with_survey):
    oracle = Oracle(loyal_firm)
    ample = {"budget.share_of_recent": 1.5}
    blind = replace(with_survey, estimates=replace(with_survey.estimates, wallets=None))
    capped, uncapped = with_survey.plan(ample), blind.plan(ample)
    assert oracle.gain(capped.plan) > oracle.gain(uncapped.plan)
    assert list(capped.plan.columns[-3:]) == ["wallet", "share", "segment"]

    today = capped.plans["current"]
    whole = (capped.plan["share"] == 1) & (today["clv"] > today["clv"].quantile(0.8))
    spend = [plan["annual_cost"][whole].sum() for plan in (capped.plan, today, uncapped.plan)]
    assert whole.sum() > 20
    assert capped.plan["selected"][whole].all()
    assert 0.6 * spend[1] < spend[0] < min(spend[1:])


def test_no_policy_earns_more_than_today_plus_what_is_spent_elsewhere(with_survey):
    result = with_survey.plan(
        {"channels.rich.unit_cost": 0, "channels.standard.unit_cost": 0, "budget.annual": 0}
    )
    extra = result.plan["clv"] - result.plans["current"]["clv"]
    room = 0.3 * result.plan.eval("wallet * (1 - share)") * annuity(with_survey.scenario.economics)
    surveyed = result.plan["customer_id"].isin(with_survey.scenario.data.survey["customer_id"])
    assert (extra <= room + 0.01)[surveyed].all()
    assert (extra[surveyed] > 0).mean() > 0.5


def test_balances_cap_a_plan_only_once_they_have_a_revenue(brief):
    scenario = outlay.simulate(
        wallets=True, customers=400, purchases_a_year=10, survey_share=0.5, seed=5
    ).scenario()
    scenario["data"]["holdings"] = (
        scenario["data"]["transactions"].drop(columns="date").rename(columns={"amount": "inside"})
    )
    fit = outlay.fit(scenario | {"wallet": {"kind": "balance"}}, overrides=brief | QUICK)
    free, tight = fit.plan().summary, fit.plan({"wallet.revenue_per_balance": 1e-6}).summary
    assert (free["wallet"]["caps_gain"], tight["wallet"]["caps_gain"]) == (False, True)
    assert tight["rules"]["joint"]["gain"]["mean"] < free["rules"]["joint"]["gain"]["mean"]


@pytest.mark.parametrize("dated", [True, False])
def test_a_backtest_uses_no_survey_that_may_be_from_after_the_cutoff(brief, dated):
    scenario = outlay.simulate(wallets=True, customers=200, years=2, survey_share=0.5).scenario()
    if not dated:
        scenario["data"]["survey"] = scenario["data"]["survey"].drop(columns="date")
    summary = outlay.backtest(scenario, "2024-06-30", overrides=brief).summary
    assert "wallet" not in summary
    assert summary["checks"][-1]["name"] == "survey_unused"


def test_wallets_cap_the_papers_model_too_and_leave_held_channels_alone(brief):
    cohort = outlay.simulate("paper", customers=60, years=4)
    survey = cohort.customers[["customer_id"]].assign(outside=np.resize([0, 0, 900], 60))
    scenario = cohort.scenario() | {"economics": {"unit_margin": 55, "horizon_months": 12}}
    scenario["data"]["survey"] = survey
    fit = outlay.fit(scenario, overrides=brief | QUICK | {"model.purchases": "paper"})
    assert (fit.plan().plan["gain"] == 0).all()
    plans = fit.plan({"plan.act_on_evidence": False, "budget.annual": 1e6}).plans
    extra = plans["joint"].eval("clv + annual_cost") - plans["current"].eval("clv + annual_cost")
    assert extra.max() > 0
    assert (extra <= 55 * survey["outside"] / 200 + 0.01).all()  # each unit sells for 200
