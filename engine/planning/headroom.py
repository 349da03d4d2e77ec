"""Wallets in the plan: contacts cannot win more than the customer spends elsewhere.

The cap is on revenue over today's, so a loyal account keeps the contacts that hold it.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from outlay.estimators.arrays import Floats, Integers, join_rows
from outlay.estimators.execution import kernel
from outlay.estimators.packing import Packed
from outlay.optimizers.frontier import GainTable, cost_of, own_costs
from outlay.optimizers.options import Candidates
from outlay.planning.money import month_weights
from outlay.planning.valuation import Chunk, Rises, Terms, Valuation, Volumes, over_draws
from outlay.scenarios.schema import Economics

# Rises over today at which the mean capped rise is tabulated; closer together where plans lie.
NODES, LARGEST_RISE = 48, 4.0
RISES = LARGEST_RISE * np.linspace(0, 1, NODES) ** 2
NO_CAP = 1e6


@dataclass(frozen=True)
class CappedTable:
    uncapped: GainTable
    contact_cost: Floats
    # By customer: the margin with no contact, and with today's.
    base: Floats
    today: Floats
    kept: Floats  # customers by RISES: what the cap leaves of such a rise

    def gain(self, customers: Integers, policies: Integers) -> Floats:
        cost = cost_of(self.contact_cost, customers, policies)
        margin = self.uncapped.gain(customers, policies) + cost + self.base[customers]
        return np.asarray(self._capped(customers, margin) - self._untouched[customers] - cost)

    def _capped(self, customers: Integers, margin: Floats) -> Floats:
        rows = np.ascontiguousarray(margin.reshape(math.prod(margin.shape[:-1]), len(customers)))
        _cap(rows, customers.astype(np.int64), self.today, self.kept)
        return rows.reshape(margin.shape)

    @cached_property
    def _untouched(self) -> Floats:
        return self._capped(np.arange(len(self.base)), self.base.copy())

    def reach(self, start: Integers) -> Integers:
        return self.uncapped.reach(start)

    def frontier(self) -> Candidates:
        """A cap cannot make a policy efficient that was not, so the same ones are enough."""
        found = self.uncapped.frontier()
        capped = found._replace(value=self.gain(found.customer, found.policy))
        return capped.where((capped.value > 0) | ~capped.policy.any(axis=1))

    def take(self, customers: Integers) -> "CappedTable":
        costs = own_costs(self.contact_cost, customers)
        own = (values[customers] for values in (self.base, self.today, self.kept))
        return CappedTable(self.uncapped.take(customers), costs, *own)


@kernel
def _cap(margins: Floats, customers: Integers, today: Floats, kept: Floats) -> None:
    """In place, on anything by these customers."""
    for row in margins:
        for place, customer in enumerate(customers):
            rise = min(max(row[place] / today[customer] - 1, 0.0), NO_CAP)
            below = min(int(np.sqrt(rise / LARGEST_RISE) * (NODES - 1)), NODES - 2)
            low, high = kept[customer, below], kept[customer, below + 1]
            share = (rise - RISES[below]) / (RISES[below + 1] - RISES[below])
            row[place] = min(row[place], today[customer] * (1 + low + share * (high - low)))


@kernel
def _kept_rises(shares: Floats, headroom: Floats) -> Floats:
    """Customers by RISES, from customers by draws."""
    kept = np.empty((len(shares), NODES), np.float32)
    for customer in range(len(shares)):
        for node, rise in enumerate(RISES):
            lost = 0.0
            for draw in range(shares.shape[1]):
                lost += shares[customer, draw] * max(rise - headroom[customer, draw], 0.0)
            kept[customer, node] = rise - lost
    return kept


@dataclass(frozen=True)
class CappedValuation(Valuation):
    uncapped: Valuation
    economics: Economics
    policies_today: Integers
    outside: Packed  # a year's spend elsewhere, in what margin is earned on
    active: Floats

    def _room(self, chunk: Chunk) -> tuple[Floats, Floats]:
        """Customers by draws of today's volume, and of the most that it can rise, as a share."""
        volumes, weights = chunk.under(self.policies_today), month_weights(self.economics)
        # The fuller of the first year and the average one, for a customer who has not lapsed.
        rates = [
            values.mean(axis=1) / weights[:months].sum()
            for values, months in ((volumes.first_year, 12), (volumes.expected, None))
        ]
        yearly = 12 * np.maximum(*rates) / np.maximum(self.active[chunk.customers], 1e-6)
        outside, count = self.outside.take(chunk.customers), volumes.expected.shape[1]
        draws = np.arange(count) * outside.codes.shape[1] // count
        headroom = outside._replace(codes=outside.codes.take(draws, axis=1)).unpack()
        headroom /= np.maximum(yearly, 1e-9).astype(np.float32)[:, None]
        return volumes.expected.clip(0), np.minimum(headroom, NO_CAP)

    def open(self, customers: Integers) -> Chunk:
        today, headroom = self._room(free := self.uncapped.open(customers))
        most = np.clip(today * (1 + headroom), 1e-20, 1e18)

        def capped(volumes: Volumes) -> Volumes:
            kept = most / np.maximum(volumes.expected, most)
            return Volumes(*(values * kept for values in volumes))

        return Chunk(
            customers, lambda policies: capped(free.volumes(policies)), capped(free.baseline)
        )

    def rises(self, channel: int) -> Rises:
        return self.uncapped.rises(channel)

    def table(self, terms: Terms, weights: Floats | None = None) -> CappedTable:
        *volumes, kept = self._means if weights is None else self._under(weights)
        base, today = (terms.margin * values + 1e-100 for values in volumes)
        uncapped = self.uncapped.table(terms, weights)
        return CappedTable(uncapped, terms.contact_cost, base, today, kept)

    @cached_property
    def _means(self) -> list[Floats]:
        return self._under(None)

    def _under(self, weights: Floats | None) -> list[Floats]:
        def tabulate(chunk: Chunk) -> list[Floats]:
            today, headroom = self._room(chunk)
            stakes = today * (np.ones(1) if weights is None else weights) + 1e-100
            kept = _kept_rises(stakes / stakes.sum(axis=1, keepdims=True), headroom)
            return [over_draws(chunk.baseline.expected, weights), over_draws(today, weights), kept]

        return join_rows(self.uncapped.by_chunk(tabulate), self.customers)


def cap_by_wallets(
    valuation: Valuation,
    economics: Economics,
    policies_today: Integers,
    outside: Packed,
    active: Floats,
) -> CappedValuation:
    shared = valuation.customers, valuation.supported, valuation.execution
    return CappedValuation(*shared, valuation, economics, policies_today, outside, active)
