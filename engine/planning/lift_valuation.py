"""The `extended` preset's values: volume with no contact, times each channel's lift."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from outlay.estimators.arrays import DAYS_A_MONTH, DAYS_A_YEAR, Floats, Integers, chunks, join_rows
from outlay.estimators.execution import Execution
from outlay.estimators.packing import Packed, pack
from outlay.estimators.purchases.extended.posterior import Posterior
from outlay.estimators.purchases.extended.projection import project
from outlay.estimators.purchases.paths import Paths
from outlay.estimators.response.lift import Lift
from outlay.optimizers.frontier import ValueTable
from outlay.planning.money import month_weights
from outlay.planning.valuation import Chunk, Outlook, Rises, Terms, Valuation, Volumes, over_draws
from outlay.scenarios.schema import Economics

CUSTOMERS_A_TABLE = 16


@dataclass(frozen=True)
class LiftValuation(Valuation):
    as_they_were: Packed  # customers by the fields of Volumes
    lifts: list[Lift]

    def _take(self, customers: Integers) -> tuple[Packed, list[Lift]]:
        return self.as_they_were.take(customers), [lift.take(customers) for lift in self.lifts]

    def open(self, customers: Integers) -> Chunk:
        packed, lifts = self._take(customers)
        baseline = _uncontacted(packed, lifts)

        def volumes(policies: Integers) -> Volumes:
            lift = _joint_lift(lifts, list(policies.T), baseline.expected)
            return Volumes(*(values * lift for values in baseline))

        return Chunk(customers, volumes, baseline)

    def table(self, terms: Terms, weights: Floats | None = None) -> ValueTable:
        base, *lifts = self._mean_lifts if weights is None else self._lifts_under(weights)
        cut = zip(lifts, terms.most, strict=True)
        allowed = [np.ascontiguousarray(rows[:, : most + 1]) for rows, most in cut]
        return ValueTable(terms.margin * base, allowed, terms.contact_cost)

    def rises(self, channel: int) -> Rises:
        lift = self.lifts[channel]
        return Rises(np.arange(lift.most + 1), np.expm1(lift.mean.T, dtype=float))

    @cached_property
    def _mean_lifts(self) -> list[Floats]:
        draws = self.as_they_were.codes.shape[-1]
        return self._lifts_under(np.full(draws, 1 / draws))

    def _lifts_under(self, weights: Floats) -> list[Floats]:
        def job_for(customers: Integers) -> Callable[[], list[Floats]]:
            return partial(_tabulate, *self._take(customers), weights)

        return join_rows(self.execution.by_partition(job_for, self.customers), self.customers)


def _joint_lift(lifts: list[Lift], contacts: list[Integers], like: Floats) -> Floats:
    total = np.zeros(like.shape, np.float32)
    for lift, own in zip(lifts, contacts, strict=True):
        lift.add_log(total, own)
    return np.exp(total, out=total)


def _uncontacted(as_they_were: Packed, lifts: list[Lift]) -> Volumes:
    volumes = as_they_were.unpack().swapaxes(0, 1)
    recent = _joint_lift(lifts, [lift.usual for lift in lifts], volumes[0])
    for lift in lifts:
        recent *= lift.ratio[:, None]
    return Volumes(*(values / recent for values in volumes))


def _tabulate(as_they_were: Packed, lifts: list[Lift], weights: Floats) -> list[Floats]:
    """Mean volumes, and for each channel customers by levels, weighting draws by those volumes."""
    expected, draws = _uncontacted(as_they_were, lifts).expected, np.flatnonzero(weights)
    stakes = expected[:, draws] * weights[draws] + 1e-100
    shares = (stakes / stakes.sum(axis=1, keepdims=True)).astype(np.float32)[:, :, None]
    parts = chunks(len(expected), CUSTOMERS_A_TABLE)
    tables = [
        np.concatenate([(lift.table(own, draws) @ shares[own])[:, :, 0] for own in parts])
        for lift in lifts
    ]
    # Rounding in the shares must not make it seem that no contact earns something.
    return [over_draws(expected, weights), *(table / table[:, :1] for table in tables)]


def look_ahead(posterior: Posterior, economics: Economics, execution: Execution) -> Outlook:
    weights, months = month_weights(economics), economics.horizon_months

    steps = max(months, 12)
    # Steps by the whole horizon and its first year.
    spans = np.pad(weights, (0, steps - months))[:, None] * (
        np.arange(steps)[:, None] < [steps, 12]
    )

    def summarise(paths: Paths) -> tuple[list[NDArray[Any]], Floats, Floats]:
        volumes = np.concatenate([paths.expected @ spans, paths.sampled @ spans[:, :1]], axis=2)
        profile, sampled = (values[:, :months] for values in paths.by_month())
        own = [profile.astype(np.float32), paths.active.mean(axis=1), paths.rfm(12)]
        return [*own, *pack(volumes.swapaxes(1, 2))], volumes[..., 0].sum(axis=0), sampled

    draws = len(posterior.population)
    total, sampled = np.zeros(draws), np.zeros((draws, months))

    def by_customer() -> Iterator[list[NDArray[Any]]]:
        nonlocal total, sampled
        for own, expected, drawn in project(
            posterior, steps * DAYS_A_MONTH, steps, summarise, execution, DAYS_A_YEAR
        ):
            total, sampled = total + expected, sampled + drawn
            yield own

    profile, active, rfm, *packed = join_rows(by_customer(), posterior.activity.purchases.customers)
    return Outlook(Packed(*packed), total, profile, sampled, active, rfm)


def value_by_lifts(outlook: Outlook, lifts: list[Lift], execution: Execution) -> LiftValuation:
    assert isinstance(outlook.volumes, Packed)
    supported = np.array([lift.most for lift in lifts], dtype=np.int64)
    return LiftValuation(len(outlook.active), supported, execution, outlook.volumes, lifts)
