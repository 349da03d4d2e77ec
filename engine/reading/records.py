"""Rows that are no records: empty ones, headers again, units, totals and closing notes."""

import re

import pandas as pd

from outlay.reading import cells
from outlay.reading.table import Mask, Table

TOTAL = r"(.* )?((grand |sub-? ?)?totals?|sum|summe|gesamt(summe)?|totaal|totale)\b.*"
ONLY_TOTAL = r"(grand )?totals?:?|sum:?|summe|gesamt|`+"
UNDATED = rf"\D*|{TOTAL}|[a-z]+ [a-z]+ [a-z].*|[a-z]+ed\b.*"
CLOSING_ROWS = 10
NOTE = r".*[a-z].* .*|`+"
HEADER, UNITS, SUMMARY = NOT_RECORDS = ("header again", "units", "total or note")
FIGURES = ("amount", "unit_price", "count", "inside", "outside")


def only_records(table: Table) -> Table:
    """For one file. Empty rows are dropped, and the others stay in the account."""
    index, odd = table.frame.index, table
    if table.has("customer_id"):  # only a row with an odd id, or one at either end, is looked at
        odd_id = f"|{TOTAL}|{re.escape(table.headers['customer_id'])}"
        ends = index.isin([*index[:2], *index[-CLOSING_ROWS:]])
        odd = table.only(cells.matches(table.column("customer_id"), odd_id) | ends)
    blank = odd.frame
    for place in range(blank.shape[1]):
        blank = blank[cells.matches(blank.iloc[:, place], "")]
    table, odd = (rows.only(~_among(rows, blank.index)) for rows in (table, odd))
    if odd.frame.empty or not table.has("customer_id"):
        return table
    again = [cells.matches(odd.frame[name], re.escape(name)) for name in odd.headers.values()]
    reasons = {HEADER: pd.concat(again, axis=1).all(axis=1), UNITS: _units(table)}
    if table.has("date"):
        reasons[SUMMARY] = _totals(odd, table.frame.index)
    elif table.role in ("customers", "survey") or any(map(table.has, FIGURES)):
        # With no date to tell them apart, only the last row is a total and not a firm named Total.
        last = odd.frame.index == table.frame.index[-1]
        reasons[SUMMARY] = cells.matches(odd.column("customer_id"), ONLY_TOTAL) & last
    for reason, chosen in reasons.items():
        if chosen.any():
            table = table.without(reason, _among(table, chosen.index[chosen]))
    return table


def _among(table: Table, rows: pd.Index) -> Mask:
    return pd.Series(table.frame.index.isin(rows), table.frame.index)


def _units(table: Table) -> Mask:
    """A first row such as ", , EUR"."""
    first = cells.as_text(table.frame.iloc[0].astype(object))
    unnamed = first[table.headers["customer_id"]].strip("-") == ""
    bracketed = first.str.fullmatch(r"[(\[].*[)\]]|-?").all()
    is_units = (unnamed or bracketed) and not first.str.contains(r"\d").any()
    return pd.Series([is_units], table.frame.index[:1])


def _totals(table: Table, every_row: pd.Index) -> Mask:
    """Undated rows that are labelled as totals, or that close the file and name no customer."""
    undated = cells.matches(table.column("date"), UNDATED)
    closing = undated.reindex(every_row[-CLOSING_ROWS:], fill_value=False)[::-1].cummin()
    table = table.only(undated)
    written = [cells.as_text(values) for _, values in table.frame.items()]
    labelled = pd.concat([cells.matches(values, TOTAL) for values in written], axis=1).any(axis=1)
    alone = pd.concat([values != "" for values in written], axis=1).sum(axis=1) == 1
    ids = cells.text(table, "customer_id")
    no_record = (ids == "") | (alone & cells.matches(written[0], NOTE))
    return (labelled & cells.matches(ids, f"|{TOTAL}")) | (
        no_record & _among(table, closing.index[closing])
    )
