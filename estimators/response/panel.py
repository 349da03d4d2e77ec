"""The customer-periods on which the response is measured.

Only the time between a customer's first and last purchase is used. They are known to be active
then, so nothing depends on how customers lapse or on whether the firm stops calling those who do.
"""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from outlay.estimators.arrays import Flags, Floats, Integers, owners, positions, starts_from
from outlay.estimators.events import Events
from outlay.estimators.purchases.history import Purchases
from outlay.estimators.response.memory import Memory, stock

QUIET_ROWS_A_PURCHASE = 5
LONGEST_STRIDE_DAYS = 14
LEAD_IN_DAYS = 56
MOST_CALENDAR_BINS = 300


@dataclass(frozen=True)
class Contacts:
    """Outbound contacts by channel, inbound ones, and the periods that their log covers."""

    outbound: list[Events]
    inbound: Events
    first_period: int
    end_period: int
    gaps: Integers = field(default_factory=lambda: np.empty(0, np.int64))  # within those, in order

    def take(self, customers: Integers) -> "Contacts":
        outbound = [events.take(customers) for events in self.outbound]
        return replace(self, outbound=outbound, inbound=self.inbound.take(customers))

    def lead_in(self, period_days: float) -> int:
        """Periods at the log's start that only say what stock customers brought into it."""
        covered = self.end_period - self.first_period
        return max(1, min(round(LEAD_IN_DAYS / period_days), covered // 6))

    def stock_is_known(self, period: Integers, period_days: float) -> Flags:
        """Not in a gap of the log, nor in a lead-in after one."""
        since = self.gaps.searchsorted(period - self.lead_in(period_days))
        return np.asarray(since == self.gaps.searchsorted(period, "right"))

    def stock(
        self, channel: int, weights: Floats, period_days: float, start: Integers, period: Integers
    ) -> Floats:
        """A channel's stock, supposing that contacts before the log ran as in its lead-in."""
        events, lead_in = self.outbound[channel], self.lead_in(period_days)
        early = events.size * (events.period < self.first_period + lead_in)
        rate = np.bincount(owners(events.start), early, len(start) - 1) / lead_in
        remaining = np.cumsum(np.append(weights, 0)[::-1])[::-1]
        inherited: Floats = remaining[(period - self.first_period).clip(0, len(weights))]
        inherited *= np.repeat(rate, np.diff(start))
        return stock(events, weights, start, period) + inherited


@dataclass(frozen=True)
class Panel:
    """Every period with a purchase, and a sample of the others, each standing for `exposure`."""

    purchases: Purchases
    contacts: Contacts
    start: Integers
    period: Integers
    bought: Floats
    exposure: Floats  # 0 for a customer's last purchase, which counts for its amount only
    amount: Floats

    @cached_property
    def customer(self) -> Integers:
        return owners(self.start)

    @cached_property
    def calendar(self) -> Integers:
        """Weeks, or wider bins where the grain is coarser or the log is long."""
        week = round(7 / self.purchases.period_days)
        return self.period // max(1, week, math.ceil(self.purchases.periods / MOST_CALENDAR_BINS))

    def total(self, values: Floats) -> Floats:
        return np.asarray(np.bincount(self.customer, values, len(self.start) - 1), dtype=float)

    def scaled_to(self, totals: Floats, weight: Floats, shape: Floats) -> Floats:
        """`shape`, scaled so that its weighted sum for each customer is that of `totals`."""
        level = self.total(totals) / np.maximum(self.total(weight * shape), 1e-9)
        return np.maximum(level[self.customer] * shape, 1e-300)

    def stock(self, channel: int, memory: Memory) -> Floats:
        days = self.purchases.period_days
        return self.contacts.stock(channel, memory.weights(days), days, self.start, self.period)


def build_panel(purchases: Purchases, contacts: Contacts, random: np.random.Generator) -> Panel:
    owner, days = owners(purchases.start), purchases.period_days
    opens = np.maximum(
        purchases.period[purchases.start[:-1]] + 1, contacts.first_period + contacts.lead_in(days)
    )
    usable = (purchases.period >= opens[owner]) & (purchases.period < contacts.end_period)
    counts = np.bincount(owner[usable], minlength=purchases.customers)
    usable &= counts[owner] > 1
    closes = opens.copy()
    np.maximum.at(closes, owner[usable], purchases.period[usable])

    stride = (closes - opens) // (QUIET_ROWS_A_PURCHASE * np.maximum(counts, 1))
    stride = stride.clip(1, max(1, int(LONGEST_STRIDE_DAYS / days)))
    offset = opens + random.integers(stride)
    sampled = starts_from(np.maximum(-((offset - closes) // stride), 0))
    who = owners(sampled)
    quiet = who * purchases.periods + offset[who] + stride[who] * positions(sampled)
    buying = owner[usable] * purchases.periods + purchases.period[usable]

    keys = np.union1d(quiet, buying)
    customer, period = np.divmod(keys, purchases.periods)
    bought, amount = np.zeros((2, len(keys)))
    rows = np.searchsorted(keys, buying)
    bought[rows], amount[rows] = 1, purchases.amount[usable]
    exposure = np.where(bought, 1.0, stride[customer]) * (period < closes[customer])
    start = starts_from(np.bincount(customer, minlength=purchases.customers))
    return Panel(purchases, contacts, start, period, bought, exposure, amount)


def without_rhythm(purchases: Purchases, random: np.random.Generator) -> Purchases:
    """Each customer's purchases between their first and last, moved to random distinct periods."""
    owner, place = owners(purchases.start), positions(purchases.start)
    first, last = purchases.period[purchases.start[:-1]], purchases.period[purchases.start[1:] - 1]
    counts = np.diff(purchases.start)
    spare = last - first + 1 - counts
    # Sorted uniforms share out the periods without a purchase; the ends take none and all.
    share = np.where(
        place == 0, 0, np.where(place == counts[owner] - 1, 1, random.random(len(owner)))
    )
    share = share[np.lexsort((share, owner))]
    idle = np.minimum((share * (spare[owner] + 1)).astype(np.int64), spare[owner])
    return replace(purchases, period=first[owner] + place + idle)
