"""The purchase log's grain, its last day, and the time that it observed."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from outlay.errors import InputError
from outlay.reading.continuity import STRAY, UNOBSERVED, examine
from outlay.reading.ledger import Ledger
from outlay.reading.periods import (
    DAY,
    DAY_NUMBERS,
    Periods,
    day_numbers,
    find_periods,
    longest_lull,
)
from outlay.scenarios.data import Data


class Calendar(NamedTuple):
    periods: Periods
    ends: pd.Timestamp


def keep_to_a_calendar(
    ledger: Ledger, data: Data, latest: pd.Timestamp, fitted: Calendar | None
) -> Calendar:
    """Sets aside the rows outside it. `latest` is the last date of any row, used or not."""
    counts = _buyers_by_date(ledger.rows)
    dates, as_of = pd.DatetimeIndex(counts.index), pd.Timestamp(data.as_of) if data.as_of else None
    if not fitted and as_of and as_of - latest > longest_lull(dates):
        raise InputError(
            f"{ledger.table.name}: the log ends on {latest:%Y-%m-%d}, long before data.as_of "
            f"({as_of:%Y-%m-%d}), so everyone would seem to have left. Remove as_of, or give "
            "the later rows."
        )
    periods = fitted.periods if fitted else find_periods(counts, data.grain.get("transactions"))
    usual = counts.groupby(periods.counted(dates)).idxmax()  # each period's busiest date
    if len(usual) < len(dates) and (not fitted or "transactions" in data.grain):
        written = ledger.rows["date"]
        period = pd.Series(periods.counted(pd.DatetimeIndex(written)), written.index)
        ledger.rows["date"] = period.map(usual).fillna(written)
    until, last = as_of and _complete_through(as_of, periods, usual.max()), dates.max()
    # The few customers who are scored may all have fallen silent before the fit's log ended.
    if "transactions" not in data.complete and not (fitted and last <= fitted.ends):
        free = (ledger.rows["amount"] == 0).any()  # such rows do not show that sales went on
        paid = _buyers_by_date(ledger.rows[ledger.rows["amount"] > 0]) if free else counts
        found = examine(
            ledger.table, paid.reindex(dates, fill_value=0), periods.starting(dates.min()), until
        )
        last, since = found.last, fitted.ends if fitted else dates.min()
        later = found.stopped[found.stopped > since.value // DAY.value]
        periods = replace(periods, stopped=np.append(periods.stopped, later))
        if stretches := [own for own in found.stretches if own["through"] > f"{since:%Y-%m-%d}"]:
            ledger.notes["unobserved"] = stretches
    ends = until or periods.span(last, max(last, fitted.ends) if fitted else last)[1]
    if last < dates.max():
        ledger.drop(STRAY, ledger.rows["date"] > ends)
    if len(periods.stopped):
        unseen = ~periods.observes(pd.DatetimeIndex(ledger.rows["date"]))
        ledger.drop(UNOBSERVED, (ledger.rows["amount"] >= 0) & unseen)
    return Calendar(periods, ends)


def _buyers_by_date(rows: pd.DataFrame) -> "pd.Series[int]":
    bought = (rows["amount"] >= 0).to_numpy()
    keys = rows["customer"].to_numpy(np.int64) * DAY_NUMBERS + day_numbers(rows["date"])
    days = pd.unique(keys[bought]) % DAY_NUMBERS
    return pd.Series(days.astype("datetime64[D]")).value_counts().sort_index()


def _complete_through(as_of: pd.Timestamp, periods: Periods, last: pd.Timestamp) -> pd.Timestamp:
    """The end of its period, unless this month's total is dated after it."""
    if periods.grain == "month" and not as_of.is_month_end and as_of.day < last.day:
        return as_of - pd.offsets.MonthEnd(1)
    return periods.span(as_of, as_of)[1]
