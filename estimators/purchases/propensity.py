"""Block: each customer's own intercept in a probit between two segments."""

import numpy as np
from scipy.special import expit

from outlay.estimators.arrays import Floats, Integers
from outlay.estimators.purchases import segments
from outlay.estimators.purchases.priors import draw_scale_ratio

MEAN, SPREAD = 0, 1  # the parameters: the probit's intercept, and the log sd between customers
CUTS = np.zeros(1)


def own_index(parameters: Floats, propensity: Floats) -> Floats:
    return np.asarray(parameters[MEAN] + np.exp(parameters[SPREAD]) * propensity)


def mix(
    start: Integers,
    parameters: Floats,
    propensity: Floats,
    offset: Floats,
    density: segments.Relative,
) -> segments.Mixture:
    """`offset` is what covariates add to each row's index."""
    index = np.repeat(own_index(parameters, propensity), np.diff(start)) + offset
    return segments.mix(index, CUTS, density)


def gradient(start: Integers, parameters: Floats, propensity: Floats, slope: Floats) -> Floats:
    """From each row's slope in its index."""
    own = np.add.reduceat(slope, start[:-1])
    return np.array([own.sum(), own @ propensity * np.exp(parameters[SPREAD])])


def draw_with_labels(
    start: Integers,
    parameters: Floats,
    propensity: Floats,
    offset: Floats,
    density: segments.Relative,
    random: np.random.Generator,
) -> tuple[Floats, Integers]:
    """A Metropolis step on each propensity with labels summed out, and then the labels."""
    counts = np.diff(start)
    # The proposal keeps the prior, and shortens as a customer's rows pin the propensity down.
    reach = np.sqrt(expit(np.log(12 / counts) - 2 * parameters[SPREAD]))
    reach *= random.uniform(0.5, 1.0, len(counts))
    proposal = np.sqrt(1 - reach**2) * propensity + reach * random.standard_normal(len(counts))
    before, after = (mix(start, parameters, own, offset, density) for own in (propensity, proposal))
    rise = np.add.reduceat(after.log_likelihood - before.log_likelihood, start[:-1])
    accept = -random.standard_exponential(len(counts)) < rise
    chances = np.where(np.repeat(accept, counts)[:, None], after.chances, before.chances)
    return np.where(accept, proposal, propensity), segments.draw_labels(chances, random)[:, None]


def interweave(
    parameters: Floats, propensity: Floats, prior_sd: Floats, random: np.random.Generator
) -> Floats:
    """Redraw the parameters in place with each customer's intercept held; return propensities."""
    index, scale = own_index(parameters, propensity), np.exp(parameters[SPREAD])
    precision = len(index) / scale**2 + prior_sd[MEAN] ** -2
    parameters[MEAN] = random.normal(index.sum() / scale**2 / precision, precision**-0.5)
    effect = (index - parameters[MEAN]) / scale
    ratio = draw_scale_ratio(scale, float(effect @ effect), len(effect), prior_sd[SPREAD], random)
    parameters[SPREAD] += np.log(ratio)
    return np.asarray(effect / ratio)
