"""The `extended` preset's values: volume with no contact, times each channel's lift."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from outlay.estimators.arrays import DAYS_A_MONTH, DAYS_A_YEAR, Floats, Integers, chunks
from outlay.estimators.execution import Execution
from outlay.estimators.purchases.extended.posterior import Posterior
from outlay.estimators.purchases.extended.projection import project
from outlay.estimators.purchases.paths import Paths
from outlay.estimators.response.lift import Lift
from outlay.optimizers.frontier import ValueTable, efficient_policies
from outlay.planning.money import month_weights
from outlay.planning.valuation import Gains, Outlook, Rises, Terms, Valuation, Volumes, over_draws
from outlay.scenarios.schema import Economics

CUSTOMERS_A_CHUNK = 32


@dataclass(frozen=True)
class LiftValuation(Valuation):
    uncontacted: Volumes
    lifts: list[Lift]

    def volumes(self, customers: Integers, policies: Integers) -> Volumes:
        log_lift = np.zeros((len(customers), self.uncontacted.expected.shape[1]), np.float32)
        for channel, contacts in zip(self.lifts, policies.T, strict=True):
            log_lift += channel.log_at(customers, contacts)
        lift = np.exp(log_lift)
        return Volumes(*(values[customers] * lift for values in self.uncontacted))

    def gains(self, terms: Terms, weights: Floats | None = None) -> Gains:
        lifts = self._mean_lifts if weights is None else self._lifts_under(weights)
        table = ValueTable(
            terms.margin * over_draws(self.uncontacted.expected, weights),
            [rows[:, : most + 1].copy() for rows, most in zip(lifts, terms.most, strict=True)],
            terms.contact_cost,
        )
        return Gains(table.gain, efficient_policies(table), table.reach)

    def rises(self, channel: int) -> Rises:
        lift = self.lifts[channel]
        return Rises(np.arange(lift.most + 1), np.expm1(lift.mean, dtype=float))

    @cached_property
    def _mean_lifts(self) -> list[Floats]:
        return self._lifts_under(np.ones(self.uncontacted.expected.shape[1]))

    def _lifts_under(self, weights: Floats) -> list[Floats]:
        """Customers by levels for each channel, weighting draws by the volume at stake."""
        draws = np.flatnonzero(weights)

        def tabulate(customers: Integers) -> list[Floats]:
            stakes = self.uncontacted.expected[customers][:, draws] * weights[draws] + 1e-100
            shares = (stakes / stakes.sum(axis=1, keepdims=True)).astype(np.float32)[:, None, :]
            return [
                1 + (shares @ (lift.table(customers, draws) - 1))[:, 0].astype(float)
                for lift in self.lifts
            ]

        parts = self.execution.map(tabulate, chunks(self.customers, CUSTOMERS_A_CHUNK))
        return [np.concatenate(column) for column in zip(*parts, strict=True)]


def look_ahead(posterior: Posterior, economics: Economics, execution: Execution) -> Outlook:
    weights, months = month_weights(economics), economics.horizon_months

    steps = max(months, 12)
    # Steps by the whole horizon and its first year.
    spans = np.pad(weights, (0, steps - months))[:, None] * (
        np.arange(steps)[:, None] < [steps, 12]
    )

    def summarise(paths: Paths) -> tuple[Floats, ...]:
        volumes = np.array(
            [*np.moveaxis(paths.expected @ spans, 2, 0), paths.sampled @ spans[:, 0]], np.float32
        )
        return volumes, *paths.by_month(), paths.active.mean(axis=1), paths.rfm(12)

    parts = project(posterior, steps * DAYS_A_MONTH, steps, summarise, execution, DAYS_A_YEAR)
    chunked, profiles, sampled, active, rfm = zip(*parts, strict=True)
    volumes = np.concatenate(chunked, axis=1)
    return Outlook(
        volumes,
        volumes[0].sum(axis=0, dtype=float),
        np.concatenate(profiles)[:, :months],
        np.sum(sampled, axis=0)[:, :months],
        np.concatenate(active),
        np.concatenate(rfm),
    )


def value_by_lifts(outlook: Outlook, lifts: list[Lift], execution: Execution) -> LiftValuation:
    volumes = outlook.volumes.copy()
    for lift in lifts:
        volumes /= lift.recent
    supported = np.array([lift.most for lift in lifts], dtype=np.int64)
    return LiftValuation(volumes.shape[1], supported, execution, Volumes(*volumes), lifts)
