"""The verbs, shared by Python and the command line."""

import datetime
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
import tomli_w

from outlay.backtesting.assembly import assemble
from outlay.backtesting.holdout import read_holdout, survey_known_by_then
from outlay.delivery import deliver
from outlay.errors import InputError
from outlay.fits import Fit, Grid, combinations, label, load_fit
from outlay.fitting import WHAT_A_PLAN_NEEDS, can_plan, estimate, margin_measure
from outlay.forecasting import parse_day
from outlay.loading import Overrides, ScenarioSource, load_scenario, validate
from outlay.obtaining import Progress, execution_of, obtain_fit
from outlay.planning.assembly import make_plan
from outlay.planning.side_by_side import Entry, set_side_by_side
from outlay.reading.barring import find_barred
from outlay.reading.ids import find_ids
from outlay.reading.logs import read_logs, read_tables
from outlay.reading.preferences import find_preferences
from outlay.reading.transactions import read_transactions
from outlay.results import BacktestResult, CompareResult, ForecastResult, PlanResult, WalletResult
from outlay.scenarios.simulation import Simulation
from outlay.simulators import simulate_firm
from outlay.simulators.firm import Firm
from outlay.storage.identity import needs_new_fit, reuse
from outlay.summary import FORMAT
from outlay.verdicts import Check
from outlay.wallets.assembly import assemble_wallets
from outlay.wallets.inputs import read_wallets
from outlay.writing import Folder, Format


def run(
    scenario: ScenarioSource,
    *,
    overrides: Overrides | None = None,
    out: str | Path | None = None,
    format: Format = "csv",
    threads: int | None = None,
    progress: Progress | None = None,
    scheduler: str | None = None,
) -> PlanResult | ForecastResult:
    """Fit, value, search, select and compare the rules.

    With neither a contact log nor an assumed response, the result is a forecast, and its checks
    say what a plan needs. Files are written only if `out` is given.
    """
    settings = load_scenario(scenario, overrides)

    def work() -> PlanResult | ForecastResult:
        execution = execution_of(settings, threads, progress, scheduler)
        if can_plan(settings):
            return obtain_fit(settings, margin_measure(settings), execution, "plan").plan()
        result = obtain_fit(settings, "amount", execution, "forecast").forecast()
        result.summary["checks"].append(Check("plan", "review", WHAT_A_PLAN_NEEDS).entry())
        return result

    return deliver(work, settings.files(), out, format, "Contact plan")


def forecast(
    scenario: ScenarioSource,
    until: datetime.date | str | None = None,
    *,
    overrides: Overrides | None = None,
    out: str | Path | None = None,
    format: Format = "csv",
    threads: int | None = None,
    progress: Progress | None = None,
    scheduler: str | None = None,
) -> ForecastResult:
    """Purchases and revenue after `as_of` and through `until`, with contacts as they were."""
    settings = load_scenario(scenario, overrides)

    def work() -> ForecastResult:
        execution = execution_of(settings, threads, progress, scheduler)
        return obtain_fit(settings, "amount", execution, "forecast", until).forecast(until)

    return deliver(work, settings.files(), out, format)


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
    scheduler: str | None = None,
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
        tables, execution = (
            read_tables(settings),
            execution_of(settings, threads, progress, scheduler),
        )
        logs = read_logs(settings, tables)
        holdout = read_holdout(settings, tables, logs, last)
        with_rules = bool(settings.channels) and can_plan(settings)
        measure = margin_measure(settings) if with_rules else "amount"
        survey, checks = survey_known_by_then(settings, tables, logs) if with_rules else (None, [])
        estimates, fingerprint = reuse(
            settings,
            tables,
            ["backtest", measure, with_rules],
            lambda: estimate(settings, logs.to_keep(), measure, execution, survey),
            execution,
        )
        fitted = Fit(settings, estimates, execution, fingerprint)
        result = assemble(fitted, holdout, with_rules, compare_models)
        result.summary["checks"] += [check.entry() for check in checks]
        return result

    return deliver(work, settings.files(), out, format, "Backtest")


