"""The rules that `joint` is compared with. Each proposes a policy, and selects who gets it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from outlay.estimators.arrays import Floats, Integers
from outlay.estimators.costs import predict_cost
from outlay.optimizers.frontier import cost_of
from outlay.optimizers.knapsack import Knapsack, Limits
from outlay.optimizers.options import Candidates, ConflictError, Rows
from outlay.optimizers.ranking import fill_limits
from outlay.planning.appraisal import Appraiser
from outlay.planning.planner import QUICK, Choice, Planner, Stage
from outlay.planning.scores import Scores, Unavailable
from outlay.reading.logs import Logs
from outlay.scenarios.schema import Plan

# The oldest year of the log counts, scaled up, when no more than this share of it is missing.
MISSING_SHARE = 0.1
# A rule that is only there for comparison is solved less finely.
BESIDE = Limits(gap=5e-5, work=0.2)


@dataclass(frozen=True)
class Proposal:
    policies: Integers
    search_gap: float | None = None
    generations: int | None = None
    note: str | None = None


@dataclass(frozen=True)
class Chooser:
    """Those who are not selected get the cheapest contacts that their limits allow."""

    plan: Plan
    planner: Planner
    stage: Stage
    appraiser: Appraiser

    @cached_property
    def least(self) -> Integers:
        region, costs = self.stage.region, self.planner.rates.costs[:, self.planner.planned]
        return region.mend(region.low, region.low, lambda *policies: -cost_of(costs, *policies))

    @cached_property
    def _extra_at_least(self) -> Floats:
        return self.appraiser.extra(self.least)[0]

    def by_score(self, policies: Integers, scores: Scores | Unavailable) -> Choice | Unavailable:
        """From the top until the budget is spent."""
        if isinstance(scores, Unavailable):
            return scores
        planner, stage, policies = self.planner, self.stage, self.stage.region.nearest(policies)
        rows, chosen = Rows(planner.weights, len(policies)), self.least.copy()
        use = rows.extra_use(np.arange(len(policies)), policies.astype(np.int64) - chosen)
        taken = fill_limits(scores.values, use, stage.capacity - rows.used(chosen))
        chosen[taken] = policies[taken]
        contacts = stage.held.with_policies(planner.planned, chosen)
        if broken := planner.constraints.broken_by(contacts.total, stage.annual):
            return Unavailable(f"Its ranking does not meet {broken[0]}.")
        return Choice(contacts, note=scores.note)

    def select_customers(
        self, name: str, proposal: Proposal | Unavailable
    ) -> dict[str, Choice | Unavailable]:
        """Who gets their proposed policy. A ranking comes with the knapsack's beside it."""
        if isinstance(proposal, Unavailable):
            return {name: proposal}
        appraiser, policies = self.appraiser, self.stage.region.nearest(proposal.policies)
        extra, floor = appraiser.extra(policies)[0], self._extra_at_least
        clv = appraiser.mean_clv(policies, extra)
        values: list[Floats] = [
            floor - appraiser.cost_of(self.least),
            extra - appraiser.cost_of(policies),
        ]
        if self.plan.objective == "clv":
            values = [appraiser.mean_clv(self.least, floor) * self.least.any(axis=1), clv]
        choices = {name: self._pack(name, policies, np.concatenate(values))}
        if self.plan.selection == "rank":
            ranked = self.by_score(policies * (clv > 0)[:, None], Scores(clv, None))
            choices = {name: ranked, f"{name}_knapsack": choices[name]}
        told = {key: value for key, value in vars(proposal).items() if key != "policies"}
        return {
            name: replace(choice, **told) if isinstance(choice, Choice) else choice
            for name, choice in choices.items()
        }

    def _pack(self, name: str, policies: Integers, values: Floats) -> Choice | Unavailable:
        planner, count = self.planner, len(policies)
        both = np.vstack([self.least, policies]).astype(np.int16)
        options = Candidates(np.tile(np.arange(count), 2), both, values).grouped(count)
        limits = BESIDE if planner.weights.shape[0] == 1 else QUICK
        if name == self.plan.rule:
            limits = planner.thorough
        try:
            choice = planner.select(self.stage, Knapsack(options, planner.weights), limits)
        except ConflictError as conflict:
            rows = planner.constraints.rows(self.stage.annual)
            named = " and ".join(str(rows[row]) for row in conflict.rows[:3])
            return Unavailable(f"No choice of its policies was found that meets {named}.")
        return choice if self.plan.objective == "gain" else replace(choice, prices=None)

    def regression(self, logs: Logs, today: Integers) -> Proposal | Unavailable:
        log, purchases, planned = logs.contacts, logs.purchases.rows, self.planner.planned
        years = int(log.years + MISSING_SHARE) if log else 0
        for year in reversed(range(years)):  # only those since any that the log mostly lacks
            if log and log.share_covered(log.years_back(year + 1), log.years_back(year)) < 0.5:
                years = year
        if log is None or years < 2:
            return Unavailable("It needs two years of contact log, to regress one on the other.")
        costs, back = self.planner.rates.costs[:, planned], range(years - 1, -1, -1)
        by_year = np.array([log.yearly("ordinary", skip=year)[:, planned] for year in back])
        bought = purchases["quantity" if "quantity" in purchases else "amount"]

        def running(weights: Floats) -> Floats:
            """Customers by year ends, from the start of the oldest year."""
            before = [purchases["date"] < log.years_back(year) for year in range(years, -1, -1)]
            return np.column_stack(
                [np.bincount(purchases["customer"], weights * rows) for rows in before]
            )

        quantity = np.diff(running(bought.to_numpy()))
        known = running(np.ones(len(bought)))[:, 1:] > 0
        if not known[:, -2].any():
            return Unavailable("It needs customers who bought before the last year.")
        cost, lags = predict_cost((by_year * costs).sum(axis=2).T, quantity, known)
        mix = np.where((today * costs).any(axis=1, keepdims=True), today, today.sum(axis=0))
        policies = np.round(mix * (cost / np.maximum((mix * costs).sum(axis=1), 1e-100))[:, None])
        supported = np.minimum(policies, self.appraiser.valuation.supported).astype(np.int64)
        return Proposal(supported, note=f"Uses {lags} of the three yearly lags of cost.")
