"""A firm drawn from the `extended` model itself."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from scipy.special import expit, ndtr

from outlay.estimators.arrays import DAYS_A_MONTH, DAYS_A_YEAR, Floats, Integers, starts_from
from outlay.estimators.purchases import extended, propensity, regression
from outlay.estimators.purchases.drift import PERSISTENCE
from outlay.estimators.purchases.history import (
    EPOCH_DAYS,
    History,
    plain_history,
    spell_lengths,
    terms_of_spells,
    timing_design,
)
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


@dataclass(frozen=True)
class Effects:
    propensity: Floats
    timing_frailty: Floats
    amount_frailty: Floats
    drift: Floats  # customers by epochs


def draw_effects(
    parameters: Floats, customers: int, days: int, random: np.random.Generator
) -> Effects:
    shocks = random.standard_normal((customers, math.ceil(days / EPOCH_DAYS)))
    shocks[:, 1:] *= math.sqrt(1 - PERSISTENCE**2)
    timing, amounts = (
        np.exp(parameters[block][regression.CONCENTRATION])
        for block in (extended.TIMING, extended.AMOUNTS)
    )
    return Effects(
        random.standard_normal(customers),
        random.gamma(timing, 1 / timing, customers),
        random.gamma(amounts, 1 / amounts, customers),
        lfilter([1], [1, -PERSISTENCE], shocks),
    )


def draw_history(
    parameters: Floats,
    effects: Effects,
    first_day: Floats,
    speed: Floats,
    usual_spell: float,
    most: int,
    random: np.random.Generator,
) -> tuple[History, Floats]:
    """Purchases on a clock whose `speed` is customers by days, and who has yet to lapse.

    A customer stops at `most` purchases.
    """
    count, days = speed.shape
    heavy_share = ndtr(propensity.own_index(parameters[extended.SEGMENTS], effects.propensity))
    # All customers' clocks end to end, so that one interpolation serves them all.
    clock = np.append(0, np.cumsum(speed))
    calendar = np.arange(len(clock), dtype=float)

    def draw(block: slice, label: Floats, design: Floats, frailty: Floats) -> Floats:
        table = regression.by_segment(parameters[block], design.shape[1])[label.astype(int)]
        shape, power = np.exp(table[:, :2]).T
        log_scale = (table[:, regression.COEFFICIENTS :] * design).sum(axis=1)
        core = np.maximum(random.standard_gamma(shape), 1e-300) / np.maximum(shape * frailty, 1e-6)
        return np.asarray(np.exp((log_scale + np.log(core) / power).clip(-300, 300)))

    who, day, active = np.arange(count), first_day, np.ones(count)
    label = 1.0 * (random.random(count) < heavy_share)
    purchases: list[tuple[Integers, Floats, Floats, Floats]] = []
    while len(who) and len(purchases) < most:
        amount = draw(extended.AMOUNTS, label, np.ones((len(who), 1)), effects.amount_frailty[who])
        terms = terms_of_spells(np.full(len(who), len(purchases)), first_day[who], day, usual_spell)
        active[who] = random.random(len(who)) >= expit(terms @ parameters[extended.LAPSE])
        label = 1.0 * (random.random(len(who)) < heavy_share[who])
        spell = draw(extended.TIMING, label, timing_design(terms), effects.timing_frailty[who])
        spell *= np.exp(
            -np.exp(parameters[extended.DRIFT_SCALE])
            * effects.drift[who, (day // EPOCH_DAYS).astype(int)]
        )
        purchases.append((who, day, amount, spell))
        day = (
            np.interp(np.interp(who * days + day, calendar, clock) + spell, clock, calendar)
            - who * days
        )
        stays = (active[who] > 0) & (day < days)
        who, day, label = who[stays], day[stays], label[stays]
    customer, when, amounts, spells = (
        np.concatenate(column) for column in zip(*purchases, strict=True)
    )
    order, start = np.argsort(customer, kind="stable"), starts_from(np.bincount(customer))
    last = order[start[1:] - 1]
    spells[last] = spell_lengths(start, when[order], days)[start[1:] - 1]
    events = (when[order], spells[order], amounts[order])
    return plain_history(start, *events, float(days), usual_spell), active


def _true_parameters(settings: Simulation) -> dict[str, float]:
    spell, amount = (
        math.log(DAYS_A_YEAR / settings.purchases_a_year),
        math.log(settings.order_value),
    )
    slopes = (0.1, 0.05)
    values = [
        *(0.2, math.log(0.6)),
        *(0.7, 0.0, spell + 0.35, *slopes, 1.2, 0.2, spell - 0.55, *slopes, 1.6, math.log(0.3)),
        *(1.0, 0.0, amount - 0.7, 1.3, 0.0, amount + 0.2, 1.5, 0.0),
        *(-2.6, 0.5, -0.5, 0.1, 0.0),
    ]
    return dict(zip(extended.prior(spell, amount).names, values, strict=True))


def simulate(settings: Simulation) -> Firm:
    random = np.random.default_rng([settings.seed, 2])
    count, days, named = settings.customers, log_days(settings), _true_parameters(settings)
    parameters = np.array(list(named.values()))
    effects = draw_effects(parameters, count, days, random)
    first_day = random.uniform(0, days / 2, count)
    strength = random.normal(1, 0.3, (len(CHANNELS), count)).clip(0)
    weights, (on_timing, on_amounts) = USUAL_MEMORY.weights(1), LOADINGS[settings.response]
    decay = 0.5 ** (1 / USUAL_MEMORY.half_life)

    log_lift, logs, lifts = np.zeros((count, days)), [], {}
    for name, usual, knots, curve, own in zip(
        CHANNELS, USUAL_CONTACTS, KNOTS, LOG_LIFTS, strength, strict=True
    ):
        chance = usual / DAYS_A_YEAR * np.sqrt(effects.timing_frailty / effects.amount_frailty)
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

    history, active = draw_history(
        parameters,
        effects,
        first_day,
        np.exp(on_timing * log_lift),
        DAYS_A_YEAR / settings.purchases_a_year,
        days,
        random,
    )
    customer, day = np.repeat(np.arange(count), np.diff(history.start)), history.day.astype(int)
    amount = history.amount * np.exp(on_amounts * log_lift[customer, day])
    customers = pd.DataFrame({"customer_id": customer_ids(count)})
    truth = customers.assign(
        active=active > 0,
        propensity=effects.propensity,
        timing_frailty=effects.timing_frailty,
        amount_frailty=effects.amount_frailty,
        **{f"strength_{name}": values for name, values in zip(CHANNELS, strength, strict=True)},
    )
    contacts = (
        pd.concat(logs).sort_values("date", kind="stable", ignore_index=True)
        if settings.contact_log
        else None
    )
    transactions = log_rows(settings, customer, day, amount=amount.round(2))
    return Firm(
        settings, transactions, contacts, customers, truth, {"parameters": named, "lift": lifts}
    )
