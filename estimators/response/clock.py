"""Take the contacts' effect out of a history, so that the purchase model sees a steady customer.

Time runs faster while a customer's stock of contacts is high, and amounts are scaled likewise.
Both are relative to the customer's last year, so a projection means "contacts as they were".
"""

from dataclasses import replace

import numpy as np

from outlay.estimators.arrays import DAYS_A_YEAR, Floats, Integers, chunks, owners
from outlay.estimators.execution import Execution
from outlay.estimators.purchases.history import Purchases, Speeds
from outlay.estimators.response.curve import interpolate
from outlay.estimators.response.panel import Contacts
from outlay.estimators.response.panel_fit import ChannelResponse

CUSTOMERS_A_CHUNK = 256


def steady_purchases(
    purchases: Purchases,
    contacts: Contacts,
    responses: dict[int, ChannelResponse],
    execution: Execution,
) -> tuple[Purchases, Speeds, dict[int, Floats]]:
    """Steady amounts, the clock's speeds, and each channel's mean revenue lift in the last year."""
    periods, period_days = purchases.periods, purchases.period_days
    period = np.arange(periods)
    logged = (period >= contacts.first_period) & (period < contacts.end_period)
    last_year = logged & (period >= contacts.end_period - round(DAYS_A_YEAR / period_days))
    strengths = {channel: response.strength.mean() for channel, response in responses.items()}
    recent: dict[int, Floats] = {channel: np.empty(purchases.customers) for channel in responses}

    def adjust(customers: Integers) -> tuple[Floats, Floats, Floats]:
        part, made = purchases.take(customers), contacts.take(customers)
        start, grid = np.arange(len(customers) + 1) * periods, np.tile(period, len(customers))
        owner, bought = owners(part.start), part.period
        # A new customer's last year starts with their first purchase.
        window = last_year & (
            period >= np.minimum(bought[part.start[:-1]], contacts.end_period - 1)[:, None]
        )

        def window_mean(values: Floats) -> Floats:
            return np.asarray(values.mean(axis=1, where=window, keepdims=True))

        speed, revenue = np.ones((2, len(customers), periods))
        for channel, response in responses.items():
            best = response.best
            weights = best.curve.memory.weights(period_days)
            stock = made.stock(channel, weights, period_days, start, grid).reshape(speed.shape)
            timing, both = (
                np.exp(
                    strengths[channel][customers, None] * interpolate(stock, best.curve.knots, lift)
                )
                for lift in (best.timing, best.timing + best.amounts)
            )
            recent[channel][customers] = window_mean(both)[:, 0]
            speed *= np.where(logged, timing / window_mean(timing), 1)
            revenue *= np.where(logged, both / window_mean(both), 1)
        elapsed, last_silent = np.cumsum(speed, axis=1), np.roll(bought, -1) - 1
        last_silent[part.start[1:] - 1] = periods - 1
        waited, buying = elapsed[owner, last_silent] - elapsed[owner, bought], speed[owner, bought]
        amount = part.amount * buying / revenue[owner, bought]
        return amount, buying, waited / np.maximum(last_silent - bought, 1)

    parts = execution.map(adjust, chunks(purchases.customers, CUSTOMERS_A_CHUNK))
    amount, *speeds = map(np.concatenate, zip(*parts, strict=True))
    return replace(purchases, amount=amount), Speeds(*speeds), recent
