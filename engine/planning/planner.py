"""The best contacts at any budget, within the constraints; and which of those conflict."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NoReturn

import numpy as np
import pandas as pd
from scipy import sparse

from outlay.errors import InputError
from outlay.estimators.arrays import Flags, Floats, Integers
from outlay.optimizers.knapsack import Knapsack, Limits
from outlay.optimizers.options import Candidates, ConflictError
from outlay.optimizers.region import Region, closeness_to
from outlay.planning.budget import Allocation, cut_in_proportion
from outlay.planning.constraints import BUDGET, Constraints
from outlay.planning.money import Rates
from outlay.planning.valuation import Gains

QUICK = Limits(gap=1e-3, work=0)
THINNED = "There were too many policies to try them all, so the gap is over those that were."


@dataclass(frozen=True)
class Choice:
    contacts: Allocation
    optimality_gap: float | None = None
    shortfall: float = 0.0  # that gap, in money
    search_gap: float | None = None
    generations: int | None = None
    prices: Floats | None = None  # by shared row: the gain from one more of its whole units
    note: str | None = None


@dataclass(frozen=True)
class Stage:
    """What a budget leaves to decide, once the held contacts are fixed."""

    annual: float
    held: Allocation
    region: Region
    capacity: Integers


@dataclass(frozen=True)
class Planner:
    constraints: Constraints
    rates: Rates
    today: Allocation  # with its deals already within each customer's limits
    planned: Flags
    supported: Integers  # by channel: no floor can take a customer past this
    worth: Floats  # decides who keeps a held contact when rounding leaves a tie
    gains: Gains

    @cached_property
    def weights(self) -> sparse.csr_array:
        return self._weights_on(self.planned)

    @cached_property
    def thorough(self) -> Limits:
        if len(self.constraints.shared.rows) == 1:
            return Limits(gap=1e-6, work=1.0)  # far inside the gain's Monte Carlo error
        return Limits(gap=2e-5, work=float(np.clip(len(self.worth) / 20_000, 0.1, 3)))

    def _weights_on(self, channels: Flags) -> sparse.csr_array:
        return self.constraints.shared.weights[:, np.tile(channels, len(self.worth))]

    def stage(self, annual: float) -> Stage:
        held = Allocation(self._hold(annual), self.today.deals)
        region = self.constraints.region(self.planned, held.total, held.total)
        capacity = self.constraints.capacity(annual) - self.constraints.used(held.total)
        return Stage(annual, held, region, capacity)

    def _hold(self, annual: float) -> Integers:
        """Unmeasured channels: today's, cut as the budget is, and then only as constraints ask."""
        constraints, deals, free = self.constraints, self.today.deals, ~self.planned
        held = cut_in_proportion(self.today, self.rates, annual, free, self.worth)
        if not free.any():
            return held
        every = constraints.region(free | self.planned, deals, deals)
        ceiling = np.minimum(every.high, np.maximum(self.supported, every.needed)).clip(0)
        least, most = deals + every.low * self.planned, deals + ceiling * self.planned
        region, wanted = constraints.region(free, least, most), held[:, free]
        is_floor = np.array([row.side == "min" for row in constraints.shared.rows])
        others = np.where(is_floor, constraints.used(most), constraints.used(least))
        capacity, weights = constraints.capacity(annual) - others, self._weights_on(free)
        policies = region.nearest(wanted)
        if (weights @ policies.ravel() > capacity).any():
            top = np.maximum(wanted, self.supported[free] * _floored(weights, len(held)))
            found, _ = region.candidates(np.arange(len(held)), top, closeness_to(wanted))
            knapsack = Knapsack(found.grouped(len(held)), weights)
            policies = knapsack.options.policy[knapsack.solve(capacity, QUICK).choice]
        held[:, free] = policies
        return held

    def top(self, region: Region) -> Integers:
        """The most contacts that could be worth making, or that a floor could call for."""
        floors = self.supported[self.planned] * _floored(self.weights, len(self.worth))
        return np.maximum(self.gains.reach(region.needed), floors)

    @cached_property
    def _built(self) -> list[tuple[Region, Knapsack, bool]]:
        return []

    def _knapsack(self, region: Region) -> tuple[Knapsack, bool]:
        """With whether it holds every policy that could be best. The last one built is kept."""
        if not (self._built and self._built[0][0].same_as(region)):
            everyone, top = np.arange(len(self.worth)), self.top(region)
            frontier, sole = self.gains.frontier, self.weights.shape[0] == 1
            # With only the budget to share, and no limit in the way, efficient policies will do.
            simple = sole & region.allows(everyone, top) & region.allows(everyone, 0 * top)
            found, complete = region.candidates(everyone[~simple], top, self.gains.objective)
            kept = simple[frontier.customer]
            if not complete:
                kept |= region.allows(frontier.customer, frontier.policy)
            if kept.any():
                found = Candidates.join([found, frontier.where(kept)])
            knapsack = Knapsack(found.grouped(len(everyone)), self.weights)
            self._built[:] = [(region, knapsack, complete)]
        return self._built[0][1:]

    def select(self, stage: Stage, knapsack: Knapsack, limits: Limits) -> Choice:
        found = knapsack.solve(stage.capacity, limits)
        contacts = stage.held.with_policies(self.planned, knapsack.options.policy[found.choice])
        return Choice(contacts, found.gap, found.bound - found.value, prices=found.prices)

    def joint(self, annual: float, limits: Limits = QUICK) -> Choice:
        stage = self.stage(annual)
        knapsack, complete = self._knapsack(stage.region)
        return replace(self.select(stage, knapsack, limits), note=None if complete else THINNED)

    def try_joint(self, annual: float) -> Choice | None:
        try:
            return self.joint(annual)
        except ConflictError:
            return None

    def refuse(self, annual: float, conflict: ConflictError, customers: pd.Index) -> NoReturn:
        """Drop each constraint in turn, and name those without which there would be a plan."""
        planner = self
        for name in [BUDGET, *self.constraints.names]:
            looser = replace(planner, constraints=planner.constraints.without(name))
            budget = np.inf if name == BUDGET else annual
            try:
                looser.joint(budget)
            except ConflictError as remaining:
                planner, annual, conflict = looser, budget, remaining
        constraints = planner.constraints
        rows = [constraints.rows(annual)[row] for row in conflict.rows]
        shown = [str(row) for row in rows if np.isfinite(row.limit)]
        shown += [name for name in constraints.names if name not in {row.name for row in rows}]
        whose = ""
        if stuck := conflict.customers:
            whose = f' for customer "{customers[stuck[0]]}"'
            whose += f" and {len(stuck) - 1:,} more" * (len(stuck) > 1)
        verdict = "no plan can meet" if conflict.proven else "no plan was found that meets"
        message = f"constraints: {verdict} {' together with '.join(shown)}{whose}."
        if any(row.side == "min" for row in rows):
            message += " A floor takes nobody past the contacts that the evidence covers."
        if rows and (self.today.deals.any() or not self.planned.all()):
            message += " Contacts tied to deals, and those in unmeasured channels, count too."
        raise InputError(f"{message} Loosen or remove {'one' if shown[1:] else 'it'}.") from None


def _floored(weights: sparse.csr_array, customers: int) -> Flags:
    """Customers by channels: whether some floor counts these contacts."""
    floored = np.zeros(weights.shape[1], dtype=bool)
    floored[weights.indices[weights.data < 0]] = True
    return floored.reshape(customers, weights.shape[1] // customers)
