"""The account of a table's rows, and of its money: what was used, and what was set aside."""

from dataclasses import replace
from typing import Any

import pandas as pd

from outlay.reading import cells
from outlay.reading.tables import Table


class Ledger:
    """Holds the rows still in use, under our column names."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self.rows = pd.DataFrame({"customer_id": cells.text(table, "customer_id")})
        self.set_aside: dict[str, dict[str, float]] = {}

    def remaining(self) -> Table:
        """The user's table, cut to these rows, so that nothing set aside has to be readable."""
        return replace(self.table, frame=self.table.frame.loc[self.rows.index])

    def drop(self, reason: str, dropped: "pd.Series[bool]") -> None:
        if dropped.any():
            self.set_aside[reason] = self.tally(self.rows[dropped])
            self.rows = self.rows[~dropped]

    @staticmethod
    def tally(rows: pd.DataFrame) -> dict[str, float]:
        money = {"amount": float(rows["amount"].sum())} if "amount" in rows else {}
        return {"rows": len(rows), **money}

    def account(self, **entries: Any) -> dict[str, Any]:
        read = {"file": self.table.name, "sha256": self.table.sha256, "rows": len(self.table.frame)}
        return {**read, **entries, "set_aside": self.set_aside}
