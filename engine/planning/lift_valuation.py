"""The `extended` preset's values: margin with no contact, times each channel's lift."""

from dataclasses import dataclass

import numpy as np

from outlay.estimators.arrays import DAYS_A_MONTH, Floats, Integers, chunks
from outlay.estimators.execution import Execution
from outlay.estimators.purchases.posterior import Posterior
from outlay.estimators.purchases.projection import Paths, project
from outlay.estimators.response.lift import Lift
from outlay.optimizers.frontier import ValueTable, efficient_policies
from outlay.planning.money import annuity, margin_weights
from outlay.planning.valuation import Gains, Margins, Valuation
from outlay.scenarios.schema import Economics

CUSTOMERS_A_CHUNK = 128


@dataclass(frozen=True)
class LiftValuation(Valuation):
    uncontacted: Margins
    lifts: list[Lift]

    def margins(self, policies: Integers) -> Margins:
        lift = np.ones_like(self.uncontacted.expected)
        for channel, contacts in zip(self.lifts, policies.T, strict=True):
            lift *= channel.at(contacts)
        return Margins(*(values * lift for values in self.uncontacted))

    def gains(self, most: Integers) -> Gains:
        """From mean lifts, weighting draws by the margin at stake."""
        expected = self.uncontacted.expected
        tables = [np.empty((len(expected), level + 1)) for level in most]
        for customers in chunks(len(expected), CUSTOMERS_A_CHUNK):
            weights = expected[customers].astype(float) + 1e-100
            weights /= weights.sum(axis=1, keepdims=True)
            for lift, rows, level in zip(self.lifts, tables, most, strict=True):
                rows[customers] = 1 + np.einsum(
                    "cd,cdl->cl", weights, lift.table(customers, level) - 1
                )
        base = expected.mean(axis=1, dtype=float)
        table = ValueTable(base, tables, self.unit_costs * annuity(self.economics))
        return Gains(table.gain, efficient_policies(table))


def value_by_lifts(
    posterior: Posterior,
    period_days: float,
    lifts: list[Lift],
    unit_costs: Floats,
    economics: Economics,
    execution: Execution,
) -> LiftValuation:
    weights, months = margin_weights(economics), economics.horizon_months

    def discount(paths: Paths) -> Floats:
        first_year = paths.expected[:, :, :12] @ weights[:12]
        return np.array([paths.expected @ weights, first_year, paths.sampled @ weights], np.float32)

    parts = project(posterior, months * DAYS_A_MONTH, months, period_days, discount, execution)
    margins = np.concatenate(parts, axis=1)
    total_today = margins[0].sum(axis=0, dtype=float)
    for lift in lifts:
        margins /= lift.recent
    supported = np.array([lift.most for lift in lifts], dtype=np.int64)
    return LiftValuation(unit_costs, economics, supported, total_today, Margins(*margins), lifts)
