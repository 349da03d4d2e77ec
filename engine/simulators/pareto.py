"""Customers who buy until they leave, with no contacts, to test long forecasts against.

Rates of buying and of leaving are both gamma, so that by default this is the Pareto/NBD. Spells
can be more regular than Poisson, and the whole firm's clock can have seasons and a trend.
"""

import numpy as np
import pandas as pd

from outlay.estimators.arrays import DAYS_A_YEAR, Floats, Integers, chunks
from outlay.scenarios.simulation import Simulation
from outlay.simulators.firm import LAST_DAY, Firm, customer_ids, log_days, log_rows

RATE_SHAPE, HAZARD_SHAPE = 1.2, 1.0
FUTURE_DAYS = round(3 * DAYS_A_YEAR)
PEAK_DAY = 325  # of the year


def _speed(settings: Simulation, day: Integers) -> Floats:
    """A broad autumn with a sharper peak in it."""
    dates = LAST_DAY + pd.to_timedelta(day - log_days(settings) + 1, unit="D")
    angle = 2 * np.pi * (dates.day_of_year.to_numpy() - PEAK_DAY) / DAYS_A_YEAR
    season = np.exp(settings.seasonality * (np.cos(angle) + np.cos(2 * angle) / 2))
    return np.asarray(season * (1 + settings.growth) ** (day / DAYS_A_YEAR))


def simulate(settings: Simulation) -> Firm:
    random = np.random.default_rng([settings.seed, 7])
    count, days, regularity = settings.customers, log_days(settings), settings.regularity
    rate = random.gamma(RATE_SHAPE, settings.purchases_a_year / RATE_SHAPE, count) / DAYS_A_YEAR
    mean_hazard = -np.log1p(-settings.yearly_churn) / DAYS_A_YEAR
    hazard = random.gamma(HAZARD_SHAPE, mean_hazard / HAZARD_SHAPE, count)
    order = settings.order_value * random.lognormal(-(0.7**2) / 2, 0.7, count)
    time = random.uniform(0, 0.75 * days, count)
    leaves = time + random.standard_exponential(count) / hazard.clip(1e-12)
    speed = _speed(settings, np.arange(days + FUTURE_DAYS))
    clock, calendar = np.append(0, np.cumsum(speed)), np.arange(len(speed) + 1)

    who, found = np.arange(count), []
    while len(who):
        found.append((who, time.astype(int), order[who] * random.gamma(3, 1 / 3, len(who))))
        spell = random.gamma(regularity, 1 / regularity, len(who)) / rate[who].clip(1e-12)
        time = np.interp(np.interp(time, calendar, clock) + spell, clock, calendar)
        again = time < np.minimum(leaves[who], days)
        who, time = who[again], time[again]
    customer, day, amount = map(np.concatenate, zip(*found, strict=True))

    ahead = np.arange(FUTURE_DAYS) + 0.5
    ticks = [np.exp(-np.outer(hazard[part], ahead)) @ speed[days:] for part in chunks(count, 4096)]
    customers = pd.DataFrame({"customer_id": customer_ids(count)})
    truth = customers.assign(
        active=leaves > days,
        purchases_a_year=rate * DAYS_A_YEAR,
        order_value=order,
        revenue_36_months=(leaves > days) * rate * order * np.concatenate(ticks),
    )
    transactions = log_rows(settings, customer, day, amount=amount.round(2))
    return Firm(settings, transactions, None, customers, truth, {})
