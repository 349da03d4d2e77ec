"""What contacts do to revenue over the posterior: tables to choose with, and draws to report.

A volume is discounted revenue, or quantity where the margin is on units.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from outlay.estimators.arrays import Floats, Integers, chunks
from outlay.estimators.execution import Execution
from outlay.optimizers.arrays import Objective
from outlay.optimizers.options import Candidates

CUSTOMERS_A_CHUNK = 256


class Outlook(NamedTuple):
    """The purchase model's paths over one horizon at one discount rate, contacts as they were."""

    volumes: Floats  # in the preset's own form
    total: Floats  # draws of the expected volume
    profile: Floats  # customers by months: the mean, undiscounted
    sampled: Floats  # draws by months: the total with lapse and amounts drawn too, undiscounted
    active: Floats  # each customer's chance of not having lapsed
    rfm: Floats  # customers by expected silence, purchases and money, over the next 12 months


class Volumes(NamedTuple):
    """Customers by draws."""

    expected: Floats
    first_year: Floats
    sampled: Floats  # with lapse and amounts drawn too


class Terms(NamedTuple):
    """What turns volumes into gains."""

    margin: Floats  # for each customer
    contact_cost: Floats  # discounted, of one contact a year: customers, or one row, by channels
    most: Integers  # contacts past these earn nothing more


class Gains(NamedTuple):
    """Expected, for any policy and for the efficient ones."""

    objective: Objective
    frontier: Candidates
    reach: Callable[[Integers], Integers]  # from these levels up, where more stops paying


class Rises(NamedTuple):
    """Draws by levels: the rise in revenue over no contact in a channel."""

    levels: Integers
    draws: Floats


@dataclass(frozen=True)
class Valuation(ABC):
    """Policies are customers by planned channels."""

    customers: int
    supported: Integers  # the contacts a year past which each channel's response is flat
    execution: Execution

    @abstractmethod
    def volumes(self, customers: Integers, policies: Integers) -> Volumes:
        """`policies` has a row for each of these customers."""

    @abstractmethod
    def gains(self, terms: Terms, weights: Floats | None = None) -> Gains:
        """The mean over the draws, or else with these weights on them."""

    @abstractmethod
    def rises(self, channel: int) -> Rises:
        """For a typical customer, or the firm as a whole."""

    def for_everyone(self, policies: Integers) -> Volumes:
        parts = self.execution.map(
            lambda customers: self.volumes(customers, policies[customers]),
            chunks(self.customers, CUSTOMERS_A_CHUNK),
        )
        return Volumes(*(np.concatenate(column) for column in zip(*parts, strict=True)))

    @cached_property
    def baseline(self) -> Volumes:
        """With no contact in the planned channels."""
        return self.for_everyone(np.zeros((self.customers, len(self.supported)), dtype=np.int64))


def over_draws(values: Floats, weights: Floats | None) -> Floats:
    return np.asarray(values.mean(axis=1, dtype=float) if weights is None else values @ weights)
