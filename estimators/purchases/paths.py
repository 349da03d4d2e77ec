"""Simulated futures, as either preset gives them: one path for each customer and draw."""

from typing import NamedTuple, TypeVar

import numpy as np

from outlay.estimators.arrays import Floats

Summary = TypeVar("Summary")


class Paths(NamedTuple):
    """Customers by draws, and for revenue by steps of time too; none of it discounted."""

    active: Floats  # the chance of not having lapsed by today
    purchases: Floats  # weighted by the chance of not having lapsed
    counted: Floats  # purchases with lapse drawn
    silence: Floats  # days from the latest purchase to the horizon's end, weighted likewise
    expected: Floats  # revenue, weighted likewise, at mean amounts
    sampled: Floats  # revenue with lapse and amounts drawn: the predictive distribution

    def by_month(self) -> tuple[Floats, Floats]:
        """Where steps are months: each customer's mean, and draws of the sampled total."""
        return self.expected.mean(axis=1), self.sampled.sum(axis=0)

    def rfm(self, steps: int) -> Floats:
        """Customers by mean silence, purchases, and revenue in the first so many steps."""
        money = self.expected[..., :steps].sum(axis=2)
        return np.asarray(np.mean([self.silence, self.purchases, money], axis=2).T)


class Horizon(NamedTuple):
    today: float
    days: float
    step_days: float
    period_days: float
