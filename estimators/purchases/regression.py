"""Block: a generalised gamma regression by segment, with a gamma frailty for each customer.

    shape * frailty * (outcome * exp(drift_scale * drift - design @ coefficients)) ** power
        ~ Gamma(shape, 1),    frailty ~ Gamma(concentration, concentration)

These are the selection paper's Eqs. 2-4. Spells use all of it; amounts fix the power at 1.
Parameters are one vector: for each segment its log shape, log power and coefficients, and then
the log concentration and the log drift scale. A `segment` array says which segments to evaluate
for each row: its label alone, or all of them where labels are summed out.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from outlay.estimators.arrays import Flags, Floats, Integers, take_rows
from outlay.estimators.execution import kernel
from outlay.estimators.special import digamma

SHAPE, POWER, COEFFICIENTS = 0, 1, 2
CONCENTRATION, DRIFT_SCALE = -2, -1


class Rows(NamedTuple):
    start: Integers
    log_outcome: Floats
    design: Floats
    drift: Floats
    present: Floats  # 1 where the row has this outcome, else 0

    @property
    def one_segment(self) -> Integers:
        """The labels of a regression that has no other segment."""
        return np.zeros((len(self.design), 1), np.uint8)

    def take(self, kept: Flags) -> "Rows":
        return Rows(
            take_rows(self.start, kept), *(column.compress(kept, axis=0) for column in self[1:])
        )


class Standardised(NamedTuple):
    """The bracket above raised to its power, and its log, as rows by evaluated segments."""

    segment: Integers
    log: Floats
    value: Floats


def by_segment(parameters: Floats, terms: int) -> Floats:
    """A view of the parameters with a row for each segment."""
    return parameters[:CONCENTRATION].reshape(-1, COEFFICIENTS + terms)


@kernel
def _standardise(
    rows: Rows, table: Floats, drift_scale: float, segment: Integers, log: Floats
) -> None:
    power = np.exp(table[:, POWER])
    for row in range(len(segment)):
        shifted = rows.log_outcome[row] + drift_scale * rows.drift[row]
        for slot in range(segment.shape[1]):
            label = segment[row, slot]
            residual = shifted
            for term in range(rows.design.shape[1]):
                residual -= table[label, COEFFICIENTS + term] * rows.design[row, term]
            log[row, slot] = min(power[label] * residual * rows.present[row], 200.0)


def standardise(rows: Rows, parameters: Floats, segment: Integers) -> Standardised:
    log = np.empty(segment.shape)
    table = by_segment(parameters, rows.design.shape[1])
    _standardise(rows, table, np.exp(parameters[DRIFT_SCALE]), segment, log)
    return Standardised(segment, log, np.exp(log))


@kernel
def _constants(table: Floats) -> tuple[Floats, Floats]:
    """Each segment's shape and the log of its normalising constant."""
    shape, constant = np.empty(len(table)), np.empty(len(table))
    for label in range(len(table)):
        shape[label] = math.exp(table[label, SHAPE])
        constant[label] = (
            shape[label] * table[label, SHAPE] - math.lgamma(shape[label]) + table[label, POWER]
        )
    return shape, constant


@kernel
def add_log_density(
    rows: Rows, table: Floats, scaled: Standardised, frailty: Floats, total: Floats
) -> None:
    """Add the density of each log outcome, given the frailties, to `total`."""
    shape, constant = _constants(table)
    for customer in range(len(frailty)):
        log_frailty = math.log(frailty[customer])
        for row in range(rows.start[customer], rows.start[customer + 1]):
            for slot in range(total.shape[1]):
                label = scaled.segment[row, slot]
                core = scaled.log[row, slot] - frailty[customer] * scaled.value[row, slot]
                total[row, slot] += rows.present[row] * (
                    constant[label] + shape[label] * (log_frailty + core)
                )


@kernel
def _score(
    rows: Rows,
    table: Floats,
    scaled: Standardised,
    weight: Floats,
    frailty: Floats,
    log_frailty: Floats,
    gradient: Floats,
) -> float:
    """Fill the segments' gradient, and return the slope in the drift scale."""
    shape, power = np.exp(table[:, SHAPE]), np.exp(table[:, POWER])
    count = np.zeros(len(table))
    drift_slope = 0.0
    for customer in range(len(frailty)):
        for row in range(rows.start[customer], rows.start[customer + 1]):
            for slot in range(weight.shape[1]):
                label = scaled.segment[row, slot]
                share = weight[row, slot] * rows.present[row]
                log = scaled.log[row, slot]
                excess = frailty[customer] * scaled.value[row, slot] - 1.0
                pull = share * shape[label] * excess
                count[label] += share
                gradient[label, SHAPE] += share * (log_frailty[customer] + log - excess)
                gradient[label, POWER] -= pull * log
                pull *= power[label]
                drift_slope -= pull * rows.drift[row]
                for term in range(rows.design.shape[1]):
                    gradient[label, COEFFICIENTS + term] += pull * rows.design[row, term]
    for label in range(len(table)):
        gradient[label, SHAPE] += count[label] * (table[label, SHAPE] - digamma(shape[label]))
        gradient[label, SHAPE] *= shape[label]
        gradient[label, POWER] += count[label]
    return drift_slope


