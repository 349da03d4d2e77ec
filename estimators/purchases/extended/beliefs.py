"""What a customer's purchases so far say of their pace and order size, one purchase at a time.

A belief is normal in four logs: pace and size each have a lasting level and a part that drifts.
For the next spell or amount it is matched to a conjugate gamma, whose update is carried back to
all four by linear Bayes (West, Harrison and Migon 1985). These predictive laws are the model, so
its likelihood is exact, and no customer has anything to sample.
"""

import math

import numpy as np

from outlay.estimators.arrays import Floats
from outlay.estimators.elementary import exp, expm1, log, log1p, log_beta
from outlay.estimators.execution import inlined, kernel
from outlay.estimators.purchases.extended.lanes import (
    BEND,
    PACE,
    PARTS,
    SIZE,
    Lanes,
    gamma_variance,
    mean_gap,
    place_of,
)

_NODES, _WEIGHTS = (np.array(np.polynomial.legendre.leggauss(8)) + np.array([[1], [0]])) / 2


@inlined
def _moments(lanes: Lanes, level: int, lane: int) -> tuple[float, float]:
    """Of a level and its drift together."""
    drift, covariance = level + 1, lanes.covariance
    variance = covariance[place_of(level, level), lane] + covariance[place_of(drift, drift), lane]
    variance += 2 * covariance[place_of(level, drift), lane]
    return lanes.mean[level, lane] + lanes.mean[drift, lane], max(variance, 1e-9)


@inlined
def _absorb(lanes: Lanes, level: int, count: int) -> None:
    """Carry news of a level and its drift, in `shift` and `shrink`, to the whole belief."""
    for part in range(PARTS):
        own, drifting = place_of(part, level), place_of(part, level + 1)
        for lane in range(count):
            gain = lanes.covariance[own, lane] + lanes.covariance[drifting, lane]
            lanes.gain[part, lane] = gain
            lanes.mean[part, lane] += gain * lanes.shift[lane]
    for part in range(PARTS):
        for other in range(part + 1):
            pair = place_of(part, other)
            for lane in range(count):
                both = lanes.gain[part, lane] * lanes.gain[other, lane]
                lanes.covariance[pair, lane] -= both * lanes.shrink[lane]


@kernel
def expect_amount(lanes: Lanes, repeats: int, count: int) -> None:
    """The amount is gamma about a mean that is itself inverse gamma."""
    is_first = 1.0 if repeats == 0 else 0.0
    for lane in range(count):
        mean, variance = _moments(lanes, SIZE, lane)
        scale = exp(lanes.noise_by_size[lane] * min(max(mean, -3.0), 3.0))
        noise = lanes.noise[lane] * scale
        # Held under 1, past which the mean would hang on a tail that no log has shown.
        tail = noise * lanes.tail_share[lane]
        tail /= math.sqrt(1 + tail * tail)
        lanes.amount_shape[lane], lanes.amount_variance[lane] = 1 / (noise - tail), variance + tail
        mean += lanes.size[lane] + is_first * lanes.size_first[lane]
        mean += lanes.by_wait[lane] * lanes.waited[lane]
        lanes.mean_amount[lane] = exp(mean + (variance - lanes.size_variance[lane]) / 2)


@kernel
def score_amount(lanes: Lanes, count: int) -> None:
    """The beta prime density of the log amount, or nothing where none was paid."""
    for lane in range(count):
        shape, variance = lanes.amount_shape[lane], lanes.amount_variance[lane]
        ratio = shape * variance * lanes.amount[lane] / lanes.mean_amount[lane]
        lanes.first[lane] = shape * log(ratio) - (1 / variance + 1 + shape) * log1p(ratio)
    for lane in range(count):
        constant = log_beta(lanes.amount_shape[lane], 1 / lanes.amount_variance[lane] + 1)
        lanes.log_density[lane] = lanes.first[lane] - constant if lanes.amount[lane] > 0 else 0.0


