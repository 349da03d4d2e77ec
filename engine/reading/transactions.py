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
from outlay.reading.filters import doubtful_labels
from outlay.reading.ledger import Ledger
from outlay.reading.milestones import Milestones, find_milestones
from outlay.reading.netting import merge_and_net
from outlay.reading.periods import DAY, Periods, find_periods, longest_lull
from outlay.reading.tables import Table
from outlay.scenarios.data import Data

LONGEST_LOG_YEARS = 40
FEWEST_REPEAT_PURCHASES = 10
PLACEHOLDER = r"n/?a|nan|null|none|unknown|anonymous|guest|cash|walk.?in|\(blank\)|-1?|0+(\.0)?"

Calendar = tuple[Periods, pd.Timestamp, pd.Timestamp]  # with its first and last days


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
            self.periods.of(self.ends) + 1,
            self.periods.days,
        )


def read_transactions(
    table: Table, data: Data, needs_quantity: bool, fitted: PurchaseLog | None = None
) -> PurchaseLog:
    """With a `fitted` log, these rows are put on its calendar, and may be few."""
    ledger = Ledger(table, packed=True)
    ledger.rows["date"] = cells.dates(table, "date", data.date_format)
    if table.frame.empty:
        raise InputError(f"{table.name}: there are no rows under the header. Export it again.")
    enter_amounts(ledger, data, needs_quantity)
    # Numbers in the ids' order sort and group far faster than the ids.
    packed = ledger.rows.pop("customer_id").cat
    ids, ledger.rows["customer"] = pd.Index(packed.categories, name="customer_id"), packed.codes
    nobody = ids.isin(["", *_anonymous_ids(ledger, ids, data)])
    unnamed = nobody[ledger.rows["customer"]]

    latest = ledger.rows["date"].max()
    amounts = ledger.rows[["amount"]].assign(anonymous=ledger.rows["amount"].where(unnamed, 0.0))
    booked = amounts.groupby(ledger.rows["date"]).sum()
    as_of = pd.Timestamp(data.as_of) if data.as_of else None
    if as_of:
        ledger.drop("after as_of", ledger.rows["date"] > as_of)
    ledger.drop("no customer", pd.Series(nobody[ledger.rows["customer"]], ledger.rows.index))
    everyone = ids[np.bincount(ledger.rows["customer"], minlength=len(ids)) > 0]
    window_opens = None
    if data.window_months:
        window_opens = (as_of or latest) + DAY - pd.DateOffset(months=data.window_months)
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
    if fitted:
        periods, begins, ends = _on_calendar_of(fitted, table, rows, as_of)
    else:
        periods, begins, ends = _own_calendar(ledger, rows, as_of, latest)

    returned = ledger.rows[ledger.rows["amount"] < 0]
    if excess:
        ledger.set_aside["returns beyond what was bought"] = {"rows": 0, "amount": excess}
    account = ledger.account(
        used=Ledger.tally(rows),
        merged={"rows": len(ledger.rows) - len(returned) - len(rows)},
        netted={"rows": len(returned), "amount": float(returned["amount"].sum()) - excess},
        zero_amounts=int((ledger.rows["amount"] == 0).sum()),
        **doubtful_labels(table, data),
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


def _own_calendar(
    ledger: Ledger, rows: pd.DataFrame, as_of: pd.Timestamp | None, latest: pd.Timestamp
) -> Calendar:
    """Refuses a log that could not be fitted."""
    table, repeats = ledger.table, int(rows["customer"].duplicated().sum())
    if repeats < FEWEST_REPEAT_PURCHASES:
        raise InputError(
            f"{table.name}: {repeats} repeat purchases"
            f"{f' up to {as_of:%Y-%m-%d}' if as_of else ''}, and it takes "
            f"{FEWEST_REPEAT_PURCHASES} to learn how often customers return. Give a longer log."
            + (f" Rows were set aside: {'; '.join(ledger.set_aside)}." if ledger.set_aside else "")
        )
    _refuse_stray_dates(ledger)
    _refuse_stray_amount(ledger, rows)
    dates = pd.DatetimeIndex(rows["date"])
    periods = find_periods(dates)
    if as_of and as_of - latest > longest_lull(dates):
        raise InputError(
            f"{table.name}: the log ends on {latest:%Y-%m-%d}, long before data.as_of "
            f"({as_of:%Y-%m-%d}), so everyone would seem to have left. Remove as_of, or give "
            "the later rows."
        )
    begins, ends = periods.span(dates.min(), as_of or dates.max())
    mid_month = periods.grain == "month" and as_of and not as_of.is_month_end
    if as_of and mid_month and as_of.day < dates.max().day:
        ends = as_of - pd.offsets.MonthEnd(1)  # this month's total is dated after as_of
    return periods, begins, ends


def _on_calendar_of(
    fitted: PurchaseLog, table: Table, rows: pd.DataFrame, as_of: pd.Timestamp | None
) -> Calendar:
    periods, dates = fitted.periods, pd.DatetimeIndex(rows["date"])
    if rows.empty:
        raise InputError(f"{table.name}: it has no purchase from {fitted.begins:%Y-%m-%d} on.")
    if rows[["customer"]].assign(period=periods.index(dates)).duplicated().any():
        raise InputError(
            f"{table.name}: the fit is of one total a {periods.grain}. Add these rows up likewise."
        )
    return periods, *periods.span(fitted.begins, as_of or max(fitted.ends, dates.max()))


def _anonymous_ids(ledger: Ledger, ids: pd.Index, data: Data) -> list[str]:
    """An id such as NULL or guest is no customer if it has far more rows than any who is."""
    if data.anonymous_ids is not None:
        return [label.strip() for label in data.anonymous_ids]
    sizes = pd.Series(np.bincount(ledger.rows["customer"], minlength=len(ids)), ids)
    sizes = sizes[(sizes > 0) & (ids != "")]
    doubtful = cells.matches(sizes.index.to_series(), PLACEHOLDER)
    most = sizes[~doubtful].max()
    shared = doubtful & (sizes > 2 * most)
    doubtful &= (sizes.index != "0") | (sizes > most)  # ids may simply count from zero
    for note, chosen in (("anonymous_ids", shared), ("doubtful_ids", doubtful & ~shared)):
        if chosen.any():
            ledger.notes[note] = sizes.index[chosen].tolist()
    return list(sizes.index[shared])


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
