"""The verbs, shared by Python and the command line."""

import datetime
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd
import tomli_w

from outlay.backtesting.assembly import assemble
from outlay.backtesting.holdout import read_holdout, survey_known_by_then
from outlay.errors import CheckError, InputError
from outlay.estimators.execution import Execution
from outlay.fitting import WHAT_A_PLAN_NEEDS, Fit, can_plan, fit_firm, margin_measure
from outlay.forecasting import forecast_span, parse_day
from outlay.loading import Overrides, ScenarioSource, load_scenario, validate
from outlay.presenting.report import render_report
from outlay.reading.logs import Logs, read_logs, read_tables
from outlay.reading.tables import Table
from outlay.reading.transactions import read_transactions
from outlay.results import BacktestResult, ForecastResult, PlanResult, WalletResult
from outlay.scenarios.schema import Scenario
from outlay.scenarios.simulation import Simulation
from outlay.simulators import simulate_firm
from outlay.simulators.firm import Firm
from outlay.summary import FORMAT
from outlay.wallets.assembly import assemble_wallets
from outlay.wallets.inputs import WalletInputs, read_wallets
from outlay.writing import Folder, Format

Progress = Callable[[str, float], None]
Result = TypeVar("Result", bound=PlanResult | ForecastResult | BacktestResult | WalletResult)


def run(
    scenario: ScenarioSource,
    *,
    overrides: Overrides | None = None,
    out: str | Path | None = None,
    format: Format = "csv",
    threads: int | None = None,
    progress: Progress | None = None,
) -> PlanResult | ForecastResult:
    """Fit, value, search, select and compare the rules.

    With neither a contact log nor an assumed response, the result is a forecast, and its checks
    say what a plan needs. Files are written only if `out` is given.
    """
    settings = load_scenario(scenario, overrides)

    def work() -> PlanResult | ForecastResult:
        tables, execution = read_tables(settings), _execution(settings, threads, progress)
        logs = read_logs(settings, tables)
        if can_plan(settings, logs):
            survey = _survey(settings, tables, logs)
            return fit_firm(settings, logs, margin_measure(settings), execution, survey).plan()
        result = fit_firm(settings, logs, "amount", execution).forecast()
        result.summary["checks"].append(
            {"name": "plan", "verdict": "review", "sentence": WHAT_A_PLAN_NEEDS}
        )
        return result

    return _deliver(work, settings, out, format)


def forecast(
    scenario: ScenarioSource,
    until: datetime.date | str | None = None,
    *,
    overrides: Overrides | None = None,
    out: str | Path | None = None,
    format: Format = "csv",
    threads: int | None = None,
    progress: Progress | None = None,
) -> ForecastResult:
    """Purchases and revenue after `as_of` and through `until`, with contacts as they were."""
    settings = load_scenario(scenario, overrides)

    def work() -> ForecastResult:
        logs = read_logs(settings)
        forecast_span(settings, logs, until)  # refuse a bad date before the fit, not after
        return fit_firm(settings, logs, "amount", _execution(settings, threads, progress)).forecast(
            until
        )

    return _deliver(work, settings, out, format)


def backtest(
    scenario: ScenarioSource,
    cutoff: datetime.date | str | None = None,
    until: datetime.date | str | None = None,
    *,
    compare_models: bool = True,
    overrides: Overrides | None = None,
    out: str | Path | None = None,
    format: Format = "csv",
    threads: int | None = None,
    progress: Progress | None = None,
) -> BacktestResult:
    """Fit through `cutoff` (default: `as_of`), and score forecasts and rules on what followed.

    The rules need a margin and channels. A failed check is reported, and not raised.
    `compare_models` adds the paper's Table 2 to a backtest of its model, at a dozen more fits.
    """
    stated = load_scenario(scenario, overrides)
    if cutoff is None and stated.data.as_of is None:
        raise InputError("cutoff: give the last day to fit on, as in --cutoff 2023-12-31.")
    first = parse_day("cutoff", cutoff or str(stated.data.as_of)).date()
    if until is None and stated.data.as_of and stated.data.as_of > first:
        until = stated.data.as_of
    last = None if until is None else parse_day("until", until)
    settings = load_scenario(stated, {"data.as_of": first})

    def work() -> BacktestResult:
        tables = read_tables(settings)
        logs = read_logs(settings, tables)
        holdout = read_holdout(settings, tables, logs, last)
        with_rules = bool(settings.channels) and can_plan(settings, logs)
        measure = margin_measure(settings) if with_rules else "amount"
        survey, checks = survey_known_by_then(settings, tables, logs) if with_rules else (None, [])
        fitted = fit_firm(settings, logs, measure, _execution(settings, threads, progress), survey)
        result = assemble(fitted, holdout, with_rules, compare_models)
        result.summary["checks"] += [check.entry() for check in checks]
        return result

    return _deliver(work, settings, out, format, report="Backtest")


