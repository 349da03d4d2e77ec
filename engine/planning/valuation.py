"""CLV by Eq. 1 over the posterior: value tables to choose with, and draws to report."""

from dataclasses import dataclass

import numpy as np

from outlay.estimators.arrays import DAYS_A_MONTH, Floats, Integers, chunks
from outlay.estimators.execution import Execution
from outlay.estimators.purchases.posterior import Posterior
from outlay.estimators.purchases.projection import Paths, project
from outlay.estimators.response.lift import Lift
from outlay.optimizers.frontier import ValueTable
from outlay.planning.money import annuity, month_weights
from outlay.scenarios.schema import Economics

CUSTOMERS_A_CHUNK = 128


@dataclass(frozen=True)
class PolicyValue:
    """Customers by draws, net of the cost of the policy's own contacts."""

    clv: Floats
    outcome: Floats  # CLV with lapse and amounts drawn too
    gain: Floats
    first_year_gain: Floats


@dataclass(frozen=True)
class Valuation:
    """Discounted margin with no contact in the planned channels (customers by draws), and lifts."""

    expected: Floats
    first_year: Floats
    sampled: Floats
    lifts: list[Lift]
    unit_costs: Floats
    economics: Economics
    total_today: Floats  # draws, with contacts as they were

    def table(self, most: Integers) -> ValueTable:
        """Mean lifts up to `most` contacts, weighting draws by the margin at stake."""
        base = self.expected.mean(axis=1, dtype=float)
        tables = [np.empty((len(base), level + 1)) for level in most]
        for customers in chunks(len(base), CUSTOMERS_A_CHUNK):
            weights = self.expected[customers].astype(float) + 1e-100
            weights /= weights.sum(axis=1, keepdims=True)
            for lift, table in zip(self.lifts, tables, strict=True):
                rise = lift.table(customers)[:, :, : table.shape[1]] - 1
                table[customers] = 1 + np.einsum("cd,cdl->cl", weights, rise)
        return ValueTable(base, tables, self.unit_costs * annuity(self.economics))

    def value(self, policies: Integers) -> PolicyValue:
        """`policies` is customers by planned channels."""
        lift = np.ones_like(self.expected)
        for channel, contacts in zip(self.lifts, policies.T, strict=True):
            lift *= channel.at(contacts)
        yearly = (policies @ self.unit_costs)[:, None]
        cost = yearly * annuity(self.economics)
        return PolicyValue(
            clv=self.expected * lift - cost,
            outcome=self.sampled * lift - cost,
            gain=self.expected * (lift - 1) - cost,
            first_year_gain=self.first_year * (lift - 1) - yearly * annuity(self.economics, 12),
        )


def value_customers(
    posterior: Posterior,
    period_days: float,
    lifts: list[Lift],
    unit_costs: Floats,
    economics: Economics,
    execution: Execution,
) -> Valuation:
    margin = economics.margin or economics.unit_margin
    assert margin is not None
    weights, months = margin * month_weights(economics), economics.horizon_months

    def discount(paths: Paths) -> Floats:
        first_year = paths.expected[:, :, :12] @ weights[:12]
        return np.array([paths.expected @ weights, first_year, paths.sampled @ weights], np.float32)

    parts = project(posterior, months * DAYS_A_MONTH, months, period_days, discount, execution)
    margins = np.concatenate(parts, axis=1)
    total_today = margins[0].sum(axis=0, dtype=float)
    for lift in lifts:
        margins /= lift.recent
    return Valuation(margins[0], margins[1], margins[2], lifts, unit_costs, economics, total_today)
