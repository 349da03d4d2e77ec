"""The population's parameters, and their prior.

Spells are in units of the log's usual spell, and amounts of its usual amount. Rates that may
well be zero are sampled as square roots, and shares as angles, where posteriors are nearer normal.
"""

import math
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import expit

from outlay.estimators.arrays import DAYS_A_YEAR, Floats
from outlay.estimators.purchases.extended.activity import Usual

Kind = Literal["normal", "positive", "rayleigh", "share"]


class Term(NamedTuple):
    """Normal; a half-normal or a Rayleigh of that scale; or a Beta(2, 2) share of a right angle."""

    name: str
    kind: Kind
    mean: float = 0.0
    scale: float = 1.0


TERMS = (
    Term("timing.intercept", "normal", 0, 2),
    Term("timing.first_spell", "normal", 0, 0.2),
    Term("timing.entry", "normal", 0, 0.5),
    Term("timing.log_power", "normal", 0, 0.5),
    Term("timing.log_spread", "normal", -0.2, 0.7),
    Term("timing.drift_share", "share"),
    Term("timing.noise", "positive", 0, 0.25),
    Term("timing.tail", "normal", 0.5, 0.5),
    Term("amounts.intercept", "normal", 0, 2),
    Term("amounts.first_order", "normal", 0, 0.3),
    Term("amounts.log_spread", "normal", -0.4, 1),
    Term("amounts.drift_share", "share"),
    Term("amounts.log_noise", "normal", -0.5, 1),
    Term("amounts.noise_by_size", "normal", 0, 0.3),
    Term("amounts.tail_share", "share"),
    Term("amounts.wait", "normal", 0, 0.2),
    Term("amounts.link", "normal", 0, 0.5),
    Term("drift.log_days", "normal", 5.3, 0.4),
    Term("lapse.purchase_share", "share"),
    Term("lapse.purchases", "normal", -0.5, 0.5),
    Term("lapse.root_rate", "positive", 0, 1.2),
    Term("lapse.root_fading", "rayleigh", 0, 1),
    Term("lapse.entry", "normal", 0, 0.4),
    Term("lapse.pace", "normal", 0, 0.4),
)
NAMES = [term.name for term in TERMS]
POSITIVE, RAYLEIGH, SHARE = (
    np.array([term.kind == kind for term in TERMS]) for kind in ("positive", "rayleigh", "share")
)
POSITIVE |= RAYLEIGH
MEAN = np.array([term.mean for term in TERMS], float)
SCALE = np.array([term.scale for term in TERMS], float)
PRECISION = ~SHARE / SCALE**2
_BOUNDED = POSITIVE | SHARE
# Past this many standard deviations, the likelihood's own terms cancel to rounding noise.
REACH = 12.0
# The Weibull's power levels off here, or renewals on the dot would have unbounded likelihood.
MOST_POWER = 10.0


def log_prior(parameters: Floats) -> float:
    """Up to a constant."""
    squares, shares = (parameters - MEAN) ** 2 * PRECISION, parameters[SHARE]
    if not (parameters[_BOUNDED].min() > 0 and shares.max() < 1 and squares.max() < REACH**2):
        return -math.inf
    density = (shares * (1 - shares)).prod() * parameters[RAYLEIGH].prod()
    return math.log(density + 1e-300) - float(squares.sum()) / 2


def from_line(unbounded: Floats) -> Floats:
    """The parameters at a point of the whole real line, on which their mode is sought."""
    return np.where(SHARE, expit(unbounded), np.where(POSITIVE, np.exp(unbounded), unbounded))


def stretch(parameters: Floats) -> Floats:
    """The slope of `from_line`."""
    return np.where(_BOUNDED, parameters * (1 - SHARE * parameters), 1)


def line_prior(unbounded: Floats) -> tuple[float, Floats, Floats]:
    """The log prior on that line, its slope, and a curvature that never vanishes."""
    parameters = from_line(unbounded)
    scale = stretch(parameters)
    slope = (
        (MEAN - parameters) * PRECISION * scale
        + POSITIVE
        + RAYLEIGH
        + 2 * SHARE * (1 - 2 * parameters)
    )
    value = log_prior(parameters) + np.log(scale.clip(1e-300)).sum()
    return value, slope, np.where(_BOUNDED, 1 + POSITIVE + RAYLEIGH, PRECISION)


def starting_point() -> Floats:
    """On the line."""
    return np.where(POSITIVE, np.log(SCALE / 2), MEAN)


def in_natural_units(draws: Floats, usual: Usual) -> dict[str, Floats]:
    """What is reported, from any draws with the parameters on their last axis."""
    named = dict(zip(NAMES, np.moveaxis(draws, -1, 0), strict=True))
    for name in np.array(NAMES)[SHARE]:
        named[name] = np.sin(named[name] * np.pi / 2) ** 2
    for name in [name for name in NAMES if ".log_" in name]:
        named[name.replace("log_", "")] = np.exp(named.pop(name))
    named["timing.power"] /= np.hypot(1, named["timing.power"] / MOST_POWER)
    named["timing.spell_days"] = usual.spell * np.exp(-named.pop("timing.intercept"))
    named["amounts.mean"] = usual.amount * np.exp(named.pop("amounts.intercept"))
    rate, share = named.pop("lapse.root_rate") ** 2, named.pop("lapse.purchase_share")
    named["lapse.fading"] = fading = named.pop("lapse.root_fading") ** 2
    named["lapse.hazard"] = rate * (1 - share) * (1 + fading * usual.tenure / DAYS_A_YEAR)
    first = np.exp(-named["lapse.purchases"] * usual.log_purchases)
    named["lapse.odds"] = rate * share * usual.spell / DAYS_A_YEAR * first
    return dict(sorted(named.items()))


def draw_prior(random: np.random.Generator) -> Floats:
    normal = random.normal(MEAN, SCALE)
    normal = np.where(RAYLEIGH, np.hypot(normal, random.normal(0, SCALE)), normal)
    return np.where(SHARE, random.beta(2, 2, len(TERMS)), np.where(POSITIVE, abs(normal), normal))
