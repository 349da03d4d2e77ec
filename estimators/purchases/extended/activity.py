"""Purchases with all that is known to have hurried or swelled them, and the rows made of that."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import exprel

from outlay.estimators.arrays import Floats, Integers, take_customers
from outlay.estimators.elementary import log
from outlay.estimators.execution import kernel
from outlay.estimators.purchases.history import Purchases, Speeds

# A purchase and the spell after it. The spell's clock ran to `silent` with no purchase, and to
# `through` by the end of the period that has the next one, or by the end of the log.
ROW = ("amount", "log_silent", "log_through", "days", "tenure", "entry", "quicker", "riskier")


@dataclass(frozen=True)
class Activity:
    purchases: Purchases  # with what contacts did to amounts taken out
    speeds: Speeds
    # Standardised: for the spell after each purchase, and for each customer over the horizon.
    covariates: Floats
    frozen_covariates: Floats
    traits: Floats

    def take(self, customers: Integers) -> "Activity":
        rows = take_customers(self.purchases.start, customers)[1]
        return Activity(
            self.purchases.take(customers),
            Speeds(*(values[rows] for values in self.speeds)),
            self.covariates[rows],
            self.frozen_covariates[customers],
            self.traits[customers],
        )


class Usual(NamedTuple):
    """What is usual in the log that the population was fitted on. Times are in days."""

    spell: float
    amount: float
    entry: float
    tenure: float  # roughly, of those who leave
    log_purchases: float
    paid_share: float
    largest_amount: float


class Influences(NamedTuple):
    """Logs of what the calendar does, by month from the log's first, and slopes on the rest."""

    monthly_pace: Floats
    monthly_size: Floats
    covariate_pace: Floats
    trait_pace: Floats
    trait_size: Floats
    trait_lapse: Floats


class Rows(NamedTuple):
    table: Floats  # purchases by ROW
    clock: Floats  # the calendar's, at the start of each period and the end of the last
    period_days: float


def _entries(purchases: Purchases) -> Floats:
    """Where a log opens on a going concern, those who show up early tend to be the keen ones."""
    first = purchases.period[purchases.start[:-1]]
    return np.asarray(np.log((first + 0.5) * purchases.period_days + 7))


def usual_in(purchases: Purchases) -> Usual:
    """Needs at least one repeat purchase and one positive amount."""
    first, last = purchases.period[purchases.start[:-1]], purchases.period[purchases.start[1:] - 1]
    spans, paid = (last - first) * purchases.period_days, purchases.amount[purchases.amount > 0]
    return Usual(
        spell=float(spans.sum() / (len(purchases.period) - purchases.customers)),
        amount=float(np.exp(np.log(paid).mean())),
        entry=float(_entries(purchases).mean()),
        tenure=float(spans.mean() + (purchases.periods - first.mean()) * purchases.period_days) / 5,
        log_purchases=float(np.log(np.diff(purchases.start)).mean()),
        paid_share=len(paid) / len(purchases.amount),
        largest_amount=float(paid.max()),
    )


def build_rows(activity: Activity, usual: Usual, effects: Influences, month: Integers) -> Rows:
    """`month` is each period's place in the monthly effects."""
    purchases = activity.purchases
    speed = np.exp(effects.monthly_pace)[month] * purchases.period_days / usual.spell
    own = activity.traits @ np.column_stack(effects[-3:])
    own[:, 1] = np.exp(-own[:, 1]) / usual.amount
    rows = np.empty((len(purchases.period), len(ROW)))
    _fill_rows(
        rows,
        (purchases.start, purchases.period, purchases.amount, float(purchases.period_days)),
        activity.speeds,
        clock := np.append(0, np.cumsum(speed)),
        np.exp(-effects.monthly_size)[month],
        np.column_stack([_entries(purchases) - usual.entry, own]),
    )
    if effects.covariate_pace.any():
        rows[:, ROW.index("quicker")] += activity.covariates @ effects.covariate_pace
    return Rows(rows, clock, float(purchases.period_days))


def with_honeymoon(rows: Rows, days: float, pace: float, size: float) -> Rows:
    """The rows if new customers bought a little quicker and larger, fading over about `days`."""
    table, column = rows.table.copy(), ROW.index
    fresh, through = np.exp(-table[:, column("tenure")] / days), table[:, column("days")]
    for name, length in (("log_silent", through - rows.period_days), ("log_through", through)):
        table[:, column(name)] += pace * fresh * exprel(-length / days)
    table[:, column("amount")] *= 1 - size * fresh
    return rows._replace(table=table)


@kernel
def _fill_rows(
    rows: Floats,
    purchases: tuple[Integers, Integers, Floats, float],
    speeds: Speeds,
    clock: Floats,
    deflator: Floats,
    own: Floats,
) -> None:
    start, period, amount, period_days = purchases
    for customer in range(len(own)):
        entry, quicker, per_unit, riskier = own[customer]
        for row in range(start[customer], start[customer + 1]):
            now, ended = period[row], row + 1 < start[customer + 1]
            then = period[row + 1] if ended else len(deflator)
            silent = through = speeds.waiting[row] * (clock[then] - clock[now + 1])
            if ended:
                through += speeds.buying[row + 1] * (clock[then + 1] - clock[then])
            values = (
                amount[row] * per_unit * deflator[now],
                log(silent),
                log(through),
                (then - now - (not ended)) * period_days,
                (now - period[start[customer]]) * period_days,
                entry,
                quicker,
                riskier,
            )
            for field in range(len(values)):
                rows[row, field] = values[field]
