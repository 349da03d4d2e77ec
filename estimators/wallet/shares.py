"""Model C from the inside amount alone (Appendix B, Scenario 2).

A positive inside amount is the whole total, or a share s of it. In u = -ln s, the integral over
shares is a truncated normal's mean of the share's own density, which is tabulated once. Tilting
that normal's mean gives the expected total and share from the same table.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import log_ndtr, logsumexp, ndtri_exp

from outlay.estimators.arrays import Flags, Floats, Integers
from outlay.estimators.execution import kernel
from outlay.estimators.special import (
    LOG_ROOT_TWO_PI,
    draw_normal_above,
    log_normal_cdf,
    normal_cdf_and_density,
)
from outlay.estimators.wallet.two_part import NEGLIGIBLE_WEIGHT, Latents, at_nodes

GRID, QUADRATURE = (120, 60), 40
MOST_TRIES = 200


class ShareTable(NamedTuple):
    """By category: log E[density of the share / its value at 1/2], on a grid of two means."""

    values: Floats
    first: Floats  # of u's mean, and of the share's
    per_unit: Floats


def tabulate(total_sd: Floats, share_sd: Floats) -> ShareTable:
    first = np.column_stack([-8 * total_sd, -0.5 - 8 * share_sd])
    last = np.column_stack([5 * total_sd + 6, 1.5 + 8 * share_sd])
    points, weights = np.polynomial.legendre.leggauss(QUADRATURE)
    values = np.empty((len(first), *GRID))
    for category, (low, high) in enumerate(zip(first, last, strict=True)):
        mean, share_mean = (np.linspace(*ends) for ends in zip(low, high, GRID, strict=True))
        above = log_ndtr(mean / total_sd[category])[:, None] + np.log((points + 1) / 2)
        share = np.exp(total_sd[category] * ndtri_exp(above) - mean[:, None])[:, None, :]
        log_ratio = (
            (share - 0.5) * (2 * share_mean[:, None] - share - 0.5) / (2 * share_sd[category] ** 2)
        )
        values[category] = logsumexp(log_ratio + np.log(weights / 2), axis=2)
    return ShareTable(values, first, (np.array(GRID) - 1) / (last - first))


@kernel
def _log_parts(
    table: ShareTable, category: int, gap: Floats, sd: float, share: Floats, power: float
) -> Floats:
    """Logs of the integral over 0 < s < 1 weighted by s ** -power, less the share's density at 1/2.

    `gap` is the total's mean log less the inside amount's log.
    """
    result, values, tilt = np.empty(len(gap)), table.values[category], power - 1.0
    (first_down, first_across), (per_down, per_across) = (
        table.first[category],
        table.per_unit[category],
    )
    for node in range(len(gap)):
        mean = gap[node] + tilt * sd * sd
        down = min(max((mean - first_down) * per_down, 0.0), GRID[0] - 1.001)
        across = (share[node] - first_across) * per_across
        row, column = np.uint32(down), np.uint32(min(max(across, 0.0), GRID[1] - 2.0))
        down, across = down - row, across - column
        upper = values[row, column] * (1 - across) + values[row, column + 1] * across
        lower = values[row + 1, column] * (1 - across) + values[row + 1, column + 1] * across
        closed = tilt * (gap[node] + tilt * sd * sd / 2) + log_normal_cdf(mean * (1 / sd))[0]
        result[node] = closed + upper + down * (lower - upper)
    return result


@kernel
def _log_wholes(gap: Floats, sd: float, share: Floats, share_sd: float) -> Floats:
    """The density of having all of it inside, on `_log_parts`' scale."""
    result, constant, per_sd = np.empty(len(gap)), math.log(share_sd / sd), 1 / share_sd
    for node in range(len(gap)):
        squares = ((0.5 - share[node]) * per_sd) ** 2 - (gap[node] * (1 / sd)) ** 2
        result[node] = constant + log_normal_cdf((share[node] - 1.0) * per_sd)[0] + squares / 2
    return result


@kernel
def add_inside_density(
    latents: Latents,
    table: ShareTable,
    log_inside: Floats,
    unknown: Flags,
    places: Floats,
    log_weight: Floats,
) -> None:
    """Eqs. B4-B6, for the categories whose outside is unknown. `log_inside` is NaN at zero."""
    count, nodes = unknown.shape[1], np.arange(log_weight.shape[1])
    for customer in range(len(unknown)):
        means, product = at_nodes(latents, customer, places, nodes), np.ones(len(nodes))
        for category in range(count):
            if not unknown[customer, category]:
                continue
            sd, share_sd = latents.sd[0, count + category], latents.sd[0, 2 * count + category]
            own, share, per_sd = means[category], means[2 * count + category], 1 / share_sd
            if math.isnan(log_inside[customer, category]):
                for node in range(len(nodes)):
                    some = (
                        normal_cdf_and_density(own[node])[0]
                        * normal_cdf_and_density(share[node] * per_sd)[0]
                    )
                    product[node] *= max(1.0 - some, 1e-7)
                continue
            gap = means[count + category] - log_inside[customer, category]
            whole, part = (
                _log_wholes(gap, sd, share, share_sd),
                _log_parts(table, category, gap, sd, share, 0.0),
            )
            constant = math.log(share_sd) + LOG_ROOT_TWO_PI
            for node in range(len(nodes)):
                at_half = ((0.5 - share[node]) * per_sd) ** 2 / 2 + constant
                log_weight[customer, node] += (
                    log_normal_cdf(own[node])[0] + max(whole[node], part[node]) - at_half
                )
                product[node] *= 1.0 + math.exp(-abs(whole[node] - part[node]))
        for node in range(len(nodes)):
            log_weight[customer, node] += math.log(product[node])


