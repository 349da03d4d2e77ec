"""From a channel's response to draws of the revenue lift at each number of contacts a year."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import ndtri

from outlay.estimators.arrays import Floats, Integers
from outlay.estimators.execution import inlined, kernel
from outlay.estimators.response.curve import CurvePosterior, allocate
from outlay.estimators.response.panel_fit import ChannelResponse
from outlay.estimators.response.strength import StrengthDraws, normal_scores, uniform_strength

HALF: Any = np.float32(0.5)  # so that kernels stay in single precision


@dataclass(frozen=True)
class Lift:
    """Revenue relative to no contact. Levels are contacts a year, and lift is flat past the last.

    Between evenly spaced contacts the log lift rises and falls; its mean and variance over that
    cycle give the mean lift at any strength, to second order.
    """

    mean: Floats  # levels by draws
    variance: Floats
    strength: StrengthDraws
    # Revenue is projected at the last year's actual contacts. For each customer, the lift of those
    # is this ratio times the lift at their usual level.
    usual: Integers
    ratio: Floats

    @property
    def most(self) -> int:
        return len(self.mean) - 1

    def take(self, customers: Integers) -> "Lift":
        strength = self.strength.take(customers)
        return replace(
            self, strength=strength, usual=self.usual[customers], ratio=self.ratio[customers]
        )

    def add_log(self, total: Floats, contacts: Integers) -> None:
        """To customers by draws, at each customer's own level."""
        level = np.minimum(contacts, self.most, dtype=np.int64)
        _add_log_lifts(total, self._strengths, self.mean, self.variance, level)

    def table(self, customers: Integers, draws: Integers) -> Floats:
        """Customers by levels by draws."""
        strength, mean, variance = (
            np.ascontiguousarray(values[:, draws])
            for values in (self._strengths[customers], self.mean, self.variance)
        )
        table = _log_lifts(strength, mean, variance)
        return np.exp(table, out=table)

    @cached_property
    def _strengths(self) -> Floats:
        return self.strength.values()


@inlined
def _log_lift(strength: float, mean: float, variance: float) -> float:
    log_lift: float = strength * (mean + strength * variance * HALF)
    return log_lift


@kernel
def _add_log_lifts(
    total: Floats, strength: Floats, mean: Floats, variance: Floats, level: Integers
) -> None:
    for customer, own in enumerate(level):
        for draw in range(total.shape[1]):
            total[customer, draw] += _log_lift(
                strength[customer, draw], mean[own, draw], variance[own, draw]
            )


@kernel
def _log_lifts(strength: Floats, mean: Floats, variance: Floats) -> Floats:
    table = np.empty((len(strength), *mean.shape), np.float32)
    for customer in range(len(strength)):
        for level in range(len(mean)):
            for draw in range(mean.shape[1]):
                table[customer, level, draw] = _log_lift(
                    strength[customer, draw], mean[level, draw], variance[level, draw]
                )
    return table


def _cycle_moments(
    posterior: CurvePosterior, at_knots: Floats, period_days: float, most: int
) -> Floats:
    log_lift = posterior.curve.cycle_basis(period_days, most) @ at_knots.T
    return np.array([log_lift.mean(axis=1), log_lift.var(axis=1)], dtype=np.float32)


def measured_lift(
    response: ChannelResponse,
    recent: Floats,
    usual_contacts: Integers,
    period_days: float,
    most: int,
    draws: int,
    random: np.random.Generator,
) -> Lift:
    """Averaged over memories. `recent` is each customer's recent lift at the posterior mean."""
    shares = allocate([candidate.log_weight for candidate in response.candidates], draws, random)
    moments = [
        _cycle_moments(candidate, candidate.draw_revenue(share, random), period_days, most)
        for candidate, share in zip(response.candidates, shares, strict=True)
        if share
    ]
    mean, variance = np.ascontiguousarray(
        random.permutation(np.concatenate(moments, axis=2), axis=2)
    )
    strength = response.strength.draw(draws, random)
    # The purchase model saw one curve. Under any other, revenue at the customer's usual contacts
    # is still what the log shows, and it is revenue without them that moves.
    best, level = response.best, np.minimum(usual_contacts, most)
    central = _cycle_moments(best, (best.timing + best.amounts)[None], period_days, most)
    as_fitted, average = np.zeros((len(level), 1), np.float32), response.strength.mean()
    _add_log_lifts(as_fitted, average[:, None].astype(np.float32), central[0], central[1], level)
    return Lift(
        mean, variance, strength, level, (recent / np.exp(as_fitted[:, 0])).astype(np.float32)
    )


def assumed_lift(
    low: float,
    high: float,
    assumed_at: float,
    current_contacts: Integers,
    most: int,
    draws: int,
    random: np.random.Generator,
) -> Lift:
    """A stated 90% range for the rise in revenue at `assumed_at` contacts a year.

    The rise is normal, and each further `assumed_at` contacts add half of what the last did.
    """
    scores = normal_scores(draws, random)
    rise = (low + high) / 2 + (high - low) / 2 * scores / ndtri(0.95)
    saturation = 2 * (1 - 0.5 ** (np.arange(most + 1) / assumed_at))
    mean = np.log(np.maximum(1 + np.outer(saturation, rise), 0.01)).astype(np.float32)
    strength = uniform_strength(count := len(current_contacts)).draw(draws, random)
    usual = np.minimum(current_contacts, most)
    return Lift(mean, np.zeros_like(mean), strength, usual, np.ones(count, np.float32))
