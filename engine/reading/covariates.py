"""The selection paper's Table 1, from the logs, lagged as the paper lags it.

The spell after a purchase sees cumulative counts through that purchase, and contacts between it
and the one before. Over the horizon, counts stay at their last value and rates at the last year's.
"""

from dataclasses import dataclass, replace
from typing import get_args

import numpy as np
import pandas as pd

from outlay.estimators.arrays import DAYS_A_MONTH, DAYS_A_YEAR, Flags, Integers, owners, starts_from
from outlay.estimators.events import before, count_events
from outlay.estimators.purchases.covariates import Covariate
from outlay.estimators.purchases.paper.spells import Trait
from outlay.reading.contact_log import ContactLog, Kind
from outlay.reading.logs import Logs
from outlay.reading.transactions import PurchaseLog
from outlay.scenarios.schema import Scenario

FEWEST_CUSTOMERS = 10
TOO_FEW = f"it differs from its usual value for fewer than {FEWEST_CUSTOMERS} customers"


@dataclass(frozen=True)
class Covariates:
    contacts: dict[int, Covariate]  # a month, by the channel's place; for the paper's model only
    relationship: list[Covariate]
    traits: list[Trait]
    used: list[str]
    not_used: dict[str, str]  # with the reason


class _Counter:
    """Counts a customer's events up to each of their purchases."""

    def __init__(self, log: PurchaseLog) -> None:
        self.log, self.customer = log, log.rows["customer"].to_numpy()
        self.start = starts_from(np.bincount(self.customer))
        self.period = self.periods_of(log.rows)

    def periods_of(self, rows: pd.DataFrame) -> Integers:
        return self.log.periods.index(pd.DatetimeIndex(rows["date"]))

    def cumulative(self, name: str, days: pd.DataFrame) -> Covariate:
        days, count = days.sort_values(["customer", "date"]), len(self.start) - 1
        customer, every = days["customer"].to_numpy(), np.ones(len(days), dtype=bool)
        events = count_events(customer, self.periods_of(days) - 1, 1.0 * every, every, count)
        # Those since the last purchase would count only from the next one, so they all do.
        frozen = np.bincount(customer, minlength=count).astype(float)
        lagged = before(events, self.start, self.period)
        return Covariate(name, lagged, frozen, squared=name == "returns")

    def rate(self, name: str, contacts: ContactLog, chosen: Flags) -> Covariate:
        """A month. One on the day of a purchase falls after it, as their order is unknown."""
        periods = self.log.periods
        events = contacts.events(contacts.periods_on(periods), chosen)
        counts = np.diff(before(events, self.start, self.period), prepend=0)
        previous = np.roll(self.period, 1)
        known = (previous >= periods.of(contacts.begins)) & (
            self.period <= periods.through(contacts.ends)
        )
        gaps = contacts.gaps_on(periods)
        known &= gaps.searchsorted(previous) == gaps.searchsorted(self.period)
        known[self.start[:-1]] = False
        months = np.where(known, self.period - previous, np.nan) * periods.days / DAYS_A_MONTH

        recent = chosen & (
            contacts.rows["day"].to_numpy() >= contacts.day_of(contacts.years_back(1))
        )
        customer, count = (contacts.rows[key].to_numpy()[recent] for key in ("customer", "count"))
        totals = np.bincount(customer, count, contacts.customers)
        year = contacts.years_back(1), contacts.years_back(0)
        covered = contacts.share_covered(*year)
        # A part year is counted in days, as the spells' months are.
        covered *= (year[1] - year[0]).days / DAYS_A_YEAR if covered < 1 else 1
        return Covariate(name, counts / months, totals / (12 * covered), squared=True)

    def varies(self, covariate: Covariate) -> bool:
        known = ~np.isnan(covariate.lagged)
        values, counts = np.unique(covariate.lagged[known], return_counts=True)
        unusual = known & (covariate.lagged != values[counts.argmax()]) if len(values) else known
        return len(np.unique(owners(self.start)[unusual])) >= FEWEST_CUSTOMERS


def relationship_covariates(logs: Logs, counter: _Counter | None = None) -> list[Covariate]:
    """All that these logs give, whether or not they vary."""
    counter, days = counter or _Counter(logs.purchases), logs.purchases.milestones.days
    found = [counter.cumulative(*item) for item in sorted(days.items())]
    return found + (_communication(counter, logs.contacts) if logs.contacts else [])


def derive_covariates(scenario: Scenario, logs: Logs) -> Covariates:
    counter, milestones = _Counter(logs.purchases), logs.purchases.milestones
    candidates = relationship_covariates(logs, counter)
    not_used, contacts = dict(milestones.lacking), {}
    if log := logs.contacts:
        for place, name in enumerate(
            scenario.channels if scenario.model.purchases == "paper" else ()
        ):
            chosen = log.of_kind(["ordinary"], place)
            frequency = counter.rate(f"contacts_{name}", log, chosen)
            if counter.varies(frequency):
                contacts[place] = frequency
            else:
                not_used[frequency.name] = TOO_FEW
    else:
        not_used |= dict.fromkeys(("bidirectional", "web_contacts"), "no contact log was read")
    relationship = [candidate for candidate in candidates if counter.varies(candidate)]
    used = [covariate.name for covariate in (*contacts.values(), *relationship)]
    not_used |= {candidate.name: TOO_FEW for candidate in candidates if candidate.name not in used}

    controls = logs.customers.size_and_industry if logs.customers else {}
    usable = [name for name, columns in controls.items() if columns]
    if logs.customers and scenario.model.purchases != "paper":
        usable = logs.customers.among_values
    for name in ("size", "industry"):
        if name in usable:
            used.append(name)
        elif name in controls:
            not_used[name] = "too few customers share each of its values"
        else:
            not_used[name] = f"there is no customers table with a column named {name}"
    traits = [trait for columns in controls.values() for trait in columns]
    return Covariates(contacts, relationship, traits, used, not_used)


def _communication(counter: _Counter, log: ContactLog) -> list[Covariate]:
    inbound = counter.rate("inbound", log, log.of_kind(["inbound"]))
    every = counter.rate("every", log, log.of_kind(get_args(Kind)))
    web = counter.rate("web_contacts", log, log.rows["web"].to_numpy())
    lagged = inbound.lagged / np.maximum(every.lagged, 1e-9)
    frozen = inbound.frozen / np.maximum(every.frozen, 1e-9)
    return [Covariate("bidirectional", lagged, frozen), replace(web, squared=False)]
