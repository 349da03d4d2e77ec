"""Counts of anything by customer and period."""

from typing import NamedTuple

import numpy as np

from outlay.estimators.arrays import Flags, Floats, Integers, starts_from, take_customers
from outlay.estimators.execution import kernel


class Events(NamedTuple):
    """In order of customer and period. Periods may precede the purchase log's."""

    start: Integers
    period: Integers
    size: Floats

    def take(self, customers: Integers) -> "Events":
        start, rows = take_customers(self.start, customers)
        return Events(start, self.period[rows], self.size[rows])


def count_events(
    customer: Integers, period: Integers, size: Floats, chosen: Flags, customers: int
) -> Events:
    """From the chosen ones among rows that are in order of customer and period."""
    counts, periods, sizes = _merge(customer, period, size, chosen, customers)
    return Events(starts_from(counts), periods, sizes)


@kernel
def _merge(
    customer: Integers, period: Integers, size: Floats, chosen: Flags, customers: int
) -> tuple[Integers, Integers, Floats]:
    counts, most, found = np.zeros(customers, np.int64), chosen.sum(), 0
    periods, sizes = np.empty(most, np.int32), np.zeros(most, np.float32)
    for row, owner in enumerate(customer):
        if chosen[row] and size[row] > 0:
            if not counts[owner] or periods[found - 1] != period[row]:
                periods[found] = period[row]
                counts[owner] += 1
                found += 1
            sizes[found - 1] += size[row]
    return counts, periods[:found], sizes[:found]


@kernel
def before(events: Events, start: Integers, period: Integers) -> Floats:
    """For each row, in the same order, its customer's events in earlier periods."""
    totals = np.empty(len(period))
    for customer in range(len(start) - 1):
        event, total = events.start[customer], 0.0
        for row in range(start[customer], start[customer + 1]):
            while event < events.start[customer + 1] and events.period[event] < period[row]:
                total += events.size[event]
                event += 1
            totals[row] = total
    return totals
