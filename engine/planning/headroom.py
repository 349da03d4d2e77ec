"""Wallets in the plan: contacts cannot win more than the customer spends elsewhere.

The cap is on revenue over today's, so a loyal account keeps the contacts that hold it.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from outlay.estimators.arrays import Floats, Integers, chunks
from outlay.optimizers.frontier import cost_of
from outlay.planning.money import month_weights
from outlay.planning.valuation import Gains, Rises, Terms, Valuation, Volumes, over_draws
from outlay.scenarios.schema import Economics

# Rises over today at which the mean capped rise is tabulated; closer together where plans lie.
NODES, LARGEST_RISE = 48, 4.0
RISES = LARGEST_RISE * np.linspace(0, 1, NODES) ** 2
CUSTOMERS_A_TABLE = 32


@dataclass(frozen=True)
class CappedValuation(Valuation):
    uncapped: Valuation
    today: Floats  # customers by draws of the volume
    headroom: Floats  # likewise, of the most that it can rise, as a share

    def volumes(self, customers: Integers, policies: Integers) -> Volumes:
        volumes, most = self.uncapped.volumes(customers, policies), self._most[customers]
        kept = np.minimum(most / np.maximum(volumes.expected, 1e-20), 1)
        return Volumes(*(values * kept for values in volumes))

    def rises(self, channel: int) -> Rises:
        return self.uncapped.rises(channel)

    def gains(self, terms: Terms, weights: Floats | None = None) -> Gains:
        """A cap cannot make a policy efficient that was not, so the same ones are enough."""
        objective, frontier, reach = self.uncapped.gains(terms, weights)
        base, today = (
            terms.margin * over_draws(values, weights) + 1e-100
            for values in (self.uncapped.baseline.expected, self.today)
        )
        table = self._mean_extra if weights is None else self._extra_under(weights)
        table = table * terms.margin[:, None]
        slopes = np.diff(table, append=0) / np.diff(RISES, append=np.inf)

        def cap(customers: Integers, margin: Floats) -> Floats:
            own = today[customers]
            rise = (margin / own - 1).clip(0, 1e6)
            below = np.minimum(np.sqrt(rise / LARGEST_RISE) * (NODES - 1), NODES - 2).astype(int)
            cells = customers * NODES + below
            extra = table.take(cells) + (rise - RISES.take(below)) * slopes.take(cells)
            return np.asarray(np.minimum(margin, own + extra))

        untouched = cap(np.arange(len(base)), base)

        def gain(customers: Integers, policies: Integers) -> Floats:
            cost = cost_of(terms.contact_cost, customers, policies)
            margin = objective(customers, policies) + cost + base[customers]
            return np.asarray(cap(customers, margin) - untouched[customers] - cost)

        capped = frontier._replace(value=gain(frontier.customer, frontier.policy))
        return Gains(gain, capped.where((capped.value > 0) | ~capped.policy.any(axis=1)), reach)

    @cached_property
    def _most(self) -> Floats:
        return np.asarray(np.clip(self.today * (1 + self.headroom), 1e-20, 1e18))

    @cached_property
    def _mean_extra(self) -> Floats:
        return self._extra_under(np.full(self.today.shape[1], 1 / self.today.shape[1]))

    def _extra_under(self, weights: Floats) -> Floats:
        """Customers by RISES: the volume over today's that such a rise would leave."""

        def tabulate(customers: Integers) -> Floats:
            capped = np.minimum(self.headroom[customers, :, None], RISES)
            return np.asarray((self.today[customers] * weights)[:, None, :] @ capped)[:, 0]

        parts = self.execution.map(tabulate, chunks(self.customers, CUSTOMERS_A_TABLE))
        return np.concatenate(parts)


def cap_by_wallets(
    valuation: Valuation,
    economics: Economics,
    policies_today: Integers,
    outside: Floats,
    active: Floats,
) -> CappedValuation:
    """`outside` is customers by draws of a year's spend elsewhere, in what margin is earned on."""
    volumes, weights = valuation.for_everyone(policies_today), month_weights(economics)
    # The fuller of the first year and the average one, for a customer who has not lapsed.
    rates = [
        values.mean(axis=1) / weights[:months].sum()
        for values, months in ((volumes.first_year, 12), (volumes.expected, None))
    ]
    yearly = 12 * np.maximum(*rates) / np.maximum(active, 1e-6)
    draws = np.arange(volumes.expected.shape[1]) * outside.shape[1] // volumes.expected.shape[1]
    headroom = np.minimum(outside[:, draws] / np.maximum(yearly, 1e-9)[:, None], 1e6)
    return CappedValuation(
        valuation.customers,
        valuation.supported,
        valuation.execution,
        valuation,
        volumes.expected.clip(0),
        np.ascontiguousarray(headroom, dtype=np.float32),
    )
