"""Special functions for kernels, which cannot call SciPy and stay cached."""

import math

import numpy as np

from outlay.estimators.execution import kernel


@kernel
def normal_cdf(x: float) -> float:
    return 0.5 * math.erfc(-x / math.sqrt(2.0))


@kernel
def digamma(x: float) -> float:
    """For x > 0: the recurrence up to 8, then the asymptotic series."""
    total = 0.0
    while 0.0 < x < 8.0:
        total -= 1.0 / x
        x += 1.0
    square = 1.0 / (x * x)
    series = square * (1 / 12 - square * (1 / 120 - square * (1 / 252 - square / 240)))
    return total + math.log(x) - 0.5 / x - series


@kernel
def log_gamma_survival(shape: float, x: float) -> float:
    """log P(Gamma(shape, 1) > x), accurate far into the tail (DLMF 8.7.1 and 8.9.2)."""
    if x <= 0.0:
        return 0.0
    if x > 1e300:
        return -x
    log_front = shape * math.log(x) - x - math.lgamma(shape)
    if x < shape + 1.0:
        term = total = 1.0 / shape
        for index in range(1, 100_000):
            term *= x / (shape + index)
            total += term
            if term < 1e-13 * total:
                break
        return math.log1p(-min(total * math.exp(log_front), 1.0 - 1e-16))
    # Lentz's evaluation of the continued fraction.
    denominator = x + 1.0 - shape
    ahead, behind = 1e300, 1.0 / denominator
    fraction = behind
    for index in range(1, 100_000):
        numerator = index * (shape - index)
        denominator += 2.0
        behind = 1.0 / (denominator + numerator * behind)
        ahead = denominator + numerator / ahead
        fraction *= ahead * behind
        if abs(ahead * behind - 1.0) < 1e-13:
            break
    return log_front + math.log(fraction)


@kernel
def draw_gamma_above(shape: float, floor: float, random: np.random.Generator) -> float:
    """A Gamma(shape, 1) draw known to exceed `floor`."""
    if floor < shape + 0.5 * math.sqrt(shape):
        while True:
            draw = random.standard_gamma(shape)
            if draw > floor:
                return draw
    if not floor + shape < 1e12:
        return floor
    # In the tail, reject from the exponential that touches the density at the floor.
    bend = max(shape - 1.0, 0.0) / floor
    while True:
        excess = random.standard_exponential() / (1.0 - bend)
        log_ratio = (shape - 1.0) * math.log1p(excess / floor) - bend * excess
        if -random.standard_exponential() < log_ratio:
            return floor + excess
