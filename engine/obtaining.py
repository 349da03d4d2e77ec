"""From a scenario to its fit: read, and then fitted or found in the cache."""

import datetime
from collections.abc import Callable
from dataclasses import replace
from typing import Literal

from outlay.cluster import connect
from outlay.estimators.execution import Execution
from outlay.fits import Fit
from outlay.fitting import Estimates, Measure, estimate, look_ahead
from outlay.forecasting import forecast_span
from outlay.memory import release_memory
from outlay.planning.calendar import first_day
from outlay.planning.restrictions import read_lists
from outlay.reading.logs import read_logs, read_tables
from outlay.scenarios.schema import Scenario
from outlay.storage.identity import reuse
from outlay.wallets.inputs import read_wallets

Progress = Callable[[str, float], None]
_LOGS = ("transactions", "contacts", "customers")


def execution_of(
    scenario: Scenario | None,
    threads: int | None,
    progress: Progress | None,
    scheduler: str | None,
) -> Execution:
    default = Execution(scenario.seed) if scenario else Execution()
    return replace(
        default,
        threads=threads or default.threads,
        progress=progress or default.progress,
        cluster=connect(scheduler) if scheduler else None,
    )


def obtain_fit(
    scenario: Scenario,
    measure: Measure,
    execution: Execution,
    purpose: Literal["plan", "forecast"],
    until: datetime.date | str | None = None,
) -> Fit:
    roles = _LOGS if purpose == "forecast" else (*_LOGS, "holdings", "survey")
    tables = {} if scenario.data.simulation else read_tables(scenario, roles)

    def read_and_estimate() -> Estimates:
        read = tables or read_tables(scenario, roles)
        logs = read_logs(scenario, read)
        # Refuse a bad date or list before the fit, not after.
        forecast_span(scenario, logs, until)
        if purpose == "plan" and scenario.channels:
            logs.barred(scenario)
            read_lists(scenario, logs)
            first_day(scenario, logs.purchases.ends)
        survey = read_wallets(scenario, read, logs.purchases) if "survey" in read else None
        logs = logs.to_keep()
        read.update({role: table.emptied() for role, table in read.items()})
        release_memory()
        return estimate(scenario, logs, measure, execution, survey)

    def make() -> Estimates:
        found = read_and_estimate()
        release_memory()
        if purpose == "forecast":
            return found
        return replace(found, ahead=look_ahead(found.preset, scenario.economics))

    # A forecast and a plan share a fit, unless the plan reads wallets too.
    firm = scenario.data.simulation
    with_wallets = purpose == "plan" and bool(firm.wallets if firm else "survey" in tables)
    estimates, fingerprint = reuse(scenario, tables, [measure, with_wallets], make, execution)
    return Fit(scenario, estimates, execution, fingerprint)
