"""Gains tabulated on a whole grid of policies, for a response that is no product of channels."""

import math
from dataclasses import dataclass

import numpy as np

from outlay.optimizers.arrays import Counts, Values
from outlay.optimizers.frontier import cost_of, efficient_among, own_costs
from outlay.optimizers.options import Candidates

MOST_POLICIES = 5000
CUSTOMERS_A_BLOCK = 256


@dataclass(frozen=True)
class Grid:
    """Each channel's contacts a year, from 0 to `most` in its own steps."""

    most: Counts
    steps: Counts

    @property
    def levels(self) -> list[Counts]:
        return [
            np.arange(0, most + 1, step) for most, step in zip(self.most, self.steps, strict=True)
        ]

    @property
    def places(self) -> Counts:
        """Every policy, as its place among each channel's levels."""
        shape = [len(levels) for levels in self.levels]
        return np.indices(shape).reshape(len(shape), math.prod(shape)).T

    def place_of(self, policies: Counts) -> Counts:
        """Of the grid's policy at or below each one."""
        place = np.zeros(policies.shape[:-1], dtype=np.int64)
        for channel, levels in enumerate(self.levels):
            level = np.minimum(policies[..., channel], self.most[channel])
            place = place * len(levels) + level // self.steps[channel]
        return place


def make_grid(most: Counts) -> Grid:
    """Every whole number if that is few enough; else wider steps in the longest channels."""
    steps = np.ones_like(most)
    while math.prod((most // steps + 1).tolist()) > MOST_POLICIES:
        steps[np.argmax(most // steps)] += 1
    return Grid(most, steps)


@dataclass(frozen=True)
class Surface:
    grid: Grid
    extra_margin: Values  # customers by the grid's policies: discounted, over making no contact
    contact_cost: Values  # discounted, of one contact a year over the horizon

    def gain(self, customers: Counts, policies: Counts) -> Values:
        cells = customers * self.extra_margin.shape[1] + self.grid.place_of(policies)
        cost = cost_of(self.contact_cost, customers, policies)
        return np.asarray(self.extra_margin.ravel().take(cells) - cost)

    def take(self, customers: Counts) -> "Surface":
        costs = own_costs(self.contact_cost, customers)
        return Surface(self.grid, self.extra_margin[customers], costs)

    def reach(self, start: Counts) -> Counts:
        return np.maximum(start, self.grid.most)

    def frontier(self) -> Candidates:
        policies, count = self.grid.places * self.grid.steps, len(self.extra_margin)
        blocks = np.array_split(np.arange(count), math.ceil(count / CUSTOMERS_A_BLOCK))
        return efficient_among(
            self.gain, self.contact_cost, [(customers, policies) for customers in blocks]
        )
