"""Each reference case gives its right result, or a refusal that names the key."""

import pandas as pd
import pytest
from typer.testing import CliRunner

import outlay
from outlay.cli import app
from outlay.loading import load_scenario
from outlay.reading.logs import read_logs

REFUSED = {
    "annual_rate": "economics.annual_discount_rate",
    "currency_header": "data.include.transactions",
    "ids_16_digits": "lost digits",
    "ids_split": "data.ids",
    "net_profit": "data.returns",
    "opt_out_wrong_sheet": "sheet =",
    "order_lines_blank_total": "data.amount_per",
    "payments": "data.exclude.transactions",
    "refund_column": "data.deductions",
    "returns_sheet": 'kind = "returns"',
    "unknown_status": "data.include.transactions",
}
# With any setting that its refusal asks for: the customers, and the revenue.
READ = {
    "company_code": ({}, 60, 3_086_053),
    "decimal_ids": ({}, 55, 2_782_099),
    "french_text": ({}, 55, 2_782_099),
    "grouped_report": ({}, 14, 927_137),
    "ids_split": ({"data.ids": "loose"}, 299, 36_058_897),
    "order_lines_blank_total": ({"data.amount_per": "order"}, 60, 3_086_053),
    "payments": ({"data.exclude.transactions.Transaction Type": "Payment"}, 60, 3_086_053),
    "refund_column": ({"data.deductions.Amount Refunded": "subtract"}, 60, 2_690_499),
    "unix_time": ({}, 151, 116_590_695),
}
BARRED = {
    "opt_out_empty": set(),
    "opt_out_extends": {"C019", "C214", "C069"},
    "opt_out_id_map": {"214", "291", "114", "191", "250"},
    "opt_out_method_column": {"C019"},
    "opt_out_near_miss": {"C019", "C214", "C069", "C021", "C291"},
    "opt_out_second_header": {"C019", "C214", "C069"},
}


@pytest.fixture
def logs_of(shared_cases):
    def read(case, overrides=None):
        scenario = load_scenario(shared_cases / case / "scenario.toml", overrides)
        return scenario, read_logs(scenario)

    return read


@pytest.mark.parametrize("case", REFUSED)
def test_a_case_is_refused(shared_cases, tmp_path, case):
    done = CliRunner().invoke(
        app, ["run", f"{shared_cases}/{case}/scenario.toml", f"--out={tmp_path}"]
    )
    assert (done.exit_code, REFUSED[case] in done.stderr) == (2, True)


@pytest.mark.parametrize("case", READ)
def test_a_case_is_read(logs_of, case):
    overrides, customers, revenue = READ[case]
    log = logs_of(case, overrides)[1].purchases
    assert (len(log.everyone), round(log.rows["amount"].sum())) == (customers, revenue)
    assert case != "decimal_ids" or "118437" in log.everyone


@pytest.mark.parametrize("case", BARRED)
def test_a_case_bars_its_list(logs_of, case):
    scenario, logs = logs_of(case)
    everyone = logs.purchases.everyone
    assert set(everyone[logs.barred(scenario).flags(everyone, 2).all(axis=1)]) == BARRED[case]


def test_the_cases_for_init(shared_cases):
    for case, revenue in {"freight": "2,782,099", "returns_sheet": "2,690,499"}.items():
        files = [file for file in (shared_cases / case).iterdir() if file.suffix != ".toml"]
        assert f"worth {revenue}" in " ".join(outlay.init(*files).sentences)
    with pytest.raises(outlay.InputError, match="no header"):
        outlay.init(shared_cases / "no_header/orders.txt")


def test_the_walk_in_account_and_the_stray_contact_are_left_out(logs_of):
    log = logs_of("walk_in")[1].purchases
    assert log.account["anonymous_ids"] == ["Walk-in Customer"]
    assert "Walk-in Customer" not in log.everyone
    assert logs_of("contact_stray_date")[1].contacts.ends == pd.Timestamp("2023-12-31")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("case", "revenue"), [("late_row", 24.5e6), ("missing_quarter", 24e6), ("shutdown", 276_400)]
)
def test_a_broken_log_is_forecast_as_the_whole_one(shared_cases, case, revenue):
    result = outlay.forecast(shared_cases / case / "scenario.toml")
    # In posterior standard deviations: the right figure is an outcome, not another fit's mean.
    assert result.draws["revenue"].mean() == pytest.approx(
        revenue, abs=2 * result.draws["revenue"].std()
    )


@pytest.mark.slow
def test_a_mailing_on_one_weekday_is_measured(shared_cases):
    lift = outlay.run(shared_cases / "one_weekday/scenario.toml").summary["channels"]["email"][
        "lift"
    ]
    assert lift["low"] < 0.21 < lift["high"] < 0.26
