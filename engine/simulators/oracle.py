"""What a plan truly earns on a `field` firm, and what an all-knowing planner would earn."""

import numpy as np
import pandas as pd

from outlay.errors import InputError
from outlay.estimators.arrays import Floats, Integers, chunks
from outlay.optimizers.frontier import efficient_among
from outlay.optimizers.knapsack import select_options
from outlay.planning.money import annuity, month_weights
from outlay.scenarios.schema import Economics
from outlay.simulators.field import DRIFT_PERSISTENCE
from outlay.simulators.firm import CHANNELS, LEVELS, UNIT_COSTS, Firm

DEMO_ECONOMICS = Economics(margin=0.3)


class Oracle:
    """Knows each customer's rate, order size, strength and wallet, and whether they have left."""

    def __init__(self, firm: Firm, economics: Economics = DEMO_ECONOMICS) -> None:
        if firm.settings.firm != "field" or economics.margin is None:
            raise InputError('The oracle needs firm = "field" and economics.margin.')
        truth = firm.truth.set_index("customer_id")
        truth = truth[truth.index.isin(firm.transactions["customer_id"])]
        years = (np.arange(economics.horizon_months) + 0.5) / 12
        carry = DRIFT_PERSISTENCE ** (365.25 * years)
        pace = np.exp(np.outer(truth["drift"], carry) + firm.settings.drift**2 * (1 - carry**2) / 2)
        weights = (
            economics.margin * month_weights(economics) * (1 - firm.settings.yearly_churn) ** years
        )
        monthly = truth["active"] * truth["purchases_a_year"] * truth["order_value"] / 12
        self.margin: pd.Series[float] = monthly * (pace @ weights)
        self.ceiling = (
            truth["ceiling"].to_numpy() if "ceiling" in truth else np.full(len(truth), np.inf)
        )
        self.rises = [
            np.outer(truth[f"strength_{name}"], firm.facts["lift"][name]) for name in CHANNELS
        ]
        self.unit_costs = np.array([int(UNIT_COSTS[name]) for name in CHANNELS])
        self.annuity = annuity(economics)

    def _gains(self, customers: Integers, policies: Integers) -> Floats:
        """`policies` ends in customers by channels. Lifts add up, as far as the wallet allows."""
        rise = sum(
            table[customers, policies[..., channel]] for channel, table in enumerate(self.rises)
        )
        earned = self.margin.to_numpy()[customers] * np.minimum(rise, self.ceiling[customers] - 1)
        return np.asarray(earned - policies @ self.unit_costs * self.annuity)

    def gain(self, plan: pd.DataFrame) -> float:
        """Of the plan's rich and standard contacts, other than those held for deals."""
        plan = plan.set_index("customer_id").loc[self.margin.index]
        contacts = [
            plan[f"contacts_{name}"] - plan.get(f"deal_contacts_{name}", 0) for name in CHANNELS
        ]
        return float(
            self._gains(np.arange(len(plan)), np.minimum(np.transpose(contacts), LEVELS[-1])).sum()
        )

    def best_gain(self, budget: float) -> float:
        peaks = [rises.max(axis=0).argmax() + 1 for rises in self.rises]
        policies = np.indices(peaks).reshape(len(peaks), -1).T
        policies = policies[np.argsort(policies @ self.unit_costs, kind="stable")]
        blocks = [(customers, policies) for customers in chunks(len(self.margin), 256)]
        customer, policy, gain = efficient_among(self._gains, 1.0 * self.unit_costs, blocks)
        return select_options(
            customer, gain, policy @ self.unit_costs, len(self.margin), int(budget)
        ).value
