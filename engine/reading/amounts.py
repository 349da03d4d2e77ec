"""What each line of the purchase log is worth: credit notes negative, and each order once."""

from dataclasses import replace

import numpy as np
import pandas as pd

from outlay.reading import cells
from outlay.reading.choices import UnsettledError
from outlay.reading.currencies import currency_choices
from outlay.reading.deductions import deducted, deduction_choices
from outlay.reading.headers import ORDER_TOTALS, plain
from outlay.reading.identities import spelling_choices
from outlay.reading.layouts import later_lines
from outlay.reading.ledger import Ledger
from outlay.reading.records import NOT_RECORDS
from outlay.reading.repeats import (
    MOST_IDENTICAL_SHARE,
    REPEATED,
    drop_repeats,
    settle_repeats,
    twins,
)
from outlay.reading.sales import credit_notes, label_choices, sign_choices
from outlay.reading.table import Column, Mask, Table
from outlay.scenarios.data import Data

FEWEST_TELLING_ORDERS = 5
SAMPLE_ROWS = 500_000


def enter_amounts(ledger: Ledger, data: Data, needs_quantity: bool) -> None:
    """Adds `amount` to the ledger's rows, and `quantity` if it is needed."""
    table, rows = ledger.table, ledger.rows
    priced = table.has("unit_price") and table.has("quantity") and not table.has("amount")
    later = table.rows_where(False) if priced else _lines_without_their_total(table, data)
    every = read_figures(table, "unit_price" if priced else "amount", later)
    if needs_quantity or priced:
        rows["quantity"] = quantity = read_figures(table, "quantity")
        every = every * quantity if priced else every
    gross = every.iloc[: len(rows)].fillna(0)
    credit, choices = credit_notes(table, data, gross)
    if (turned := credit & (gross > 0)).any():
        gross = gross.mask(turned, -gross)
        total = float(gross[turned].sum())
        ledger.notes["credit_notes_made_negative"] = {"rows": int(turned.sum()), "amount": total}
    if "quantity" in rows:
        rows["quantity"] = rows["quantity"].mask(credit, -rows["quantity"].abs())
    every.iloc[: len(rows)] = gross.to_numpy()
    ledger.enter_money(every)
    choices += sign_choices(table, data, rows, credit)
    rows["amount"] = amount = deducted(table, data, gross)
    if off := float((gross - amount).sum()):
        ledger.set_aside["deductions"] = {"rows": 0, "amount": off}
    labels, ledger.notes["unknown_statuses"] = label_choices(table, data, amount, credit)
    deductions, ledger.notes["unused_deductions"] = deduction_choices(table, data, amount)
    currencies, spellings = currency_choices(table, data, amount), spelling_choices(ledger, data)
    if choices := [*currencies, *choices, *labels, *deductions, *spellings]:
        raise UnsettledError(choices)
    _count_each_order_once(ledger, data, priced, later)


def _lines_without_their_total(table: Table, data: Data) -> Mask:
    """Where nearly every order has its total on its first line alone, its other lines."""
    empty = cells.blank(table.column("amount"))
    if not empty.any():
        return empty
    later = later_lines(table, data)
    if later.sum() and empty[later].mean() > 0.9:
        return later & empty
    ids = table.column("customer_id")
    if not table.has("order_id") and (ids == ids.shift())[empty].mean() > 0.9 and empty.sum() > 1:
        problem = (
            "follows a row of the same customer. If an order's total is on its first line alone, "
            'set data.amount_per = "order". Otherwise fill in the amount.'
        )
        table.refuse("amount", empty, problem)
    return table.rows_where(False)


def read_figures(table: Table, column: str, spared: "Mask | bool" = False) -> Column:
    """Followed by those of the records that the table set aside, which may be unreadable."""
    aside = [rows for reason, rows in table.excluded.items() if reason not in NOT_RECORDS]
    values = pd.concat([table.column(column), *(rows[table.headers[column]] for rows in aside)])
    whole = replace(table, frame=values.to_frame())
    aside_rows = pd.Series(np.arange(len(values)) >= len(table.frame), values.index)
    if not isinstance(spared, bool):
        spared = spared.reindex(values.index, fill_value=False)
    return cells.numbers(whole, column, None, aside_rows | spared)


