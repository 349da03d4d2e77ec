"""Every table that a scenario names, read and checked against the others."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from outlay.estimators.arrays import Floats
from outlay.reading.contacts import ContactLog, read_contacts
from outlay.reading.tables import read_table
from outlay.reading.traits import read_traits
from outlay.reading.transactions import PurchaseLog, read_transactions
from outlay.scenarios.schema import Scenario
from outlay.simulators import simulate_firm


@dataclass(frozen=True)
class Logs:
    purchases: PurchaseLog
    contacts: ContactLog | None
    traits: Floats
    inputs: dict[str, Any]


def read_logs(scenario: Scenario) -> Logs:
    """Contacts are read only where there are channels for them to inform."""
    data = scenario.data
    origin = simulate_firm(data.simulation) if data.simulation else data
    assert origin.transactions is not None  # the schema insists on one or the other
    table = read_table("transactions", origin.transactions, data)
    purchases = read_transactions(table, data, scenario.economics.unit_margin is not None)
    inputs = {"transactions": purchases.account}
    contacts = None
    traits: Floats = np.empty((len(purchases.buyers), 0))
    if scenario.channels and origin.contacts is not None:
        contacts = read_contacts(read_table("contacts", origin.contacts, data), scenario, purchases)
        inputs["contacts"] = contacts.account
    if origin.customers is not None:
        found = read_traits(read_table("customers", origin.customers, data), purchases.buyers)
        traits, inputs["customers"] = found.values, found.account
    return Logs(purchases, contacts, traits, inputs)
