"""Imputation where a model says whether there is anything outside, and then how much: A, A+, B."""

import math
from typing import NamedTuple

import numpy as np

from outlay.estimators.arrays import Floats, Integers
from outlay.estimators.execution import kernel
from outlay.estimators.special import normal_cdf_and_density

NEGLIGIBLE_WEIGHT = 1e-7


class Latents(NamedTuple):
    """In natural units, with a first axis for draws of the parameters."""

    mean: Floats  # and then customers by equations, with the factors at zero
    loadings: Floats
    sd: Floats


@kernel
def at_nodes(latents: Latents, customer: int, places: Floats, picks: Integers) -> Floats:
    """Equations by picks: one customer's latent means, with the parameters' draws in turn."""
    draws, equations, factors = latents.loadings.shape
    result = np.empty((equations, len(picks)))
    for draw in range(draws):
        for equation in range(equations):
            mean = latents.mean[draw, customer, equation]
            for pick in range(draw, len(picks), draws):
                result[equation, pick] = mean
            for factor in range(factors):
                loading = latents.loadings[draw, equation, factor]
                for pick in range(draw, len(picks), draws):
                    result[equation, pick] += (
                        loading * places[customer, factor, np.uint32(picks[pick])]
                    )
    return result


@kernel
def expect(latents: Latents, correlation: Floats, places: Floats, weight: Floats) -> Floats:
    """The chance and the mean, under one draw. `correlation` is Model A's, by category."""
    count = correlation.shape[1]
    result = np.zeros((2, len(weight), count))
    for customer in range(len(weight)):
        nodes = np.flatnonzero(weight[customer] > NEGLIGIBLE_WEIGHT)
        means = at_nodes(latents, customer, places, nodes)
        for category in range(count):
            sd = latents.sd[0, count + category]
            for place in range(len(nodes)):
                mass, index = weight[customer, nodes[place]], means[category, place]
                tilted = normal_cdf_and_density(index + correlation[0, category] * sd)[0]
                result[0, customer, category] += mass * normal_cdf_and_density(index)[0]
                result[1, customer, category] += (
                    mass * tilted * math.exp(means[count + category, place] + sd * sd / 2)
                )
    return result


@kernel
def sample(
    latents: Latents,
    correlation: Floats,
    places: Floats,
    picks: Integers,
    random: np.random.Generator,
) -> Floats:
    """`picks` is each customer's node for each joint draw."""
    draws, count = correlation.shape
    result = np.zeros((len(picks), count, picks.shape[1]), np.float32)
    for customer in range(len(picks)):
        means = at_nodes(latents, customer, places, picks[customer])
        for category in range(count):
            for draw in range(draws):
                shared, sd = correlation[draw, category], latents.sd[draw, count + category]
                apart = math.sqrt(1 - shared * shared)
                for joint in range(draw, picks.shape[1], draws):
                    shock = random.standard_normal()
                    if means[category, joint] + shock > 0:
                        noise = shared * shock + apart * random.standard_normal()
                        result[customer, category, joint] = math.exp(
                            means[count + category, joint] + sd * noise
                        )
    return result
