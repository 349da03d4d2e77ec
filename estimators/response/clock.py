"""Take the contacts' effect out of a history, so that the purchase model sees a steady customer.

Time runs faster while a customer's stock of contacts is high, and amounts are scaled likewise.
Both are relative to the customer's last year, so a projection means "contacts as they were".
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from outlay.estimators.arrays import DAYS_A_YEAR, Floats, Integers, chunks, join_rows, owners
from outlay.estimators.execution import Execution
from outlay.estimators.purchases.history import Purchases, Speeds
from outlay.estimators.response.curve import CurvePosterior, interpolate
from outlay.estimators.response.panel import Contacts
from outlay.estimators.response.panel_fit import ChannelResponse

CUSTOMERS_A_CHUNK = 64


def steady_purchases(
    purchases: Purchases,
    contacts: Contacts,
    responses: dict[int, ChannelResponse],
    execution: Execution,
) -> tuple[Purchases, Speeds, dict[int, Floats]]:
    """Steady amounts, the clock's speeds, and each channel's mean revenue lift in the last year."""
    strengths = np.array([response.strength.mean() for response in responses.values()])
    curves = {channel: response.best for channel, response in responses.items()}
    recent = []

    def job_for(customers: Integers) -> Callable[[], tuple[Floats, Floats]]:
        own = purchases.take(customers), contacts.take(customers)
        return partial(_steady, *own, curves, strengths[:, customers])

    def by_purchase() -> Iterator[list[Floats]]:
        for columns, lifts in execution.by_partition(job_for, purchases.customers):
            recent.append(lifts)
            yield [columns[0], *columns[1:].astype(np.float32)]

    amount, *speeds = join_rows(by_purchase(), len(purchases.period))
    lifts = dict(zip(responses, np.hstack(recent), strict=True))
    return replace(purchases, amount=amount), Speeds(*speeds), lifts


def _steady(
    purchases: Purchases, contacts: Contacts, curves: dict[int, CurvePosterior], strengths: Floats
) -> tuple[Floats, Floats]:
    """Amounts and both speeds by purchases, and channels by customers of the recent lift."""
    periods, period_days = purchases.periods, purchases.period_days
    period = np.arange(periods)
    logged = (period >= contacts.first_period) & (period < contacts.end_period)
    logged &= contacts.stock_is_known(period, period_days) | (period == contacts.end_period - 1)
    last_year = logged & (period >= contacts.end_period - round(DAYS_A_YEAR / period_days))
    weights = {channel: best.curve.memory.weights(period_days) for channel, best in curves.items()}
    recent = np.empty_like(strengths)

    def adjust(customers: Integers) -> Floats:
        part, made = purchases.take(customers), contacts.take(customers)
        start, grid = np.arange(len(customers) + 1) * periods, np.tile(period, len(customers))
        owner, bought = owners(part.start), part.period
        # A new customer's last year starts with their first purchase.
        window = last_year & (
            period >= np.minimum(bought[part.start[:-1]], contacts.end_period - 1)[:, None]
        )
        shares = window / window.sum(axis=1, keepdims=True)
        speed, revenue = np.ones((len(customers), periods)), np.ones(len(bought))
        for place, (channel, best) in enumerate(curves.items()):
            stock = made.stock(channel, weights[channel], period_days, start, grid)
            timing, both = (
                np.exp(
                    strengths[place, customers, None]
                    * interpolate(stock.reshape(speed.shape), best.curve.knots, lift)
                )
                for lift in (best.timing, best.timing + best.amounts)
            )
            recent[place, customers] = lately = np.vecdot(both, shares)
            speed *= np.where(logged, timing / np.vecdot(timing, shares)[:, None], 1)
            revenue *= np.where(logged[bought], both[owner, bought] / lately[owner], 1)
        elapsed, last_silent = np.cumsum(speed, axis=1), np.roll(bought, -1) - 1
        last_silent[part.start[1:] - 1] = periods - 1
        waited, buying = elapsed[owner, last_silent] - elapsed[owner, bought], speed[owner, bought]
        waiting = waited / np.maximum(last_silent - bought, 1)
        return np.array([part.amount * buying / revenue, buying, waiting])

    parts = [adjust(customers) for customers in chunks(purchases.customers, CUSTOMERS_A_CHUNK)]
    return np.hstack(parts), recent
