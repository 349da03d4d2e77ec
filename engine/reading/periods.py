"""The log's grain, and dates as numbered periods of the time that it observed."""

from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
import pandas as pd

from outlay.estimators.arrays import DAYS_A_MONTH, Flags, Integers

Grain = Literal["day", "week", "month"]
PERIOD_DAYS = {"day": 1.0, "week": 7.0, "month": DAYS_A_MONTH}
DAY = pd.Timedelta(days=1)
DAY_NUMBERS = 100_000  # days since 1970 stay under this
FEWEST_DATES = 4  # fewer could share a weekday by chance
ON_ONE_DAY = 0.99  # of the rows; a few corrections do not undo a log of totals


@dataclass(frozen=True)
class Periods:
    """Period 0 holds the first date. A week starts on its date; a month is the calendar's."""

    grain: Grain
    origin: pd.Timestamp
    # The first day, by its number, of each period that was not observed. The clock skips them.
    stopped: Integers = field(default_factory=lambda: np.empty(0, np.int64))

    @property
    def days(self) -> float:
        return PERIOD_DAYS[self.grain]

    def counted(self, dates: pd.DatetimeIndex) -> Integers:
        """By the calendar, whether observed or not."""
        if self.grain == "month":
            counted = (dates.year - self.origin.year) * 12 + dates.month - self.origin.month
        else:
            counted = (dates - self.origin).days // int(self.days)
        return counted.to_numpy(dtype="int64")

    def _stops(self) -> Integers:
        stops = self.counted(pd.DatetimeIndex(self.stopped.astype("datetime64[D]")))
        return stops[stops >= 0]

    def index(self, dates: pd.DatetimeIndex) -> Integers:
        """A date that was not observed gets the next period that was."""
        counted = self.counted(dates)
        return counted - self._stops().searchsorted(counted) if len(self.stopped) else counted

    def observes(self, dates: pd.DatetimeIndex) -> Flags:
        return ~np.isin(self.counted(dates), self._stops())

    def of(self, date: pd.Timestamp) -> int:
        return int(self.index(pd.DatetimeIndex([date]))[0])

    def through(self, date: pd.Timestamp) -> int:
        """How many periods were observed by the end of this date's."""
        return self.of(date) + int(self.observes(pd.DatetimeIndex([date]))[0])

    def unobserved_days(self, first: pd.Timestamp, last: pd.Timestamp) -> pd.DatetimeIndex:
        days = pd.date_range(first, last)
        return days[~self.observes(days)]

    def starts(self, count: int) -> pd.DatetimeIndex:
        """The first days of so many periods of the calendar."""
        first = self.first_days(pd.DatetimeIndex([self.origin]))[0]
        step = "MS" if self.grain == "month" else f"{int(self.days)}D"
        return pd.date_range(first, periods=count, freq=step, unit="s")

    def first_days(self, dates: pd.DatetimeIndex) -> pd.DatetimeIndex:
        if self.grain == "month":
            return dates.to_period("M").to_timestamp()
        return self.origin + pd.to_timedelta(self.counted(dates) * int(self.days), unit="D")

    def last_days(self, dates: pd.DatetimeIndex) -> pd.DatetimeIndex:
        if self.grain == "month":
            return dates + pd.offsets.MonthEnd(0)
        return self.first_days(dates) + (int(self.days) - 1) * DAY

    def span(self, first: pd.Timestamp, last: pd.Timestamp) -> tuple[pd.Timestamp, pd.Timestamp]:
        """Widened to whole periods."""
        dates = pd.DatetimeIndex([first, last])
        return self.first_days(dates)[0], self.last_days(dates)[1]

    def days_between(self, end: pd.Timestamp, until: pd.Timestamp) -> float:
        """From the end of a period through `until`, with every month counted as equally long."""
        if self.grain != "month":
            return float((until - end).days)
        months = int(np.diff(self.counted(pd.DatetimeIndex([end, until])))[0])
        return (months - 1 + until.day / until.days_in_month) * self.days

    def starting(self, date: pd.Timestamp) -> "Periods":
        first = self.first_days(pd.DatetimeIndex([date]))[0]
        return replace(self, origin=first if self.grain == "week" else date)


def day_numbers(dates: "pd.Series[pd.Timestamp]") -> Integers:
    return dates.to_numpy().astype("datetime64[D]").view("int64")


def find_periods(rows: "pd.Series[int]", stated: Grain | None = None) -> Periods:
    """From the rows on each date: a month or a week when they share their day of it, else a day."""
    dates = pd.DatetimeIndex(rows.index)

    def shared(keys: pd.Index) -> bool:
        sizes = rows.groupby(keys).agg(["sum", "size"]).nlargest(1, "sum").iloc[0]
        return bool(sizes["sum"] >= ON_ONE_DAY * rows.sum() and sizes["size"] >= FEWEST_DATES)

    monthly = shared(dates.day) or shared(dates.day.where(~dates.is_month_end, 0))
    grain = stated or ("month" if monthly else "week" if shared(dates.day_of_week) else "day")
    usual_weekday = int(rows.groupby(dates.day_of_week).sum().to_numpy().argmax())
    weekday = np.unique(dates.day_of_week)[usual_weekday] if shared(dates.day_of_week) else 0
    back = (dates.min().day_of_week - weekday) % 7 if grain == "week" else 0
    return Periods(grain, dates.min() - int(back) * DAY)


def longest_lull(dates: pd.DatetimeIndex) -> pd.Timedelta:
    """The longest silence that a log with these dates could show and still be running."""
    gaps = pd.Series(dates.unique().sort_values()).diff().dropna()
    return pd.Timedelta(max([31 * DAY, *(3 * gaps.nlargest(1))]))
