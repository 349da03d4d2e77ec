"""The rules: each gives every customer's contacts in the planned channels."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from outlay.estimators.arrays import Flags, Floats, Integers
from outlay.estimators.costs import predict_cost
from outlay.estimators.execution import Execution
from outlay.optimizers import genetic, knapsack
from outlay.optimizers.ranking import fill_budget
from outlay.planning.money import whole_units
from outlay.planning.valuation import Valuation
from outlay.reading.logs import Logs
from outlay.scenarios.schema import Plan

# A millionth of the gain is far inside its Monte Carlo error.
LIMITS = knapsack.Limits(gap=1e-6, work=1.0)
# The oldest year of the log counts, scaled up, when no more than this share of it is missing.
MISSING_SHARE = 0.1


@dataclass(frozen=True)
class Choice:
    policies: Integers
    optimality_gap: float | None = None
    search_gap: float | None = None
    generations: int | None = None
    marginal_gain: float | None = None  # from one more unit of annual budget
    note: str | None = None


@dataclass(frozen=True)
class Unavailable:
    reason: str


class Chooser:
    """Holds what the rules share: the values, the limits on contacts, and the free budget."""

    def __init__(
        self,
        plan: Plan,
        valuation: Valuation,
        most: Integers,
        limits: Integers,
        budget: float,
        held: Floats,
    ) -> None:
        """`most` bounds the search, by the evidence; `limits`, the user's, bind every rule.

        `held` is what each customer's held contacts take from their CLV.
        """
        self.plan, self.valuation, self.held = plan, valuation, held
        self.most, self.limits = np.minimum(most, limits), limits
        self.objective, self.frontier = valuation.gains(self.most)
        self.customers = len(held)
        self.optimum = self.frontier.best_gain(self.customers)
        self.costs, self.budget, self.units = whole_units(valuation.unit_costs, budget)

    def _select(self, customer: Integers, policies: Integers, values: Floats) -> Choice:
        costs = policies @ self.costs
        selection = knapsack.select_options(
            customer, values, costs, self.customers, self.budget, LIMITS
        )
        chosen = np.zeros((self.customers, len(self.costs)), dtype=np.int64)
        taken = selection.choice >= 0
        chosen[taken] = policies[selection.choice[taken]]
        return Choice(chosen, selection.gap, marginal_gain=selection.price * self.units)

    def by_score(self, policies: Integers, scores: Floats) -> Choice:
        """From the top until the budget is spent: each customer gets their policy or nothing."""
        policies = np.minimum(policies, self.limits)
        chosen = np.zeros_like(policies)
        taken = fill_budget(scores, policies @ self.costs, self.budget)
        chosen[taken] = policies[taken]
        return Choice(chosen)

    def select_customers(self, name: str, proposal: Choice) -> dict[str, Choice]:
        """Who gets their proposed policy. A ranking comes with the knapsack's beside it."""
        policies = np.minimum(proposal.policies, self.limits)
        value = self.valuation.value(policies)
        clv, on_gain = value.clv.mean(axis=1) - self.held, self.plan.objective == "gain"
        packed = self._select(
            np.arange(self.customers), policies, value.gain.mean(axis=1) if on_gain else clv
        )
        packed = replace(
            proposal,
            policies=packed.policies,
            optimality_gap=packed.optimality_gap,
            marginal_gain=packed.marginal_gain if on_gain else None,
        )
        if self.plan.selection == "knapsack":
            return {name: packed}
        ranked = self.by_score(policies * (clv > 0)[:, None], clv)
        return {name: replace(proposal, policies=ranked.policies), f"{name}_knapsack": packed}

    def joint(self) -> Choice:
        return self._select(self.frontier.customer, self.frontier.policy, self.frontier.gain)

    def optimal(self, execution: Execution) -> Choice:
        search = self.plan.search
        found = genetic.search(
            self.objective,
            self.customers,
            self.most,
            execution.seed,
            self.optimum,
            genetic.Settings(
                search.population,
                search.crossover,
                search.mutation,
                stop_at_optimum=search.stop == "optimum",
            ),
            partial(execution.progress, "Searching contacts"),
        )
        return Choice(found.policies, search_gap=found.gap, generations=found.generations)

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
        supported = np.minimum(policies, self.valuation.supported).astype(np.int64)
        return Choice(supported, note=f"Uses {lags} of the three yearly lags of cost.")
