"""The best contacts at any budget, within the constraints; and which of those conflict."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NoReturn

import numpy as np
import pandas as pd
from scipy import sparse

from outlay.errors import InputError
from outlay.estimators.arrays import Flags, Floats, Integers
from outlay.estimators.compiled import keep_compiled
from outlay.optimizers.arrays import KERNELS
from outlay.optimizers.knapsack import Knapsack, Limits
from outlay.optimizers.options import Candidates, ConflictError
from outlay.optimizers.region import Region, closeness_to
from outlay.planning.budget import Allocation, cut_in_proportion
from outlay.planning.constraints import BUDGET, Constraints, Row
from outlay.planning.gains import Gains
from outlay.planning.money import Rates

QUICK = Limits(gap=1e-3, work=0)
THINNED = "There were too many policies to try them all, so the gap is over those that were."

for _kernel in KERNELS:
    keep_compiled(_kernel)


@dataclass(frozen=True)
class Stage:
    """What a budget leaves to decide, once the held contacts are fixed."""

    annual: float
    held: Allocation
    region: Region
    capacity: Integers


@dataclass(frozen=True)
class Choice:
    contacts: Allocation
    optimality_gap: float | None = None
    shortfall: float = 0.0  # that gap, in money
    search_gap: float | None = None
    generations: int | None = None
    prices: Floats | None = None  # by shared row: the gain from one more of its whole units
    note: str | None = None
    stage: Stage | None = None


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
        """Of the shared limits, on the planned channels."""
        return self.constraints.shared.weights[:, np.tile(self.planned, len(self.worth))]

    @cached_property
    def thorough(self) -> Limits:
        if len(self.constraints.shared.rows) == 1:
            return Limits(gap=1e-6, work=1.0)  # far inside the gain's Monte Carlo error
        return Limits(gap=2e-5, work=float(np.clip(len(self.worth) / 20_000, 0.1, 3)))

    def _stage(self, annual: float, held_contacts: Integers) -> Stage:
        held = Allocation(held_contacts, self.today.deals)
        region = self.constraints.region(self.planned, held.total)
        capacity = self.constraints.capacity(annual) - self.constraints.used(held.total)
        return Stage(annual, held, region, capacity)

    def _nearest_allowed(self, annual: float, held: Integers) -> Integers:
        """The unmeasured channels' contacts nearest to these that leave some plan possible."""
        constraints, deals, count = self.constraints, self.today.deals, len(held)
        region, weights = (
            constraints.region(np.ones_like(self.planned), deals),
            constraints.shared.weights,
        )
        closeness, unmeasured = closeness_to(held[:, ~self.planned]), ~self.planned
        found, _ = region.candidates(
            np.arange(count),
            np.maximum(held, self.supported * _floored(weights, count)),
            lambda customers, policies: closeness(customers, policies[:, unmeasured]),
        )
        knapsack = Knapsack(found.grouped(count), weights)
        chosen = knapsack.solve(
            constraints.capacity(annual) - constraints.used(deals), QUICK
        ).choice
        return np.asarray(knapsack.options.policy[chosen] * unmeasured, dtype=np.int64)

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
            region.nearest(region.low)  # a customer with no option is found quickly this way
            everyone, top = np.arange(len(self.worth)), self.top(region)
            options, sole = self.gains.frontier, self.weights.shape[0] == 1
            # With only the budget to share, and no limit in the way, efficient policies will do.
            simple = sole & region.allows(everyone, top) & region.allows(everyone, 0 * top)
            found, complete = region.candidates(everyone[~simple], top, self.gains.objective)
            frontier = options.listed()
            kept = simple[frontier.customer] | (not complete)
            kept &= region.allows(frontier.customer, frontier.policy)
            if len(found.value) or not kept.all():
                found = Candidates.join([found, frontier.where(kept)])
                options = found.grouped(len(everyone))
            knapsack = Knapsack(options, self.weights)
            self._built[:] = [(region, knapsack, complete)]
        return self._built[0][1:]

    def select(self, stage: Stage, knapsack: Knapsack, limits: Limits) -> Choice:
        found = knapsack.solve(stage.capacity, limits)
        contacts = stage.held.with_policies(self.planned, knapsack.options.policy[found.choice])
        return Choice(
            contacts, found.gap, found.bound - found.value, prices=found.prices, stage=stage
        )

    def joint(self, annual: float, limits: Limits = QUICK) -> Choice:
        """Unmeasured channels keep today's contacts, cut as the budget is, where they can."""

        def around(held: Integers) -> Choice:
            stage = self._stage(annual, held)
            knapsack, complete = self._knapsack(stage.region)
            return replace(self.select(stage, knapsack, limits), note=None if complete else THINNED)

        held = cut_in_proportion(self.today, self.rates, annual, ~self.planned, self.worth)
        try:
            return around(held)
        except ConflictError:
            if self.planned.all():
                raise
        return around(self._nearest_allowed(annual, held))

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
        alike: dict[tuple[str, str], list[Row]] = {}
        for row in filter(lambda row: np.isfinite(row.limit), rows):
            alike.setdefault((row.name, row.side), []).append(row)
        shown = [
            f"{first}" + f" and {len(rest):,} more of its groups" * bool(rest)
            for first, *rest in alike.values()
        ]
        shown += [name for name in constraints.names if name not in {row.name for row in rows}]
        whose = ""
        if stuck := conflict.customers:
            whose = f' for customer "{customers[stuck[0]]}"'
            whose += f" and {len(stuck) - 1:,} more" * (len(stuck) > 1)
        verdict = "no plan can meet" if conflict.proven else "no plan was found that meets"
        message = f"constraints: {verdict} {' together with '.join(shown)}{whose}."
        if any(row.side == "min" for row in rows):
            message += " A floor takes nobody past the contacts that the evidence covers."
        if rows and self.today.deals.any():
            message += " Contacts tied to deals count too."
        raise InputError(f"{message} Loosen or remove {'one' if shown[1:] else 'it'}.") from None


def _floored(weights: sparse.csr_array, customers: int) -> Flags:
    """Customers by channels: whether some floor counts these contacts."""
    floored = np.zeros(weights.shape[1], dtype=bool)
    floored[weights.indices[weights.data < 0]] = True
    return floored.reshape(customers, weights.shape[1] // customers)
