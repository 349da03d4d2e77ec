"""From a channel's response to draws of the revenue lift at each number of contacts a year."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from outlay.estimators.arrays import Floats, Integers
from outlay.estimators.response.curve import CurvePosterior, allocate
from outlay.estimators.response.panel_fit import ChannelResponse


@dataclass(frozen=True)
class Lift:
    """Revenue relative to no contact. Levels are contacts a year, and lift is flat past the last.

    Between evenly spaced contacts the log lift rises and falls; its mean and variance over that
    cycle give the mean lift at any strength, to second order.
    """

    mean: Floats  # draws by levels
    variance: Floats
    strength: Floats  # customers by draws
    # Customers by draws: the lift over the last year's actual contacts, where revenue is projected.
    recent: Floats

    @property
    def most(self) -> int:
        return int(self.mean.shape[1]) - 1

    def log_at(self, customers: Integers, contacts: Integers) -> Floats:
        """Customers by draws, at each customer's own level."""
        level = np.minimum(contacts, self.most)
        return _log_lift(self.strength[customers], *self._by_level[:, level])

    def table(self, customers: Integers, draws: Integers) -> Floats:
        """Customers by draws by levels."""
        strength = self.strength[customers][:, draws, None]
        return np.exp(_log_lift(strength, self.mean[draws], self.variance[draws]))

    @cached_property
    def _by_level(self) -> Floats:
        return np.array([self.mean.T, self.variance.T], order="C")


def _log_lift(strength: Floats, mean: Floats, variance: Floats) -> Floats:
    return np.asarray(strength * (mean + strength / 2 * variance))


def _cycle_moments(
    posterior: CurvePosterior, at_knots: Floats, period_days: float, most: int
) -> Floats:
    log_lift = posterior.curve.cycle_basis(period_days, most) @ at_knots.T
    return np.array([log_lift.mean(axis=1).T, log_lift.var(axis=1).T], dtype=np.float32)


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
    mean, variance = random.permutation(np.concatenate(moments, axis=1), axis=1)
    strength = response.strength.draw(draws, random)
    # The purchase model saw one curve. Under any other, revenue at the customer's usual contacts
    # is still what the log shows, and it is revenue without them that moves.
    best, level = response.best, np.minimum(usual_contacts, most)
    central = _cycle_moments(best, (best.timing + best.amounts)[None], period_days, most)
    as_fitted = np.exp(_log_lift(response.strength.mean(), *central[:, 0, level]))
    as_drawn = np.exp(_log_lift(strength, mean.T[level], variance.T[level]))
    return Lift(
        mean, variance, strength, (recent / as_fitted).astype(np.float32)[:, None] * as_drawn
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
    scores = ndtri((random.permutation(draws) + 0.5) / draws)
    rise = (low + high) / 2 + (high - low) / 2 * scores / ndtri(0.95)
    saturation = 2 * (1 - 0.5 ** (np.arange(most + 1) / assumed_at))
    mean = np.log(np.maximum(1 + np.outer(rise, saturation), 0.01)).astype(np.float32)
    strength = np.broadcast_to(np.float32(1), (len(current_contacts), draws))
    recent = np.exp(mean.T[np.minimum(current_contacts, most)])
    return Lift(mean, np.zeros_like(mean), strength, recent)
