"""The purchase log, as one purchase a customer and period, with returns netted."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from outlay.errors import InputError
from outlay.estimators.arrays import starts_from
from outlay.estimators.purchases.history import Purchases
from outlay.reading import cells
from outlay.reading.amounts import enter_amounts
from outlay.reading.filters import idle_filters
from outlay.reading.identities import anonymous_ids, refuse_changeover
from outlay.reading.ledger import Ledger
from outlay.reading.milestones import Milestones, find_milestones
from outlay.reading.netting import merge_and_net
from outlay.reading.periods import (
    DAY,
    Periods,
)
from outlay.reading.purchase_calendar import Calendar, keep_to_a_calendar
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
    booked: pd.DataFrame  # by date: the `amount` of all rows that count, and its `anonymous` part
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
            self.periods.through(self.ends),
            self.periods.days,
        )


def read_transactions(
    table: Table, data: Data, needs_quantity: bool, fitted: PurchaseLog | None = None
) -> PurchaseLog:
    """With a `fitted` log, these rows are put on its calendar, and may be few."""
    ledger = Ledger(table, packed=True)
    ledger.rows["date"] = cells.dates(table, "date", data.date_format)
    table.refuse_if_empty()
    enter_amounts(ledger, data, needs_quantity)
    # Numbers in the ids' order sort and group far faster than the ids.
    packed = ledger.rows.pop("customer_id").cat
    ids, ledger.rows["customer"] = pd.Index(packed.categories, name="customer_id"), packed.codes
    nobody = ids.isin(["", *anonymous_ids(ledger, ids, data)])
    unnamed = nobody[ledger.rows["customer"]]

    amounts = ledger.rows[["amount"]].assign(anonymous=ledger.rows["amount"].where(unnamed, 0.0))
    booked = amounts.groupby(ledger.rows["date"]).sum()
    as_of = pd.Timestamp(data.as_of) if data.as_of else None
    if as_of:
        ledger.drop("after as_of", ledger.rows["date"] > as_of)
    ledger.drop("no customer", pd.Series(nobody[ledger.rows["customer"]], ledger.rows.index))
    if not (ledger.rows["amount"] >= 0).any():
        _refuse_unfit(ledger, ledger.rows.iloc[:0], as_of, fitted)
    earlier = Calendar(fitted.periods, fitted.ends) if fitted else None
    periods, ends = keep_to_a_calendar(ledger, data, booked.index.max(), earlier)
    everyone = ids[np.bincount(ledger.rows["customer"], minlength=len(ids)) > 0]
    window_opens = None
    if data.window_months:
        window_opens = (as_of or ends) + DAY - pd.DateOffset(months=data.window_months)
        ledger.drop("before the window", ledger.rows["date"] < window_opens)
    if fitted:
        ledger.drop("before the fit's log", ledger.rows["date"] < fitted.begins)
    if data.returns == "ignore":
        ledger.drop("returns, ignored", ledger.rows["amount"] < 0)
    else:
        ledger.drop("returns before any purchase", _before_any_purchase(ledger.rows))

    buys = np.bincount(ledger.rows["customer"], minlength=len(ids)) > 0
    buyers = ids[buys]
    ledger.rows["customer"] = (buys.cumsum() - 1)[ledger.rows["customer"]]
    rows, excess = merge_and_net(ledger.rows)
    _refuse_unfit(ledger, rows, as_of, fitted)
    if not fitted and data.ids != "exact":
        refuse_changeover(table.name, rows)
    periods = periods if fitted else periods.starting(rows["date"].min())
    begins = fitted.begins if fitted else periods.span(periods.origin, ends)[0]

    returned = ledger.rows[ledger.rows["amount"] < 0]
    if excess:
        ledger.set_aside["returns beyond what was bought"] = {"rows": 0, "amount": excess}
    account = ledger.account(
        used=Ledger.tally(rows),
        merged={"rows": len(ledger.rows) - len(returned) - len(rows)},
        netted={"rows": len(returned), "amount": float(returned["amount"].sum()) - excess},
        zero_amounts=int((ledger.rows["amount"] == 0).sum()),
        idle_filters=idle_filters(table, data),
        customers=len(everyone),
        grain=periods.grain,
    )
    milestones = find_milestones(ledger, data)
    return PurchaseLog(
        everyone,
        buyers,
        rows[[*rows.columns.drop("customer"), "customer"]],
        ledger.rows.assign(customer_id=pd.Categorical.from_codes(ledger.rows["customer"], buyers)),
        booked,
        periods,
        begins,
        ends,
        window_opens,
        milestones,
        account,
    )


def _refuse_unfit(
    ledger: Ledger, purchases: pd.DataFrame, as_of: pd.Timestamp | None, fitted: PurchaseLog | None
) -> None:
    if fitted:
        _refuse_unlike_the_fit(fitted, ledger.table, purchases)
        return
    table, repeats = ledger.table, int(purchases["customer"].duplicated().sum())
    if repeats < FEWEST_REPEAT_PURCHASES:
        aside = f" Rows were set aside: {'; '.join(ledger.set_aside)}." * bool(ledger.set_aside)
        if ledger.set_aside.get("no customer", {"rows": 0})["rows"] > len(purchases):
            aside += (
                " If an empty cell means the customer above, set data.fill_down to "
                f'["{table.headers["customer_id"]}"].'
            )
        raise InputError(
            f"{table.name}: {repeats} repeat purchases"
            f"{f' up to {as_of:%Y-%m-%d}' if as_of else ''}, and it takes "
            f"{FEWEST_REPEAT_PURCHASES} to learn how often customers return. Give a longer log, "
            f"or check data.columns.transactions.customer_id.{aside}"
        )
    dates = ledger.rows["date"]
    if (stray := dates < dates.max() - LONGEST_LOG_YEARS * 366 * DAY).any():
        problem = f"is over {LONGEST_LOG_YEARS} years before the last date. Correct or remove it."
        table.refuse("date", stray, problem)
    _refuse_stray_amount(ledger, purchases)


def _refuse_unlike_the_fit(fitted: PurchaseLog, table: Table, rows: pd.DataFrame) -> None:
    periods, dates = fitted.periods, pd.DatetimeIndex(rows["date"])
    if rows.empty:
        raise InputError(f"{table.name}: it has no purchase from {fitted.begins:%Y-%m-%d} on.")
    if rows[["customer"]].assign(period=periods.counted(dates)).duplicated().any():
        raise InputError(
            f"{table.name}: the fit is of one total a {periods.grain}. Add these rows up likewise."
        )


def _before_any_purchase(rows: pd.DataFrame) -> "pd.Series[bool]":
    first = rows["date"].where(rows["amount"] >= 0).groupby(rows["customer"]).transform("min")
    return ~(rows["date"] >= first)


def _refuse_stray_amount(ledger: Ledger, purchases: pd.DataFrame) -> None:
    if cells.has_stray_amount(purchases["amount"]):
        purchase = purchases.iloc[purchases["amount"].argmax()]
        keys = ["customer", "date"]
        amounts = ledger.rows["amount"][(ledger.rows[keys] == purchase[keys]).all(axis=1)]
        column = "amount" if ledger.table.has("amount") else "unit_price"
        problem = (
            "makes one purchase worth more than all the others together. Correct it, or leave it "
            "out under [data.exclude.transactions]."
        )
        ledger.table.refuse(column, amounts == amounts.max(), problem)
