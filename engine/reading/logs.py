"""Every table that a scenario names, read and checked against the others."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from outlay.errors import InputError
from outlay.estimators.arrays import Floats
from outlay.memory import release_memory
from outlay.reading.barring import Barred, find_barred
from outlay.reading.columns import shared_ids
from outlay.reading.constant_columns import with_constant_columns
from outlay.reading.contact_log import ContactLog
from outlay.reading.contacts import read_contacts, refuse_idle_channels
from outlay.reading.currencies import refuse_customers_currencies
from outlay.reading.ids import Ids, find_ids
from outlay.reading.preferences import find_preferences
from outlay.reading.tables import Table, open_table, read_opened
from outlay.reading.traits import Traits, read_traits
from outlay.reading.transactions import PurchaseLog, read_transactions
from outlay.scenarios.data import Columns
from outlay.scenarios.schema import Scenario
from outlay.simulators import simulate_firm


@dataclass(frozen=True)
class Logs:
    purchases: PurchaseLog
    contacts: ContactLog | None
    customers: Traits | None
    inputs: dict[str, Any]
    ids: Ids
    # What columns such as "Do Not Call" say. Fits saved by 0.1.0 have it only in their customers.
    preferences: pd.DataFrame | None = None

    @property
    def traits(self) -> Floats:
        return (
            self.customers.values if self.customers else np.empty((len(self.purchases.buyers), 0))
        )

    def to_keep(self) -> "Logs":
        """As a fit holds them: without the item lines, which only wallets need."""
        lines = self.purchases.lines.iloc[:0].copy()
        return replace(self, purchases=replace(self.purchases, lines=lines))

    def with_preferences(self) -> "Logs":
        if self.preferences is not None:
            return self
        tables = {"customers": self.customers.table} if self.customers else {}
        return replace(self, preferences=find_preferences(tables, self.ids))

    def barred(self, scenario: Scenario) -> Barred:
        assert self.preferences is not None
        table = self.customers.table if self.customers else None
        return find_barred(scenario, self.ids, table, self.preferences, self.purchases.account)


def read_tables(
    scenario: Scenario,
    roles: Collection[str] = Columns.model_fields,
    traits: Collection[str] | None = None,
) -> dict[str, Table]:
    """Of these roles and any id map, with every id spelled as the purchase log spells it.

    Contacts are read only where there are channels for them to inform. `traits` are those of an
    earlier fit, which these rows may be too few to show as such.
    """
    data = scenario.data
    sources = simulate_firm(data.simulation).tables if data.simulation else dict(data)
    roles = [*roles, "id_map", *["order_lines"] * ("transactions" in roles)]
    opened = {}
    for role in roles:
        if sources.get(role) is not None and (role != "contacts" or scenario.channels):
            release_memory()
            opened[role] = open_table(role, sources.pop(role), data)
    lines = read_opened(opened.pop("order_lines"), data) if "order_lines" in opened else None
    owner = next((role for role in ("transactions", "holdings") if role in opened), None)
    shared = {}
    if owner and "id_map" not in opened:
        shared = shared_ids({role: opened[role][0][:2] for role in [owner, *opened]})
    tables = {
        role: read_opened(parts, data, shared.get(role), lines if role == "transactions" else None)
        for role, parts in opened.items()
    }
    if owner and len(tables) > 1:
        ids = find_ids(tables, data)
        tables |= {
            role: ids.match(tables[role]) for role in tables if role not in (owner, "id_map")
        }
    if "transactions" in tables and "customers" in tables:
        refuse_customers_currencies(tables["transactions"], tables["customers"], data)
    if "transactions" in tables and "customers" in roles:
        customers = with_constant_columns(
            tables["transactions"], tables.get("customers"), data, traits
        )
        tables |= {"customers": customers} if customers else {}
    return tables


def read_logs(
    scenario: Scenario, tables: dict[str, Table] | None = None, fitted: PurchaseLog | None = None
) -> Logs:
    """All but the wallet's tables; on the calendar of a `fitted` log, if one is given."""
    tables = tables or read_tables(scenario, ("transactions", "contacts", "customers"))
    if "transactions" not in tables:
        raise InputError(
            "data.transactions: only outlay wallet can do without a purchase log. Name it, as in "
            'transactions = "orders.csv".'
        )
    on_quantity = scenario.economics.unit_margin is not None
    purchases = read_transactions(tables["transactions"], scenario.data, on_quantity, fitted)
    inputs = {"transactions": purchases.account}
    contacts = None
    release_memory()
    if "contacts" in tables:
        contacts = read_contacts(tables["contacts"], scenario, purchases)
        inputs["contacts"] = contacts.account
        if not fitted:  # a few customers' contacts need not use every channel
            refuse_idle_channels(tables["contacts"], scenario, contacts.account["unknown_labels"])
    traits = None
    if "customers" in tables:
        traits = read_traits(tables["customers"], purchases.buyers)
        inputs["customers"] = traits.account
    ids = find_ids(tables, scenario.data)
    if ids.account:
        inputs["id_map"] = ids.account
    return Logs(purchases, contacts, traits, inputs, ids, find_preferences(tables, ids))
