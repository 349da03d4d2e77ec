"""What decides a fit, and so when an earlier one will do."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import pandas as pd

from outlay.estimators.execution import Execution
from outlay.fitting import Estimates
from outlay.reading.tables import Table
from outlay.scenarios.data import AllColumns, Origin, origins_of
from outlay.scenarios.schema import Scenario
from outlay.storage.cache import cached
from outlay.version import digest


def fit_settings(scenario: Scenario) -> dict[str, Any]:
    """By key. Each of these changes the fit, and no other setting does."""
    resolved, logged = scenario.resolved(), scenario.has_contact_log
    resolved["wallet"].pop("revenue_per_balance", None)
    channels = scenario.channels.items()
    return {
        **{key: resolved[key] for key in ("seed", "data", "model", "wallet")},
        "economics.unit_margin": scenario.economics.unit_margin is not None,
        # A stated response keeps the log's own out of the purchase model.
        "channels": [(name, own.includes, bool(own.stated)) for name, own in channels if logged],
    }


def needs_new_fit(fitted: Scenario, scenario: Scenario) -> str | None:
    """The first setting that does, if any."""
    for role in AllColumns.model_fields:
        old, new = (origins_of(getattr(one.data, role)) for one in (fitted, scenario))
        if len(old) != len(new) or not all(map(_same, old, new)):
            return f"data.{role}"
    before, after = fit_settings(fitted), fit_settings(scenario)
    return next((key for key in before if before[key] != after[key]), None)


def _same(old: Origin, new: Origin) -> bool:
    """The settings alone show neither a DataFrame nor a database's address."""
    if isinstance(old, pd.DataFrame) or isinstance(new, pd.DataFrame):
        return old is new
    return old == new


def reuse(
    scenario: Scenario,
    tables: dict[str, Table],
    purpose: list[Any],
    make: Callable[[], Estimates],
    execution: Execution,
) -> tuple[Estimates, str]:
    """With a fingerprint, which two fits share only if their draws are the same.

    A simulated firm is known by its settings, and needs no `tables`.
    """
    settings = fit_settings(scenario)
    hashes = {role: table.sha256 for role, table in tables.items()}
    settings["data"] |= dict.fromkeys(AllColumns.model_fields) | hashes
    fingerprint = digest(settings, purpose)
    customers = tables.get("customers")
    found = cached(fingerprint, make, execution)
    # The same content may have come from a file of another name.
    logs = found.logs
    inputs = {
        role: account | ({"file": tables[role].name} if role in tables else {})
        for role, account in logs.inputs.items()
    }
    if logs.customers and customers:  # the cache keeps only some of its columns
        logs = replace(logs, customers=replace(logs.customers, table=customers))
    return replace(found, logs=replace(logs, inputs=inputs)), fingerprint
