"""Every table that a scenario names, read and checked against the others."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from outlay.errors import InputError
from outlay.estimators.arrays import Floats
from outlay.memory import release_memory
from outlay.reading import cells
from outlay.reading.contact_log import ContactLog
from outlay.reading.contacts import read_contacts
from outlay.reading.ids import Ids, find_ids
from outlay.reading.tables import Table, read_table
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

    @property
    def traits(self) -> Floats:
        return (
            self.customers.values if self.customers else np.empty((len(self.purchases.buyers), 0))
        )

    def to_keep(self) -> "Logs":
        """As a fit stores them: without the item lines, which only wallets need."""
        purchases, traits = (
            replace(self.purchases, lines=self.purchases.lines.iloc[:0].copy()),
            self.customers,
        )
        if traits:
            columns = [cells.of_one_type(column) for _, column in traits.table.frame.items()]
            frame = pd.concat(columns, axis=1).set_axis(traits.table.frame.columns, axis=1)
            traits = replace(traits, table=replace(traits.table, frame=frame, excluded={}))
        return replace(self, purchases=purchases, customers=traits)


def read_tables(
    scenario: Scenario, roles: Iterable[str] = Columns.model_fields
) -> dict[str, Table]:
    """Of these roles and any id map, with every id spelled as the purchase log spells it.

    Contacts are read only where there are channels for them to inform.
    """
    data = scenario.data
    sources = simulate_firm(data.simulation).tables if data.simulation else dict(data)
    wanted = [
        role
        for role in (*roles, "id_map")
        if sources.get(role) is not None and (role != "contacts" or scenario.channels)
    ]
    tables = {}
    for role in wanted:
        release_memory()
        tables[role] = read_table(role, sources.pop(role), data)
    owner = next((role for role in ("transactions", "holdings") if role in tables), None)
    if owner is None or len(tables) == 1:
        return tables
    ids = find_ids(tables, data)
    return {
        role: table if role in (owner, "id_map") else ids.match(table)
        for role, table in tables.items()
    }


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
    traits = None
    if "customers" in tables:
        traits = read_traits(tables["customers"], purchases.buyers)
        inputs["customers"] = traits.account
    ids = find_ids(tables, scenario.data)
    if ids.account:
        inputs["id_map"] = ids.account
    return Logs(purchases, contacts, traits, inputs, ids)
