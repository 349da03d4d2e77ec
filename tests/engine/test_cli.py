import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import outlay
from outlay import checks, fitting
from outlay.cli import app, default_folder

HOSTILE_IDS = {"C001": "=1+1", "C002": "@SUM(A1)", "C003": "'+x", "C004": "[/bold]"}


@pytest.fixture
def command(brief, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    settings = [f"--set={key}={value}" for key, value in brief.items()]

    def invoke(verb, *arguments):
        return CliRunner().invoke(
            app, [verb, *arguments, *(settings if verb != "simulate" else [])]
        )

    assert invoke("simulate", "--out=firm", "--set=customers=200", "--set=years=2").exit_code == 0
    return invoke


def files(folder):
    return sorted(
        path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()
    )


def test_run_writes_what_python_returns(command, brief, tmp_path):
    done = command("run", "firm/scenario.toml", "--out=out")
    assert done.exit_code == 0
    assert "Against today" in " ".join(done.stdout.split())
    result = outlay.run("firm/scenario.toml", overrides=brief)
    summary = json.loads((tmp_path / "out/summary.json").read_text())
    assert files(tmp_path / "out") == sorted([*summary.pop("files"), "summary.json"])
    assert summary == result.summary
    pd.testing.assert_frame_equal(pd.read_csv("out/plan.csv"), result.plan, atol=1e-5)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["firm", "out"]


def test_a_later_run_leaves_nothing_stale_and_keeps_other_files(command, tmp_path):
    command("run", "firm/scenario.toml", "--out=out")
    (tmp_path / "out/notes.txt").write_text("mine")
    done = command(
        "forecast", "firm/scenario.toml", "--out=out", "--until=2025-06-30", "--format=parquet"
    )
    assert "2025-06-30" in done.stdout
    assert files(tmp_path / "out") == ["forecast.parquet", "notes.txt", "summary.json"]


def test_inputs_and_strangers_files_are_never_replaced(command, tmp_path):
    assert "this is an input" in command("run", "firm/scenario.toml", "--out=firm").stderr
    (tmp_path / "forecast.csv").write_text("mine")
    assert "did not write this" in command("forecast", "firm/scenario.toml", "--out=.").stderr
    assert (tmp_path / "forecast.csv").read_text() == "mine"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "nowhere.toml"], "no such scenario"),
        (["run", "firm/scenario.toml", "--set=data.contacts=gone.csv"], "gone.csv: cannot be read"),
        (["run", "firm/scenario.toml", "--set=economics={}"], "economics.margin"),
        (["run", "firm/scenario.toml", "--set=channels={}"], "with unit_cost"),
        (["run", "firm/scenario.toml", "--set=budget"], "key.path=value"),
        (["run", "demo", "--out=firm/truth.csv/x"], "this is a file"),
        (["forecast", "firm/scenario.toml", "--until=2020-01-01"], "Give a later date"),
        (["forecast", "firm/scenario.toml", "--until=soon"], "not a date"),
        (["forecast", "firm/scenario.toml", "--until=9999-12-31"], "not a date from 1971"),
        (["simulate", "--set=custmers=5"], "Did you mean customers?"),
    ],
)
def test_bad_input_exits_2_with_one_message(command, arguments, message):
    done = command(*arguments)
    assert done.exit_code == 2
    assert message in done.stderr
    assert len(done.stderr.splitlines()) == 1


def test_a_failed_check_exits_3_and_leaves_no_plan(command, tmp_path, monkeypatch):
    command("run", "firm/scenario.toml", "--out=out")

    def with_one_chain_astray(preset, totals, days):
        return checks.fit_checks(preset, totals * np.repeat([1, 2], len(totals) // 2), days)

    monkeypatch.setattr(fitting, "fit_checks", with_one_chain_astray)
    assert command("run", "firm/scenario.toml", "--out=out").exit_code == 3
    assert files(tmp_path / "out") == ["report.html", "summary.json"]
    assert "no result to act on" in (tmp_path / "out/report.html").read_text()
    assert json.loads((tmp_path / "out/summary.json").read_text())["checks"][0]["verdict"] == "fail"


def test_orders_alone_give_a_forecast_with_ids_kept_as_text(command, tmp_path):
    orders = pd.read_csv("firm/transactions.csv").replace(HOSTILE_IDS)
    refund = pd.DataFrame({"customer_id": ["only a refund"], "date": "2024-05-05", "amount": -5.0})
    pd.concat([orders, refund]).to_parquet("orders.parquet")
    (tmp_path / "orders.toml").write_text('[data]\ntransactions = "orders.parquet"')
    done = command("run", "orders.toml", "--out=out")
    assert done.exit_code == 0
    assert "A plan needs" in " ".join(done.stdout.split())
    revenue = pd.read_csv("out/forecast.csv").set_index("customer_id")["revenue"]
    assert {"'=1+1", "'@SUM(A1)", "''+x", "[/bold]"} <= set(revenue.index)
    assert revenue["only a refund"] == 0


def test_scenarios_of_one_name_do_not_share_a_default_folder(tmp_path, monkeypatch):
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")
    Path("demo.toml").write_text("")
    names = ["plan.toml", "north/plan.toml", "../plan.toml", "../a/plan.toml", "demo", "demo.toml"]
    folders = [default_folder(Path(name), "").as_posix() for name in names]
    assert folders[:2] == ["outlay-results/plan", "outlay-results/north/plan"]
    assert len(set(folders)) == len(names)
    assert default_folder(Path(folders[1]), "-review") == Path("outlay-results/north/plan-review")


def test_help_does_not_load_the_numerical_libraries():
    program = "import sys, outlay.cli; print({'numpy', 'pandas', 'numba'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "set()"
