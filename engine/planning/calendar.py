"""A year's contacts by month: evenly spaced for each customer, and level for each owner."""

import numpy as np
import pandas as pd

from outlay.errors import InputError
from outlay.estimators.arrays import Integers
from outlay.reading.attributes import Attributes
from outlay.reading.periods import DAY
from outlay.scenarios.schema import Scenario

MONTHS = 12
USUAL_OWNER_COLUMNS = ("owner", "territory")
# By the contacts left over from whole rounds, and by shift: the months that get one.
_PATTERNS = np.array(
    [
        [
            np.bincount((np.arange(count) * MONTHS // max(count, 1) + shift) % MONTHS, None, MONTHS)
            for shift in range(MONTHS)
        ]
        for count in range(MONTHS)
    ],
    dtype=np.int32,
)


def first_day(scenario: Scenario, as_of: pd.Timestamp) -> pd.Timestamp:
    start = pd.Timestamp(scenario.plan.start) if scenario.plan.start else as_of + DAY
    earliest = as_of - pd.DateOffset(years=1)
    latest = as_of + pd.DateOffset(months=max(scenario.economics.horizon_months, MONTHS))
    if not earliest <= start <= latest:
        raise InputError(
            f"plan.start: {start:%Y-%m-%d} is out of range, as the data end on {as_of:%Y-%m-%d}. "
            f"Give a day from {earliest:%Y-%m-%d} to {latest:%Y-%m-%d}, or newer data."
        )
    return start


def owners_of(scenario: Scenario, attributes: Attributes) -> "pd.Series[str] | None":
    column = scenario.plan.owner_column or next(filter(attributes.has, USUAL_OWNER_COLUMNS), None)
    return None if column is None else attributes.text(column, "plan.owner_column")


def spread_over_months(contacts: Integers, owner: Integers) -> Integers:
    """Customers by channels by months."""
    rounds, spare = np.divmod(contacts, MONTHS)
    shifts = np.zeros_like(spare)
    firm, load = np.zeros((contacts.shape[1], MONTHS)), np.zeros((owner.max() + 1, MONTHS))
    for channel, counts in enumerate(spare.T):
        alike = pd.Series(counts).groupby(owner * MONTHS + counts)
        turn, size = alike.cumcount().to_numpy(), alike.transform("size").to_numpy()
        # Twelve like customers, each shifted a month on, are exactly level. The rest fill gaps.
        shifts[:, channel], own = turn % MONTHS, np.zeros_like(load)
        rest = np.flatnonzero((turn >= size - size % MONTHS) & (counts > 0))
        for customer in rest[np.argsort(-counts[rest], kind="stable")].tolist():
            patterns, who = _PATTERNS[counts[customer]], owner[customer]
            shift = np.argmin(patterns @ (1e8 * own[who] + 1e4 * load[who] + firm[channel]))
            shifts[customer, channel] = shift
            for tally in (own[who], load[who], firm[channel]):
                tally += patterns[shift]
    by_month: Integers = _PATTERNS[spare, shifts]
    by_month += rounds[:, :, None]
    return by_month


def make_calendar(
    contacts: Integers,
    customers: pd.Index,
    channels: list[str],
    owners: "pd.Series[str] | None",
    start: pd.Timestamp,
) -> pd.DataFrame:
    """A row for each customer and channel with any contact."""
    codes = np.zeros(len(customers), dtype=np.int64) if owners is None else pd.factorize(owners)[0]
    customer, channel = np.nonzero(contacts)
    by_month = spread_over_months(contacts, codes)[customer, channel]
    form = "%Y-%m" if start.day == 1 else "%Y-%m-%d"
    return pd.DataFrame(
        {
            "customer_id": customers[customer],
            **({} if owners is None else {"owner": owners.array.take(customer)}),
            "channel": pd.Index(channels)[channel],
            "contacts": contacts[customer, channel],
            **{
                f"{start + pd.DateOffset(months=month):{form}}": by_month[:, month]
                for month in range(MONTHS)
            },
        },
        copy=False,
    )
