"""Customers' purchases, by period and in continuous time."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from outlay.estimators.arrays import Floats, Integers, take_customers


@dataclass(frozen=True)
class Purchases:
    """At most one purchase a customer and period, in order; every customer has one."""

    start: Integers
    period: Integers
    amount: Floats  # zero counts for timing only
    periods: int
    period_days: float

    @property
    def customers(self) -> int:
        return len(self.start) - 1

    def take(self, customers: Integers) -> "Purchases":
        start, rows = take_customers(self.start, customers)
        return Purchases(
            start, self.period[rows], self.amount[rows], self.periods, self.period_days
        )


class Speeds(NamedTuple):
    """By purchase, how fast contacts made the customer's clock run."""

    buying: Floats  # in its own period
    waiting: Floats  # on average, over the periods with no purchase that follow it

    @staticmethod
    def steady(purchases: Purchases) -> "Speeds":
        ones = np.ones(len(purchases.period), np.float32)
        return Speeds(ones, ones)


@dataclass(frozen=True)
class History:
    """Purchases in continuous time, for the paper's model."""

    start: Integers
    day: Floats
    spell: Floats  # days from each purchase to the next, or to the end of the log
    end: float
    usual_spell: float  # the firm's mean days between purchases, which scales priors


def jitter(purchases: Purchases, random: np.random.Generator) -> History:
    """Place each purchase uniformly within its period."""
    day = (purchases.period + random.random(len(purchases.period))) * purchases.period_days
    end, last = purchases.periods * purchases.period_days, purchases.start[1:] - 1
    following = np.roll(day, -1)
    following[last] = end
    spell = np.maximum(following - day, 1e-6)
    return History(purchases.start, day, spell, end, float(np.delete(spell, last).mean()))
