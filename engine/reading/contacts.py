"""The contact log: ordinary outbound contacts, those tied to a deal, and inbound ones."""

import difflib
from dataclasses import replace
from typing import get_args

import numpy as np
import pandas as pd

from outlay.errors import InputError
from outlay.reading import cells
from outlay.reading.choices import listed
from outlay.reading.contact_log import ContactLog, Kind
from outlay.reading.continuity import STRAY, UNOBSERVED, examine
from outlay.reading.date_forms import WEEKS_OR_MONTHS
from outlay.reading.filters import idle_filters, unknown_statuses
from outlay.reading.headers import says
from outlay.reading.ledger import Ledger
from outlay.reading.periods import DAY_NUMBERS, Periods, day_numbers, find_periods, longest_lull
from outlay.reading.repeats import drop_repeats, settle_repeats
from outlay.reading.tables import Table
from outlay.reading.transactions import PurchaseLog
from outlay.scenarios.data import Data
from outlay.scenarios.schema import Scenario

KINDS = get_args(Kind)
ORDINARY, DEAL, INBOUND = np.arange(len(KINDS), dtype=np.int8)
DIRECTIONS = {
    "": "unsaid",
    **dict.fromkeys(("outbound", "out", "outgoing", "o", "sent"), "outbound"),
    **dict.fromkeys(("inbound", "in", "incoming", "i", "received"), "inbound"),
}
# Two contacts of a kind on one day are common, and more so where dates are months.
MOST_IDENTICAL_SHARE = 0.45
MOST_REPEATS_IN_A_MAILING = 0.02


def read_contacts(table: Table, scenario: Scenario, purchases: PurchaseLog) -> ContactLog:
    data, ledger = scenario.data, Ledger(table, packed=True)
    table.column("channel")  # so that its absence is told beside all the headers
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
    periods, begins, ends = _keep_to_a_calendar(ledger, data, purchases, as_of)
    matched = _match(ledger, purchases, data)
    unknown_labels = _classify(ledger, scenario)
    if ends < purchases.begins:
        raise InputError(
            f"{table.name}: it ends before the purchase log begins. Give logs of the same years."
        )
    account = ledger.account(
        used=Ledger.tally(ledger.rows),
        contacts={
            kind: int(ledger.rows["count"].to_numpy().sum(where=chosen, dtype=float))
            for kind in sorted(KINDS)
            if (chosen := (ledger.rows["kind"] == kind).to_numpy()).any()
        },
        matched=matched,
        unknown_labels=unknown_labels,
        unknown_statuses=unknown_statuses(
            ledger.remaining() if table.has("status") else table, data
        ),
        idle_filters=idle_filters(table, data),
        grain=periods.grain,
    )
    first_day, sizes = ledger.rows["date"].min(), (len(purchases.buyers), len(scenario.channels))
    return ContactLog(_in_order(ledger.rows), first_day, *sizes, periods, begins, ends, account)


def _keep_to_a_calendar(
    ledger: Ledger, data: Data, purchases: PurchaseLog, as_of: pd.Timestamp
) -> tuple[Periods, pd.Timestamp, pd.Timestamp]:
    """The log's periods, and the first and last days that it covers. Strays are set aside."""
    counts, stated = ledger.rows["date"].value_counts().sort_index(), data.grain.get("contacts")
    periods = find_periods(counts, stated)
    if not stated and periods.grain != "day" and not _are_totals(ledger, periods, purchases):
        periods = find_periods(counts, "day")
    first, last, stopped_short = counts.index.min(), counts.index.max(), False
    if "contacts" not in data.complete:
        found = examine(ledger.table, counts, periods, as_of)
        periods = replace(periods, stopped=found.stopped)
        ledger.notes |= {"unobserved": found.stretches} if found.stretches else {}
        if (found.first, found.last) != (first, last):
            ledger.drop(STRAY, ~ledger.rows["date"].between(found.first, found.last))
        if len(found.stopped):
            unseen = ~periods.observes(pd.DatetimeIndex(ledger.rows["date"]))
            ledger.drop(UNOBSERVED, pd.Series(unseen, ledger.rows.index))
        first, last, stopped_short = found.first, found.last, found.stops_short
    dates = pd.DatetimeIndex(counts.index)
    dates = dates[(dates >= first) & (dates <= last)]
    # On the log's own clock, so that a gap in it does not pass for a usual lull.
    lull = longest_lull(first + pd.to_timedelta(periods.index(dates) * periods.days, "D"))
    begins, ends = periods.span(first, last)
    if begins - purchases.begins <= lull:
        begins = min(begins, purchases.begins)
    if purchases.ends - last <= lull and not stopped_short:
        ends = purchases.ends
    return periods, begins, ends


def _are_totals(ledger: Ledger, periods: Periods, purchases: PurchaseLog) -> bool:
    """Dates that share a weekday may as well be those of a mailing, unless something says not."""
    table = ledger.remaining("customer_id", "date", "channel", "count")
    sample = table.head()
    if table.has("count") and (
        periods.grain == "month" or (cells.perhaps_numbers(table, table.headers["count"]) > 1).any()
    ):
        return True
    return bool(
        purchases.periods.grain == periods.grain
        or says(table.headers["date"], "week|month|period")
        or cells.matches(sample.column("date"), WEEKS_OR_MONTHS).all()
        or sample.frame.duplicated().mean() > MOST_REPEATS_IN_A_MAILING
    )


