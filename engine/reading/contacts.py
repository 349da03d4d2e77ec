"""The contact log: ordinary outbound contacts, those tied to a deal, and inbound ones."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from outlay.errors import InputError
from outlay.estimators.arrays import DAYS_A_YEAR, Floats, starts_from
from outlay.estimators.response.memory import Events
from outlay.estimators.response.panel import Contacts
from outlay.reading import cells
from outlay.reading.filters import doubtful_labels
from outlay.reading.ledger import Ledger
from outlay.reading.periods import DAY, Periods, find_periods, longest_lull
from outlay.reading.repeats import drop_repeats, settle_repeats
from outlay.reading.tables import Table
from outlay.reading.transactions import PurchaseLog
from outlay.scenarios.data import Data
from outlay.scenarios.schema import Scenario

Kind = Literal["ordinary", "deal", "inbound"]
DIRECTIONS = dict.fromkeys(("", "outbound", "out", "outgoing", "o", "sent"), "outbound") | (
    dict.fromkeys(("inbound", "in", "incoming", "i", "received"), "inbound")
)
# Two contacts of a kind on one day are common, and more so where dates are months.
MOST_IDENTICAL_SHARE = 0.45


@dataclass(frozen=True)
class ContactLog:
    rows: pd.DataFrame  # customer and channel (as places), date, count, kind, web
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

    def yearly(self, kind: Kind, years: int = 1, skip: int = 0) -> Floats:
        """Customers by channels: contacts a year over the last `years` before the last `skip`."""
        first, after = self.years_back(years + skip), self.years_back(skip)
        rows = self.rows[
            (self.rows["kind"] == kind) & self.rows["date"].between(first, after - DAY)
        ]
        cell = rows["customer"] * self.channels + rows["channel"]
        counts = np.bincount(cell, rows["count"], self.customers * self.channels)
        covered = (after - max(first, self.begins)) / (after - first)
        return np.asarray(counts.reshape(self.customers, self.channels) / (years * covered))

    def for_response(self, periods: Periods) -> Contacts:
        # Where contacts are weekly or monthly totals, any may have been made on the last day.
        period = periods.index(self.periods.last_days(pd.DatetimeIndex(self.rows["date"])))
        rows = self.rows.assign(period=period)

        def events(chosen: "pd.Series[bool]") -> Events:
            sizes = (
                rows[chosen & (rows["count"] > 0)]
                .groupby(["customer", "period"], as_index=False)[["count"]]
                .sum()
            )
            start = starts_from(np.bincount(sizes["customer"], minlength=self.customers))
            return Events(
                start, np.array(sizes["period"], np.int64), np.array(sizes["count"], float)
            )

        ordinary = rows["kind"] == "ordinary"
        outbound = [events(ordinary & (rows["channel"] == index)) for index in range(self.channels)]
        inbound = events(rows["kind"] == "inbound")
        return Contacts(outbound, inbound, periods.of(self.begins), periods.of(self.ends) + 1)


def read_contacts(table: Table, scenario: Scenario, purchases: PurchaseLog) -> ContactLog:
    data, ledger = scenario.data, Ledger(table)
    ledger.rows["date"] = cells.dates(table, "date", data.date_format)
    settle_repeats(ledger, drop_repeats(ledger, data), MOST_IDENTICAL_SHARE)
    as_of = min(pd.Timestamp(data.as_of or purchases.ends), purchases.ends)
    ledger.drop("after as_of", ledger.rows["date"] > as_of)
    if purchases.window_opens:
        ledger.drop("before the window", ledger.rows["date"] < purchases.window_opens)
    if ledger.rows.empty:
        raise InputError(
            f"{table.name}: no contact up to {as_of:%Y-%m-%d}. Check its dates, or remove "
            "data.contacts."
        )
    dates = pd.DatetimeIndex(ledger.rows["date"])

    ledger.rows["customer"] = purchases.buyers.get_indexer(pd.Index(ledger.rows["customer_id"]))
    unmatched = ledger.rows["customer"] < 0
    known = ledger.rows["customer_id"].isin(purchases.everyone)
    matched = float(known.mean())
    if unmatched.all() or matched < data.least_matched_share:
        problem = (
            f'is not in the purchase log, whose ids look like "{purchases.buyers[0]}", and only '
            f"{matched:.1%} of contact rows match a customer. Use the same ids in both, or pair "
            "them in data.id_map. If the rest never bought, lower data.least_matched_share."
        )
        table.refuse("customer_id", unmatched if known.all() else ~known, problem)
    ledger.drop("not a buyer", unmatched)

    table = ledger.remaining()
    ledger.rows["count"] = _counts(table, data.decimal)
    places = {name: place for place, name in enumerate(scenario.channels)}
    labels = cells.folded(table, "channel")
    channel = labels.map(cells.by_label(scenario.channel_of_label())).map(places)
    ledger.rows["channel"] = channel.fillna(-1).astype("int64")
    web = labels.isin(cells.fold(data.web_labels))
    # A customer's visit to the website is theirs, unless the log or a channel says otherwise.
    ledger.rows["kind"] = _kinds(table, data, web & channel.isna())
    ledger.rows["web"] = web & (ledger.rows["kind"] == "inbound")
    unknown = channel.isna() & (ledger.rows["kind"] != "inbound")
    if unknown.all():
        table.refuse("channel", unknown, "is in no channel. List it under a channel's includes.")
    ledger.drop("label in no channel", unknown)

    periods, lull = find_periods(dates), longest_lull(dates)
    begins, ends = periods.span(dates.min(), dates.max())
    if begins - purchases.begins <= lull:
        begins = min(begins, purchases.begins)
    if purchases.ends - dates.max() <= lull:
        ends = purchases.ends
    if ends < purchases.begins:
        raise InputError(
            f"{table.name}: it ends before the purchase log begins. Give logs of the same years."
        )
    account = ledger.account(
        used=Ledger.tally(ledger.rows),
        contacts={
            kind: int(count) for kind, count in ledger.rows.groupby("kind")["count"].sum().items()
        },
        matched={"rows": int(known.sum()), "share": matched},
        unknown_labels=sorted(cells.text(table, "channel")[unknown].unique())[:20],
        **doubtful_labels(table, data),
    )
    rows = ledger.rows.drop(columns="customer_id")
    return ContactLog(rows, len(purchases.buyers), len(places), periods, begins, ends, account)


def _counts(table: Table, decimal: str | None) -> cells.Column:
    if not table.has("count"):
        return pd.Series(1.0, index=table.frame.index)
    counts = cells.numbers(table, "count", decimal)
    bad = (counts < 0) | (counts % 1 != 0)
    if bad.any():
        table.refuse("count", bad, "is not a count. Write a whole number, 0 or more.")
    return counts


def _kinds(table: Table, data: Data, presumed_inbound: cells.Column) -> cells.Column:
    kinds = pd.Series("ordinary", index=table.frame.index)
    if table.has("opportunity"):
        kinds[~cells.folded(table, "opportunity").isin(cells.NO)] = "deal"
    kinds[presumed_inbound] = "inbound"
    if table.has("direction"):
        written = cells.folded(table, "direction")
        direction = written.map(DIRECTIONS | cells.by_label(data.directions))
        if direction.isna().any():
            problem = "is not a direction. Give it as outbound or inbound under [data.directions]."
            table.refuse("direction", direction.isna(), problem)
        kinds[presumed_inbound & (written != "")] = "ordinary"
        kinds[direction == "inbound"] = "inbound"
    return kinds
