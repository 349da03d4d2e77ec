"""Discounting by the selection paper's Eq. 1, and costs as whole numbers."""

import math
from decimal import Decimal

import numpy as np

from outlay.estimators.arrays import Floats, Integers
from outlay.scenarios.schema import Economics

MOST_DECIMALS = 6


def discounted(economics: Economics, months: Floats) -> Floats:
    return (1 + economics.monthly_discount_rate) ** -months


def margin_rate(economics: Economics) -> float:
    """On one unit of revenue, or of quantity."""
    margin = economics.margin or economics.unit_margin
    assert margin is not None
    return margin


def margin_weights(economics: Economics) -> Floats:
    """The present value of one such unit in each month, discounted from the month's middle."""
    return margin_rate(economics) * discounted(economics, np.arange(economics.horizon_months) + 0.5)


def annuity(economics: Economics, months: int | None = None) -> float:
    """The present value of 1 a year, paid as each year begins; a part year pays its part."""
    months = min(months or economics.horizon_months, economics.horizon_months)
    starts = np.arange(0, months, 12)
    shares = np.minimum(months - starts, 12) / 12
    return float(shares @ discounted(economics, starts.astype(float)))


def whole_units(unit_costs: Floats, budget: float) -> tuple[Integers, int, int]:
    """Costs rounded up and the budget down, in the costs' last decimal; and the units in 1."""
    costs = [Decimal(str(cost)).normalize() for cost in unit_costs]
    decimals = max((-int(cost.as_tuple().exponent) for cost in costs), default=0)
    units = 10 ** min(max(decimals, 0), MOST_DECIMALS)
    whole = np.array([math.ceil(cost * units) for cost in costs], dtype=np.int64)
    # Rounding first keeps a budget of 6.999999999999999, left by arithmetic, at 7.
    return whole, math.floor(round(budget * units, 6)), units
