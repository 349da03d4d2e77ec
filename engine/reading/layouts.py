"""Logs that say a thing only once: in a heading, on an order's first line, or in another file."""

from dataclasses import replace

import numpy as np
import pandas as pd

from outlay.errors import InputError
from outlay.reading import cells
from outlay.reading.choices import MATERIAL_SHARE, is_material
from outlay.reading.headers import Wanted, plain
from outlay.reading.ids import bare_keys
from outlay.reading.records import SUMMARY, filled, labelled_as_totals, undated
from outlay.reading.table import Column, Mask, Table
from outlay.scenarios.data import Data

HEADING = "heading"
OF_AN_ORDER = ("customer_id", "date", "status", "document_type", "cancelled", "currency")
OF_A_LINE = ("amount", "quantity", "unit_price", "category", "tier")


def ungrouped(table: Table, wanted: Wanted) -> Table:
    """Gives each row of a grouped report its heading, as its customer if it names none itself."""
    found = wanted.candidates(table.frame.columns)
    if "date" not in found or list(table.frame.columns).count(found["date"][0]) > 1:
        return table
    dates, top = table.frame[found["date"][0]], filled(table.frame.head(3)).any(axis=1)
    if not top.any() or not undated(dates.head(3)[top].head(1), dates).all():
        return table
    used = filled(table.frame)
    used = used[used.any(axis=1) & (cells.as_text(dates) != dates.name)]  # less each page's header
    loose, place = undated(dates[used.index], dates), int(used.iloc[0].argmax())
    followed = ~loose.shift(-1, fill_value=True)
    heads = loose & followed & used.iloc[:, place] & (used.sum(axis=1) <= used.iloc[0].sum())
    if heads.sum() < 2:
        return table
    titles = loose & used.iloc[:, place] & ~labelled_as_totals(table.frame.loc[used.index])
    outer, header = titles & heads.shift(-1, fill_value=False), HEADING
    inner = cells.as_text(table.frame.iloc[:, place].loc[heads.index[heads]])
    # Subheadings, such as years, come again under each heading.
    naming = outer if outer.sum() > inner.nunique() else heads
    for own in found.get("customer_id", [])[:1]:
        if cells.blank(table.frame.loc[loose.index[~loose], own]).all():
            header = own
            place = list(table.frame).index(own) if used[own][naming].all() else place
    headings = cells.as_text(table.frame.iloc[:, place].loc[naming.index[naming]])
    frame = table.frame.loc[used.index].assign(**{header: headings.reindex(used.index).ffill()})
    # What closes a group is a total, unless it is as full as a record.
    sparse = used.sum(axis=1) < used[~loose].sum(axis=1).median() - 1
    totals = sparse | labelled_as_totals(table.frame.loc[used.index]) | (used.sum(axis=1) == 1)
    return replace(table, frame=frame).without(SUMMARY, heads | (loose & ~followed & totals))


def with_lines_filled(table: Table, data: Data) -> Table:
    """An order's later lines take what only its first says, as do the columns of data.fill_down."""
    frame, by_name = table.frame.copy(deep=False), {plain(own): own for own in table.frame.columns}
    if stated := [by_name[name] for name in map(plain, data.fill_down) if name in by_name]:
        rows = filled(frame).any(axis=1) & ~labelled_as_totals(frame)
        for header in stated:
            frame[header] = _from_above(frame[header], cells.blank(frame[header]) & rows)
    table = replace(table, frame=frame)
    if table.role != "transactions":
        return table
    sample = table.head()
    if not (later := later_lines(sample, data)).any():
        return table
    filters = [*data.include.transactions, *data.exclude.transactions, *data.credit_notes]
    headers = {table.headers[column] for column in OF_AN_ORDER if table.has(column)}
    headers |= {by_name[name] for name in map(plain, filters) if name in by_name}
    sparse = [own for own in headers if cells.blank(sample.frame[own])[later].mean() > 0.9]
    later = later_lines(table, data) if sparse else later
    for header in sparse:
        frame[header] = _from_above(frame[header], cells.blank(frame[header]) & later)
    return replace(table, frame=frame)