@kernel
def _owns_elsewhere(own: float, share: float) -> float:
    """Given nothing inside. `share` is in units of its sd."""
    lacks = normal_cdf_and_density(-own)[0]
    elsewhere = abs(1.0 - lacks) * normal_cdf_and_density(-share)[0] + 1e-16
    return elsewhere / (elsewhere + lacks)


@kernel
def expect(
    latents: Latents, table: ShareTable, log_inside: Floats, places: Floats, weight: Floats
) -> Floats:
    """The chance of anything outside, its mean, and the mean share (Eqs. B7-B10, corrected)."""
    count = log_inside.shape[1]
    result = np.zeros((3, len(weight), count))
    for customer in range(len(weight)):
        nodes = np.flatnonzero(weight[customer] > NEGLIGIBLE_WEIGHT)
        means, masses = at_nodes(latents, customer, places, nodes), weight[customer][nodes]
        for category in range(count):
            sd, share_sd = latents.sd[0, count + category], latents.sd[0, 2 * count + category]
            own, total, share = (
                means[category],
                means[count + category],
                means[2 * count + category],
            )
            held, chance, mean, mean_share = log_inside[customer, category], 0.0, 0.0, 0.0
            if math.isnan(held):
                for node in range(len(nodes)):
                    mass = masses[node] * _owns_elsewhere(own[node], share[node] * (1 / share_sd))
                    chance += mass
                    mean += mass * math.exp(total[node] + sd * sd / 2)
            else:
                gap = total - held
                whole, part = (
                    _log_wholes(gap, sd, share, share_sd),
                    _log_parts(table, category, gap, sd, share, 0.0),
                )
                over, times = (
                    _log_parts(table, category, gap, sd, share, 1.0),
                    _log_parts(table, category, gap, sd, share, -1.0),
                )
                for node in range(len(nodes)):
                    split = masses[node] / (1.0 + math.exp(whole[node] - part[node]))
                    chance += split
                    mean += split * (math.exp(over[node] - part[node]) - 1.0)
                    mean_share += masses[node] + split * (math.exp(times[node] - part[node]) - 1.0)
                mean = max(mean, 0.0) * math.exp(held)
            result[0, customer, category], result[1, customer, category] = chance, mean
            result[2, customer, category] = mean_share
    return result


@kernel
def _odds_of_a_split(gap: float, sd: float, share: float, share_sd: float) -> tuple[float, float]:
    """Were the share's density everywhere at its highest; and minus the log of that height."""
    nearest = ((min(max(share, 0.0), 1.0) - share) / share_sd) ** 2 / 2
    whole = log_normal_cdf((share - 1.0) / share_sd)[0] - (gap / sd) ** 2 / 2
    envelope = sd * sd / 2 - gap + log_normal_cdf(gap / sd - sd)[0] - nearest
    return math.exp(envelope - whole) * sd / share_sd, nearest


@kernel
def sample(
    latents: Latents,
    inside: Floats,
    log_inside: Floats,
    places: Floats,
    picks: Integers,
    random: np.random.Generator,
) -> Floats:
    """`picks` is each customer's node for each joint draw. A share is drawn by rejection."""
    count, joints = inside.shape[1], picks.shape[1]
    result = np.zeros((len(picks), count, joints), np.float32)
    sds = latents.sd[np.arange(joints) % len(latents.sd)].T.copy()
    for customer in range(len(picks)):
        means = at_nodes(latents, customer, places, picks[customer])
        for category in range(count):
            own, total, share = (
                means[category],
                means[count + category],
                means[2 * count + category],
            )
            sd, share_sd, outside = (
                sds[count + category],
                sds[2 * count + category],
                result[customer, category],
            )
            if not inside[customer, category] > 0:
                for joint in range(joints):
                    own[joint] = _owns_elsewhere(own[joint], share[joint] / share_sd[joint])
                for joint in range(joints):
                    if random.random() < own[joint]:
                        outside[joint] = math.exp(
                            total[joint] + sd[joint] * random.standard_normal()
                        )
                continue
            for joint in range(joints):
                gap = total[joint] - log_inside[customer, category]
                odds, nearest = _odds_of_a_split(gap, sd[joint], share[joint], share_sd[joint])
                mean, drawn = gap - sd[joint] ** 2, 1.0
                for _ in range(MOST_TRIES):
                    if random.random() * (1.0 + odds) < 1.0:
                        drawn = 1.0
                        break
                    drawn = math.exp(
                        -mean - sd[joint] * draw_normal_above(-mean / sd[joint], random)
                    )
                    if (
                        random.standard_exponential()
                        > ((drawn - share[joint]) / share_sd[joint]) ** 2 / 2 - nearest
                    ):
                        break
                outside[joint] = inside[customer, category] * (1.0 / drawn - 1.0)
    return result