def fit(
    scenario: ScenarioSource,
    *,
    overrides: Overrides | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Fit:
    """Fit once, to call `.plan(...)` or `.forecast(...)` as often as needed."""
    settings = load_scenario(scenario, overrides)
    execution = _execution(settings, threads, progress)
    on_quantity = settings.economics.unit_margin is not None
    tables = read_tables(settings)
    logs = read_logs(settings, tables)
    return fit_firm(
        settings,
        logs,
        "quantity" if on_quantity else "amount",
        execution,
        _survey(settings, tables, logs),
    )


def wallet(
    scenario: ScenarioSource,
    *,
    overrides: Overrides | None = None,
    out: str | Path | None = None,
    format: Format = "csv",
    threads: int | None = None,
    progress: Progress | None = None,
) -> WalletResult:
    """Every customer's size and share of wallet, from a survey of some of them."""
    settings = load_scenario(scenario, overrides)

    def work() -> WalletResult:
        tables = read_tables(settings, ("transactions", "customers", "holdings", "survey"))
        log = None
        if "transactions" in tables:
            log = read_transactions(tables["transactions"], settings.data, needs_quantity=False)
        accounts = {"transactions": log.account} if log else {}
        return assemble_wallets(
            settings,
            read_wallets(settings, tables, log),
            accounts,
            _execution(settings, threads, progress),
        )

    return _deliver(work, settings, out, format, report="Size and share of wallet")


def simulate(
    firm: str = "field", *, out: str | Path | None = None, format: Format = "csv", **settings: Any
) -> Firm:
    """Sample data with known truth. `settings` are the keys of `[data.simulation]`."""
    simulation = validate(Simulation, {"firm": firm, **settings}, "simulation")
    folder = None if out is None else Folder(out, format)
    simulated = simulate_firm(simulation)
    if folder:
        scenario = simulated.scenario()
        tables: dict[str, pd.DataFrame] = scenario["data"] | {"truth": simulated.truth}
        scenario["data"] = {name: f"{name}.{format}" for name in scenario["data"]}
        summary = {
            "format": FORMAT,
            "simulation": simulation.model_dump(),
            "truth": simulated.facts,
        }
        folder.write(summary, tables, {"scenario.toml": tomli_w.dumps(scenario)})
    return simulated


def _survey(scenario: Scenario, tables: dict[str, Table], logs: Logs) -> WalletInputs | None:
    return read_wallets(scenario, tables, logs.purchases) if "survey" in tables else None


def _execution(scenario: Scenario, threads: int | None, progress: Progress | None) -> Execution:
    default = Execution(scenario.seed)
    return replace(
        default, threads=threads or default.threads, progress=progress or default.progress
    )


def _deliver(
    work: Callable[[], Result],
    scenario: Scenario,
    out: str | Path | None,
    file_format: Format,
    report: str | None = None,
) -> Result:
    """The folder is vetted before the work, so that a long fit is not lost to a bad path.

    `report` is the title of an HTML report, if there is to be one.
    """
    if out is None:
        return work()
    folder = Folder(out, file_format, dict(scenario.data).values())
    try:
        result = work()
    except CheckError as failure:
        folder.write(failure.summary, {})
        raise
    folder.write(
        result.summary,
        result.tables,
        {"report.html": render_report(report, result.summary)} if report else None,
    )
    return result
