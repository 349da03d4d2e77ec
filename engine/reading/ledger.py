"""The account of a table's rows, and of its money: what was used, and what was set aside."""

from dataclasses import replace
from typing import Any

import pandas as pd

from outlay.reading import cells
from outlay.reading.table import Column, Mask, Table


class Ledger:
    """Holds the rows still in use, under our column names."""

    def __init__(self, table: Table, packed: bool = False) -> None:
        """`packed` keeps the ids categorical, for a table that may be very long."""
        self.table = table
        ids = table.column("customer_id")
        self.rows = (ids if packed else cells.as_text(ids)).to_frame("customer_id")
        self.set_aside: dict[str, dict[str, float]] = {
            reason: {"rows": len(rows)} for reason, rows in table.excluded.items()
        }
        self.notes: dict[str, Any] = {}

    def remaining(self, *columns: str) -> Table:
        """The user's table, cut to these rows, so that nothing set aside has to be readable.

        Naming the columns that are wanted saves a copy of the others.
        """
        table = self.table.narrowed(*columns) if columns else self.table
        if len(self.rows) == len(table.frame):
            return table
        # Both are in the file's order, so no look-up table has to be built.
        frame = table.frame.take(table.frame.index.searchsorted(self.rows.index))
        return replace(table, frame=frame.set_axis(self.rows.index))

    def enter_money(self, amounts: Column) -> None:
        """`amounts` may cover the rows that the table set aside, whose money was read too."""
        self.rows["amount"] = amounts
        for reason, rows in self.table.excluded.items():
            self.set_aside[reason]["amount"] = float(amounts.reindex(rows.index).sum())
        self.notes["amount"] = float(amounts.sum())

    def drop(self, reason: str, dropped: Mask) -> None:
        if dropped.any():
            self.set_aside[reason] = self.tally(self.rows[dropped])
            self.rows = self.rows[~dropped]

    @staticmethod
    def tally(rows: pd.DataFrame) -> dict[str, float]:
        money = {"amount": float(rows["amount"].sum())} if "amount" in rows else {}
        return {"rows": len(rows), **money}

    def account(self, **entries: Any) -> dict[str, Any]:
        table = self.table
        rows = len(table.frame) + sum(map(len, table.excluded.values()))
        read = {"file": table.name, "sha256": table.sha256, "rows": rows}
        return {**read, **self.notes, **entries, "set_aside": self.set_aside}
