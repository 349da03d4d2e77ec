"""Future purchases and revenue, for each customer and posterior draw, partition by partition."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np

from outlay.estimators.arrays import Floats, Integers, chunks
from outlay.estimators.execution import Execution
from outlay.estimators.purchases.extended.activity import Activity, Influences, Usual, build_rows
from outlay.estimators.purchases.extended.futures import Customers, Future, follow_paths
from outlay.estimators.purchases.extended.lanes import LANES, new_lanes
from outlay.estimators.purchases.extended.posterior import Posterior
from outlay.estimators.purchases.paths import Horizon, Paths, Summary

CUSTOMERS_A_CHUNK = 32


class _Setting(NamedTuple):
    """What all customers' paths have in common."""

    population: Floats
    usual: Usual
    effects: Influences
    month: Integers
    future: Future
    horizon: Horizon
    steps: int
    counting_days: float


def _future(posterior: Posterior) -> Future:
    purchases, edges = posterior.activity.purchases, posterior.months.edges
    edges = (edges - purchases.periods).clip(0)
    months = np.flatnonzero(np.diff(edges))
    edges = np.append(0, edges[months + 1])
    pace, size = (series[:, _within(months, series.shape[1])] for series in posterior.calendar)
    ticks = pace * np.diff(edges) * purchases.period_days / posterior.usual.spell
    clock = np.cumsum(np.pad(ticks, ((0, 0), (1, 0))), axis=1)
    return Future(
        1.0 * edges,
        np.ascontiguousarray(clock),
        np.ascontiguousarray(size * posterior.corrections[:, None]),
    )


def _within(months: Integers, count: int) -> Integers:
    """Past the calendar's end, its last year repeats."""
    return np.where(months < count, months, count - 12 + (months - count) % 12)


def project(
    posterior: Posterior,
    days: float,
    steps: int,
    summarise: Callable[[Paths], Summary],
    execution: Execution,
    counting_days: float | None = None,
) -> Iterator[Summary]:
    """Summaries of the paths over `days` in equal `steps`, chunk by chunk, in customers' order.

    Purchases and silence are over `counting_days`, if those are fewer.
    """
    purchases = posterior.activity.purchases
    period_days = float(purchases.period_days)
    largest = max(posterior.usual.largest_amount, float(purchases.amount.max()))
    month = _within(
        posterior.months.of_periods(purchases.periods), posterior.calendar.pace.shape[1]
    )
    # Rows later than the fit's, as when customers are scored again, take the calendar's forecast.
    pace, size = (
        np.append(fitted, np.log(series.mean(axis=0))[len(fitted) :])
        for fitted, series in zip(posterior.effects, posterior.calendar, strict=False)
    )
    setting = _Setting(
        posterior.population,
        posterior.usual._replace(largest_amount=largest),
        posterior.effects._replace(monthly_pace=pace, monthly_size=size),
        month,
        _future(posterior),
        Horizon(purchases.periods * period_days, float(days), days / steps, period_days),
        steps,
        float(counting_days or days),
    )

    def job_for(customers: Integers) -> Callable[[], list[Summary]]:
        own = posterior.activity.take(customers)
        return partial(_project, setting, own, customers[0], summarise, execution.alone())

    return chain.from_iterable(execution.by_partition(job_for, purchases.customers, "Projecting"))


def _project(
    setting: _Setting,
    activity: Activity,
    first: int,
    summarise: Callable[[Paths], Summary],
    execution: Execution,
) -> list[Summary]:
    population, usual, effects, month, future, horizon, steps, counting_days = setting

    def simulate(customers: Integers) -> Summary:
        part, shape = activity.take(customers), (len(customers), len(population))
        paths = Paths(*np.zeros((4, *shape)), *np.zeros((2, *shape, steps)))
        known = Customers(
            part.purchases.start,
            build_rows(part, usual, effects, month),
            part.traits @ effects.trait_pace + part.frozen_covariates @ effects.covariate_pace,
            usual.amount * np.exp(part.traits @ effects.trait_size),
        )
        record, random = new_lanes(), execution.stream("paths", first + customers[0])
        table = record.view(float).reshape(-1, LANES)
        follow_paths(
            record, table, population, usual, known, future, horizon, counting_days, paths, random
        )
        return summarise(paths)

    return [simulate(own) for own in chunks(activity.purchases.customers, CUSTOMERS_A_CHUNK)]
