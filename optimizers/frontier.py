"""Value tables, and each customer's efficient policies: those that no cheaper policy beats."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from outlay.optimizers.arrays import Counts, Objective, Values

CELLS_A_BLOCK = 2_000_000


@dataclass(frozen=True)
class ValueTable:
    """gain = base * (the product of the channels' lifts - 1) - contacts @ contact_cost"""

    base: Values  # each customer's discounted margin with no contact
    lifts: list[Values]  # for each channel, customers by contacts a year from 0
    contact_cost: Values  # discounted, of one contact a year over the horizon

    @property
    def most(self) -> Counts:
        return np.array([lift.shape[1] - 1 for lift in self.lifts], dtype=np.int64)

    def gain(self, customers: Counts, policies: Counts) -> Values:
        """`policies` ends in customers by channels."""
        lift, cost = np.ones(policies.shape[:-1]), np.zeros(policies.shape[:-1])
        for channel, table in enumerate(self.lifts):
            contacts = policies[..., channel]
            lift *= table.ravel().take(customers * table.shape[1] + contacts)
            cost += contacts * self.contact_cost[channel]
        return np.asarray(self.base[customers] * (lift - 1) - cost)


@dataclass(frozen=True)
class Frontier:
    """Every efficient policy that gains something."""

    customer: Counts
    policy: Counts
    gain: Values

    def best_gain(self, customers: int) -> Values:
        """The exact optimum for each customer, budget aside."""
        best = np.zeros(customers)
        np.maximum.at(best, self.customer, self.gain)
        return best


def efficient_policies(table: ValueTable) -> Frontier:
    """Exact for any number of channels: lifts multiply, so they can be merged one at a time."""
    parts = []
    pending = [np.arange(len(table.base))]
    while pending:
        customers = pending.pop()
        policies = _merge_channels(table, customers)
        if policies is None:
            pending += np.array_split(customers, 2)[::-1]
            continue
        parts.append((customers, policies))
    return efficient_among(table.gain, parts)


def efficient_among(objective: Objective, blocks: Sequence[tuple[Counts, Counts]]) -> Frontier:
    """Each block is some customers and their candidate policies, cheapest first."""
    parts = []
    for customers, policies in blocks:
        gain = objective(customers, policies[:, None, :].repeat(len(customers), axis=1)).T
        customer, policy = np.nonzero(_records(gain) & (gain > 0))
        parts.append((customers[customer], policies[policy], gain[customer, policy]))
    return Frontier(*(np.concatenate(column) for column in zip(*parts, strict=True)))


def _records(values: Values) -> np.typing.NDArray[np.bool_]:
    """Where a value beats all those to its left."""
    return np.diff(np.maximum.accumulate(values, axis=1), axis=1, prepend=-np.inf) > 0


def _merge_channels(table: ValueTable, customers: Counts) -> Counts | None:
    """Policies efficient for any of these customers, cheapest first; None if that is too many."""
    policies = np.zeros((1, 0), dtype=np.int16)
    lift = np.ones((len(customers), 1))
    for channel, levels in enumerate(table.lifts):
        if len(customers) > 1 and lift.size * levels.shape[1] > CELLS_A_BLOCK:
            return None
        earlier, level = np.divmod(np.arange(len(policies) * levels.shape[1]), levels.shape[1])
        policies = np.column_stack([policies[earlier], level.astype(np.int16)])
        order = np.argsort(policies @ table.contact_cost[: channel + 1], kind="stable")
        lift = lift[:, earlier[order]] * levels[customers][:, level[order]]
        kept = _records(lift).any(axis=0)
        policies, lift = policies[order][kept], lift[:, kept]
    return policies
