"""What a newer log shows of the customers in an earlier result."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from outlay.errors import InputError, read_bytes
from outlay.estimators.arrays import Floats
from outlay.loading import load_scenario
from outlay.reading import cells
from outlay.reading.contact_log import OUTBOUND, Kind
from outlay.reading.logs import Logs, read_logs
from outlay.reading.periods import DAY
from outlay.reading.tables import read_table
from outlay.scenarios.schema import Scenario
from outlay.writing import SUMMARY, sha256

LEAST_FOUND = 0.98
_TEXT = ("customer_id", "owner", "arm")


@dataclass(frozen=True)
class Earlier:
    summary: dict[str, Any]
    table: pd.DataFrame
    edited: bool = False


def open_result(folder: Path, name: str, numbers: list[str]) -> Earlier:
    """A table that a command wrote: its text, its contacts and these other columns."""
    try:
        summary = json.loads(read_bytes(folder / SUMMARY))
        file = next(file for file in summary["files"] if file in (f"{name}.csv", f"{name}.parquet"))
        numbers = numbers + [f"contacts_{channel}" for channel in summary["scenario"]["channels"]]
    except (json.JSONDecodeError, UnicodeDecodeError, LookupError, TypeError, StopIteration):
        raise InputError(
            f"{folder}: Outlay wrote no {name} here. Give the folder that has it."
        ) from None
    plain = load_scenario({"data": {"transactions": folder / file}}).data
    table = read_table(name, folder / file, plain, dict.fromkeys([*_TEXT, *numbers]))
    columns = {key: cells.text(table, key) for key in _TEXT if table.has(key)}
    columns |= {key: cells.numbers(table, key, ".") for key in numbers}
    edited = sha256(folder / file) != summary["files"][file]
    return Earlier(summary, pd.DataFrame(columns).reset_index(drop=True), edited)


@dataclass(frozen=True)
class Since:
    """Results have a row for each of `customers`."""

    logs: Logs
    channels: list[str]
    customers: pd.Index

    def _by_customer(
        self, rows: pd.DataFrame, column: str, first: pd.Timestamp, last: pd.Timestamp
    ) -> "pd.Series[float]":
        buyers, rows = self.logs.purchases.buyers, rows[rows["date"].between(first, last)]
        return pd.Series(np.bincount(rows["customer"], rows[column], len(buyers)), buyers, float)

    def bought(self, measure: str, first: pd.Timestamp, last: pd.Timestamp) -> tuple[Floats, float]:
        """With what all others bought."""
        totals = self._by_customer(self.logs.purchases.rows, measure, first, last)
        own = totals.reindex(self.customers, fill_value=0).to_numpy()
        return own, float(totals[~totals.index.isin(self.customers)].sum())

    def contacted(
        self, first: pd.Timestamp, last: pd.Timestamp, kinds: tuple[Kind, ...] = OUTBOUND
    ) -> Floats | None:
        """Customers by channels; None unless the contact log covers that time."""
        log = self.logs.contacts
        if log is None or log.share_covered(first, last + DAY) < 1:
            return None
        rows = log.dated(log.of_kind(kinds))
        counts = [
            self._by_customer(rows[rows["channel"] == place], "count", first, last)
            for place in range(len(self.channels))
        ]
        return np.column_stack([own.reindex(self.customers, fill_value=0) for own in counts])


def read_since(earlier: Earlier, scenario: Scenario) -> Since:
    """An `as_of` or a window that was meant for the earlier fit does not hide the newer rows."""
    then, made = pd.Timestamp(earlier.summary["as_of"]), earlier.summary["scenario"]
    if set(scenario.channels) != set(made["channels"]):
        raise InputError(
            f"channels: the earlier result has {', '.join(made['channels'])}. Give the same."
        )
    if (scenario.economics.unit_margin is None) == ("unit_margin" in made["economics"]):
        raise InputError("economics: give margin or unit_margin, as the earlier result did.")
    as_of = (
        scenario.data.as_of if scenario.data.as_of and scenario.data.as_of > then.date() else None
    )
    # The earlier result's ids are the purchase log's own.
    scenario = load_scenario(scenario, {"data.uses_id_map.plan": False})
    logs = read_logs(load_scenario(scenario, {"data.as_of": as_of, "data.window_months": None}))
    log, customers = (
        logs.purchases,
        pd.Index(logs.ids.resolve(earlier.table["customer_id"], "plan")),
    )
    if log.ends <= then or log.begins > then + pd.Timedelta(days=7):
        raise InputError(
            f"data.transactions: the log covers {log.begins:%Y-%m-%d} to {log.ends:%Y-%m-%d}. Give "
            f"one that runs on from {then:%Y-%m-%d}, where the earlier result's data ended."
        )
    # In a log of only the newer rows, those who stopped buying would lose their contacts too.
    if (found := customers.isin(log.everyone).mean()) < LEAST_FOUND:
        raise InputError(
            f"data.transactions: only {found:.0%} of the earlier result's customers are in this "
            "log. Give the whole log, with the same ids, and not only its newer rows."
        )
    return Since(logs, list(scenario.channels), customers)
