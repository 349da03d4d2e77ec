"""The contact log once it is read, and its counts. It may have a hundred million rows."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from outlay.estimators.arrays import DAYS_A_YEAR, Flags, Floats, Integers
from outlay.estimators.events import Events, count_events
from outlay.estimators.response.panel import Contacts
from outlay.reading.periods import DAY, Periods

Kind = Literal["ordinary", "deal", "inbound"]
OUTBOUND: tuple[Kind, ...] = ("ordinary", "deal")
ROWS_A_BLOCK = 1 << 18
NO_PERIOD = np.iinfo(np.int32).min


@dataclass(frozen=True)
class ContactLog:
    # In order of customer and day. Those two and channel are numbers; then count, kind and web.
    rows: pd.DataFrame
    first_day: pd.Timestamp  # day 0
    customers: int
    channels: int
    periods: Periods
    # The time that the log covers. Outside it contacts are unknown, not absent.
    begins: pd.Timestamp
    ends: pd.Timestamp
    account: dict[str, Any]

    @property
    def years(self) -> float:
        return ((self.ends - self.begins).days + 1) / DAYS_A_YEAR

    def years_back(self, years: int) -> pd.Timestamp:
        """The first day of the log's last so many years."""
        return self.ends + DAY - pd.DateOffset(years=years)

    def of_kind(self, kinds: Collection[Kind], channel: int | None = None) -> Flags:
        chosen = _among(self.rows, kinds)
        return chosen if channel is None else chosen & (self.rows["channel"].to_numpy() == channel)

    def day_of(self, date: pd.Timestamp) -> int:
        return (date - self.first_day).days

    def dated(self, chosen: Flags) -> pd.DataFrame:
        rows = self.rows[chosen].astype({"count": float})
        return rows.assign(date=self.first_day + pd.to_timedelta(rows["day"].astype(int), "D"))

    def _blocks(self) -> Iterator[pd.DataFrame]:
        for first in range(0, len(self.rows), ROWS_A_BLOCK):
            yield self.rows.iloc[first : first + ROWS_A_BLOCK]

    def between(self, kinds: Collection[Kind], first: pd.Timestamp, after: pd.Timestamp) -> Floats:
        """Customers by channels."""
        counts = np.zeros(self.customers * self.channels)
        for rows in self._blocks():
            day = rows["day"].to_numpy()
            kept = _among(rows, kinds) & (day >= self.day_of(first)) & (day < self.day_of(after))
            customer, channel, count = (
                rows[name].to_numpy()[kept] for name in ("customer", "channel", "count")
            )
            np.add.at(counts, customer.astype(int) * self.channels + channel, 1.0 * count)
        return counts.reshape(self.customers, self.channels)

    def yearly(self, kind: Literal["ordinary", "deal"], years: int = 1, skip: int = 0) -> Floats:
        """Customers by channels: contacts a year over the last `years` before the last `skip`."""
        first, after = self.years_back(years + skip), self.years_back(skip)
        covered = max(self.share_covered(first, after), 1e-9)
        return np.asarray(self.between([kind], first, after) / (years * covered))

    def share_covered(self, first: pd.Timestamp, after: pd.Timestamp) -> float:
        days = pd.date_range(first, after - DAY)
        return float(
            np.mean((days >= self.begins) & (days <= self.ends) & self.periods.observes(days))
        )

    def periods_on(self, periods: Periods) -> Integers:
        """Each row's. Where contacts are weekly or monthly totals, that of their last day.

        A contact made while the purchase log was not observed has no period.
        """
        days = pd.date_range(self.first_day, periods=int(self.rows["day"].max()) + 1)
        days = self.periods.last_days(days)
        by_day = np.where(periods.observes(days), periods.index(days), NO_PERIOD).astype(np.int32)
        return np.asarray(by_day[self.rows["day"].to_numpy()])

    def events(self, period: Integers, chosen: Flags) -> Events:
        customer, count = (self.rows[name].to_numpy() for name in ("customer", "count"))
        return count_events(customer, period, count, chosen & (period != NO_PERIOD), self.customers)

    def gaps_on(self, periods: Periods) -> Integers:
        """The periods within this log whose contacts are unknown."""
        days = self.periods.unobserved_days(self.begins, self.ends)
        return np.unique(periods.index(days[periods.observes(days)]))

    def for_response(self, periods: Periods) -> Contacts:
        period, channels = self.periods_on(periods), range(self.channels)
        outbound = [self.events(period, self.of_kind(["ordinary"], place)) for place in channels]
        inbound = self.events(period, self.of_kind(["inbound"]))
        span = periods.of(self.begins), periods.through(self.ends)
        return Contacts(outbound, inbound, *span, self.gaps_on(periods))


def _among(rows: pd.DataFrame, kinds: Collection[Kind]) -> Flags:
    return np.asarray(rows["kind"].cat.categories.isin(kinds)[rows["kind"].cat.codes.to_numpy()])
