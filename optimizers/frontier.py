"""Value tables, and each customer's efficient policies: those that no cheaper policy beats."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from outlay.optimizers.arrays import Counts, Flags, Objective, Values
from outlay.optimizers.options import Candidates

CELLS_A_BLOCK = 2_000_000


class GainTable(Protocol):
    """Each customer's expected gain under any policy."""

    def gain(self, customers: Counts, policies: Counts) -> Values:
        """`policies` ends in customers by channels."""

    def reach(self, start: Counts) -> Counts:
        """From `start` up, the level in each channel past which more can never gain more."""

    def frontier(self) -> Candidates:
        """Every policy that no cheaper one beats."""

    def take(self, customers: Counts) -> "GainTable":
        """Of these customers alone."""


def cost_of(contact_cost: Values, customers: Counts, policies: Counts) -> Values:
    """`contact_cost` is customers by channels, or one row that stands for all of them."""
    own = own_costs(contact_cost, customers)
    cost = np.zeros(policies.shape[:-1])
    for channel in range(policies.shape[-1]):
        cost += policies[..., channel] * own[:, channel]
    return cost


def own_costs(contact_cost: Values, customers: Counts) -> Values:
    rows = np.atleast_2d(contact_cost)
    return rows if len(rows) == 1 else rows[customers]


@dataclass(frozen=True)
class ValueTable:
    """gain = base * (the product of the channels' lifts - 1) - the contacts' cost"""

    base: Values  # each customer's discounted margin with no contact
    lifts: list[Values]  # for each channel, customers by contacts a year from 0; flat after that
    contact_cost: Values  # discounted, of one contact a year over the horizon

    @property
    def most(self) -> Counts:
        return np.array([lift.shape[1] - 1 for lift in self.lifts], dtype=np.int64)

    def gain(self, customers: Counts, policies: Counts) -> Values:
        lift = np.ones(policies.shape[:-1])
        for channel, table in enumerate(self.lifts):
            level = np.minimum(policies[..., channel], table.shape[1] - 1)
            lift *= table.ravel().take(customers * table.shape[1] + level)
        cost = cost_of(self.contact_cost, customers, policies)
        return np.asarray(self.base[customers] * (lift - 1) - cost)

    def take(self, customers: Counts) -> "ValueTable":
        lifts = [table[customers] for table in self.lifts]
        return ValueTable(self.base[customers], lifts, own_costs(self.contact_cost, customers))

    def frontier(self) -> Candidates:
        return efficient_policies(self)

    def reach(self, start: Counts) -> Counts:
        peaks = [table.max(axis=1).astype(float) for table in self.lifts]
        reach, costs = start.copy(), np.atleast_2d(self.contact_cost)
        for channel, table in enumerate(self.lifts):
            at_stake = self.base * np.prod(peaks, axis=0) / peaks[channel]
            levels = np.arange(table.shape[1])
            gain = at_stake[:, None] * table - costs[:, channel, None] * levels
            best = np.where(levels >= start[:, channel, None], gain, -np.inf).argmax(axis=1)
            reach[:, channel] = np.maximum(best, start[:, channel])
        return reach


def efficient_policies(table: ValueTable) -> Candidates:
    """Exact for any number of channels: lifts multiply, so they can be merged one at a time."""
    reach = table.reach(np.zeros((len(table.base), len(table.lifts)), dtype=np.int64))
    # Customers of like reach go together, so that few need the longest tables.
    order = np.argsort((reach + 1).prod(axis=1, dtype=float), kind="stable")
    parts, pending = [], np.array_split(order, min(8, len(order)))
    while pending:
        customers = pending.pop()
        policies = _merge_channels(table, customers, reach[customers].max(axis=0))
        if policies is None:
            pending += np.array_split(customers, 2)
            continue
        parts.append((customers, policies))
    return efficient_among(table.gain, table.contact_cost, parts)


def efficient_among(
    objective: Objective, contact_cost: Values, blocks: Sequence[tuple[Counts, Counts]]
) -> Candidates:
    """Each block is some customers and their candidate policies, with no contact the first."""
    parts = []
    for customers, policies in blocks:
        gain = objective(customers, policies[:, None, :].repeat(len(customers), axis=1)).T
        order = np.argsort(own_costs(contact_cost, customers) @ policies.T, axis=1, kind="stable")
        order = np.broadcast_to(order, gain.shape)
        customer, rank = np.nonzero(_records(np.take_along_axis(gain, order, axis=1)))
        policy = order[customer, rank]
        parts.append(
            Candidates(
                customers[customer], policies[policy].astype(np.int16), gain[customer, policy]
            )
        )
    return Candidates.join(parts)


def _records(values: Values) -> Flags:
    """Where a value beats all those to its left."""
    return np.diff(np.maximum.accumulate(values, axis=1), axis=1, prepend=-np.inf) > 0


def _merge_channels(table: ValueTable, customers: Counts, reach: Counts) -> Counts | None:
    """Policies efficient for any of these customers; None if that is too many."""
    policies, costs = np.zeros((1, 0), dtype=np.int16), own_costs(table.contact_cost, customers)
    lift = np.ones((len(customers), 1))
    for channel, (lifts, levels) in enumerate(zip(table.lifts, reach + 1, strict=True)):
        if len(customers) > 1 and lift.size * levels > CELLS_A_BLOCK:
            return None
        earlier, level = np.divmod(np.arange(len(policies) * levels), levels)
        policies = np.column_stack([policies[earlier], level.astype(np.int16)])
        lift = lift[:, earlier] * lifts[customers][:, level]
        order = np.argsort(costs[:, : channel + 1] @ policies.T, axis=1, kind="stable")
        records = _records(np.take_along_axis(lift, order, axis=1))
        kept = np.bincount(np.broadcast_to(order, lift.shape)[records], minlength=len(policies)) > 0
        policies, lift = policies[kept], lift[:, kept]
    return policies