def _count_each_order_once(ledger: Ledger, data: Data, priced: bool, later: Mask) -> None:
    """`later` marks the lines whose order has its total on an earlier one."""
    repeats, table = drop_repeats(ledger, data), ledger.table
    if later.any():
        later = later[ledger.rows.index]
        order = (~later).cumsum()
        totals = ledger.rows["amount"].groupby(order).transform("sum")
        ledger.rows["amount"] = totals * _shares(ledger, [order])
        settle_repeats(ledger, repeats & ~later)
        return
    per = "line" if priced else data.amount_per
    if per is None and plain(table.headers["amount"]) in ORDER_TOTALS.split():
        per = "order" if table.has("order_id") else None
    if per == "order":
        _spread_totals(ledger)
        return
    if per is None:
        # How a log is laid out shows in the orders of some of its customers.
        step = len(ledger.rows) // SAMPLE_ROWS + 1
        chosen = ledger.rows["customer_id"].cat.codes % step == step - 1
        if data.duplicates.get(table.role) == "keep":  # then twins say nothing of totals
            chosen &= ~chosen.index.isin(twins(ledger).index)
        sample = ledger.rows[chosen]
        sample = sample.assign(order=_orders(sample, ledger.remaining("order_id").only(chosen)))
        orders, again = sample["order"].nunique(), repeats[chosen]
        # In a log of whole orders, a number that comes twice is one order.
        if table.has("order_id") and (~again).sum() <= 1.01 * orders and again.sum() < orders / 2:
            numbered = ~cells.matches(ledger.remaining("order_id").column("order_id"), "")
            ledger.drop(REPEATED, repeats & numbered)
            sample = sample[~again]
        _refuse_repeated_totals(table, sample)
    settle_repeats(ledger, repeats, 1 if data.amount_per else MOST_IDENTICAL_SHARE)


def _orders(rows: pd.DataFrame, table: Table) -> Column:
    """A number for each order or, where they have none, for each customer's day."""
    keys = [rows["customer_id"], rows["date"], rows["amount"] < 0]
    keys += [table.column("order_id")] if table.has("order_id") else []
    return rows["amount"].groupby(keys, dropna=False, sort=False).ngroup()


def _refuse_repeated_totals(table: Table, rows: pd.DataFrame) -> None:
    amounts, order = rows["amount"].where(rows["customer_id"] != ""), rows["order"]
    orders = amounts.groupby(order, sort=False).agg(["count", "min", "max", "sum"])
    several = orders[(orders["count"] > 1) & (orders["max"] > 0)]
    level = several[several["min"] == several["max"]]
    # At a single price, lines agree by themselves. Without order numbers, a few may be twins.
    telling = level["max"].nunique() >= FEWEST_TELLING_ORDERS and (
        table.has("order_id") or len(level) > MOST_IDENTICAL_SHARE * len(orders)
    )
    if telling and len(level) > 0.9 * len(several):
        problem = (
            'is the same on every line of its order. Set data.amount_per to "order" if it is the '
            'order\'s total, or to "line" if each line counts; or, if the rows were exported '
            'twice, set data.duplicates.transactions to "drop".'
        )
        table.refuse("amount", order.isin(level.index), problem)
    long = several[several["count"] > 2]
    doubled = long[(2 * long["max"] - long["sum"]).abs() < 0.02 * long["count"]]
    if doubled["max"].nunique() >= FEWEST_TELLING_ORDERS and len(doubled) > 0.8 * len(long):
        problem = (
            "is the sum of its order's other rows, so the order would count twice. Leave such rows "
            'out under [data.exclude.transactions], or set data.amount_per = "line" if all count.'
        )
        table.refuse("amount", amounts == order.map(doubled["max"]), problem)


def _spread_totals(ledger: Ledger) -> None:
    table = ledger.remaining("amount", "order_id")
    amount, order = ledger.rows["amount"], _orders(ledger.rows, table)
    varies = amount != amount.groupby(order).transform("first")
    if table.has("order_id") and (varies := varies & (cells.text(table, "order_id") != "")).any():
        problem = 'differs within its order. Correct it, or set data.amount_per = "line".'
        table.refuse("amount", varies, problem)
    ledger.rows["amount"] = amount * _shares(ledger, [order, amount])
    if len(amount) > amount.groupby([order, amount]).ngroups:
        repeated = float((amount - ledger.rows["amount"]).sum())
        ledger.set_aside["order totals repeated on each line"] = {"rows": 0, "amount": repeated}


def _shares(ledger: Ledger, order: list[Column]) -> Column:
    """Each line's share of its order: by quantity and price if given, and otherwise even."""
    table, weight = ledger.remaining("quantity", "unit_price"), pd.Series(1.0, ledger.rows.index)
    if table.has("quantity") and table.has("unit_price"):
        quantity, price = (cells.perhaps_numbers(table, own) for own in table.headers.values())
        worth = (quantity * price).abs().fillna(0)
        weight = worth.where(worth.groupby(order).transform("sum") > 0, 1.0)
    elif ledger.table.has("category"):
        ledger.notes["totals_split_evenly"] = True
    return weight / weight.groupby(order).transform("sum")
