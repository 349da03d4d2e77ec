"""Exponentials and logs with no branch or library call, so that loops over them vectorise.

Inlined in a kernel's loop they are several times quicker than `math`'s, and good to 13 digits.
"""

import math

import numpy as np

from outlay.estimators.execution import inlined
from outlay.estimators.special import LOG_ROOT_TWO_PI

LOG_TWO, REACH, TINY = math.log(2), 700.0, 1e-300
_MANTISSA_BITS, _EXPONENT_BIAS = 52, 1023
_ROOT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))


@inlined
def _expm1_near_zero(x: float) -> float:
    square = x * x
    low = 1 + x / 2 + square * (1 / 6 + x / 24)
    middle = 1 / 120 + x / 720 + square * (1 / 5040 + x / 40320)
    high = 1 / 362880 + x / 3628800 + square / 39916800
    return x * (low + square * square * (middle + square * square * high))


@inlined
def _reduce(x: float) -> tuple[float, float]:
    """exp(x) is the first, a power of two, times one plus the second."""
    x = min(max(x, -REACH), REACH)
    power = np.floor(x / LOG_TWO + 0.5)
    bits = np.int64((np.int32(power) + _EXPONENT_BIAS) << _MANTISSA_BITS)
    return bits.view(np.float64), _expm1_near_zero(x - power * LOG_TWO)


@inlined
def exp(x: float) -> float:
    """Flat past REACH either way."""
    scale, rest = _reduce(x)
    return scale + scale * rest


@inlined
def expm1(x: float) -> float:
    scale, rest = _reduce(x)
    return scale * rest if scale == 1.0 else scale * (1.0 + rest) - 1.0


@inlined
def _log1p_near_zero(x: float) -> float:
    """Twice the inverse hyperbolic tangent of x / (2 + x)."""
    ratio = x / (2.0 + x)
    square = ratio * ratio
    fourth = square * square
    low = 2 + square * (2 / 3) + fourth * (2 / 5 + square * (2 / 7))
    high = 2 / 9 + square * (2 / 11) + fourth * (2 / 13 + square * (2 / 15) + fourth * (2 / 17))
    return ratio * (low + fourth * fourth * high)


@inlined
def _split(x: float) -> tuple[float, float]:
    """x is two to the first times the second, which is within root two of 1."""
    bits = np.float64(max(x, TINY)).view(np.int64)
    power = (bits - _ROOT_HALF_BITS) >> _MANTISSA_BITS
    return float(np.int32(power)), np.int64(bits - (power << _MANTISSA_BITS)).view(np.float64)


@inlined
def log(x: float) -> float:
    """Flat below TINY."""
    power, rest = _split(x)
    return power * LOG_TWO + _log1p_near_zero(rest - 1.0)


@inlined
def log1p(x: float) -> float:
    power, rest = _split(1.0 + x)
    return power * LOG_TWO + _log1p_near_zero(x if power == 0 else rest - 1.0)


@inlined
def _stirling(x: float) -> tuple[float, float]:
    """log Γ(x + 4), and Γ(x + 4) / Γ(x)."""
    inverse = 1.0 / (x + 4.0)
    square = inverse * inverse
    series = inverse * (1 / 12 - square * (1 / 360 - square * (1 / 1260 - square / 1680)))
    value = (x + 3.5) * log(x + 4.0) - x - 4.0 + LOG_ROOT_TWO_PI + series
    return value, x * (x + 1.0) * (x + 2.0) * (x + 3.0)


@inlined
def log_beta(a: float, b: float) -> float:
    """Good to 1e-8."""
    first, second, both = _stirling(a), _stirling(b), _stirling(a + b)
    return first[0] + second[0] - both[0] + log(both[1] / (first[1] * second[1]))
