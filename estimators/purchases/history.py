"""Customers' purchases, and the spells between them as the sampler reads them."""

import math
from dataclasses import dataclass, replace

import numpy as np

from outlay.estimators.arrays import Floats, Integers, owners, positions, take_customers
from outlay.estimators.execution import kernel

EPOCH_DAYS = 28.0
TIMING_TERMS = ("intercept", "first_spell", "entry")
LAPSE_TERMS = ("intercept", "first_spell", "log_purchases", "log_tenure", "entry")

# Without a little noise, a list price paid again and again has unbounded likelihood.
AMOUNT_JITTER = 0.03


@dataclass(frozen=True)
class Purchases:
    """At most one purchase a customer and period, in order; every customer has one."""

    start: Integers
    period: Integers
    amount: Floats  # zero counts for timing only
    periods: int
    period_days: float

    @property
    def customers(self) -> int:
        return len(self.start) - 1

    def take(self, customers: Integers) -> "Purchases":
        start, rows = take_customers(self.start, customers)
        return Purchases(
            start, self.period[rows], self.amount[rows], self.periods, self.period_days
        )


@dataclass(frozen=True)
class History:
    """Purchases in continuous time, with what contacts did to them taken out."""

    start: Integers
    day: Floats
    spell: Floats  # clock days from each purchase to the next, or to the end of the log
    amount: Floats
    end: float
    usual_spell: float  # the firm's mean days between purchases, which scales tenure and priors
    # For each customer, from their traits: offsets to which the frailties are then relative.
    log_pace: Floats
    log_size: Floats
    # Standardised: for the spell after each purchase, and for each customer over the horizon.
    covariates: Floats
    frozen_covariates: Floats

    @property
    def customers(self) -> int:
        return len(self.start) - 1

    def take(self, customers: Integers) -> "History":
        start, rows = take_customers(self.start, customers)
        return replace(
            self,
            start=start,
            day=self.day[rows],
            spell=self.spell[rows],
            amount=self.amount[rows],
            log_pace=self.log_pace[customers],
            log_size=self.log_size[customers],
            covariates=self.covariates[rows],
            frozen_covariates=self.frozen_covariates[customers],
        )


def spell_lengths(start: Integers, time: Floats, end: Floats | float) -> Floats:
    """From each purchase's time to the next one's, and from a customer's last to `end`."""
    following = np.roll(time, -1)
    following[start[1:] - 1] = end
    return np.maximum(following - time, 1e-6)


def jitter(
    purchases: Purchases, random: np.random.Generator, usual_spell: float | None = None
) -> History:
    """Place each purchase uniformly within its period. The usual spell is their own by default."""
    count = len(purchases.period)
    day = (purchases.period + random.random(count)) * purchases.period_days
    end = purchases.periods * purchases.period_days
    amount = purchases.amount * random.lognormal(-(AMOUNT_JITTER**2) / 2, AMOUNT_JITTER, count)
    spell = spell_lengths(purchases.start, day, end)
    usual_spell = usual_spell or float(np.delete(spell, purchases.start[1:] - 1).mean())
    return plain_history(purchases.start, day, spell, amount, end, usual_spell)


def plain_history(
    start: Integers, day: Floats, spell: Floats, amount: Floats, end: float, usual_spell: float
) -> History:
    """With no traits and no covariates."""
    no_offset = np.zeros(len(start) - 1)
    none = np.empty((len(day), 0)), np.empty((len(no_offset), 0))
    return History(start, day, spell, amount, end, usual_spell, no_offset, no_offset, *none)


@kernel
def spell_terms(
    repeats: int, first_day: float, day: float, usual_spell: float
) -> tuple[float, ...]:
    """The LAPSE_TERMS of the spell that starts on `day`, after `repeats` repeat purchases.

    Log purchases less log tenure is the customer's pace, shrunk toward the firm's. A logit on the
    two can thus give leaving in calendar time, whose odds at a purchase are hazard over pace.
    """
    return (
        1.0,
        1.0 if repeats == 0 else 0.0,
        math.log(1.0 + repeats),
        math.log(1.0 + (day - first_day) / (2.0 * usual_spell)),
        math.log((first_day + 7.0) / 30.0),
    )


@kernel
def terms_of_spells(
    repeats: Integers, first_day: Floats, day: Floats, usual_spell: float
) -> Floats:
    terms = np.empty((len(day), len(LAPSE_TERMS)))
    for row in range(len(day)):
        values = spell_terms(repeats[row], first_day[row], day[row], usual_spell)
        for column in range(terms.shape[1]):
            terms[row, column] = values[column]
    return terms


def lapse_design(history: History) -> Floats:
    """A row of LAPSE_TERMS for the spell after each purchase."""
    first_day = history.day[history.start[owners(history.start)]]
    return terms_of_spells(positions(history.start), first_day, history.day, history.usual_spell)


def timing_design(lapse_terms: Floats) -> Floats:
    return lapse_terms[:, [LAPSE_TERMS.index(term) for term in TIMING_TERMS]]
