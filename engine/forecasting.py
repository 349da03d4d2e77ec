"""Each customer's purchases and revenue over a span, with contacts as they were."""

import datetime
from typing import NamedTuple

import numpy as np
import pandas as pd

from outlay.checks import fit_checks
from outlay.errors import InputError
from outlay.estimators.arrays import Floats
from outlay.estimators.purchases.paths import Paths
from outlay.fitting import Estimates
from outlay.presets import Preset
from outlay.reading.checks import input_checks
from outlay.reading.logs import Logs
from outlay.reading.periods import DAY
from outlay.results import ForecastResult
from outlay.scenarios.schema import LONGEST_HORIZON_MONTHS, Scenario
from outlay.summary import refuse_if_failed
from outlay.uncertainty import bounds, interval


class Prediction(NamedTuple):
    """Customers by draws, as in `Paths`."""

    active: Floats
    purchases: Floats
    counted: Floats
    expected: Floats
    sampled: Floats

    def table(self, size: str) -> pd.DataFrame:
        """Means and predictive intervals. `size` names what the fit measures."""
        columns = {}
        for name, expected, drawn in (
            ("purchases", self.purchases, self.counted),
            (size, self.expected, self.sampled),
        ):
            columns[name] = expected.mean(axis=1)
            columns[f"{name}_low"], columns[f"{name}_high"] = bounds(drawn, columns[name])
        return pd.DataFrame(columns)


def predict(preset: Preset, days: float) -> Prediction:
    def totals(paths: Paths) -> Floats:
        return np.array(
            [
                paths.active,
                paths.purchases,
                paths.counted,
                paths.expected[..., 0],
                paths.sampled[..., 0],
            ]
        )

    return Prediction(*np.concatenate(preset.project(days, totals), axis=1))


def make_forecast(
    scenario: Scenario, estimates: Estimates, until: datetime.date | str | None
) -> ForecastResult:
    if estimates.measure != "amount":
        raise InputError(
            "This fit is of quantity, for unit_margin. Use outlay.forecast for revenue."
        )
    logs, preset = estimates.logs, estimates.preset
    last_day, days = forecast_span(scenario, logs, until)
    found = predict(preset, days)
    checks = [*fit_checks(preset, found.expected.sum(axis=0), days), *input_checks(logs)]
    refuse_if_failed(summary := estimates.summarise(scenario, checks))
    table = found.table("revenue").drop(columns=["purchases_low", "purchases_high"])
    table["p_active"] = found.active.mean(axis=1)
    purchases, revenue = found.purchases.sum(axis=0), found.sampled.sum(axis=0)
    summary["forecast"] = {
        "until": f"{last_day:%Y-%m-%d}",
        "purchases": interval(purchases),
        "revenue": interval(revenue, float(table["revenue"].sum())),
        "active_customers": float(table["p_active"].sum()),
    }
    draws = pd.DataFrame({"purchases": purchases, "revenue": revenue})
    return ForecastResult(estimates.for_everyone(table), draws, summary)


def parse_day(name: str, written: datetime.date | str) -> pd.Timestamp:
    try:
        return pd.Timestamp(datetime.datetime.fromisoformat(str(written)).date())
    except ValueError:
        raise InputError(f'{name}: "{written}" is not a date. Write it as 2025-12-31.') from None


def forecast_span(
    scenario: Scenario, logs: Logs, until: datetime.date | str | None
) -> tuple[pd.Timestamp, float]:
    """The forecast's last day, and its length in days."""
    ends = logs.purchases.ends
    if until is None:
        last_day = ends + DAY + pd.DateOffset(months=scenario.economics.horizon_months) - DAY
    else:
        last_day = parse_day("until", until)
    if not ends < last_day <= ends + DAY + pd.DateOffset(months=LONGEST_HORIZON_MONTHS):
        raise InputError(
            f"until: the data run through {ends:%Y-%m-%d}. Give a later date, at most "
            f"{LONGEST_HORIZON_MONTHS} months on, or set an earlier data.as_of."
        )
    return last_day, logs.purchases.periods.days_between(ends, last_day)
