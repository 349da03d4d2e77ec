"""CLV by Eq. 1 over the posterior: tables to choose with, and draws to report."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from outlay.estimators.arrays import Floats, Integers
from outlay.optimizers.arrays import Objective
from outlay.optimizers.frontier import Frontier
from outlay.planning.money import annuity
from outlay.scenarios.schema import Economics


class Margins(NamedTuple):
    """Discounted, as customers by draws."""

    expected: Floats
    first_year: Floats
    sampled: Floats  # with lapse and amounts drawn too


class Gains(NamedTuple):
    """Expected, for any policy and for the efficient ones."""

    objective: Objective
    frontier: Frontier


@dataclass(frozen=True)
class PolicyValue:
    """Customers by draws, net of the cost of the policy's own contacts."""

    clv: Floats
    outcome: Floats  # CLV with lapse and amounts drawn too
    gain: Floats
    first_year_gain: Floats


@dataclass(frozen=True)
class Valuation(ABC):
    """Policies are customers by planned channels."""

    unit_costs: Floats
    economics: Economics
    supported: Integers  # the contacts a year past which each channel's response is flat
    total_today: Floats  # draws of the margin, with contacts as they were

    @abstractmethod
    def margins(self, policies: Integers) -> Margins:
        """One row of policies stands for every customer's."""

    @abstractmethod
    def gains(self, most: Integers) -> Gains:
        """Up to `most` contacts in each channel."""

    @cached_property
    def baseline(self) -> Margins:
        """With no contact in the planned channels."""
        return self.margins(np.zeros((1, len(self.unit_costs)), dtype=np.int64))

    def value(self, policies: Integers) -> PolicyValue:
        margins, yearly = self.margins(policies), (policies @ self.unit_costs)[:, None]
        cost, first_cost = (yearly * annuity(self.economics, months) for months in (None, 12))
        return PolicyValue(
            clv=margins.expected - cost,
            outcome=margins.sampled - cost,
            gain=margins.expected - self.baseline.expected - cost,
            first_year_gain=margins.first_year - self.baseline.first_year - first_cost,
        )
