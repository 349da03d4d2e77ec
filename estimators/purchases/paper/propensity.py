"""Block: each customer's own intercept about a mean, for the benchmark model."""

import numpy as np

from outlay.estimators.arrays import Floats, Integers
from outlay.estimators.purchases.paper.priors import draw_scale_ratio

MEAN, SPREAD = 0, 1  # the parameters: the mean, and the log sd between customers


def own_index(parameters: Floats, propensity: Floats) -> Floats:
    return np.asarray(parameters[MEAN] + np.exp(parameters[SPREAD]) * propensity)


def gradient(start: Integers, parameters: Floats, propensity: Floats, slope: Floats) -> Floats:
    """From each row's slope in its index."""
    own = np.add.reduceat(slope, start[:-1])
    return np.array([own.sum(), own @ propensity * np.exp(parameters[SPREAD])])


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
