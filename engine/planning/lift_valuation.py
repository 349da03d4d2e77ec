"""The `extended` preset's values: volume with no contact, times each channel's lift."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from outlay.estimators.arrays import DAYS_A_MONTH, Floats, Integers, chunks
from outlay.estimators.execution import Execution
from outlay.estimators.purchases.posterior import Posterior
from outlay.estimators.purchases.projection import Paths, project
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


def look_ahead(
    posterior: Posterior, period_days: float, economics: Economics, execution: Execution
) -> Outlook:
    weights, months = month_weights(economics), economics.horizon_months

    def discount(paths: Paths) -> tuple[Floats, Floats, Floats]:
        first_year = paths.expected[:, :, :12] @ weights[:12]
        volumes = [paths.expected @ weights, first_year, paths.sampled @ weights]
        return np.array(volumes, np.float32), *paths.by_month()

    parts = project(posterior, months * DAYS_A_MONTH, months, period_days, discount, execution)
    chunked, profiles, sampled = zip(*parts, strict=True)
    volumes = np.concatenate(chunked, axis=1)
    total = volumes[0].sum(axis=0, dtype=float)
    return Outlook(volumes, total, np.concatenate(profiles), np.sum(sampled, axis=0))


def value_by_lifts(outlook: Outlook, lifts: list[Lift], execution: Execution) -> LiftValuation:
    volumes = outlook.volumes.copy()
    for lift in lifts:
        volumes /= lift.recent
    supported = np.array([lift.most for lift in lifts], dtype=np.int64)
    return LiftValuation(volumes.shape[1], supported, execution, Volumes(*volumes), lifts)
