"""The purchase log, as one purchase a customer and period, with returns netted."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from outlay.errors import InputError
from outlay.estimators.arrays import starts_from
from outlay.estimators.purchases.history import Purchases
from outlay.reading import cells
from outlay.reading.ledger import Ledger
from outlay.reading.milestones import Milestones, find_milestones
from outlay.reading.periods import DAY, Periods, find_periods, longest_lull
from outlay.reading.tables import Table
from outlay.scenarios.data import Data

LONGEST_LOG_YEARS = 40
FEWEST_REPEAT_PURCHASES = 10


@dataclass(frozen=True)
class PurchaseLog:
    everyone: pd.Index  # sorted; includes those with only returns, or only rows before the window
    buyers: pd.Index
    rows: pd.DataFrame  # customer (a place in `buyers`), date, amount and quantity, if given
    lines: pd.DataFrame  # as read, before merging and netting: customer_id, date and amount
    booked: pd.DataFrame  # by date: every row's `amount`, and the part that is `anonymous`
    periods: Periods
    begins: pd.Timestamp
    ends: pd.Timestamp
    window_opens: pd.Timestamp | None
    milestones: Milestones
    account: dict[str, Any]

    def purchases(self, measure: str) -> Purchases:
        """With `measure`, "amount" or "quantity", as the size of each."""
        if not (self.rows[measure] > 0).any():
            raise InputError(
                f"{self.account['file']}: no {measure} is above zero. Check that column."
            )
        return Purchases(
            starts_from(np.bincount(self.rows["customer"])),
            self.periods.index(pd.DatetimeIndex(self.rows["date"])),
            self.rows[measure].to_numpy(dtype=float, copy=True),
            self.periods.of(self.ends) + 1,
            self.periods.days,
        )


def read_transactions(table: Table, data: Data, needs_quantity: bool) -> PurchaseLog:
    ledger = Ledger(table)
    ledger.rows["date"] = cells.dates(table, "date", data.date_format)
    priced = table.has("unit_price") and table.has("quantity") and not table.has("amount")
    if needs_quantity or priced:
        ledger.rows["quantity"] = cells.numbers(table, "quantity", data.decimal)
    amount = cells.numbers(table, "unit_price" if priced else "amount", data.decimal)
    ledger.rows["amount"] = amount * ledger.rows["quantity"] if priced else amount
    read = float(ledger.rows["amount"].sum())
    if table.frame.empty:
        raise InputError(f"{table.name}: there are no rows under the header. Export it again.")

    latest = ledger.rows["date"].max()
    anonymous = ledger.rows["amount"].where(ledger.rows["customer_id"] == "", 0.0)
    booked = ledger.rows.assign(anonymous=anonymous).groupby("date")[["amount", "anonymous"]].sum()
    as_of = pd.Timestamp(data.as_of) if data.as_of else None
    if as_of:
        ledger.drop("after as_of", ledger.rows["date"] > as_of)
    ledger.drop("no customer", ledger.rows["customer_id"] == "")
    everyone = pd.Index(ledger.rows["customer_id"].unique(), name="customer_id").sort_values()
    window_opens = None
    if data.window_months:
        window_opens = (as_of or latest) + DAY - pd.DateOffset(months=data.window_months)
        ledger.drop("before the window", ledger.rows["date"] < window_opens)
    first_purchase = (
        ledger.rows["date"]
        .where(ledger.rows["amount"] >= 0)
        .groupby(ledger.rows["customer_id"])
        .transform("min")
    )
    if data.returns == "ignore":
        ledger.drop("returns, ignored", ledger.rows["amount"] < 0)
    else:
        ledger.drop("returns before any purchase", ~(ledger.rows["date"] >= first_purchase))

    rows, excess = _merge_and_net(ledger.rows)
    buyers = pd.Index(rows["customer_id"].unique(), name="customer_id")
    if len(rows) - len(buyers) < FEWEST_REPEAT_PURCHASES:
        raise InputError(
            f"{table.name}: {len(rows) - len(buyers)} repeat purchases"
            f"{f' up to {data.as_of}' if as_of else ''}, and it takes {FEWEST_REPEAT_PURCHASES} "
            "to learn how often customers return. Give a longer log."
        )
    _refuse_stray_dates(ledger)
    _refuse_stray_amount(ledger, rows)
    dates = pd.DatetimeIndex(rows["date"])
    periods = find_periods(dates)
    if as_of and as_of - latest > longest_lull(dates):
        raise InputError(
            f"{table.name}: the log ends on {latest:%Y-%m-%d}, long before data.as_of "
            f"({data.as_of}), so everyone would seem to have left. Remove as_of, or give the "
            "later rows."
        )
    begins, ends = periods.span(dates.min(), as_of or dates.max())
    mid_month = periods.grain == "month" and as_of and not as_of.is_month_end
    if as_of and mid_month and as_of.day < dates.max().day:
        ends = as_of - pd.offsets.MonthEnd(1)  # this month's total is dated after as_of

    returned = ledger.rows[ledger.rows["amount"] < 0]
    if excess:
        ledger.set_aside["returns beyond what was bought"] = {"rows": 0, "amount": excess}
    account = ledger.account(
        amount=read,
        used=Ledger.tally(rows),
        merged={"rows": len(ledger.rows) - len(returned) - len(rows)},
        netted={"rows": len(returned), "amount": float(returned["amount"].sum()) - excess},
        customers=len(everyone),
        grain=periods.grain,
    )
    rows["customer"] = buyers.get_indexer(pd.Index(rows.pop("customer_id")))
    milestones = find_milestones(ledger, buyers, data)
    return PurchaseLog(
        everyone,
        buyers,
        rows,
        ledger.rows,
        booked,
        periods,
        begins,
        ends,
        window_opens,
        milestones,
        account,
    )


def _merge_and_net(rows: pd.DataFrame) -> tuple[pd.DataFrame, float]:
    """A row for each day with a purchase, and the (negative) returns that none could absorb."""
    measures = [name for name in ("amount", "quantity") if name in rows]
    # Sorting on the values too makes the sums the same whatever order the rows came in.
    rows = rows.sort_values(["customer_id", "date", *measures]).assign(bought=rows["amount"] >= 0)
    days = rows.groupby(["customer_id", "date"], as_index=False, sort=False).sum()
    excess = 0.0
    for measure in measures:
        affected = days[days["customer_id"].isin(days.loc[days[measure] < 0, "customer_id"])]
        customer = affected["customer_id"]
        # A return cancels the latest purchases first, so what is left of everything bought so
        # far is the lowest that the running total falls to from then on.
        kept = affected[measure].groupby(customer).cumsum()[::-1].groupby(customer).cummin()[::-1]
        lowest = kept.groupby(customer).transform("first").clip(upper=0)
        left = kept - kept.groupby(customer).shift().fillna(lowest)
        days.loc[affected.index, measure] = left.where(left > 1e-9 * affected[measure].abs(), 0.0)
        if measure == "amount":
            excess = float(lowest.groupby(customer).first().sum())
    return days[days.pop("bought") > 0].reset_index(drop=True), excess


def _refuse_stray_amount(ledger: Ledger, purchases: pd.DataFrame) -> None:
    if cells.has_stray_amount(purchases["amount"]):
        purchase = purchases.iloc[purchases["amount"].argmax()]
        keys = ["customer_id", "date"]
        amounts = ledger.rows["amount"][(ledger.rows[keys] == purchase[keys]).all(axis=1)]
        column = "amount" if ledger.table.has("amount") else "unit_price"
        problem = (
            "makes one purchase worth more than all the others together. Correct or remove it."
        )
        ledger.table.refuse(column, amounts == amounts.max(), problem)


def _refuse_stray_dates(ledger: Ledger) -> None:
    """One mistyped year would otherwise add years of silence to every customer."""
    dates = ledger.rows["date"]
    low, high = dates.quantile([0.03, 0.97], interpolation="nearest")
    usual = pd.DatetimeIndex(dates[dates.between(low, high)])
    lull = max(longest_lull(usual), 180 * DAY)
    distinct = dates.drop_duplicates().sort_values()
    run = (distinct.diff() > lull).cumsum()
    main = distinct[run == run[distinct == low].iloc[0]]
    stray = dates > main.max()
    if stray.any():
        problem = f"is long after the other dates, which end on {main.max():%Y-%m-%d}."
        ledger.table.refuse("date", stray, f"{problem} Correct it, or set data.as_of.")
    stray = dates < dates.max() - LONGEST_LOG_YEARS * 366 * DAY
    if stray.any():
        problem = f"is over {LONGEST_LOG_YEARS} years before the last date. Correct or remove it."
        ledger.table.refuse("date", stray, problem)
