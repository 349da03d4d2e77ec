"""The columns of the customers table, and the wallet's, that a plan's settings name."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from outlay.errors import InputError
from outlay.estimators.arrays import Floats
from outlay.reading import cells
from outlay.reading.headers import plain
from outlay.reading.tables import Table
from outlay.reading.traits import one_row_each


@dataclass(frozen=True)
class Attributes:
    """Results have a row for each of `customers`. `key` is the setting that asks."""

    customers: pd.Index
    table: Table | None
    wallets: pd.DataFrame | None  # indexed by customer
    decimal: str | None

    @cached_property
    def _rows(self) -> tuple[Table, pd.Index] | None:
        if self.table is None:
            return None
        ledger = one_row_each(self.table, self.customers)
        return ledger.remaining(), pd.Index(ledger.rows["customer_id"])

    @cached_property
    def _derived(self) -> pd.DataFrame:
        derived = pd.DataFrame({"customer_id": self.customers}, index=self.customers)
        if self.wallets is None:
            return derived
        # The customers table may well have a `segment` of its own, which then comes first.
        return derived.join(self.wallets.assign(wallet_segment=self.wallets["segment"]))

    def _header(self, column: str) -> str | None:
        headers: Iterable[str] = (
            [] if self.table is None or column == "customer_id" else self.table.frame.columns
        )
        return next((header for header in headers if plain(header) == plain(column)), None)

    def has(self, column: str) -> bool:
        return self._header(column) is not None or column in self._derived

    def _require(self, column: str, key: str) -> None:
        if not self.has(column):
            own = [] if self.table is None else list(self.table.frame.columns)
            known = ", ".join(dict.fromkeys([*own, *self._derived.columns]))
            cure = (
                " A saved fit keeps a column of names or other text only if its scenario used it."
                if self.table
                else " Name a table that has it as data.customers."
            )
            raise InputError(f'{key}: customers have no column "{column}", only: {known}.{cure}')

    def text(self, column: str, key: str) -> "pd.Series[str]":
        """Empty where unknown. Values that differ only in case are spelt one way."""
        self._require(column, key)
        if (header := self._header(column)) is None or self._rows is None:
            return cells.as_text(self._derived[column])
        table, ids = self._rows
        written = cells.as_text(table.frame[header]).set_axis(ids)
        written = written.reindex(self.customers, fill_value="")
        return written.groupby(written.str.casefold()).transform("first")

    def numbers(
        self, column: str, key: str, within: tuple[float, float] = (-np.inf, np.inf)
    ) -> Floats:
        """NaN where empty."""
        self._require(column, key)
        if (header := self._header(column)) is None or self._rows is None:
            if not pd.api.types.is_numeric_dtype(self._derived[column]):
                raise InputError(f"{key}: {column} holds text, not numbers.")
            return self._derived[column].to_numpy(dtype=float)
        table, ids = self._rows
        given = cells.as_text(table.frame[header]) != ""
        table = table.with_columns({column: header}).only(given)
        values = cells.numbers(table, column, self.decimal)
        if (outside := ~values.between(*within)).any():
            problem = f"is not from {within[0]:g} to {within[1]:g}, as {key} needs."
            table.refuse(column, outside, problem)
        return values.set_axis(ids[given.to_numpy()]).reindex(self.customers).to_numpy(dtype=float)
