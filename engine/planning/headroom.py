"""Wallets in the plan: contacts cannot win more than the customer spends elsewhere.

The cap is on revenue over today's, so a loyal account keeps the contacts that hold it.
"""

from dataclasses import dataclass

import numpy as np

from outlay.estimators.arrays import Floats, Integers, chunks
from outlay.optimizers.frontier import Frontier
from outlay.planning.money import annuity, margin_weights
from outlay.planning.valuation import Gains, Margins, Valuation

# Rises over today at which the mean capped rise is tabulated; closer together where plans lie.
NODES, LARGEST_RISE = 48, 4.0
RISES = LARGEST_RISE * np.linspace(0, 1, NODES) ** 2


@dataclass(frozen=True)
class CappedValuation(Valuation):
    uncapped: Valuation
    today: Floats  # customers by draws of the margin
    headroom: Floats  # likewise, of the most that it can rise, as a share

    def margins(self, policies: Integers) -> Margins:
        margins, most = self.uncapped.margins(policies), self.today * (1 + self.headroom)
        kept = np.divide(
            most, margins.expected, out=np.ones_like(most), where=margins.expected > most
        )
        return Margins(*(values * kept for values in margins))

    def gains(self, most: Integers) -> Gains:
        """A cap cannot make a policy efficient that was not, so the same ones are enough."""
        objective, frontier = self.uncapped.gains(most)
        base, today = (
            values.mean(axis=1, dtype=float)
            for values in (self.uncapped.baseline.expected, self.today)
        )
        today, costs = today + 1e-100, self.unit_costs * annuity(self.economics)
        table = np.empty((len(today), NODES))
        for rows in chunks(len(today), 128):
            capped = np.minimum(self.headroom[rows, :, None], RISES)
            table[rows] = np.einsum("cd,cdn->cn", self.today[rows], capped) / self.today.shape[1]

        def cap(customers: Integers, margin: Floats) -> Floats:
            rise = (margin / today[customers] - 1).clip(0, 1e6)
            below = np.minimum(np.sqrt(rise / LARGEST_RISE) * (NODES - 1), NODES - 2).astype(int)
            low, high = table[customers, below], table[customers, below + 1]
            extra = low + (rise - RISES[below]) / (RISES[below + 1] - RISES[below]) * (high - low)
            return np.asarray(np.minimum(margin, today[customers] + extra))

        untouched = cap(np.arange(len(base)), base)

        def gain(customers: Integers, policies: Integers) -> Floats:
            cost = (policies * costs).sum(axis=-1)
            return np.asarray(
                cap(customers, objective(customers, policies) + cost + base[customers])
                - untouched[customers]
                - cost
            )

        gains = gain(frontier.customer, frontier.policy)
        return Gains(
            gain,
            Frontier(frontier.customer[gains > 0], frontier.policy[gains > 0], gains[gains > 0]),
        )


def cap_by_wallets(
    valuation: Valuation, policies_today: Integers, outside: Floats, active: Floats
) -> CappedValuation:
    """`outside` is customers by draws of a year's spend elsewhere, in what margin is earned on."""
    margins, weights = valuation.margins(policies_today), margin_weights(valuation.economics)
    # The fuller of the first year and the average one, for a customer who has not lapsed.
    rates = [
        values.mean(axis=1) / weights[:months].sum()
        for values, months in ((margins.first_year, 12), (margins.expected, None))
    ]
    yearly = 12 * np.maximum(*rates) / np.maximum(active, 1e-6)
    draws = np.arange(margins.expected.shape[1]) * outside.shape[1] // margins.expected.shape[1]
    headroom = np.minimum(outside[:, draws] / np.maximum(yearly, 1e-9)[:, None], 1e6).astype(
        np.float32
    )
    return CappedValuation(
        valuation.unit_costs,
        valuation.economics,
        valuation.supported,
        valuation.total_today,
        valuation,
        margins.expected.clip(0),
        headroom,
    )