def compare(
    *scenarios: ScenarioSource | list[ScenarioSource],
    vary: Grid | None = None,
    overrides: Overrides | None = None,
    out: str | Path | None = None,
    format: Format = "csv",
    threads: int | None = None,
    progress: Progress | None = None,
    scheduler: str | None = None,
) -> CompareResult:
    """Each scenario, under each combination of the settings in `vary`, against the first."""
    sources = [
        source for given in scenarios for source in (given if isinstance(given, list) else [given])
    ]
    cases = []
    for place, source in enumerate(sources):
        name = Path(source).stem if isinstance(source, str | Path) else f"scenario {place + 1}"
        for varied in combinations(vary or {}):
            parts = [name * (len(sources) > 1 or not varied), label(varied)]
            settings = load_scenario(source, {**(overrides or {}), **varied})
            if not can_plan(settings):
                raise InputError(f"{name}: {WHAT_A_PLAN_NEEDS}")
            cases.append(
                (", ".join(filter(None, parts)), varied, settings, margin_measure(settings))
            )
    if len(cases) < 2:
        raise InputError("Give two scenarios, or vary one, as in --vary budget.scale=1,0.8.")

    def entries() -> Iterator[Entry]:
        fitted = None
        for name, varied, settings, measure in cases:
            if fitted is None or needs_new_fit(fitted.scenario, settings):
                execution = execution_of(settings, threads, progress, scheduler)
                fitted = obtain_fit(settings, measure, execution, "plan")
            try:
                result = make_plan(fitted.groundwork, settings)
            except InputError as error:
                raise InputError(f"{name}: {error}") from None
            yield Entry(name, varied, result, fitted.fingerprint)

    files = [file for case in cases for file in case[2].files()]
    return deliver(lambda: set_side_by_side(entries()), files, out, format, "Scenarios compared")


def fit(
    scenario: ScenarioSource,
    *,
    overrides: Overrides | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
    scheduler: str | None = None,
) -> Fit:
    """Fit once, and then plan, sweep, evaluate or forecast as often as needed."""
    settings = load_scenario(scenario, overrides)
    on_quantity = settings.economics.unit_margin is not None
    execution = execution_of(settings, threads, progress, scheduler)
    return obtain_fit(settings, "quantity" if on_quantity else "amount", execution, "plan")


def load(
    path: str | Path,
    *,
    threads: int | None = None,
    progress: Progress | None = None,
    scheduler: str | None = None,
) -> Fit:
    """A fit that `Fit.save` wrote."""
    return load_fit(Path(path), execution_of(None, threads, progress, scheduler))


def wallet(
    scenario: ScenarioSource,
    *,
    overrides: Overrides | None = None,
    out: str | Path | None = None,
    format: Format = "csv",
    threads: int | None = None,
    progress: Progress | None = None,
    scheduler: str | None = None,
) -> WalletResult:
    """Every customer's size and share of wallet, from a survey of some of them."""
    settings = load_scenario(scenario, overrides)

    def work() -> WalletResult:
        tables = read_tables(settings, ("transactions", "customers", "holdings", "survey"))
        log = None
        if "transactions" in tables:
            log = read_transactions(tables["transactions"], settings.data, needs_quantity=False)
        accounts = {"transactions": log.account} if log else {}
        ids, inputs = find_ids(tables, settings.data), read_wallets(settings, tables, log)
        accounts |= {"id_map": ids.account} if ids.account else {}
        ids = replace(ids, known=pd.Series(inputs.customers))
        barred = find_barred(
            settings,
            ids,
            tables.get("customers"),
            find_preferences(tables, ids),
            log.account if log else {},
        )
        return assemble_wallets(
            settings,
            inputs,
            accounts,
            barred,
            execution_of(settings, threads, progress, scheduler),
        )

    return deliver(work, settings.files(), out, format, "Size and share of wallet")


def simulate(
    firm: str = "field", *, out: str | Path | None = None, format: Format = "csv", **settings: Any
) -> Firm:
    """Sample data with known truth. `settings` are the keys of `[data.simulation]`."""
    simulation = validate(Simulation, {"firm": firm, **settings}, "simulation")
    folder = None if out is None else Folder(out, format)
    simulated = simulate_firm(simulation).with_plain_text()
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