def later_lines(table: Table, data: Data) -> Mask:
    """Rows that continue the order above: by its number, or by lacking an amount of their own."""
    if table.has("order_id"):
        order = cells.text(table, "order_id")
        return (order == order.shift()) & (order != "")
    if data.amount_per != "order" or not (table.has("amount") and table.has("customer_id")):
        return table.rows_where(False)
    ids, no_amount = cells.text(table, "customer_id"), cells.blank(table.column("amount"))
    return no_amount & ~no_amount.cummin() & ((ids == _from_above(ids, no_amount)) | (ids == ""))


def _from_above(values: Column, empty: Mask) -> Column:
    source = np.maximum.accumulate(np.where(empty, 0, np.arange(len(values))))
    return values.take(source).set_axis(values.index)


def joined(orders: Table, lines: Table, data: Data) -> Table:
    """Each line with its order's columns. The lines alone give the money."""
    for table in (orders, lines):
        table.refuse_if_empty()
    numbers, wanted = (bare_keys(cells.text(table, "order_id")) for table in (orders, lines))
    distinct = ~orders.frame.astype(str).duplicated()
    if (repeated := numbers[distinct].duplicated()).any():
        orders.refuse("order_id", repeated, "is the number of an earlier order too. Keep one.")
    days = cells.dates(orders, "date", None, cells.blank(orders.column("date")))
    heads = orders.frame.assign(**{orders.headers["date"]: days})[distinct]
    place = pd.Series(pd.Index(numbers[distinct]).get_indexer(pd.Index(wanted)), wanted.index)
    bare = pd.Series(~cells.among(numbers, wanted), numbers.index)
    totals = (
        cells.perhaps_numbers(orders, orders.headers["amount"]) if orders.has("amount") else None
    )
    for table, unmatched, other in ((lines, place < 0, orders), (orders, bare, lines)):
        many = unmatched.sum() > max(MATERIAL_SHARE * len(unmatched), 1) or unmatched.all()
        if many or (table is orders and totals is not None and is_material(totals[bare], totals)):
            problem = (
                f"is no order in {other.name}. Export both for the same dates, or set "
                f"data.columns.{table.role}.order_id to the column that they share."
            )
            table.refuse("order_id", unmatched, problem)
    own = lines.frame.loc[:, ~lines.frame.columns.duplicated()]
    heads = heads.loc[:, ~heads.columns.duplicated()].take(place.clip(lower=0).to_numpy())
    heads = heads.set_axis(own.index).drop(columns=orders.headers["order_id"])
    shared = [header for header in own if header in heads]
    own = own.rename(
        columns={name: f"line {name}" for name in shared if name not in lines.headers.values()}
    )
    heads = heads.rename(columns={name: f"order {name}" for name in shared if name in own})
    for header, how in data.deductions.items():
        if how == "subtract" and header in heads:  # an order's own is taken off only once
            heads[header] = cells.as_text(heads[header]).mask(place.duplicated(), "")
    headers = {
        column: header for column, header in orders.headers.items() if column not in OF_A_LINE
    }
    if not (lines.has("amount") or lines.has("unit_price")):
        raise InputError(f"{lines.name}: it has no amount or price. Set data.columns.order_lines.")
    name = f"{lines.name} joined to {orders.name}"
    parts = tuple(replace(part, time_zone=None) for part in lines.parts)
    frame = pd.concat([heads, own], axis=1)
    table = Table(orders.role, name, frame, headers | lines.headers, orders.sha256, parts)
    if bare.any():  # they have no money to count, but belong in the account
        nothing = frame.iloc[:0].reindex(-1 - np.arange(bare.sum()))
        table = replace(table, excluded={"order with no lines": nothing})
    return table.without("line of no order", place < 0)
