"""Rows that are no records: empty ones, headers again, units, totals and closing notes."""

import re

import pandas as pd

from outlay.reading import cells, date_forms
from outlay.reading.table import Column, Mask, Table

TOTAL = r"(.* )?((grand |sub-? ?)?totals?|sum|summe|gesamt(summe)?|totaal|totale)\b.*"
ONLY_TOTAL = r"(grand )?totals?:?|sum:?|summe|gesamt|`+"
CLOSING_ROWS = 15
NOTE = r".*[a-z].*[ :].*|[a-z]+|`+"
HEADER, UNITS, SUMMARY = NOT_RECORDS = ("header again", "units", "total or note")
FIGURES = ("amount", "unit_price", "count", "inside", "outside")


def only_records(table: Table) -> Table:
    """For one file. Empty rows are dropped, and the others stay in the account."""
    index, odd = table.frame.index, table
    if table.has("customer_id"):  # only a row that is odd, or at either end, is looked at
        odd_id = f"|{TOTAL}|{re.escape(table.headers['customer_id'])}"
        chosen = cells.matches(table.column("customer_id"), odd_id)
        chosen |= index.isin([*index[:2], *index[-CLOSING_ROWS:]])
        odd = table.only(
            chosen | cells.blank(table.column("date")) if table.has("date") else chosen
        )
    blank = odd.frame
    for place in range(blank.shape[1]):
        blank = blank[cells.blank(blank.iloc[:, place])]
    table, odd = (rows.only(~_among(rows, blank.index)) for rows in (table, odd))
    if odd.frame.empty or not table.has("customer_id"):
        return table
    again = [cells.matches(odd.frame[name], re.escape(name)) for name in odd.headers.values()]
    reasons = {HEADER: pd.concat(again, axis=1).all(axis=1), UNITS: _units(table)}
    if table.has("date"):
        reasons[SUMMARY] = _notes(odd, table)
    elif table.role in ("customers", "survey") or any(map(table.has, FIGURES)):
        # With no date to tell them apart, only the last row is a total and not a firm named Total.
        last = odd.frame.index == table.frame.index[-1]
        reasons[SUMMARY] = cells.matches(odd.column("customer_id"), ONLY_TOTAL) & last
    for reason, chosen in reasons.items():
        if chosen.any():
            table = table.without(reason, _among(table, chosen.index[chosen]))
    return table


def undated(dates: Column, among: Column) -> Mask:
    """Cells that are not shaped as the dates `among` a column's first cells are."""

    def shaped(written: Column) -> Column:
        return cells.shapes(date_forms.without_time(written))

    sample = cells.as_text(among.head(cells.SAMPLE_ROWS))
    sizes = shaped(
        sample[sample.str.contains(r"\d\d.*\d\d|\d\D+\d.*\d|[a-zA-Z]-\d\d")]
    ).value_counts()
    usual = sizes.index[sizes >= sizes.max() / 2]
    return cells.from_text(dates, lambda written: ~shaped(written).isin(usual))


def filled(frame: pd.DataFrame) -> pd.DataFrame:
    blank = pd.concat([cells.blank(values) for _, values in frame.items()], axis=1)
    return ~blank.set_axis(frame.columns, axis=1)


def labelled_as_totals(frame: pd.DataFrame) -> Mask:
    found = [cells.matches(values, TOTAL) for _, values in frame.items()]
    return pd.concat(found, axis=1).any(axis=1)


def _among(table: Table, rows: pd.Index) -> Mask:
    return pd.Series(table.frame.index.isin(rows), table.frame.index)


def _units(table: Table) -> Mask:
    """A first row such as ", , EUR"."""
    first = cells.as_text(table.frame.iloc[0].astype(object))
    unnamed = first[table.headers["customer_id"]].strip("-") == ""
    bracketed = first.str.fullmatch(r"[(\[].*[)\]]|-?").all()
    is_units = (unnamed or bracketed) and not first.str.contains(r"\d").any()
    return pd.Series([is_units], table.frame.index[:1])


def _notes(odd: Table, table: Table) -> Mask:
    """Rows with no date or no money: totals, lone cells, and what closes the file in words."""
    no_date = undated(odd.column("date"), table.column("date"))
    last = odd.frame.index == table.frame.index[-1]
    lacking = no_date | (last & cells.matches(odd.column("customer_id"), ONLY_TOTAL))
    for column in filter(odd.has, ("amount", "unit_price")):
        lacking = lacking | cells.blank(odd.column(column))
    odd, no_date = odd.only(lacking), no_date[lacking]
    ids, closing_rows = cells.text(odd, "customer_id"), table.frame.index[-CLOSING_ROWS:]
    alone = (filled(odd.frame).sum(axis=1) == 1) & (odd.frame.shape[1] > 2)
    totals = no_date & labelled_as_totals(odd.frame) & cells.matches(ids, f"|{TOTAL}")
    once = ids.map(table.column("customer_id").value_counts()).astype(float) <= 2
    words = ((ids == "") & no_date) | (cells.matches(ids, NOTE) & once)
    closing = (words | alone | totals).reindex(closing_rows, fill_value=False)[::-1].cummin()
    notes: Mask = alone | totals | _among(odd, closing.index[closing])
    return notes