def refuse_idle_channels(table: Table, scenario: Scenario, unclaimed: list[str]) -> None:
    """A label that no row has would leave a channel's contacts out of today's spend."""
    written = [rows[table.headers["channel"]] for rows in (table.frame, *table.excluded.values())]
    found = pd.concat([cells.as_text(pd.Series(own.unique())) for own in written])
    known, spare = set(cells.fold(found)), list(cells.fold(unclaimed))
    for name, channel in scenario.channels.items():
        labels = channel.includes or [name]
        idle = [
            own for own, key in zip(labels, cells.fold(labels), strict=True) if key not in known
        ]
        unlogged = channel.stated or channel.current_contacts is not None
        if len(idle) < len(labels) or not (channel.includes or (spare and not unlogged)):
            idle = [
                own for own in idle if difflib.get_close_matches(own.casefold(), spare, 1, 0.75)
            ]
        if idle:
            raise InputError(
                f'channels.{name}.includes: no row of {table.name} has the label "{idle[0]}". '
                f"Use some of: {listed(sorted(set(found) - {''}), 20)}."
            )


def _match(ledger: Ledger, purchases: PurchaseLog, data: Data) -> dict[str, float]:
    """Turns ids into places among the buyers, and says how many rows have a known one."""
    table, ids = ledger.table, ledger.rows.pop("customer_id").cat
    codes = ids.codes.to_numpy()
    ledger.rows["customer"] = purchases.buyers.get_indexer(ids.categories).astype(np.int32)[codes]
    unmatched = ledger.rows["customer"] < 0
    known = pd.Series(cells.among(ids.categories, purchases.everyone)[codes], unmatched.index)
    matched = float(known.mean())
    if unmatched.all() or matched < data.least_matched_share:
        problem = (
            f'is not in the purchase log, whose ids look like "{purchases.buyers[0]}", and only '
            f"{matched:.1%} of contact rows match a customer. Use the same ids in both, or pair "
            "them in data.id_map. If the rest never bought, lower data.least_matched_share."
        )
        table.refuse("customer_id", unmatched if known.all() else ~known, problem)
    ledger.drop("not a buyer", unmatched)
    return {"rows": int(known.sum()), "share": matched}


def _classify(ledger: Ledger, scenario: Scenario) -> list[str]:
    """Adds each row's count, channel and kind. Returns some labels that are in no channel."""
    data = scenario.data
    table = ledger.remaining("count", "channel", "direction", "opportunity", "status")
    ledger.rows["count"] = _counts(table, data.decimal)
    places = {name: place for place, name in enumerate(scenario.channels)}
    channels = cells.by_label(scenario.channel_of_label())
    ledger.rows["channel"] = cells.by_folded(
        table, "channel", lambda labels: labels.map(channels).map(places).fillna(-1).astype("int8")
    )
    web = cells.by_folded(table, "channel", lambda labels: labels.isin(cells.fold(data.web_labels)))
    no_channel = ledger.rows["channel"] < 0
    # A customer's visit to the website is theirs, unless the log or a channel says otherwise.
    ledger.rows["kind"] = _kinds(table, data, web & no_channel)
    ledger.rows["web"] = web & (ledger.rows["kind"] == "inbound")
    unknown = no_channel & (ledger.rows["kind"] != "inbound")
    if unknown.all():
        table.refuse("channel", unknown, "is in no channel. List it under a channel's includes.")
    ledger.drop("label in no channel", unknown)
    return sorted(cells.text(table.only(unknown), "channel").unique())[:20]


def _in_order(rows: pd.DataFrame) -> pd.DataFrame:
    """By customer and day. Empties `rows` as it goes, so that the log is never held twice."""
    key = day_numbers(rows.pop("date"))
    key -= key.min()
    rows["day"] = key.astype(np.min_scalar_type(key.max()))
    key += rows["customer"].to_numpy() * np.int64(DAY_NUMBERS)
    order = key.argsort()
    del key
    return pd.DataFrame(
        {name: rows.pop(name).array.take(order) for name in list(rows.columns)}, copy=False
    )


def _counts(table: Table, decimal: str | None) -> cells.Column:
    if not table.has("count"):
        return pd.Series(1, table.frame.index, "uint8")
    counts = cells.numbers(table, "count", decimal)
    bad = (counts < 0) | (counts % 1 != 0)
    if bad.any():
        table.refuse("count", bad, "is not a count. Write a whole number, 0 or more.")
    return counts


def _kinds(table: Table, data: Data, presumed_inbound: cells.Column) -> cells.Column:
    kinds = np.full(len(table.frame), ORDINARY)
    if table.has("opportunity"):
        kinds[cells.by_folded(table, "opportunity", lambda labels: ~labels.isin(cells.NO))] = DEAL
    kinds[presumed_inbound] = INBOUND
    if table.has("direction"):
        meanings = DIRECTIONS | cells.by_label(data.directions)
        direction = cells.by_folded(
            table, "direction", lambda labels: labels.map(meanings).astype("category")
        )
        if direction.isna().any():
            problem = "is not a direction. Give it as outbound or inbound under [data.directions]."
            table.refuse("direction", direction.isna(), problem)
        kinds[presumed_inbound & (direction != "unsaid")] = ORDINARY
        kinds[direction == "inbound"] = INBOUND
    return pd.Series(pd.Categorical.from_codes(kinds, pd.Index(KINDS)), table.frame.index)
