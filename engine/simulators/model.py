"""A firm drawn from the `extended` model itself."""

import math

import numpy as np
import pandas as pd

from outlay.estimators.arrays import DAYS_A_MONTH, DAYS_A_YEAR, Floats, Integers, chunks
from outlay.estimators.purchases.extended import beliefs
from outlay.estimators.purchases.extended.activity import Usual
from outlay.estimators.purchases.extended.futures import draw_noises, draw_spells
from outlay.estimators.purchases.extended.lanes import (
    LANE_FIELDS,
    LANES,
    forget,
    new_lanes,
    set_law,
)
from outlay.estimators.purchases.extended.parameters import in_natural_units
from outlay.estimators.response.memory import USUAL_MEMORY
from outlay.scenarios.simulation import Simulation
from outlay.simulators.firm import (
    CHANNELS,
    LEVELS,
    Firm,
    customer_ids,
    log_days,
    log_rows,
    steady_stock,
)

# The curve by channel: log lift at these stocks, in contacts a month.
KNOTS = ((0, 0.4, 1, 2, 3.5), (0, 1, 2, 4, 7))
LOG_LIFTS = ((0, 0.18, 0.28, 0.3, 0.24), (0, 0.09, 0.13, 0.14, 0.1))
USUAL_CONTACTS = (5, 16)
# The share of the log lift that goes to timing, and to amounts.
LOADINGS = {"timing": (1, 0), "amounts": (0, 1), "split": (1, -1), "none": (0, 0)}


PARAMETERS = {
    "timing": (0, 0.1, 0, 0.25, -0.2, 0.35, 0.15, 0.8),
    "amounts": (0, -0.1, -0.4, 0.3, -0.5, 0.1, 0.4, 0.1, 0.3),
    "drift": (5.3,),
    "lapse": (0.4, -0.5, 0.4, 0.7, 0, -0.2),
}


def draw_purchases(
    parameters: Floats,
    usual: Usual,
    first_day: Integers,
    speed: Floats,
    random: np.random.Generator,
) -> tuple[Integers, Integers, Floats, Floats]:
    """Customer, day and amount, on a clock with `speed` by customer and day; and who is active."""
    record, found, days = new_lanes(), [], speed.shape[1]
    active = np.zeros(len(first_day))
    set_law(lanes := record[0], 0, LANES, parameters, usual)
    for who in chunks(len(first_day), LANES):
        count, day, staying = len(who), first_day[who], np.ones(len(who), bool)
        own = {name: lanes[name][..., :count] for name in LANE_FIELDS.fields or ()}
        clock, lane = np.cumsum(speed[who], axis=1) / usual.spell, np.arange(count)
        forget(lanes)
        own["entry"][:] = np.log(day + 7.5) - usual.entry
        for repeats in range(days):
            beliefs.expect_amount(lanes, repeats, count)
            draw_noises(lanes, count, random)
            own["amount"][:] = own["mean_amount"] * own["second"]
            found.append((who[staying], day[staying], usual.amount * own["amount"][staying]))
            beliefs.observe_amount(lanes, count)
            beliefs.expect_spell(lanes, repeats, count)
            own["first"][:], own["log_through"][:] = random.random(count), -np.inf
            draw_spells(lanes, count)
            opened = clock[lane, day]
            due = np.maximum((clock < (opened + own["first"])[:, None]).sum(axis=1), day + 1)
            then = np.minimum(due, days - 1)
            for name, last in (("log_silent", then - 1), ("log_through", then)):
                own[name][:] = np.log((clock[lane, last] - opened).clip(1e-300))
            own["days"][:], own["tenure"][:] = then - day, day - first_day[who]
            beliefs.observe_spell(lanes, count)
            staying &= random.random(count) < np.exp(own["log_stay"])
            active[who[staying & (due >= days)]] = 1
            staying, day = staying & (due < days), then
            if not staying.any():
                break
    customer, day, amount = map(np.concatenate, zip(*found, strict=True))
    order = np.argsort(customer, kind="stable")
    return customer[order], day[order], amount[order], active


def simulate(settings: Simulation) -> Firm:
    from scipy.signal import lfilter  # slow to import, and needed only here

    random = np.random.default_rng([settings.seed, 2])
    count, days = settings.customers, log_days(settings)
    parameters = np.concatenate(list(PARAMETERS.values()))
    spell = DAYS_A_YEAR / settings.purchases_a_year
    usual = Usual(spell, settings.order_value, math.log(days / 4), DAYS_A_YEAR, 1.5, 1.0, math.inf)
    first_day = random.integers(days // 2, size=count)
    favour = random.lognormal(0, 0.4, count)
    strength = random.normal(1, 0.3, (len(CHANNELS), count)).clip(0)
    weights, (on_timing, on_amounts) = USUAL_MEMORY.weights(1), LOADINGS[settings.response]
    decay = 0.5 ** (1 / USUAL_MEMORY.half_life)

    log_lift, logs, lifts = np.zeros((count, days)), [], {}
    for name, contacted, knots, curve, own in zip(
        CHANNELS, USUAL_CONTACTS, KNOTS, LOG_LIFTS, strength, strict=True
    ):
        chance = contacted / DAYS_A_YEAR * favour
        made = (random.random((count, days)) < chance[:, None]) & (
            np.arange(days) > first_day[:, None]
        )
        stock = lfilter([0, (1 - decay) * DAYS_A_MONTH], [1, -decay], made)
        log_lift += own[:, None] * np.interp(stock, knots, curve)
        logs.append(log_rows(settings, *np.nonzero(made), channel=name))
        cycles = np.interp(
            np.array([steady_stock(weights, level) for level in LEVELS]), knots, curve
        )
        lifts[name] = np.expm1((on_timing + on_amounts) * cycles).mean(axis=1).tolist()

    speed = np.exp(on_timing * log_lift)
    customer, day, amount, active = draw_purchases(parameters, usual, first_day, speed, random)
    amount *= np.exp(on_amounts * log_lift[customer, day])
    customers = pd.DataFrame({"customer_id": customer_ids(count)})
    truth = customers.assign(
        active=active > 0,
        **{f"strength_{name}": values for name, values in zip(CHANNELS, strength, strict=True)},
    )
    contacts = (
        pd.concat(logs).sort_values("date", kind="stable", ignore_index=True)
        if settings.contact_log
        else None
    )
    transactions = log_rows(settings, customer, day, amount=amount.round(2))
    named = {name: float(value) for name, value in in_natural_units(parameters, usual).items()}
    return Firm(
        settings, transactions, contacts, customers, truth, {"parameters": named, "lift": lifts}
    )
