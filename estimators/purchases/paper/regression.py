"""Block: one segment's spells, as a generalised gamma regression with a frailty (Eqs. 2-4).

    shape * frailty * (spell * exp(-design @ coefficients)) ** power ~ Gamma(shape, 1)
    frailty ~ Gamma(concentration, concentration)

Parameters are one vector: log shape, log power, the coefficients, and log concentration.
"""

import math
from typing import NamedTuple

import numpy as np

from outlay.estimators.arrays import Flags, Floats, Integers, take_rows
from outlay.estimators.execution import kernel
from outlay.estimators.special import digamma

SHAPE, POWER, COEFFICIENTS, CONCENTRATION = 0, 1, 2, -1


class Rows(NamedTuple):
    start: Integers
    log_outcome: Floats
    design: Floats

    def take(self, kept: Flags) -> "Rows":
        return Rows(
            take_rows(self.start, kept), *(column.compress(kept, axis=0) for column in self[1:])
        )


class Standardised(NamedTuple):
    """The bracket above raised to its power, and its log."""

    log: Floats
    value: Floats


def standardise(rows: Rows, parameters: Floats) -> Standardised:
    residual = rows.log_outcome - rows.design @ parameters[COEFFICIENTS:CONCENTRATION]
    log = np.minimum(np.exp(parameters[POWER]) * residual, 200.0)
    return Standardised(log, np.exp(log))


@kernel
def _constant(parameters: Floats) -> float:
    """The log of the density's normalising constant."""
    shape = math.exp(parameters[SHAPE])
    return float(shape * parameters[SHAPE] - math.lgamma(shape) + parameters[POWER])


def log_density(rows: Rows, parameters: Floats, frailty: Floats) -> Floats:
    """Of each log spell, given the frailties."""
    scaled, counts = standardise(rows, parameters), np.diff(rows.start)
    core = np.log(frailty).repeat(counts) + scaled.log - frailty.repeat(counts) * scaled.value
    return np.asarray(_constant(parameters) + np.exp(parameters[SHAPE]) * core)


@kernel
def _frailty_posterior(start: Integers, parameters: Floats, value: Floats) -> tuple[Floats, Floats]:
    """Each one's shape and rate."""
    shape, concentration = math.exp(parameters[SHAPE]), math.exp(parameters[CONCENTRATION])
    shapes, rates = np.empty(len(start) - 1), np.empty(len(start) - 1)
    for customer in range(len(shapes)):
        total = 0.0
        for row in range(start[customer], start[customer + 1]):
            total += value[row]
        shapes[customer] = concentration + shape * (start[customer + 1] - start[customer])
        rates[customer] = concentration + shape * total
    return shapes, rates


@kernel
def _collapse(rows: Rows, parameters: Floats, scaled: Standardised, gradient: Floats) -> float:
    """By Fisher's identity, the gradient is the conditional one at the frailties' expectations."""
    shape, power = math.exp(parameters[SHAPE]), math.exp(parameters[POWER])
    log_concentration, count = parameters[CONCENTRATION], len(rows.log_outcome)
    concentration = math.exp(log_concentration)
    shapes, rates = _frailty_posterior(rows.start, parameters, scaled.value)
    value = count * _constant(parameters)
    value += len(shapes) * (concentration * log_concentration - math.lgamma(concentration))
    for customer in range(len(shapes)):
        frailty, log_rate = shapes[customer] / rates[customer], math.log(rates[customer])
        log_frailty = digamma(shapes[customer]) - log_rate
        value += math.lgamma(shapes[customer]) - shapes[customer] * log_rate
        gradient[CONCENTRATION] += log_frailty - frailty
        for row in range(rows.start[customer], rows.start[customer + 1]):
            log, excess = scaled.log[row], frailty * scaled.value[row] - 1.0
            value += shape * log
            gradient[SHAPE] += log_frailty + log - excess
            gradient[POWER] -= shape * excess * log
            for term in range(rows.design.shape[1]):
                gradient[COEFFICIENTS + term] += shape * excess * power * rows.design[row, term]
    gradient[SHAPE] = shape * (gradient[SHAPE] + count * (parameters[SHAPE] - digamma(shape)))
    gradient[POWER] += count
    gradient[CONCENTRATION] += len(shapes) * (log_concentration + 1.0 - digamma(concentration))
    gradient[CONCENTRATION] *= concentration
    return float(value)


def collapsed_log_likelihood(rows: Rows, parameters: Floats) -> tuple[float, Floats]:
    """With frailties integrated out, and its gradient."""
    gradient = np.zeros(len(parameters))
    return _collapse(rows, parameters, standardise(rows, parameters), gradient), gradient


def draw_frailties(rows: Rows, parameters: Floats, random: np.random.Generator) -> Floats:
    shapes, rates = _frailty_posterior(rows.start, parameters, standardise(rows, parameters).value)
    return np.maximum(random.standard_gamma(shapes) / rates, 1e-100)