@kernel
def observe_amount(lanes: Lanes, count: int) -> None:
    for lane in range(count):
        variance, paid = lanes.amount_variance[lane], 1.0 if lanes.amount[lane] > 0 else 0.0
        weight = lanes.amount_shape[lane] * variance
        kept = 1 / (1 + weight)
        rise = log(kept * (1 + weight * lanes.amount[lane] / lanes.mean_amount[lane]))
        lanes.shift[lane] = paid * (rise / variance + (1 - kept) / 2)
        lanes.shrink[lane] = paid * (1 - kept) / variance
    _absorb(lanes, SIZE, count)


@kernel
def expect_spell(lanes: Lanes, repeats: int, count: int) -> None:
    """The spell is Weibull on its clock with a gamma rate, unless the customer lapses first."""
    is_first, purchases = 1.0 if repeats == 0 else 0.0, math.log(1 + repeats)
    for lane in range(count):
        mean, variance = _moments(lanes, PACE, lane)
        power, entry, riskier = lanes.power[lane], lanes.entry[lane], lanes.riskier[lane]
        pace = lanes.pace[lane] + mean + lanes.quicker[lane] + entry * lanes.pace_entry[lane]
        pace += is_first * lanes.pace_first[lane]
        variance = gamma_variance(power**2 * (variance + lanes.pace_noise[lane]))
        lanes.log_rate[lane] = power * pace + mean_gap(variance) - lanes.first_gap[lane]
        lanes.rate_variance[lane] = variance
        odds = exp(purchases * lanes.odds_by_purchases[lane] + riskier)
        hazard = exp(entry * lanes.hazard_entry[lane] + mean * lanes.hazard_pace[lane] + riskier)
        lanes.own_odds[lane] = odds * lanes.odds[lane]
        lanes.own_hazard[lane] = hazard * lanes.hazard[lane]


@inlined
def exposure(lanes: Lanes, lane: int, log_clock: float) -> float:
    """No purchase comes by then with chance (1 + this) ** (-1 / rate_variance)."""
    exponent = lanes.log_rate[lane] + lanes.power[lane] * log_clock
    return float(lanes.rate_variance[lane] * exp(min(exponent, 200.0)))


@inlined
def _log_alive(lanes: Lanes, lane: int, days: float) -> float:
    """The hazard of leaving fades with tenure, as it does among Pareto/NBD's survivors."""
    fading = lanes.fading[lane]
    growth = log1p(fading * days / (1 + fading * lanes.tenure[lane]))
    return float(-lanes.own_hazard[lane] / fading * growth)


@inlined
def _stay(lanes: Lanes, count: int) -> None:
    for lane in range(count):
        alive = _log_alive(lanes, lane, lanes.days[lane])
        lanes.log_stay[lane] = alive - log1p(lanes.own_odds[lane])


@kernel
def observe_spell(lanes: Lanes, count: int) -> None:
    """A purchase came in the spell's last period. Adds the chance of that to `log_density`."""
    _stay(lanes, count)
    for lane in range(count):
        silent = exposure(lanes, lane, lanes.log_silent[lane])
        through = exposure(lanes, lane, lanes.log_through[lane])
        lanes.first[lane], lanes.second[lane] = (
            silent,
            max((through - silent) / (1 + silent), 1e-99),
        )
    for lane in range(count):
        lanes.third[lane] = -expm1(-log1p(lanes.second[lane]) / lanes.rate_variance[lane])
    for lane in range(count):
        silence = log1p(lanes.first[lane]) / lanes.rate_variance[lane]
        lanes.log_density[lane] += lanes.log_stay[lane] + log(lanes.third[lane]) - silence
    for lane in range(count):
        silent, step, chance = lanes.first[lane], lanes.second[lane], lanes.third[lane]
        variance, power = lanes.rate_variance[lane], lanes.power[lane]
        # The rate's first two moments, given a purchase in that period, over its prior mean.
        once = (chance + step) / (1 + step)
        twice = (once + step) / (1 + step)
        rise = once / (chance * (1 + silent))
        kept = ((1 + variance) * twice * chance / (once * once) - 1) / variance
        kept = min(max(kept, 1e-6), 1.0)
        # Unlike a gamma, a lognormal rate stays uncertain after a short spell: its tail is long.
        surprise = 1 - rise * (silent + step * (1 + silent) / 2) / variance
        kept *= exp(lanes.tail[lane] * max(surprise, -3.0) * (1 - kept))
        left = kept * variance
        per_unit = power / (variance * (1 + BEND * variance))
        lanes.waited[lane] = log(1.1 - surprise) / power
        lanes.shift[lane] = per_unit * (log(rise) + mean_gap(variance) - mean_gap(left))
        lanes.shrink[lane] = per_unit * (power - per_unit * left * (1 + BEND * left))
    _absorb(lanes, PACE, count)
    _wander(lanes, count)


