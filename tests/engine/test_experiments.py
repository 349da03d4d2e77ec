"""Control groups, their outcomes, and the review of a plan."""

import json
import tomllib

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from typer.testing import CliRunner

import outlay
from outlay.cli import app
from outlay.experiments.arms import compare_arms
from outlay.experiments.design import Trial, controls_needed, design_trial, draw_arms


def command(*arguments):
    done = CliRunner().invoke(app, list(map(str, arguments)))
    assert done.exit_code == 0, done.output
    return done.stdout


def test_the_reader_reproduces_hillstroms_arm_differences(shared_data, tmp_path):
    path = shared_data / "hillstrom/experiment.parquet"
    columns = ["--arm=segment", "--control=No E-Mail", "--outcome=spend"]
    command("experiment", "read", path, *columns, f"--out={tmp_path}")
    arms, spend = (
        pd.read_csv(tmp_path / "arms.csv"),
        pd.read_parquet(path).groupby("segment")["spend"],
    )
    assert arms["difference"].round(3).tolist() == [0.770, 0.424]
    for arm in arms.itertuples():
        welch = stats.ttest_ind(*map(spend.get_group, (arm.arm, "No E-Mail")), equal_var=False)
        ends = [arm.difference_low, arm.difference_high]
        assert ends == pytest.approx(welch.confidence_interval(0.9), abs=0.003)


@pytest.mark.slow
def test_the_design_has_its_power_and_the_interval_its_coverage():
    random, runs, lift = np.random.default_rng(8), 200, 0.15
    rate, size = random.lognormal(1, 0.8, 3000), random.lognormal(0, 0.7, 3000)
    noise = np.sqrt(np.mean(rate * size**2 * np.exp(0.6**2))) / np.mean(rate * size)
    controls, found = controls_needed(3000, noise, lift, 0.8), []
    for _ in range(runs):
        rows = draw_arms(rate * size, controls, random)
        buyer = np.repeat(
            np.arange(3000), random.poisson(rate / (1 + lift * (rows["arm"] == "control")))
        )
        amounts = size[buyer] * random.lognormal(-0.18, 0.6, len(buyer))
        found.append(
            compare_arms(rows.assign(outcome=np.bincount(buyer, amounts, 3000)), "control")
        )
    found, error = pd.concat(found), 0.5 / np.sqrt(runs)  # at least a Monte Carlo error
    assert (rows["arm"] == "control").groupby(rows["stratum"]).sum().agg(np.ptp) <= 2
    assert (found["lift_low"] > 0).mean() == pytest.approx(0.8, abs=3 * error)
    assert found.eval(f"lift_low < {lift} < lift_high").mean() == pytest.approx(0.9, abs=2 * error)


def test_a_small_firm_is_told_so(desk):
    result = design_trial(desk.groundwork, desk.scenario, Trial())
    design = result.summary["design"]
    assert result.tables == {}
    assert design["customers_needed"] > design["customers"]
    assert design["smallest_lift"] > design["lift"]


def test_those_who_must_be_contacted_are_never_controls(fitted):
    sure = fitted.plan().plan.query("contacts_standard > 0")["customer_id"].head(100)
    listed = pd.DataFrame({"customer_id": sure, "channel": "standard"})
    scenario = fitted.replanned({"constraints.must_contact": listed})
    table = design_trial(
        fitted.groundwork, scenario, Trial(channels=["standard"], lift=0.5)
    ).assignment
    assert not table["customer_id"].isin(sure).any()
    assert ((table["contacts_standard"] == 0) == (table["arm"] == "control")).all()


@pytest.fixture(scope="module")
def shop(brief, tmp_path_factory):
    """A scenario that sees two years of a three-year log."""
    folder = tmp_path_factory.mktemp("shop")
    outlay.simulate(
        customers=600, years=3, purchases_a_year=8, seed=7, order_value=5000, owners=3, out=folder
    )
    model = "\n".join(f"{key} = {value}" for key, value in brief.items())
    (folder / "then.toml").write_text(
        f'extends = "scenario.toml"\ndata.as_of = 2023-12-31\n{model}'
    )
    return folder


