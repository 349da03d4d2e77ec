"""What a plan truly earns on a `field` firm, and what an all-knowing planner would earn."""

import numpy as np
import pandas as pd

from outlay.errors import InputError
from outlay.estimators.arrays import Floats
from outlay.optimizers.knapsack import select_options
from outlay.planning.money import annuity, margin_weights
from outlay.scenarios.schema import Economics
from outlay.simulators.field import DRIFT_PERSISTENCE
from outlay.simulators.firm import CHANNELS, LEVELS, UNIT_COSTS, Firm

DEMO_ECONOMICS = Economics(margin=0.3)


class Oracle:
    """Knows each customer's rate, order size and strength, and whether they have left."""

    def __init__(self, firm: Firm, economics: Economics = DEMO_ECONOMICS) -> None:
        if firm.settings.firm != "field" or economics.margin is None:
            raise InputError('The oracle needs firm = "field" and economics.margin.')
        truth = firm.truth.set_index("customer_id")
        truth = truth[truth.index.isin(firm.transactions["customer_id"])]
        years = (np.arange(economics.horizon_months) + 0.5) / 12
        carry = DRIFT_PERSISTENCE ** (365.25 * years)
        pace = np.exp(np.outer(truth["drift"], carry) + firm.settings.drift**2 * (1 - carry**2) / 2)
        weights = margin_weights(economics) * (1 - firm.settings.yearly_churn) ** years
        monthly = truth["active"] * truth["purchases_a_year"] * truth["order_value"] / 12
        self.margin: pd.Series[float] = monthly * (pace @ weights)
        # Lifts add up, so each channel's gain stands alone: customers by levels.
        self.gains: dict[str, Floats] = {
            name: np.outer(self.margin * truth[f"strength_{name}"], firm.facts["lift"][name])
            - np.array(LEVELS) * UNIT_COSTS[name] * annuity(economics)
            for name in CHANNELS
        }

    def gain(self, plan: pd.DataFrame) -> float:
        """Of the plan's rich and standard contacts, other than those held for deals."""
        plan = plan.set_index("customer_id").loc[self.margin.index]
        total = 0.0
        for name, gains in self.gains.items():
            contacts = plan[f"contacts_{name}"] - plan.get(f"deal_contacts_{name}", 0)
            total += gains[np.arange(len(plan)), contacts.clip(upper=LEVELS[-1])].sum()
        return float(total)

    def best_gain(self, budget: float) -> float:
        gains = np.vstack(list(self.gains.values()))
        costs = np.repeat(
            [np.array(LEVELS) * int(UNIT_COSTS[name]) for name in CHANNELS],
            len(self.margin),
            axis=0,
        )
        groups = np.arange(len(gains)).repeat(len(LEVELS))
        return select_options(groups, gains.ravel(), costs.ravel(), len(gains), int(budget)).value
