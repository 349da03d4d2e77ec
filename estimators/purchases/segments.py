"""Block: each purchase is heavy or light, by a probit on its customer's propensity.

`log_density` arrays are rows by segments, light first.
"""

import math

import numpy as np
from scipy.special import expit, ndtr

from outlay.estimators.arrays import Floats, Integers
from outlay.estimators.execution import kernel
from outlay.estimators.special import normal_cdf

LIGHT, HEAVY = 0, 1
MEAN, SPREAD = 0, 1  # the parameters: the probit's intercept, and the log sd between customers


def probit_index(parameters: Floats, propensity: Floats) -> Floats:
    return np.asarray(parameters[MEAN] + np.exp(parameters[SPREAD]) * propensity)


def heavy_share(parameters: Floats, propensity: Floats) -> Floats:
    return np.asarray(ndtr(probit_index(parameters, propensity)))


def _heavy_odds(log_density: Floats) -> Floats:
    return np.asarray(np.exp((log_density[:, HEAVY] - log_density[:, LIGHT]).clip(-600, 600)))


@kernel
def _mix(
    start: Integers, index: Floats, odds: Floats, weight: Floats, mixed: Floats, slope: Floats
) -> None:
    for customer in range(len(index)):
        heavy, light = normal_cdf(index[customer]), normal_cdf(-index[customer])
        total = 0.0
        for row in range(start[customer], start[customer + 1]):
            mixed[row] = light + heavy * odds[row]
            inverse = 1.0 / mixed[row]
            weight[row, LIGHT] = light * inverse
            weight[row, HEAVY] = heavy * odds[row] * inverse
            total += (odds[row] - 1.0) * inverse
        slope[customer] = total * math.exp(-0.5 * index[customer] ** 2) / math.sqrt(2 * math.pi)


def mix(
    start: Integers, parameters: Floats, propensity: Floats, log_density: Floats
) -> tuple[Floats, Floats, Floats]:
    """With labels summed out: each row's log likelihood, the gradient, and the labels' chances."""
    odds = _heavy_odds(log_density)
    weight, mixed, slope = (
        np.empty_like(log_density),
        np.empty(len(odds)),
        np.empty(len(propensity)),
    )
    _mix(start, probit_index(parameters, propensity), odds, weight, mixed, slope)
    gradient = np.array([slope.sum(), slope @ propensity * np.exp(parameters[SPREAD])])
    # Clipped odds are only right against the likelier segment.
    base = np.maximum(log_density[:, LIGHT], log_density[:, HEAVY] - 600)
    return base + np.log(mixed), gradient, weight


def draw_propensities_and_labels(
    start: Integers,
    parameters: Floats,
    propensity: Floats,
    log_density: Floats,
    random: np.random.Generator,
) -> tuple[Floats, Integers]:
    """A Metropolis step on each propensity with labels summed out, and then the labels."""
    counts = np.diff(start)
    # The proposal keeps the prior, and shortens as a customer's rows pin the propensity down.
    reach = np.sqrt(expit(np.log(12 / counts) - 2 * parameters[SPREAD]))
    reach *= random.uniform(0.5, 1.0, len(counts))
    proposal = np.sqrt(1 - reach**2) * propensity + reach * random.standard_normal(len(counts))
    before, _, weight = mix(start, parameters, propensity, log_density)
    after, _, proposed_weight = mix(start, parameters, proposal, log_density)
    accept = -random.standard_exponential(len(counts)) < np.add.reduceat(after - before, start[:-1])
    chance = np.where(np.repeat(accept, counts), proposed_weight[:, HEAVY], weight[:, HEAVY])
    label = (random.random(len(chance)) < chance).astype(np.uint8)
    return np.where(accept, proposal, propensity), label[:, None]
