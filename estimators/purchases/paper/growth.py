"""Block: growth in quantity as a normal regression with an intercept for each customer (Eq. 5).

Parameters are the log sd of the noise, the log sd between customers, and the coefficients.
"""

import math
from typing import NamedTuple

import numpy as np

from outlay.estimators.arrays import Flags, Floats, Integers, take_rows
from outlay.estimators.execution import kernel
from outlay.estimators.purchases.paper.priors import Term
from outlay.estimators.special import draw_gaussian

NOISE, SPREAD, COEFFICIENTS = 0, 1, 2
SLICE_WIDTH = 3.0


class Rows(NamedTuple):
    start: Integers
    table: Floats  # the design, and the outcome as a last column
    least_noise: float  # without one, a repeated outcome has unbounded likelihood

    def take(self, kept: Flags) -> "Rows":
        return self._replace(
            start=take_rows(self.start, kept), table=self.table.compress(kept, axis=0)
        )


def terms(prefix: str, names: list[str]) -> list[Term]:
    return [
        Term(f"{prefix}.log_noise", 0, 1.5),
        Term(f"{prefix}.log_spread", 0, 1, log_half_normal=True),
        *(Term(f"{prefix}.{name}", 0, 1) for name in names),
    ]


def residuals(rows: Rows, parameters: Floats) -> Floats:
    """Before the customer's intercept."""
    return np.asarray(rows.table @ np.append(-parameters[COEFFICIENTS:], 1))


def normal_log_density(residual: Floats, variance: Floats | float) -> Floats:
    return np.asarray(-0.5 * (residual**2 / variance + np.log(2 * math.pi * variance)))


def intercept_posterior(
    parameters: Floats, counts: Floats | Integers, sums: Floats
) -> tuple[Floats, Floats]:
    """The mean and variance of an intercept, given so many residuals with this sum."""
    noise, spread = np.exp(2 * parameters[:COEFFICIENTS])
    variance = noise * spread / (noise + counts * spread)
    return sums * variance / noise, variance


def left_out_log_density(rows: Rows, parameters: Floats, member: Flags) -> Floats:
    """Of every row, with the intercept learned from its customer's other member rows."""
    residual, lengths = residuals(rows, parameters), np.diff(rows.start)
    counts, sums = (
        np.repeat(np.add.reduceat(values, rows.start[:-1]), lengths) - values
        for values in (1.0 * member, residual * member)
    )
    mean, variance = intercept_posterior(parameters, counts, sums)
    return normal_log_density(residual - mean, variance + np.exp(2 * parameters[NOISE]))


@kernel
def _sum_by_customer(rows: Rows) -> Floats:
    sums = np.zeros((len(rows.start) - 1, rows.table.shape[1]))
    for customer in range(len(sums)):
        for row in range(rows.start[customer], rows.start[customer + 1]):
            for column in range(sums.shape[1]):
                sums[customer, column] += rows.table[row, column]
    return sums


@kernel
def _scales_log_density(
    scales: Floats, prior_sd: Floats, squares: float, counts: Integers, sums: Floats
) -> float:
    """With the intercepts integrated out."""
    noise, spread = math.exp(2 * scales[NOISE]), math.exp(2 * scales[SPREAD])
    value = scales[SPREAD] - spread / (2 * prior_sd[SPREAD] ** 2)
    value -= (scales[NOISE] / prior_sd[NOISE]) ** 2 / 2
    for customer in range(len(counts)):
        total = noise + counts[customer] * spread
        value -= (counts[customer] - 1) * scales[NOISE] + math.log(total) / 2
        squares -= spread * sums[customer] ** 2 / total
    return float(value - squares / (2 * noise))


@kernel
def _draw_scales(
    scales: Floats,
    least_log_noise: float,
    prior_sd: Floats,
    squares: float,
    counts: Integers,
    sums: Floats,
    random: np.random.Generator,
) -> None:
    """Slice sampling by shrinkage (Neal 2003), which needs no tuning."""
    scales[NOISE] = max(scales[NOISE], least_log_noise)
    value = _scales_log_density(scales, prior_sd, squares, counts, sums)
    for place in (NOISE, SPREAD):
        level, origin = value - random.standard_exponential(), scales[place]
        low = origin - SLICE_WIDTH * random.random()
        high = low + SLICE_WIDTH
        while high - low > 1e-12:
            scales[place] = low + (high - low) * random.random()
            value = _scales_log_density(scales, prior_sd, squares, counts, sums)
            if value > level and scales[NOISE] >= least_log_noise:
                break
            low, high = (scales[place], high) if scales[place] < origin else (low, scales[place])


def draw(rows: Rows, parameters: Floats, prior_sd: Floats, random: np.random.Generator) -> Floats:
    """Redraw the parameters in place with the intercepts integrated out; then return those."""
    counts, sums, products = np.diff(rows.start), _sum_by_customer(rows), rows.table.T @ rows.table
    noise, spread = np.exp(2 * parameters[:COEFFICIENTS])
    within = (products - sums.T * (spread / (noise + counts * spread)) @ sums) / noise
    parameters[COEFFICIENTS:] = within[:-1, -1]
    precision = within[:-1, :-1] + np.diag(prior_sd[COEFFICIENTS:] ** -2)
    draw_gaussian(precision, parameters[COEFFICIENTS:], random)
    weights = np.append(-parameters[COEFFICIENTS:], 1)
    squares = weights @ products @ weights
    _draw_scales(
        parameters, math.log(rows.least_noise), prior_sd, squares, counts, sums @ weights, random
    )
    return draw_intercepts(rows, parameters, random)


def draw_intercepts(rows: Rows, parameters: Floats, random: np.random.Generator) -> Floats:
    sums = residuals(rows._replace(table=_sum_by_customer(rows)), parameters)
    mean, variance = intercept_posterior(parameters, np.diff(rows.start), sums)
    return mean + np.sqrt(variance) * random.standard_normal(len(mean))
