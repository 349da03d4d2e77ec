"""Rows that several of a table's files share, because their exports overlap."""

import pandas as pd

from outlay.reading import cells
from outlay.reading.ids import id_keys
from outlay.reading.records import FIGURES
from outlay.reading.table import Table
from outlay.scenarios.data import Data

OVERLAP = "also in another file"
# The columns that say which event a row is, as against what is recorded of it.
EVENT = ("customer_id", "date", "order_id", "channel")


def without_overlaps(table: Table, data: Data) -> Table:
    """A row counts as often as it stands in any one file."""
    choice = data.duplicates.get(table.role)
    if len(table.parts) == 1 or choice == "keep" or not table.has("customer_id"):
        return table
    rows, part = _comparable(table), table.part_numbers()
    keys = [*EVENT, "category"] if table.role in ("holdings", "survey") else EVENT
    rows["returns"] = table.of_returns()
    event = rows.groupby([key for key in (*keys, "returns") if key in rows], dropna=False).ngroup()
    same = rows.groupby(list(rows), dropna=False).ngroup()
    copy = part.groupby([same, part]).cumcount()
    again = pd.concat([same, copy], axis=1).duplicated()
    # One file may hold an event in part, but none should contradict another.
    fullest = part.groupby([event, part]).transform("size").groupby(event).transform("max")
    differs = (~again).groupby(event).transform("sum") > fullest
    last = part == part.groupby(event).transform("max")
    if choice == "drop":
        return table.without(OVERLAP, (differs & ~last) | (~differs & again))
    if differs.any() and (again.any() or table.has("order_id") or table.role == "holdings"):
        problem = (
            f"is in an earlier file too, with other values. Set data.duplicates.{table.role} to "
            '"drop" for the last file listed to hold, or to "keep" if every row counts.'
        )
        table.refuse(
            "order_id" if table.has("order_id") else "customer_id", differs & last, problem
        )
    return table.without(OVERLAP, again)


def _comparable(table: Table) -> pd.DataFrame:
    """As values, since each file may spell them in its own way."""
    rows, spared = pd.DataFrame(index=table.frame.index), table.rows_where(True)
    if table.role in ("customers", "survey"):  # their other columns are traits, or answers
        others = [name for name in table.frame if name not in table.headers.values()]
        table = table.with_columns({f"other {name}": str(name) for name in others})
    for column in table.headers:
        if column == "date":
            rows[column] = cells.dates(table, column, None, spared)
        elif column in (*FIGURES, "quantity"):
            rows[column] = cells.numbers(table, column, None, spared).round(6)
        elif column == "customer_id":
            rows[column] = table.column(column)
        else:
            rows[column] = id_keys(cells.folded(table, column))
    return rows
