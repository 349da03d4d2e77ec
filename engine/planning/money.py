"""Discounting by the selection paper's Eq. 1, each customer's margin and costs, and whole units."""

import math
from dataclasses import dataclass

import numpy as np

from outlay.estimators.arrays import Flags, Floats, Integers
from outlay.reading.attributes import Attributes
from outlay.scenarios.base import MOST_CONTACTS
from outlay.scenarios.schema import Economics, Scenario

MOST_DECIMALS = 6
LARGEST_TOTAL = 2**52


def discounted(economics: Economics, months: Floats) -> Floats:
    return (1 + economics.monthly_rate) ** -months


def month_weights(economics: Economics) -> Floats:
    """The present value of 1 in each month, discounted from the month's middle."""
    return discounted(economics, np.arange(economics.horizon_months) + 0.5)


def payments(economics: Economics) -> Floats:
    """By month: 1 a year, paid as each year begins; a part year pays its part."""
    months = np.arange(economics.horizon_months)
    return np.asarray((months % 12 == 0) * np.minimum(len(months) - months, 12) / 12)


def annuity(economics: Economics, months: int | None = None) -> float:
    """The present value of those payments, or of the first so many months'."""
    paid = payments(economics)[:months]
    return float(paid @ discounted(economics, 1.0 * np.arange(len(paid))))


@dataclass(frozen=True)
class Rates:
    economics: Economics
    margin: Floats  # each customer's, on one unit of revenue or of quantity
    costs: Floats  # customers by channels, of one contact
    salaried: Flags  # by channel

    def spend(self, contacts: Floats | Integers) -> Floats:
        """Each customer's."""
        return np.asarray((contacts * self.costs).sum(axis=1))

    def by_channel(self, contacts: Floats | Integers) -> Floats:
        return np.asarray((contacts * self.costs).sum(axis=0))


def rates_of(scenario: Scenario, attributes: Attributes) -> Rates:
    economics, count = scenario.economics, len(attributes.customers)

    def own(usual: float, column: str | None, key: str, most: float) -> Floats:
        stated = attributes.numbers(column, key, (0, most)) if column else np.full(count, np.nan)
        return np.where(np.isnan(stated), usual, stated)

    usual = economics.margin or economics.unit_margin
    assert usual is not None
    most = 1 if economics.margin else 1e12
    costs = [
        own(channel.unit_cost, channel.unit_cost_column, f"channels.{name}.unit_cost_column", 1e12)
        for name, channel in scenario.channels.items()
    ]
    return Rates(
        economics,
        own(usual, economics.margin_column, "economics.margin_column", most),
        np.column_stack(costs),
        np.array([channel.salaried for channel in scenario.channels.values()]),
    )


def units_in_one(weights: Floats) -> float:
    """The power of ten that makes these whole, as far as totals in it stay exact."""
    distinct, largest = np.unique(weights), float(weights.sum()) * MOST_CONTACTS
    finest = min(math.floor(math.log10(LARGEST_TOTAL / max(largest, 1))), MOST_DECIMALS)
    exact = (
        decimals
        for decimals in range(finest)
        if np.allclose(distinct.round(decimals), distinct, rtol=1e-14, atol=0)
    )
    return 10.0 ** next(exact, finest)


def whole_units(amounts: Floats, units: float, up: bool) -> Integers:
    # Rounding first keeps a budget of 6.999999999999999, left by arithmetic, at 7.
    scaled = np.clip(amounts * units, -(2.0**62), 2.0**62)
    close = np.abs(scaled - np.rint(scaled)) <= 1e-13 * np.abs(scaled)
    rounded = np.where(close, np.rint(scaled), np.ceil(scaled) if up else np.floor(scaled))
    return np.asarray(rounded, dtype=np.int64)
