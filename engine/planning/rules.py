"""The rules: each gives every customer's contacts in the planned channels."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from outlay.estimators.arrays import Flags, Floats, Integers
from outlay.estimators.costs import predict_cost
from outlay.estimators.execution import Execution
from outlay.optimizers import genetic, knapsack
from outlay.optimizers.frontier import ValueTable, efficient_policies
from outlay.planning.money import whole_units
from outlay.planning.valuation import Valuation
from outlay.reading.logs import Logs
from outlay.scenarios.schema import Search

# A millionth of the gain is far inside its Monte Carlo error.
LIMITS = knapsack.Limits(gap=1e-6, work=1.0)
# The oldest year of the log counts, scaled up, when no more than this share of it is missing.
MISSING_SHARE = 0.1


@dataclass(frozen=True)
class Choice:
    policies: Integers
    optimality_gap: float | None = None
    search_gap: float | None = None
    marginal_gain: float | None = None  # from one more unit of annual budget
    note: str | None = None


@dataclass(frozen=True)
class Unavailable:
    reason: str


class Chooser:
    """Holds what the rules share: the values, the limits on contacts, and the free budget."""

    def __init__(
        self, valuation: Valuation, most: Integers, limits: Integers, budget: float
    ) -> None:
        """`most` bounds the search, by the evidence; `limits`, the user's, bind every rule."""
        self.valuation, self.most, self.limits = valuation, np.minimum(most, limits), limits
        self.table: ValueTable = valuation.table(self.most)
        self.frontier = efficient_policies(self.table)
        self.customers = len(self.table.base)
        self.optimum = self.frontier.best_gain(self.customers)
        self.costs, self.budget, self.units = whole_units(valuation.unit_costs, budget)

    def _select(self, customer: Integers, policies: Integers, gains: Floats) -> Choice:
        costs = policies @ self.costs
        selection = knapsack.select_options(
            customer, gains, costs, self.customers, self.budget, LIMITS
        )
        chosen = np.zeros((self.customers, len(self.costs)), dtype=np.int64)
        taken = selection.choice >= 0
        chosen[taken] = policies[selection.choice[taken]]
        return Choice(chosen, selection.gap, marginal_gain=selection.price * self.units)

    def select_customers(self, policies: Integers) -> Choice:
        """The 0/1 knapsack: each customer gets their policy or nothing."""
        policies = np.minimum(policies, self.limits)
        gains = self.valuation.value(policies).gain.mean(axis=1)
        return self._select(np.arange(self.customers), policies, gains)

    def joint(self) -> Choice:
        return self._select(self.frontier.customer, self.frontier.policy, self.frontier.gain)

    def optimal(self, settings: Search, execution: Execution) -> Choice:
        found = genetic.search(
            self.table.gain,
            self.customers,
            self.most,
            execution.seed,
            self.optimum,
            genetic.Settings(settings.population, settings.crossover, settings.mutation),
            partial(execution.progress, "Searching contacts"),
        )
        return replace(self.select_customers(found.policies), search_gap=found.gap)

    def regression(self, logs: Logs, planned: Flags, today: Integers) -> Choice | Unavailable:
        log, purchases, costs = logs.contacts, logs.purchases.rows, self.valuation.unit_costs
        years = int(log.years + MISSING_SHARE) if log else 0
        if log is None or years < 2:
            return Unavailable("It needs two years of contact log, to regress one on the other.")
        back = range(years - 1, -1, -1)
        by_year = np.array([log.yearly("ordinary", skip=year)[:, planned] for year in back])
        bought = purchases["quantity" if "quantity" in purchases else "amount"]

        def running(weights: Floats) -> Floats:
            """Customers by year ends, from the start of the oldest year."""
            before = [purchases["date"] < log.years_back(year) for year in range(years, -1, -1)]
            return np.column_stack(
                [np.bincount(purchases["customer"], weights * rows) for rows in before]
            )

        quantity, known = (
            np.diff(running(bought.to_numpy())),
            running(np.ones(len(bought)))[:, 1:] > 0,
        )
        if not known[:, -2].any():
            return Unavailable("It needs customers who bought before the last year.")
        cost, lags = predict_cost((by_year @ costs).T, quantity, known)
        mix = np.where((today @ costs > 0)[:, None], today, today.sum(axis=0))
        policies = np.round(mix * (cost / np.maximum(mix @ costs, 1e-100))[:, None])
        supported = [lift.most for lift in self.valuation.lifts]
        choice = self.select_customers(np.minimum(policies, supported).astype(np.int64))
        return replace(choice, note=f"Uses {lags} of the three yearly lags of cost.")
