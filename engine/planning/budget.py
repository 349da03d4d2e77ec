"""Today's contacts, the budget, and the contacts that are held and so come out of it first."""

from dataclasses import dataclass

import numpy as np

from outlay.errors import InputError
from outlay.estimators.arrays import Flags, Floats, Integers
from outlay.optimizers.rounding import largest_remainder
from outlay.planning.money import Rates
from outlay.reading.logs import Logs
from outlay.scenarios.schema import Scenario

DEFAULT_SHARE = 0.7
RECENT_YEARS = 3


@dataclass(frozen=True)
class Allocation:
    """Customers by channels: whole contacts a year."""

    ordinary: Integers
    deals: Integers

    @property
    def total(self) -> Integers:
        return self.ordinary + self.deals

    def compact(self) -> "Allocation":
        """For keeping many. Arithmetic on it could overflow, so take `widened` first."""
        smallest = np.min_scalar_type(self.ordinary.max(initial=0))
        return Allocation(self.ordinary.astype(smallest), self.deals)

    def widened(self) -> "Allocation":
        return Allocation(self.ordinary.astype(np.int64), self.deals)

    def with_policies(self, planned: Flags, policies: Integers) -> "Allocation":
        ordinary = self.ordinary.copy()
        ordinary[:, planned] = policies
        return Allocation(ordinary, self.deals)


@dataclass(frozen=True)
class Allowance:
    annual: float
    basis: str

    def scaled(self, scale: float) -> "Allowance":
        if scale == 1:
            return self
        return Allowance(scale * self.annual, f"{scale:g} times {self.annual:,.0f}, {self.basis}")


def contacts_today(scenario: Scenario, logs: Logs) -> Allocation:
    """Over the log's last 12 months. `current_contacts` stands in for a channel without a log."""
    rows, log = logs.purchases.rows, logs.contacts
    shape = (len(logs.purchases.buyers), len(scenario.channels))
    ordinary, deals = (
        log.yearly(kind) if log else np.zeros(shape) for kind in ("ordinary", "deal")
    )
    for place, (name, channel) in enumerate(scenario.channels.items()):
        if channel.current_contacts is None:
            continue
        if ordinary[:, place].any():
            raise InputError(
                f"channels.{name}.current_contacts: the contact log already shows this channel's "
                "contacts. Remove the key."
            )
        ordinary[:, place] = channel.current_contacts
    spend = np.bincount(rows["customer"], rows["amount"]).astype(float)

    def whole(counts: Floats) -> Integers:
        return np.column_stack([largest_remainder(column, spend) for column in counts.T])

    return Allocation(whole(ordinary), whole(deals))


def cut_in_proportion(
    today: Allocation, rates: Rates, annual: float, channels: Flags, worth: Floats
) -> Integers:
    """These channels' contacts, cut as the whole budget is. `worth` breaks ties in rounding."""
    costs = rates.by_channel(today.ordinary)
    left = max(annual - rates.spend(today.deals).sum(), 0)
    kept = min(left / costs.sum(), 1) if costs.any() else 1
    contacts = np.zeros_like(today.ordinary)
    for place in np.flatnonzero(channels):
        shares = today.ordinary[:, place] * (kept if costs[place] else 1.0)
        contacts[:, place] = largest_remainder(shares, worth)
    return contacts


def stated_budget(
    scenario: Scenario, logs: Logs, today: Allocation, rates: Rates, deal_cost: float
) -> Allowance:
    """For a budget that is an amount or a share, not a target."""
    allowance = _amount(scenario, logs, today, rates).scaled(scenario.budget.scale)
    if deal_cost <= allowance.annual:
        return allowance
    if scenario.budget.basis or scenario.budget.scale != 1:
        raise InputError(
            f"budget: {allowance.annual:,.0f} a year does not cover the {deal_cost:,.0f} of "
            "contacts tied to open deals, which stay as they are. Raise it to at least that."
        )
    return Allowance(
        deal_cost, f"the cost of contacts tied to open deals, which exceeds {allowance.basis}"
    )


def _amount(scenario: Scenario, logs: Logs, today: Allocation, rates: Rates) -> Allowance:
    budget, log = scenario.budget, logs.contacts
    if budget.annual is not None:
        return Allowance(budget.annual, "as stated in the scenario")
    share = DEFAULT_SHARE if budget.share_of_recent is None else budget.share_of_recent
    contacts, period = 1.0 * today.ordinary, "as current_contacts states it"
    if log:
        logged = log.yearly("ordinary", RECENT_YEARS) + log.yearly("deal", RECENT_YEARS)
        stated = [channel.current_contacts is not None for channel in scenario.channels.values()]
        contacts = np.where(stated, contacts, logged)
        period = f"over the last {round(12 * min(log.years, RECENT_YEARS))} months"
    recent = float(rates.spend(contacts).sum())
    if not recent and rates.costs.any():
        raise InputError(
            "budget: there is no recent contact cost to take a share of. Set budget.annual."
        )
    return Allowance(
        share * recent,
        f"{100 * share:.4g}% of the mean annual contact cost {period}, {recent:,.0f}",
    )
