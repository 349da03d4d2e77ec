"""The log's grain, and dates as numbered periods."""

from dataclasses import dataclass
from typing import Literal

import pandas as pd

from outlay.estimators.arrays import DAYS_A_MONTH, Integers

Grain = Literal["day", "week", "month"]
PERIOD_DAYS = {"day": 1.0, "week": 7.0, "month": DAYS_A_MONTH}
DAY = pd.Timedelta(days=1)
DAY_NUMBERS = 100_000  # days since 1970 stay under this
FEWEST_DATES = 4  # fewer could share a weekday by chance


@dataclass(frozen=True)
class Periods:
    """Period 0 holds the first date. A week starts on its date; a month is the calendar's."""

    grain: Grain
    origin: pd.Timestamp

    @property
    def days(self) -> float:
        return PERIOD_DAYS[self.grain]

    def index(self, dates: pd.DatetimeIndex) -> Integers:
        if self.grain == "month":
            counted = (dates.year - self.origin.year) * 12 + dates.month - self.origin.month
        else:
            counted = (dates - self.origin).days // int(self.days)
        return counted.to_numpy(dtype="int64")

    def of(self, date: pd.Timestamp) -> int:
        return int(self.index(pd.DatetimeIndex([date]))[0])

    def first_days(self, dates: pd.DatetimeIndex) -> pd.DatetimeIndex:
        if self.grain == "month":
            return dates.to_period("M").to_timestamp()
        return self.origin + pd.to_timedelta(self.index(dates) * int(self.days), unit="D")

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
        return (self.of(until) - self.of(end) - 1 + until.day / until.days_in_month) * self.days


def day_numbers(dates: "pd.Series[pd.Timestamp]") -> Integers:
    return dates.to_numpy().astype("datetime64[D]").view("int64")


def find_periods(dates: pd.DatetimeIndex) -> Periods:
    """A month or a week when all dates share their day of it, else a day."""
    distinct = dates.unique()
    grain: Grain = "day"
    if len(distinct) >= FEWEST_DATES:
        if distinct.day.nunique() == 1 or distinct.is_month_end.all():
            grain = "month"
        elif distinct.day_of_week.nunique() == 1:
            grain = "week"
    return Periods(grain, distinct.min())


def longest_lull(dates: pd.DatetimeIndex) -> pd.Timedelta:
    """The longest silence that a log with these dates could show and still be running."""
    gaps = pd.Series(dates.unique().sort_values()).diff().dropna()
    return pd.Timedelta(max([31 * DAY, *(3 * gaps.nlargest(1))]))