@pytest.mark.slow
def test_a_designed_test_is_read_and_its_lift_becomes_evidence(shop, tmp_path):
    design = tmp_path / "design"
    said = command(
        "experiment",
        "design",
        shop / "then.toml",
        "--lift=0.5",
        "--set=budget.scale=3",
        f"--out={design}",
    )
    assert "Withhold rich from 100 of" in said
    with pytest.raises(outlay.InputError, match="this is a control group"):
        outlay.design_experiment(
            shop / "then.toml", overrides={"data.as_of": "2022-12-31"}, out=design
        )
    table = pd.read_csv(design / "assignment.csv").set_index("customer_id")
    held_out = table.index[table["arm"] == "control"]
    orders, contacts = (pd.read_csv(shop / f"{name}.csv") for name in ("transactions", "contacts"))
    ignored = outlay.read_experiment(design, shop / "scenario.toml").summary
    assert "evidence" not in ignored["arms"][0]
    assert [check["name"] for check in ignored["checks"]] == ["contaminated"]

    withheld = [
        own["customer_id"].isin(held_out) & (own["date"] >= "2024") for own in (orders, contacts)
    ]
    orders.assign(amount=orders["amount"].mask(withheld[0], orders["amount"] / 1.6)).to_csv(
        tmp_path / "orders.csv"
    )
    contacts[~withheld[1]].to_csv(tmp_path / "contacts.csv")
    newer = [
        f"--set=data.transactions={tmp_path}/orders.csv",
        f"--set=data.contacts={tmp_path}/contacts.csv",
    ]
    said = command(
        "experiment", "read", design, shop / "then.toml", *newer, f"--out={tmp_path}/read"
    )
    (arm,) = json.loads((tmp_path / "read/summary.json").read_text())["arms"]
    error = np.log((1 + arm["lift_high"]) / (1 + arm["lift_low"])) / 3.3
    assert np.log1p(arm["lift"]) == pytest.approx(np.log(1.6), abs=3 * error)
    evidence = tomllib.loads(said[said.index("[channels") : said.index("Set aside")])
    assert evidence == arm["evidence"]
    channel = outlay.run({"extends": shop / "then.toml", **evidence}).summary["channels"]["rich"]
    assert (channel["evidence"], channel["measured"]) == ("experiment", True)
    assert channel["lift"]["mean"] == pytest.approx(
        (arm["lift_low"] + arm["lift_high"]) / 2, rel=0.15
    )


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"arm": ["a", "b"] * 3, "revenue": 1}, 'named "control" or by --control'),
        ({"arm": ["a", "control"] * 3}, 'no column "revenue"'),
        ({"customer_id": "x", "arm": ["a", "control"] * 3, "revenue": 1}, "one row a customer"),
    ],
)
def test_outcomes_that_cannot_be_read_are_refused(table, message):
    with pytest.raises(outlay.InputError, match=message):
        outlay.read_experiment(pd.DataFrame(table))


def test_a_review_sets_the_plan_against_what_was_done_and_earned(shop, tmp_path):
    run = outlay.run(shop / "then.toml", overrides={"plan.rule": "current"}, out=tmp_path / "run")
    barred = run.plan.nlargest(1, "annual_cost")["customer_id"].item()
    listed = f"--set=constraints.do_not_contact=['{barred}']"
    command("review", tmp_path / "run", shop / "then.toml", listed, f"--out={tmp_path}/review")
    review = json.loads((tmp_path / "review/summary.json").read_text())["review"]
    orders, contacts = (
        pd.read_csv(shop / f"{name}.csv").query("date >= '2024'")
        for name in ("transactions", "contacts")
    )
    known = orders["customer_id"].isin(run.plan["customer_id"])
    assert review["observed"] == pytest.approx(orders["amount"][known].sum())
    assert review["from_other_customers"] == pytest.approx(orders["amount"][~known].sum())
    assert review["expected"] == pytest.approx(run.summary["reconciliation"]["ahead"][0]["plan"])
    error = (review["expected"]["high"] - review["expected"]["low"]) / 3.3
    assert review["observed"] == pytest.approx(review["expected"]["mean"], abs=3.5 * error)
    made = contacts[contacts["customer_id"].isin(run.plan["customer_id"])]
    done = review["contacts"]
    assert done["cost"] == made["channel"].map({"rich": 60, "standard": 6}).sum()
    assert done["cost_due"] == run.plan["annual_cost"].sum()
    assert done["to_barred"] == (made["customer_id"] == barred).sum() > 0
    assert sum(owner["cost"] for owner in review["owners"]) == done["cost"]
    with pytest.raises(outlay.InputError, match="this is an input"):
        outlay.review(tmp_path / "run", shop / "scenario.toml", out=tmp_path / "run")
    with pytest.raises(outlay.InputError, match="runs on from 2023-12-31"):
        outlay.review(
            run,
            shop / "scenario.toml",
            overrides={
                "data.transactions": pd.read_csv(shop / "transactions.csv").query("date < '2024'")
            },
        )
