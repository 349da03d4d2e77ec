"""Special functions for kernels, which cannot call SciPy and stay cached."""

import math

import numpy as np
from scipy import special

from outlay.estimators.arrays import Floats
from outlay.estimators.execution import kernel

LOG_ROOT_TWO_PI = math.log(2 * math.pi) / 2
NORMAL_REACH, NODES_A_UNIT = 8, 64
_NODES = np.linspace(-NORMAL_REACH, NORMAL_REACH, 2 * NORMAL_REACH * NODES_A_UNIT + 1)
_NORMAL = np.column_stack([special.ndtr(_NODES), np.exp(-(_NODES**2) / 2) / math.sqrt(2 * math.pi)])


@kernel
def normal_cdf_and_density(x: float) -> tuple[float, float]:
    """By Taylor's series from the nearest node of a table, several times quicker than erfc."""
    if not abs(x) < NORMAL_REACH:
        return (1.0 if x > 0 else 0.0), 0.0
    node = int((x + NORMAL_REACH) * NODES_A_UNIT + 0.5)
    at = node / NODES_A_UNIT - NORMAL_REACH
    step = x - at
    first, second = -at * step, (at * at - 1.0) * step * step
    density = _NORMAL[node, 1]
    cdf = _NORMAL[node, 0] + density * step * (1.0 + first * 0.5 + second * (1 / 6))
    return cdf, density * (1.0 + first + second * 0.5)


def _log_normal_table() -> Floats:
    """log Φ and its first three derivatives."""
    log_cdf = special.log_ndtr(_NODES)
    slope = _NORMAL[:, 1] / np.exp(log_cdf)
    bend = -slope * (slope + _NODES)
    return np.column_stack([log_cdf, slope, bend, -bend * (2 * slope + _NODES) - slope])


_LOG_NORMAL = _log_normal_table()


@kernel
def log_normal_cdf(x: float) -> tuple[float, float]:
    """log Φ and its slope, from a table, or by the asymptotic series far below it."""
    if not x > -NORMAL_REACH:
        square = 1.0 / (x * x)
        slope = -x / (1.0 - square * (1.0 - 3.0 * square * (1.0 - 5.0 * square)))
        return -0.5 * x * x - LOG_ROOT_TWO_PI - math.log(slope), slope
    x = min(x, NORMAL_REACH)
    node = np.uint32((x + NORMAL_REACH) * NODES_A_UNIT + 0.5)
    step = x + NORMAL_REACH - node * (1 / NODES_A_UNIT)
    slope, bend, third = _LOG_NORMAL[node, 1], _LOG_NORMAL[node, 2], _LOG_NORMAL[node, 3]
    value = _LOG_NORMAL[node, 0] + step * (slope + step * (0.5 * bend + step * third * (1 / 6)))
    return value, slope + step * (bend + 0.5 * step * third)


@kernel
def draw_normal_above(floor: float, random: np.random.Generator) -> float:
    """In the tail, by Robert's (1995) rejection from an exponential."""
    if not floor > -0.3:
        while True:
            draw = random.standard_normal()
            if not draw <= floor:
                return draw
    rate = 0.5 * (floor + math.sqrt(floor * floor + 4.0))
    while True:
        draw = floor + random.standard_exponential() / rate
        if not random.standard_exponential() < 0.5 * (draw - rate) ** 2:
            return draw


@kernel
def draw_gaussian(precision: Floats, shift: Floats, random: np.random.Generator) -> None:
    """Overwrite `shift` with a draw from N(P^-1 shift, P^-1), and P's lower half with its root."""
    size = len(shift)
    for row in range(size):
        for column in range(row + 1):
            total = precision[row, column]
            for earlier in range(column):
                total -= precision[row, earlier] * precision[column, earlier]
            if column < row:
                precision[row, column] = total / precision[column, column]
                shift[row] -= precision[row, column] * shift[column]
            else:
                precision[row, row] = math.sqrt(max(total, 1e-12))
        shift[row] /= precision[row, row]
    for row in range(size - 1, -1, -1):
        total = shift[row] + random.standard_normal()
        for later in range(row + 1, size):
            total -= precision[later, row] * shift[later]
        shift[row] = total / precision[row, row]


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
