"""Each customer's purchases and revenue over a span, with contacts as they were."""

import datetime
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from outlay.checks import fit_checks
from outlay.errors import InputError
from outlay.estimators.arrays import Floats, Integers
from outlay.estimators.purchases.paths import Paths
from outlay.fitting import Estimates
from outlay.presets import Preset
from outlay.reading.checks import input_checks
from outlay.reading.logs import Logs
from outlay.reading.periods import DAY
from outlay.results import ForecastResult
from outlay.scenarios.base import YEARS, within_years
from outlay.scenarios.schema import LONGEST_HORIZON_MONTHS, Scenario
from outlay.summary import refuse_if_failed
from outlay.uncertainty import bounds, interval


class Prediction(NamedTuple):
    # A row for each buyer: `purchases` and `size` with their intervals, `variance` and `p_active`.
    customers: pd.DataFrame
    totals: pd.DataFrame  # a row for each draw, named as in `Paths`
    # For purchases and for size, by buyer: the draws below what was seen, and those not above it.
    ranks: Integers | None

    def table(self, size: str) -> pd.DataFrame:
        """Means and predictive intervals. `size` names what the fit measures."""
        shown = self.customers.drop(columns=["variance", "p_active"])
        return shown.rename(columns=lambda name: name.replace("size", size))


COLUMNS = [
    *(name + end for name in ("purchases", "size") for end in ("", "_low", "_high")),
    *("variance", "p_active"),
]
TOTALS = ["purchases", "counted", "expected", "sampled"]


def _summarise(paths: Paths, with_draws: bool) -> tuple[Floats, Floats, Floats | None]:
    draws = np.array(
        [paths.purchases, paths.counted, paths.expected[..., 0], paths.sampled[..., 0]]
    )
    columns: list[Floats] = []
    for mean, drawn in zip(draws[::2].mean(axis=2), draws[1::2], strict=True):
        columns += [mean, *bounds(drawn, mean)]
    rows = np.column_stack([*columns, draws[3].var(axis=1), paths.active.mean(axis=1)])
    return rows, draws.sum(axis=1), draws[1::2] if with_draws else None


def predict(preset: Preset, days: float, seen: Floats | None = None) -> Prediction:
    """`seen` is each buyer's purchases, and then each one's size, where those are known."""
    rows, ranks, first = [], [], 0
    totals = np.zeros((len(TOTALS), len(preset.posterior.population)))
    for own, sums, draws in preset.project(days, partial(_summarise, with_draws=seen is not None)):
        rows.append(own)
        totals += sums
        if seen is not None and draws is not None:
            outcome = seen[:, first : first + len(own), None]
            ranks.append(np.stack([draws < outcome, draws <= outcome], axis=1).sum(axis=3))
        first += len(own)
    return Prediction(
        pd.DataFrame(np.concatenate(rows), columns=COLUMNS),
        pd.DataFrame(totals.T, columns=TOTALS),
        np.concatenate(ranks, axis=2) if ranks else None,
    )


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
    purchases, _, expected, revenue = found.totals.to_numpy().T
    checks = [*fit_checks(preset, expected, days), *input_checks(logs)]
    refuse_if_failed(summary := estimates.summarise(scenario, checks))
    table = found.table("revenue").drop(columns=["purchases_low", "purchases_high"])
    table["p_active"] = found.customers["p_active"]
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
        return pd.Timestamp(within_years(datetime.datetime.fromisoformat(str(written)).date()))
    except ValueError:
        raise InputError(
            f'{name}: "{written}" is not a date from {YEARS[0]} to {YEARS[-1]}. Write it as '
            "2025-12-31."
        ) from None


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