@inlined
def _wander(lanes: Lanes, count: int) -> None:
    """Over the spell, what was known of each drift fades."""
    for lane in range(count):
        carry = exp(-lanes.decay[lane] * lanes.days[lane])
        for part in range(PARTS):
            lanes.gain[part, lane] = carry if part % 2 else 1.0
            lanes.mean[part, lane] *= lanes.gain[part, lane]
    for part in range(1, PARTS):
        for other in range(part + 1):
            pair = place_of(part, other)
            for lane in range(count):
                learned = lanes.covariance[pair, lane] - lanes.stationary[pair, lane]
                learned *= lanes.gain[part, lane] * lanes.gain[other, lane]
                lanes.covariance[pair, lane] = lanes.stationary[pair, lane] + learned


@inlined
def _log_silence(lanes: Lanes, lane: int, log_clock: float) -> float:
    return float(-log1p(exposure(lanes, lane, log_clock)) / lanes.rate_variance[lane])


@inlined
def _share_of_clock(clock: Floats, last: float, first: float) -> float:
    """Of its run over the `last` so many periods, what it ran in the `first` so many of those."""
    start = len(clock) - 1 - max(int(last + 0.5), 1)
    whole = min(start + int(first), len(clock) - 2)
    then = clock[whole] + (start + first - whole) * (clock[whole + 1] - clock[whole])
    return float((then - clock[start]) / (clock[-1] - clock[start]))


@kernel
def observe_silence(lanes: Lanes, clock: Floats, period_days: float, count: int) -> None:
    """The spell is still open: the customer lapsed at the purchase, has left since, or waits.

    Sets `log_density`. Times `log_stay`, the chance in `log_silence` is the part for waiting.
    """
    _stay(lanes, count)
    for lane in range(count):
        lanes.log_silence[lane] = _log_silence(lanes, lane, lanes.log_through[lane])
    for lane in range(count):
        days = lanes.days[lane]
        lanes.first[lane] = -expm1(_log_alive(lanes, lane, min(period_days, days)))
        # Leaving after the first period is summed on a log scale that starts at a typical spell.
        typical = exp(min(-lanes.log_rate[lane] / lanes.power[lane] - lanes.log_through[lane], 0.0))
        lanes.second[lane] = period_days + days * typical
        lanes.third[lane] = log1p(max(days - period_days, 0.0) / lanes.second[lane])
    for node in range(len(_NODES)):
        place, weight = _NODES[node], _WEIGHTS[node]
        for lane in range(count):
            lanes.shift[lane] = lanes.second[lane] * expm1(place * lanes.third[lane])
        for lane in range(count):
            periods = (lanes.days[lane] / period_days, lanes.shift[lane] / period_days + 0.5)
            lanes.shrink[lane] = _share_of_clock(clock, *periods)
        for lane in range(count):
            log_clock = lanes.log_through[lane] + log(lanes.shrink[lane])
            lanes.shrink[lane] = _log_silence(lanes, lane, log_clock)
        for lane in range(count):
            day = lanes.shift[lane] + period_days
            hazard = lanes.own_hazard[lane] / (1 + lanes.fading[lane] * (lanes.tenure[lane] + day))
            width = weight * lanes.third[lane] * (lanes.shift[lane] + lanes.second[lane])
            both = exp(_log_alive(lanes, lane, day) + lanes.shrink[lane])
            lanes.first[lane] += width * hazard * both
    for lane in range(count):
        gone = (lanes.own_odds[lane] + lanes.first[lane]) / (1 + lanes.own_odds[lane])
        lanes.log_density[lane] = log(gone + exp(lanes.log_stay[lane] + lanes.log_silence[lane]))
