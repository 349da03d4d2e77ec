"""Rows that are no records: empty ones, headers again, units, totals and closing notes."""

import re

import pandas as pd

from outlay.reading import cells
from outlay.reading.table import Mask, Table

TOTAL = r"(.* )?((grand |sub-? ?)?totals?|sum|summe|gesamt(summe)?|totaal|totale)\b.*"
ONLY_TOTAL = r"(grand )?totals?:?|sum:?|summe|gesamt"
NOTE = r".*[a-z].* .*|`+"
HEADER, UNITS, SUMMARY = NOT_RECORDS = ("header again", "units", "total or note")
FIGURES = ("amount", "unit_price", "count", "inside", "outside")


def only_records(table: Table) -> Table:
    """For one file. Empty rows are dropped, and the others stay in the account."""
    blank = table.rows_where(True)
    for _, values in table.frame.items():
        blank[blank] = cells.matches(values[blank], "")
    table = table.only(~blank)
    if table.frame.empty or not table.has("customer_id"):
        return table
    ids = table.column("customer_id")
    again = table.rows_where(True)
    for header in table.headers.values():
        again[again] = cells.matches(table.frame[header][again], re.escape(header))
    no_id, undated = cells.matches(ids, ""), _undated(table)
    reasons = {HEADER: again, UNITS: _units(table)}
    if table.has("date"):
        reasons[SUMMARY] = _totals(table, undated, no_id)
    elif table.role == "survey" or any(map(table.has, FIGURES)):
        # With no date to tell them apart, only the last row is a total and not a firm named Total.
        last = ids.index == ids.index[-1]
        reasons[SUMMARY] = cells.matches(ids, ONLY_TOTAL) & last
    for reason, rows in reasons.items():
        table = table.without(reason, rows.reindex(table.frame.index))
    return table


def _undated(table: Table) -> Mask:
    if not table.has("date"):
        return table.rows_where(True)
    dates = table.column("date")
    if pd.api.types.is_datetime64_any_dtype(dates) or pd.api.types.is_numeric_dtype(dates):
        return dates.isna()
    undated = ~cells.matches(dates, r"[^a-z]*\d[^a-z]*")  # a quick first pass
    undated[undated] = cells.matches(dates[undated], rf"\D*|{TOTAL}|[a-z]+ [a-z]+ .*")
    return undated


def _units(table: Table) -> Mask:
    """A first row such as ", , EUR"."""
    first = cells.as_text(table.frame.iloc[0].astype(object))
    unnamed = first[table.headers["customer_id"]].strip("-") == ""
    bracketed = first.str.fullmatch(r"[(\[].*[)\]]|-?").all()
    is_units = (unnamed or bracketed) and not first.str.contains(r"\d").any()
    return pd.Series(is_units & (table.frame.index == table.frame.index[0]), table.frame.index)


def _totals(table: Table, undated: Mask, no_id: Mask) -> Mask:
    """Undated rows that are labelled as totals, or that close the file and name no customer."""
    rows = table.frame[undated]
    written = pd.concat([cells.as_text(values) for _, values in rows.items()], axis=1)
    ids = cells.as_text(rows[table.headers["customer_id"]])
    labelled = written.apply(cells.matches, args=(TOTAL,)).any(axis=1)
    labelled &= no_id[undated] | cells.matches(ids, TOTAL)
    note = ((written != "").sum(axis=1) == 1) & cells.matches(written.iloc[:, 0], NOTE)
    closing = undated[::-1].cummin()[::-1][undated] & (no_id[undated] | note)
    return (labelled | closing).reindex(undated.index, fill_value=False)
