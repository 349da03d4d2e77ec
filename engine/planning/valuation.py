"""What contacts do to revenue over the posterior: tables to choose with, and draws to report.

A volume is discounted revenue, or quantity where the margin is on units.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeVar

import numpy as np

from outlay.estimators.arrays import Floats, Integers, chunks
from outlay.estimators.execution import Execution
from outlay.estimators.packing import Packed
from outlay.optimizers.frontier import GainTable
from outlay.planning.gains import Gains, find_gains

Result = TypeVar("Result")

CUSTOMERS_A_CHUNK = 256
MOST_KEPT_OPEN = 8192  # customers; it makes a small firm's next plan quick


class Outlook(NamedTuple):
    """The purchase model's paths over one horizon at one discount rate, contacts as they were."""

    volumes: Floats | Packed  # in the preset's own form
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


@dataclass(frozen=True)
class Chunk:
    """A run of customers whose draws are at hand."""

    customers: Integers
    volumes: Callable[[Integers], Volumes]  # given a policy for each of them
    baseline: Volumes  # with no contact in the planned channels

    def under(self, policies: Integers) -> Volumes:
        """`policies` has a row for every customer of the firm."""
        return self.volumes(policies[self.customers])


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
    def open(self, customers: Integers) -> Chunk:
        """Make their draws, which only some customers may have at a time."""

    @abstractmethod
    def table(self, terms: Terms, weights: Floats | None = None) -> GainTable:
        """The mean over the draws, or else with these weights on them."""

    @abstractmethod
    def rises(self, channel: int) -> Rises:
        """For a typical customer, or the firm as a whole."""

    def gains(self, terms: Terms, weights: Floats | None = None) -> Gains:
        return find_gains(self.table(terms, weights), self.customers, self.execution)

    def by_chunk(self, work: Callable[[Chunk], Result]) -> Iterator[Result]:
        """In customers' order."""

        def opened(customers: Integers) -> Result:
            chunk = self._kept_open.get(first := int(customers[0])) or self.open(customers)
            if first < MOST_KEPT_OPEN:
                self._kept_open[first] = chunk
            return work(chunk)

        return self.execution.in_turn(opened, chunks(self.customers, CUSTOMERS_A_CHUNK))

    @cached_property
    def _kept_open(self) -> dict[int, Chunk]:
        return {}

    @cached_property
    def untouched(self) -> Floats:
        """Each customer's mean volume with no contact."""
        means = self.by_chunk(lambda chunk: over_draws(chunk.baseline.expected, None))
        return np.concatenate(list(means))


def over_draws(values: Floats, weights: Floats | None) -> Floats:
    return np.asarray(values.mean(axis=1, dtype=float) if weights is None else values @ weights)
