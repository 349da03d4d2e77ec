"""From the scenario's `[constraints]`, and the lists that it names, to arrays."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from outlay.errors import InputError
from outlay.estimators.arrays import Flags, Floats, Integers
from outlay.optimizers.region import Region, Span
from outlay.planning.budget import Allocation
from outlay.planning.constraints import UNLIMITED, Constraints, Limit, Total
from outlay.reading.attributes import Attributes
from outlay.reading.list_channels import EVERY_CHANNEL
from outlay.reading.lists import Listed, read_contacts_by_hand, read_list
from outlay.reading.logs import Logs
from outlay.scenarios import constraints as stated
from outlay.scenarios.base import MOST_CONTACTS
from outlay.scenarios.schema import Scenario
from outlay.verdicts import Check

MOST_ROWS = 2000
NO_VALUE = "(none)"
SHOWN = 12


@dataclass(frozen=True)
class Restrictions:
    constraints: Constraints
    current: Allocation  # today's contacts, less those that are no longer allowed
    deals: Integers  # within every customer's own limits
    barred: dict[str, Any]  # as the summary gives it
    hashes: dict[str, str]
    checks: list[Check]


def read_lists(scenario: Scenario, logs: Logs) -> dict[str, Listed]:
    readers = {"must_contact": read_list, "overrides": read_contacts_by_hand}
    lists = {
        role: read(role, source, scenario, logs)
        for role, read in readers.items()
        if (source := getattr(scenario.constraints, role)) is not None
    }
    if "must_contact" in lists:
        lists["must_contact"].refuse_strangers()
    return lists


def restrict(
    scenario: Scenario, logs: Logs, attributes: Attributes, today: Allocation, costs: Floats
) -> Restrictions:
    found, lists, log = logs.barred(scenario), read_lists(scenario, logs), logs.purchases
    barred = found.flags(log.buyers, len(scenario.channels))
    current = Allocation(today.ordinary * ~barred, today.deals * ~barred)
    builder = _Builder(scenario, attributes, costs, barred, current.total)
    for name, rows in found.by_limit().items():
        customer = log.buyers.get_indexer(pd.Index(rows["customer_id"]))
        builder.add_list(name, rows.assign(customer=customer, contacts=0)[customer >= 0])
    for role, listed in lists.items():
        builder.add_list(role, listed.known)
    for name, each in scenario.constraints.per_customer.items():
        builder.add_per_customer(f"per_customer.{name}", each)
    for name, total in scenario.constraints.total.items():
        builder.add_total(f"total.{name}", total)

    ceilings = [span._replace(low=0 * span.low) for _, span in builder.limits]
    deals = Region.within(ceilings, current.deals).nearest(current.deals).astype(np.int64)
    for place, (name, own) in enumerate(scenario.channels.items()):
        if own.max_contacts is not None:
            most = own.max_contacts + deals[:, place]
            builder.add(f"channels.{name}.max_contacts", builder.only(place), 0, most)
    if cut := int((current.deals - deals).sum()):
        builder.note("deal_contacts", f"Limits on customers cut {cut:,} contacts tied to deals.")
    constraints = Constraints(costs, builder.limits, builder.totals)
    hashes = found.hashes | {role: listed.table.sha256 for role, listed in lists.items()}
    counts = found.summary(log.everyone, len(scenario.channels))
    return Restrictions(constraints, current, deals, counts, hashes, found.checks + builder.checks)


@dataclass
class _Builder:
    scenario: Scenario
    attributes: Attributes
    costs: Floats
    barred: Flags
    today: Integers
    limits: list[Limit] = field(default_factory=list)
    totals: list[Total] = field(default_factory=list)
    checks: list[Check] = field(default_factory=list)

    def note(self, name: str, sentence: str) -> None:
        self.checks.append(Check(name, "review", sentence))

    def only(self, channel: int) -> Flags:
        return np.isin(np.arange(self.costs.shape[1]), channel) | (channel == EVERY_CHANNEL)

    def add(
        self,
        name: str,
        channels: Flags,
        low: Floats | Integers | float,
        high: Floats | Integers | float,
    ) -> None:
        """NaN is no limit."""
        everyone = np.zeros(len(self.costs))
        least = np.ceil(np.nan_to_num(everyone + low, nan=0).clip(0)).astype(np.int64)
        most = np.nan_to_num(everyone + high, nan=UNLIMITED).astype(np.int64)
        self.limits.append(Limit(name, Span(channels, least, most)))

    def add_list(self, role: str, listed: pd.DataFrame) -> None:
        """Its contacts are the least for `must_contact`, and exact for any other."""
        for channel in np.unique(listed["channel"]).tolist():
            rows = listed[listed["channel"] == channel]
            by_customer = rows["contacts"].fillna(1).groupby(rows["customer"]).max()
            contacts = by_customer.reindex(range(len(self.costs))).to_numpy()
            self.add(
                role, self.only(channel), contacts, np.nan if role == "must_contact" else contacts
            )

    def add_per_customer(self, name: str, each: stated.PerCustomer) -> None:
        key = f"constraints.{name}"
        channels = self._channels(key, each)
        members = np.where(self._members(key, each), 0, np.nan)

        def bound(side: str, value: int | str | None) -> Floats:
            if isinstance(value, str):
                return members + self.attributes.numbers(value, f"{key}.{side}", (0, MOST_CONTACTS))
            return members + (np.nan if value is None else value)

        low, exempt = bound("min", each.min), self.barred[:, channels].all(axis=1)
        if waived := np.count_nonzero(exempt & (low > 0)):
            self.note(name, f"{name} is waived for {waived:,} customers who may not be contacted.")
        self.add(name, channels, np.where(exempt, 0, low), bound("max", each.max))
        for place in np.flatnonzero(channels) if each.max_change is not None else ():
            today, change = members + self.today[:, place], each.max_change or 0
            self.add(name, self.only(int(place)), today - change, today + change)

    def add_total(self, name: str, total: stated.Total) -> None:
        key = f"constraints.{name}"
        channels, members = self._channels(key, total), self._members(key, total)
        group, labels = members - 1, [NO_VALUE]
        if total.by:
            written = self.attributes.text(total.by, f"{key}.by").replace("", NO_VALUE)
            group, found = pd.factorize(written.where(members), sort=True)
            labels = list(found)
        if sum(len(earlier.labels) for earlier in self.totals) + len(labels) > MOST_ROWS:
            raise InputError(f"{key}: totals may cover {MOST_ROWS:,} groups in all. Use fewer.")
        weights = self._weights(key, total.unit, channels)
        floors, caps = (
            _by_group(f"{key}.{side}", getattr(total, side), labels) for side in ("min", "max")
        )
        if total.max_change is not None:
            today = np.bincount(group[members], (weights * self.today).sum(axis=1)[members])
            floors = np.fmax(floors, today * (1 - total.max_change))
            caps = np.fmin(caps, today * (1 + total.max_change))
        if isinstance(total.max, dict) and (free := np.array(labels)[np.isnan(caps)].tolist()):
            self.note(name, f"{name} sets no max for: {', '.join(free[:SHOWN])}.")
        floors[floors <= 0] = np.nan
        shown: list[str | None] = [label if total.by else None for label in labels]
        self.totals.append(Total(name, total.unit, group, shown, weights, floors, caps))

    def _weights(self, key: str, unit: str, channels: Flags) -> Floats:
        if unit != "hours":
            return (self.costs if unit == "spend" else np.ones_like(self.costs)) * channels
        hours = {name: channel.hours for name, channel in self.scenario.channels.items()}
        for (name, taken), counted in zip(hours.items(), channels, strict=True):
            if counted and taken is None:
                raise InputError(
                    f"{key}: set channels.{name}.hours, the time that one contact takes; or list "
                    "only other channels here."
                )
        return np.ones_like(self.costs) * channels * [taken or 0 for taken in hours.values()]

    def _channels(self, key: str, scope: stated.Scope) -> Flags:
        names = list(self.scenario.channels)
        for name in set(scope.channels or ()) - set(names):
            raise InputError(f'{key}.channels: "{name}" is not one of: {", ".join(names)}.')
        return np.isin(names, scope.channels or names)

    def _members(self, key: str, scope: stated.Scope) -> Flags:
        members, key = np.ones(len(self.costs), dtype=bool), f"{key}.where"
        for column, wanted in scope.where.items():
            if isinstance(wanted, stated.Range):
                values = self.attributes.numbers(column, key)
                members &= values >= (-np.inf if wanted.min is None else wanted.min)
                members &= values <= (np.inf if wanted.max is None else wanted.max)
                continue
            group, labels = pd.factorize(
                self.attributes.text(column, key).replace("", NO_VALUE), sort=True
            )
            names = wanted if isinstance(wanted, list) else [str(wanted)]
            members &= np.isin(group, _places(f"{key}.{column}", names, list(labels)))
        if not members.any():
            raise InputError(f"{key}: no customer meets all of these. Loosen it, or remove it.")
        return members


def _places(key: str, names: list[str], labels: list[str]) -> list[int]:
    """A name that matches nothing would quietly leave someone without their limit."""
    loosely = {label.casefold(): place for place, label in enumerate(labels)}
    exactly = {label: place for place, label in enumerate(labels)}
    places = [exactly.get(name, loosely.get(name.strip().casefold(), -1)) for name in names]
    if -1 in places:
        some = ", ".join(labels[:SHOWN]) + ", ..." * (len(labels) > SHOWN)
        raise InputError(f'{key}: no customer has "{names[places.index(-1)]}". They have: {some}.')
    return places


def _by_group(key: str, limit: float | dict[str, float] | None, labels: list[str]) -> Floats:
    if not isinstance(limit, dict):
        return np.full(len(labels), np.nan if limit is None else limit)
    limits = np.full(len(labels), np.nan)
    limits[_places(key, list(limit), labels)] = list(limit.values())
    return limits
