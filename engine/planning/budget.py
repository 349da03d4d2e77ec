"""The budget, and the contacts that stay as they are and so come out of it first."""

from dataclasses import dataclass

import numpy as np

from outlay.errors import InputError
from outlay.estimators.arrays import Flags, Floats, Integers
from outlay.optimizers.rounding import largest_remainder
from outlay.reading.logs import Logs
from outlay.scenarios.base import MOST_CONTACTS
from outlay.scenarios.schema import Scenario

DEFAULT_SHARE = 0.7
RECENT_YEARS = 3


@dataclass(frozen=True)
class Today:
    """Customers by channels: whole contacts a year, over the log's last 12 months."""

    ordinary: Integers
    deals: Integers


@dataclass(frozen=True)
class Allowance:
    annual: float
    basis: str
    chosen: bool  # by the user, not by default
    held: Integers  # customers by channels: deal contacts, and unmeasured channels after any cut
    free: float  # what is left for the channels that are planned


def unit_costs(scenario: Scenario) -> Floats:
    return np.array([channel.unit_cost for channel in scenario.channels.values()], dtype=float)


def contact_limits(scenario: Scenario) -> Integers:
    limits = [channel.max_contacts for channel in scenario.channels.values()]
    return np.array([MOST_CONTACTS if limit is None else limit for limit in limits], dtype=np.int64)


def contacts_today(scenario: Scenario, logs: Logs) -> Today:
    """`current_contacts` stands in for a channel that the log does not show."""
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
        columns = [largest_remainder(column, spend) for column in counts.T]
        return np.array(columns, dtype=np.int64).reshape(shape[::-1]).T

    return Today(whole(ordinary), whole(deals))


def set_budget(
    scenario: Scenario, logs: Logs, today: Today, planned: Flags, worth: Floats
) -> Allowance:
    """`worth` decides who keeps a contact when rounding a cut leaves a tie."""
    costs = unit_costs(scenario)
    annual, basis = _amount(scenario, logs, today)
    chosen = scenario.budget.annual is not None or scenario.budget.share_of_recent is not None
    deal_cost = float(today.deals.sum(axis=0) @ costs)
    if deal_cost > annual:
        if chosen:
            raise InputError(
                f"budget: {annual:,.0f} a year does not cover the {deal_cost:,.0f} of contacts "
                "tied to open deals, which stay as they are. Raise it to at least that."
            )
        annual, basis = deal_cost, f"the cost of contacts tied to open deals, which exceeds {basis}"
    ordinary_cost = float(today.ordinary.sum(axis=0) @ costs)
    kept = min((annual - deal_cost) / ordinary_cost, 1) if ordinary_cost else 1
    held, limits = today.deals.copy(), contact_limits(scenario)
    for place in np.flatnonzero(~planned):
        shares = today.ordinary[:, place] * (kept if costs[place] else 1.0)
        held[:, place] += largest_remainder(np.minimum(shares, limits[place]), worth)
    return Allowance(annual, basis, chosen, held, max(annual - float(held.sum(axis=0) @ costs), 0))


def _amount(scenario: Scenario, logs: Logs, today: Today) -> tuple[float, str]:
    budget, log = scenario.budget, logs.contacts
    if budget.annual is not None:
        return budget.annual, "as stated in the scenario"
    share = DEFAULT_SHARE if budget.share_of_recent is None else budget.share_of_recent
    contacts, period = today.ordinary.sum(axis=0, dtype=float), "as current_contacts states it"
    if log:
        logged = (log.yearly("ordinary", RECENT_YEARS) + log.yearly("deal", RECENT_YEARS)).sum(
            axis=0
        )
        stated = [channel.current_contacts is not None for channel in scenario.channels.values()]
        contacts = np.where(stated, contacts, logged)
        period = f"over the last {round(12 * min(log.years, RECENT_YEARS))} months"
    recent = float(contacts @ unit_costs(scenario))
    if not recent and unit_costs(scenario).any():
        raise InputError(
            "budget: there is no recent contact cost to take a share of. Set budget.annual."
        )
    return (
        share * recent,
        f"{100 * share:.4g}% of the mean annual contact cost {period}, {recent:,.0f}",
    )