def score(
    rows: Rows,
    parameters: Floats,
    scaled: Standardised,
    weight: Floats,
    frailty: Floats,
    log_frailty: Floats,
) -> Floats:
    """The gradient of the weighted log density, given the frailties or their expectations."""
    terms = rows.design.shape[1]
    gradient = np.zeros(len(parameters))
    table, slopes = by_segment(parameters, terms), by_segment(gradient, terms)
    drift_slope = _score(rows, table, scaled, weight, frailty, log_frailty, slopes)
    gradient[DRIFT_SCALE] = drift_slope * np.exp(parameters[DRIFT_SCALE])
    return gradient


def frailty_log_prior(
    log_concentration: float, frailty: Floats, log_frailty: Floats
) -> tuple[float, float]:
    """The density of the log frailties, and its slope in the log concentration."""
    concentration = np.exp(log_concentration)
    core = log_concentration + (log_frailty - frailty).mean()
    value = concentration * core - gammaln(concentration)
    slope = concentration * (core + 1 - digamma(concentration))
    return len(frailty) * value, len(frailty) * slope


@kernel
def _sum_by_customer(
    rows: Rows, table: Floats, scaled: Standardised, shapes: Floats, rates: Floats
) -> float:
    """Add each row to its frailty's shape and rate; return the rest of the density."""
    shape, constant = _constants(table)
    rest = 0.0
    for customer in range(len(shapes)):
        shape_sum = rate_sum = 0.0
        for row in range(rows.start[customer], rows.start[customer + 1]):
            label, present = scaled.segment[row, 0], rows.present[row]
            shape_sum += present * shape[label]
            rate_sum += present * shape[label] * scaled.value[row, 0]
            rest += present * (constant[label] + shape[label] * scaled.log[row, 0])
        shapes[customer] += shape_sum
        rates[customer] += rate_sum
    return rest


def _frailty_posterior(
    rows: Rows, parameters: Floats, scaled: Standardised
) -> tuple[Floats, Floats, float]:
    shapes = np.full(len(rows.start) - 1, np.exp(parameters[CONCENTRATION]))
    rates = shapes.copy()
    table = by_segment(parameters, rows.design.shape[1])
    return shapes, rates, _sum_by_customer(rows, table, scaled, shapes, rates)


@kernel
def _integrate_frailties(
    concentration: float, shapes: Floats, rates: Floats, log_frailty: Floats
) -> tuple[float, float]:
    """The frailties' share of the density and its slope in log concentration; fills E[log]."""
    log_concentration = math.log(concentration)
    value = len(shapes) * (concentration * log_concentration - math.lgamma(concentration))
    slope = len(shapes) * (log_concentration + 1.0 - digamma(concentration))
    for customer in range(len(shapes)):
        log_rate = math.log(rates[customer])
        log_frailty[customer] = digamma(shapes[customer]) - log_rate
        value += math.lgamma(shapes[customer]) - shapes[customer] * log_rate
        slope += log_frailty[customer] - shapes[customer] / rates[customer]
    return value, slope * concentration


def collapsed_log_likelihood(
    rows: Rows, parameters: Floats, label: Integers
) -> tuple[float, Floats]:
    """The likelihood given the labels, with frailties integrated out, and its gradient."""
    scaled = standardise(rows, parameters, label)
    shapes, rates, rest = _frailty_posterior(rows, parameters, scaled)
    log_frailty = np.empty(len(shapes))
    concentration = np.exp(parameters[CONCENTRATION])
    value, slope = _integrate_frailties(concentration, shapes, rates, log_frailty)
    # Fisher's identity: the gradient is the conditional one at the frailties' expectations.
    gradient = score(rows, parameters, scaled, np.ones(label.shape), shapes / rates, log_frailty)
    gradient[CONCENTRATION] = slope
    return rest + value, gradient


def draw_frailties(
    rows: Rows, parameters: Floats, label: Integers, random: np.random.Generator
) -> Floats:
    shapes, rates, _ = _frailty_posterior(rows, parameters, standardise(rows, parameters, label))
    return np.maximum(random.standard_gamma(shapes) / rates, 1e-100)
