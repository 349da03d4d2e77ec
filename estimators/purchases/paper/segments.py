"""Block: each purchase falls in a segment, by an ordered probit on one index (Eqs. 6-7).

Segments run from light to heavy. A row is above a cut with chance Φ(index - cut).
"""

from typing import NamedTuple

import numpy as np

from outlay.estimators.arrays import Floats, Integers
from outlay.estimators.execution import kernel
from outlay.estimators.special import normal_cdf_and_density

# No segment is ever ruled out, so that one odd row cannot make the likelihood vanish.
LEAST_CHANCE = 1e-12


class Relative(NamedTuple):
    """Each row's density under each segment, as a ratio to the largest, and that one's log."""

    ratio: Floats
    log_largest: Floats


class Mixture(NamedTuple):
    """By row, with its label summed out."""

    log_likelihood: Floats
    slope: Floats  # in the index's distance above each cut
    chances: Floats  # of each label, given the row


@kernel
def _subtract_largest(log_density: Floats, below: Floats, largest: Floats) -> None:
    for row in range(len(largest)):
        top = log_density[row, 0]
        for label in range(1, log_density.shape[1]):
            top = max(top, log_density[row, label])
        largest[row] = top
        for label in range(log_density.shape[1]):
            below[row, label] = max(log_density[row, label] - top, -200.0)


def relative(log_density: Floats) -> Relative:
    """`log_density` is rows by segments."""
    below, largest = np.empty(log_density.shape), np.empty(len(log_density))
    _subtract_largest(log_density, below, largest)
    return Relative(np.exp(below, out=below), largest)


@kernel
def mix_rows(
    index: Floats, cuts: Floats, ratio: Floats, mixed: Floats, slope: Floats, chances: Floats
) -> None:
    """Fill the last three, with `mixed` relative to the largest density."""
    last = len(cuts)
    for row in range(len(index)):
        total, remaining = 0.0, 1.0
        for cut in range(last):
            above, density = normal_cdf_and_density(index[row] - cuts[cut])
            share = (abs(remaining - above) + LEAST_CHANCE) * ratio[row, cut]
            chances[row, cut] = share
            total += share
            slope[row, cut] = density * (ratio[row, cut + 1] - ratio[row, cut])
            remaining = above
        share = (remaining + LEAST_CHANCE) * ratio[row, last]
        mixed[row] = total + share
        inverse = 1.0 / (total + share)
        chances[row, last] = share * inverse
        for cut in range(last):
            slope[row, cut] *= inverse
            chances[row, cut] *= inverse


def mix(index: Floats, cuts: Floats, density: Relative) -> Mixture:
    mixed, slope = np.empty(len(index)), np.empty((len(index), len(cuts)))
    chances = np.empty(density.ratio.shape)
    mix_rows(index, cuts, density.ratio, mixed, slope, chances)
    return Mixture(density.log_largest + np.log(mixed), slope, chances)


@kernel
def draw_labels(chances: Floats, random: np.random.Generator) -> Integers:
    labels = np.empty(len(chances), np.uint8)
    for row in range(len(chances)):
        label, chance = chances.shape[1] - 1, random.random()
        while label and chance >= chances[row, label]:
            chance -= chances[row, label]
            label -= 1
        labels[row] = label
    return labels
