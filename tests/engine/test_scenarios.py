"""Extending and comparing scenarios, and the cache that spares them a refit."""

import json
import stat

import pandas as pd
import pytest
from typer.testing import CliRunner

import outlay
from outlay import obtaining
from outlay.cli import app
from outlay.loading import load_scenario, parse_variations
from outlay.storage import cache


def test_a_scenario_extends_another_whose_paths_stay_its_own(tmp_path):
    (tmp_path / "shared").mkdir()
    (tmp_path / "shared/base.toml").write_text(
        '[data]\ntransactions = "orders.csv"\n[budget]\nannual = 5\nscale = 2\n'
        '[channels.visit]\nunit_cost = 60\nhours = 2\n[constraints]\ndo_not_contact = "no.csv"'
    )
    (tmp_path / "lean.toml").write_text(
        'extends = "shared/base.toml"\ndata.contacts = "calls.csv"\n'
        "budget.share_of_recent = 0.5\nchannels.visit.unit_cost = 50"
    )
    scenario = load_scenario(tmp_path / "lean.toml")
    assert set(scenario.files()) == {
        tmp_path / name for name in ("shared/orders.csv", "calls.csv", "shared/no.csv")
    }
    assert (scenario.budget.annual, scenario.budget.share_of_recent, scenario.budget.scale) == (
        None,
        0.5,
        2,
    )
    assert (scenario.channels["visit"].unit_cost, scenario.channels["visit"].hours) == (50, 2)
    (tmp_path / "shared/base.toml").write_text('extends = "../lean.toml"')
    with pytest.raises(outlay.InputError, match="extending itself"):
        load_scenario(tmp_path / "lean.toml")


def test_variations_are_numbers_words_or_lists():
    grid = parse_variations(["budget.scale=1,0.8", "plan.rule=joint, esp", "x=[0,1],[2,3]"])
    assert list(grid.values()) == [[1, 0.8], ["joint", "esp"], [[0, 1], [2, 3]]]


@pytest.fixture
def fits(monkeypatch, tmp_path, brief):
    """Turns the cache on beside a small firm, and lists the fits that are really made."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OUTLAY_CACHE_MEGABYTES", "100")
    monkeypatch.setenv("OUTLAY_CACHE_DIR", str(tmp_path / "cache"))
    outlay.simulate(customers=120, years=2, contact_log=False, owners=2, out="firm")
    model = "\n".join(f"{key} = {value}" for key, value in brief.items())
    (tmp_path / "base.toml").write_text(
        f'extends = "firm/scenario.toml"\n{model}\nbudget.annual = 9000\n[channels.visit]\n'
        "unit_cost = 60\nassumed_lift = [0, 0.2]\nassumed_at = 3\n"
        "current_contacts = 2\nmax_contacts = 9"
    )
    made, estimate = [], obtaining.estimate
    monkeypatch.setattr(obtaining, "estimate", lambda *given: made.append(1) or estimate(*given))
    return made


def test_compare_fits_once_and_pairs_the_draws(fits, tmp_path):
    (tmp_path / "dear.toml").write_text('extends = "base.toml"\nchannels.visit.unit_cost = 90')
    arguments = ["compare", "base.toml", "dear.toml", "--vary=budget.scale=1,0.8", "--out=out"]
    done = CliRunner().invoke(app, arguments)
    assert done.exit_code == 0, done.output
    scenarios = json.loads((tmp_path / "out/summary.json").read_text())["scenarios"]
    assert [own["paired"] for own in scenarios.values()] == [True] * 4
    alone = outlay.run("dear.toml", overrides={"budget.scale": 0.8}).summary
    assert scenarios["dear, budget.scale=0.8"]["rules"] == alone["rules"]
    assert len(fits) == 1
    reseeded = outlay.compare("base.toml", vary={"seed": [1, 2]}).summary
    assert reseeded["checks"][-1]["name"] == "unpaired"


def test_the_cache_serves_only_a_fit_of_the_same_data_settings_and_code(
    fits, tmp_path, monkeypatch
):
    cold = outlay.run("base.toml", out="cold")
    assert outlay.run("base.toml", out="warm").summary == cold.summary
    assert (tmp_path / "cold/summary.json").read_text() == (
        tmp_path / "warm/summary.json"
    ).read_text()
    same_fit = {
        "economics.margin": 0.2,
        "channels.visit.assumed_at": 2,
        "constraints.total.x.max": 9,
    }
    outlay.run("base.toml", overrides=same_fit)
    assert len(fits) == 1
    (stored,) = (tmp_path / "cache/fits").iterdir()
    assert [stat.S_IMODE(path.stat().st_mode) for path in (stored, stored.parent)] == [0o600, 0o700]

    stored.write_bytes(stored.read_bytes()[:-500])
    assert outlay.run("base.toml").summary == cold.summary
    outlay.fit("base.toml", overrides={"data.returns": "ignore"})
    orders = pd.read_csv("firm/transactions.csv")
    orders.assign(amount=orders["amount"].mask(orders.index == 9, 1)).to_csv(
        "firm/transactions.csv", index=False
    )
    outlay.fit("base.toml")
    monkeypatch.setattr(cache, "code_digest", lambda: "a later release")
    monkeypatch.setenv("OUTLAY_CACHE_MEGABYTES", "2")
    outlay.fit("base.toml")
    assert len(fits) == 5
    assert 0 < sum(path.stat().st_size for path in stored.parent.iterdir()) <= 2e6
