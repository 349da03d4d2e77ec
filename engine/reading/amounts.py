"""What each line of the purchase log is worth: credit notes negative, and each order once."""

from dataclasses import replace

import numpy as np
import pandas as pd

from outlay.reading import cells
from outlay.reading.filters import marked
from outlay.reading.headers import ORDER_TOTALS, plain
from outlay.reading.ledger import Ledger
from outlay.reading.records import NOT_RECORDS
from outlay.reading.repeats import (
    MOST_IDENTICAL_SHARE,
    REPEATED,
    drop_repeats,
    settle_repeats,
    twins,
)
from outlay.reading.table import Column, Mask, Table
from outlay.scenarios.data import Data

CREDIT_NOTE = r"credit.?(note|memo)|refund|(sales.?)?return|gutschrift|avoir"
# A refunded order may be marked on its own row, or reversed in a second one.
REFUNDED = r"credit(ed)?|cn|cm|refunded|returned|reversed|reversal|charge.?back|storno"
PERHAPS_CREDIT = {
    "document_type": REFUNDED,
    "status": REFUNDED,
    "order_id": r"(c|cn|cm|cr|ret|rma)[-/_ ]?\d.*",
    "quantity": r"[-(].*|.*\d-",
}
FEWEST_TELLING_ORDERS = 5
SAMPLE_ROWS = 500_000


def enter_amounts(ledger: Ledger, data: Data, needs_quantity: bool) -> None:
    """Adds `amount` to the ledger's rows, and `quantity` if it is needed."""
    table = ledger.table
    priced = table.has("unit_price") and table.has("quantity") and not table.has("amount")
    amount = read_figures(table, "unit_price" if priced else "amount")
    if needs_quantity or priced:
        quantity = read_figures(table, "quantity")
        ledger.rows["quantity"] = quantity
        amount = amount * quantity if priced else amount
    discounts = [header for header in table.frame.columns if "discount" in plain(header)]
    if priced and discounts:
        ledger.notes["unused_discounts"] = discounts
    positive = amount.iloc[: len(ledger.rows)] > 0
    credit = _credit_notes(table, data, positive)
    if (turned := credit & positive).any():
        amount.loc[turned.index[turned]] *= -1
        total = float(amount.loc[turned.index[turned]].sum())
        ledger.notes["credit_notes_made_negative"] = {"rows": int(turned.sum()), "amount": total}
    if "quantity" in ledger.rows:
        ledger.rows["quantity"] = ledger.rows["quantity"].mask(
            credit, -ledger.rows["quantity"].abs()
        )
    ledger.enter_money(amount)
    _count_each_order_once(ledger, data, priced)


def read_figures(table: Table, column: str, spared: bool = False) -> Column:
    """Followed by those of the records that the table set aside, which may be unreadable."""
    aside = [rows for reason, rows in table.excluded.items() if reason not in NOT_RECORDS]
    values = pd.concat([table.column(column), *(rows[table.headers[column]] for rows in aside)])
    whole = replace(table, frame=values.to_frame())
    aside_rows = pd.Series(np.arange(len(values)) >= len(table.frame), values.index)
    return cells.numbers(whole, column, None, aside_rows | spared)


def _credit_notes(table: Table, data: Data, positive: Mask) -> Mask:
    stated = marked(table, data.credit_notes, "data.credit_notes")
    credit = table.rows_where(False)
    for rows in stated.values():
        credit |= rows
    for column in filter(table.has, ("document_type", "status")):
        if (own := stated.get(table.headers[column])) is None or own.any():
            credit |= cells.matches(table.column(column), CREDIT_NOTE)
    for column in filter(table.has, PERHAPS_CREDIT):
        if table.headers[column] in stated:
            continue
        doubtful = cells.matches(table.column(column), PERHAPS_CREDIT[column])
        counted_as_sales = doubtful & positive & ~credit
        if doubtful.mean() < 0.5 and counted_as_sales.sum() > doubtful.sum() / 2:
            problem = (
                "may mark a refund, but its amount is positive. List the column's labels for "
                'refunds under [data.credit_notes] (as in ["CN*"] or ["-*"]; [] for none), or '
                "those for orders that were undone under [data.exclude.transactions]."
            )
            table.refuse(column, counted_as_sales, problem)
    return credit


def _count_each_order_once(ledger: Ledger, data: Data, priced: bool) -> None:
    repeats, table = drop_repeats(ledger, data), ledger.table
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
    orders = amounts.groupby(order, sort=False).agg(["count", "min", "max"])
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


def _spread_totals(ledger: Ledger) -> None:
    """Over an order's lines, by their quantities and prices if given, and otherwise evenly."""
    table = ledger.remaining("amount", "order_id", "quantity", "unit_price")
    amount, order = ledger.rows["amount"], _orders(ledger.rows, table)
    varies = amount != amount.groupby(order).transform("first")
    if table.has("order_id") and (varies := varies & (cells.text(table, "order_id") != "")).any():
        problem = 'differs within its order. Correct it, or set data.amount_per = "line".'
        table.refuse("amount", varies, problem)
    keys, weight = [order, amount], pd.Series(1.0, index=amount.index)
    if table.has("quantity") and table.has("unit_price"):
        spared = table.rows_where(True)
        worth = cells.numbers(table, "quantity", None, spared) * cells.numbers(
            table, "unit_price", None, spared
        )
        worth = worth.abs().fillna(0)
        weight = worth.where(worth.groupby(keys).transform("sum") > 0, 1.0)
    elif ledger.table.has("category"):
        ledger.notes["totals_split_evenly"] = True
    shares = amount * weight / weight.groupby(keys).transform("sum")
    if len(amount) > amount.groupby(keys).ngroups:
        repeated = float((amount - shares).sum())
        ledger.set_aside["order totals repeated on each line"] = {"rows": 0, "amount": repeated}
    ledger.rows["amount"] = shares
