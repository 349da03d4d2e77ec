"""The record that the kernels work on: a law, a belief and a row for each of many lanes.

Lanes lie side by side, so that loops over them vectorise. A lane is a customer when fitting, and a
posterior draw when projecting.
"""

import math
from typing import Any

import numpy as np

from outlay.estimators.arrays import DAYS_A_YEAR, Floats
from outlay.estimators.execution import inlined, kernel
from outlay.estimators.purchases.extended.activity import ROW, Usual
from outlay.estimators.purchases.extended.parameters import MOST_POWER

LANES = 80
PACE, SIZE, PARTS = 0, 2, 4  # a level's place; its drift is next
# The log of a gamma with variance v and mean 1 has a variance of about v + BEND * v ** 2.
BEND = 0.75

Lanes = Any  # a record of LANE_FIELDS, which numba reads by attribute

_LAW = (
    *("pace", "pace_first", "pace_entry", "power", "pace_noise", "tail", "first_gap"),
    *("size", "size_first", "by_wait", "noise", "noise_by_size", "tail_share", "size_variance"),
    *("decay", "odds", "odds_by_purchases", "hazard", "fading", "hazard_entry", "hazard_pace"),
)
_AMOUNT = ("waited", "mean_amount", "amount_shape", "amount_variance")
_SPELL = ("log_rate", "rate_variance", "own_odds", "own_hazard")
_WORK = ("shift", "shrink", "log_stay", "log_density", "log_silence", "first", "second", "third")
PATH = ("draw", "chance", "fate", "opened", "period", "month", "ahead", "latest")
LANE_FIELDS = np.dtype(
    [
        ("mean", float, (PARTS, LANES)),
        ("gain", float, (PARTS, LANES)),
        ("covariance", float, (PARTS * (PARTS + 1) // 2, LANES)),
        ("stationary", float, (PARTS * (PARTS + 1) // 2, LANES)),
        *((name, float, (LANES,)) for name in (*_LAW, *ROW, *_AMOUNT, *_SPELL, *_WORK, *PATH)),
    ],
    align=True,
)


def new_lanes() -> Lanes:
    """An array of one record."""
    return np.zeros(1, LANE_FIELDS)


@inlined
def place_of(one: int, other: int) -> int:
    """Their place in a packed lower triangle."""
    return max(one, other) * (max(one, other) + 1) // 2 + min(one, other)


@inlined
def gamma_variance(log_variance: float) -> float:
    return 2 * log_variance / (1 + math.sqrt(1 + 4 * BEND * log_variance))


@inlined
def mean_gap(variance: float) -> float:
    """Roughly, the log of a gamma's mean less the mean of its log."""
    return variance * (variance + 3) / (variance + 6)


@inlined
def _share(angle: float) -> float:
    return math.sin(angle * math.pi / 2) ** 2


@kernel
def set_law(lanes: Lanes, first: int, after: int, parameters: Floats, usual: Usual) -> None:
    """Give these lanes one draw of the parameters, in the order of `parameters.TERMS`."""
    pace, pace_first, pace_entry, log_power, pace_spread, pace_drift, noise, tail = parameters[:8]
    size, size_first, size_spread, size_drift, log_noise, by_size, tail_share = parameters[8:15]
    by_wait, link, log_days, at_purchases, by_purchases = parameters[15:20]
    root_rate, root_fading, hazard_entry, hazard_pace = parameters[20:]
    paces, sizes = math.exp(2 * pace_spread), math.exp(2 * size_spread)
    # Size is a slope on pace and a part of its own, which shrinks as the slope grows.
    unexplained = math.exp(-(link**2) - link**4 / 2)
    for part in range(SIZE):
        share = _share(pace_drift if part else 1 - pace_drift)
        own = unexplained * _share(size_drift if part else 1 - size_drift) + link**2 * share
        shared = link * share * math.sqrt(paces * sizes)
        lanes.stationary[place_of(part, part), first:after] = paces * share
        lanes.stationary[place_of(part, SIZE + part), first:after] = shared
        lanes.stationary[place_of(SIZE + part, SIZE + part), first:after] = sizes * own
    sizes *= link**2 + unexplained
    power = 1 / math.sqrt(math.exp(-2 * log_power) + MOST_POWER**-2)
    amount_noise, decay = math.exp(2 * log_noise), math.exp(-log_days)
    first_gap = mean_gap(gamma_variance(power**2 * (paces + noise**2)))
    rate, fading = root_rate**2 / DAYS_A_YEAR, root_fading**2 / DAYS_A_YEAR + 1e-9
    odds = rate * _share(at_purchases) * usual.spell * math.exp(-by_purchases * usual.log_purchases)
    hazard = rate * (1 - _share(at_purchases)) * (1 + fading * usual.tenure)
    tail_share = _share(tail_share)
    for lane in range(max(first, 0), after):
        lanes.pace[lane], lanes.pace_first[lane] = pace, pace_first
        lanes.pace_entry[lane], lanes.power[lane], lanes.tail[lane] = pace_entry, power, tail
        lanes.pace_noise[lane], lanes.first_gap[lane] = noise**2, first_gap
        lanes.size[lane], lanes.size_first[lane] = size, size_first
        lanes.noise[lane], lanes.noise_by_size[lane] = amount_noise, by_size
        lanes.tail_share[lane], lanes.size_variance[lane] = tail_share, sizes
        lanes.odds[lane], lanes.odds_by_purchases[lane] = odds, by_purchases
        lanes.hazard[lane] = hazard
        lanes.hazard_entry[lane], lanes.hazard_pace[lane] = hazard_entry, hazard_pace
        lanes.fading[lane], lanes.decay[lane], lanes.by_wait[lane] = fading, decay, by_wait


@kernel
def forget(lanes: Lanes) -> None:
    """Back to the belief about a customer never seen."""
    for lane in range(LANES):
        lanes.waited[lane] = 0.0
        for part in range(PARTS):
            lanes.mean[part, lane] = 0.0
        for pair in range(len(lanes.stationary)):
            lanes.covariance[pair, lane] = lanes.stationary[pair, lane]
