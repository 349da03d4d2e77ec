"""What a simulator returns, and the parts that simulators share."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from outlay.estimators.arrays import DAYS_A_YEAR, Floats, Integers
from outlay.scenarios.data import Columns
from outlay.scenarios.simulation import Simulation

LAST_DAY = pd.Timestamp("2024-12-31")
UNIT_COSTS = {"rich": 60.0, "standard": 6.0, "event": 200.0}
CHANNELS = ("rich", "standard")
LEVELS = range(121)  # contacts a year at which true curves are given


@dataclass(frozen=True)
class Firm:
    settings: Simulation
    transactions: pd.DataFrame  # empty for the bank
    contacts: pd.DataFrame | None
    customers: pd.DataFrame
    truth: pd.DataFrame  # a row for each customer
    facts: dict[str, Any]  # what holds for the whole firm
    holdings: pd.DataFrame | None = None
    survey: pd.DataFrame | None = None

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """By their keys under `[data]`."""
        tables = {role: getattr(self, role) for role in Columns.model_fields}
        return {role: table for role, table in tables.items() if table is not None and len(table)}

    def with_plain_text(self) -> "Firm":
        """Simulators keep labels as categoricals, which take less memory but are hard to edit."""
        plain: dict[str, Any] = {
            role: table.astype(dict.fromkeys(table.select_dtypes("category"), "str"))
            for role, table in self.tables.items()
        }
        return replace(self, **plain)

    def scenario(self) -> dict[str, Any]:
        """A scenario on these tables."""
        if self.holdings is not None:
            return {
                "data": self.tables,
                "wallet": {"kind": "balance", "groups": self.facts["groups"]},
            }
        scenario = {"data": self.tables, "economics": {"margin": 0.3}}
        if self.contacts is None:
            return scenario
        logged = set(self.contacts["channel"].unique())
        channels = {
            name: {"unit_cost": cost} for name, cost in UNIT_COSTS.items() if name in logged
        }
        return scenario | {"channels": channels}


def log_days(settings: Simulation) -> int:
    return round(settings.years * DAYS_A_YEAR)


def customer_ids(customers: int) -> pd.Index:
    return pd.Index([f"C{number:0{len(str(customers))}}" for number in range(1, customers + 1)])


def log_rows(
    settings: Simulation, customer: Integers, day: Integers, **columns: Any
) -> pd.DataFrame:
    """Events within the log, in date order. Day 0 is the log's first."""
    days = log_days(settings)
    rows = np.flatnonzero((day >= 0) & (day < days))
    rows = rows[day[rows].astype(np.int16).argsort(kind="stable")]
    events = {
        "customer_id": pd.Categorical.from_codes(customer[rows], customer_ids(settings.customers)),
        "date": pd.date_range(end=LAST_DAY, periods=days).to_numpy()[day[rows]],
        **{name: own if np.isscalar(own) else own.take(rows) for name, own in columns.items()},
    }
    return pd.DataFrame(events, copy=False)


def steady_stock(weights: Floats, contacts: int) -> Floats:
    """The stock on each day of a year of evenly spaced contacts; `weights` start a day later."""
    made = np.bincount(np.arange(contacts) * 365 // max(contacts, 1), minlength=365)
    lags = (np.arange(365)[:, None] - np.arange(1, len(weights) + 1)) % 365
    return np.asarray(made[lags] @ weights)
