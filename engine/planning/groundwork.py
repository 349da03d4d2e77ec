"""What plans from one fit have in common, worked out once and kept while its settings hold."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from outlay.errors import InputError
from outlay.estimators.arrays import Flags, Floats
from outlay.estimators.execution import Execution
from outlay.fitting import Ahead, Estimates, look_ahead
from outlay.optimizers import genetic
from outlay.planning.appraisal import Appraiser
from outlay.planning.budget import Allocation, contacts_today
from outlay.planning.calendar import owners_of
from outlay.planning.evidence import Evidence, weigh_evidence
from outlay.planning.headroom import cap_by_wallets
from outlay.planning.money import annuity, rates_of
from outlay.planning.planner import Planner
from outlay.planning.restrictions import Restrictions, restrict
from outlay.planning.scores import Scores, Unavailable, esp_scores, rfm_scores
from outlay.planning.valuation import Rises, Terms, Valuation
from outlay.reading.attributes import Attributes
from outlay.scenarios.schema import Scenario, grid_problem

Kept = TypeVar("Kept")


@dataclass(frozen=True)
class Response:
    """What contacts do, before any margin, cost or constraint."""

    today: Allocation
    evidence: list[Evidence]
    ahead: Ahead
    valuation: Valuation

    @property
    def planned(self) -> Flags:
        return np.array([channel.planned for channel in self.evidence])

    @cached_property
    def rises(self) -> dict[str, Rises]:
        names = [channel.name for channel in self.evidence if channel.planned]
        return {name: self.valuation.rises(place) for place, name in enumerate(names)}


@dataclass(frozen=True)
class Problem:
    """One scenario, ready to solve at any budget."""

    scenario: Scenario
    response: Response
    restrictions: Restrictions
    terms: Terms
    planner: Planner
    appraiser: Appraiser
    search: Callable[[], genetic.Search]


@dataclass(frozen=True)
class Groundwork:
    estimates: Estimates
    execution: Execution
    _latest: dict[str, tuple[Hashable, Any]] = field(default_factory=dict)

    def _keep(self, name: str, key: Hashable, make: Callable[[], Kept]) -> Kept:
        if name not in self._latest or self._latest[name][0] != key:
            self._latest.pop(name, None)  # or both would be held at once
            self._latest[name] = (key, make())
        kept: Kept = self._latest[name][1]
        return kept

    def attributes(self, scenario: Scenario) -> Attributes:
        return self._keep("attributes", None, lambda: self.estimates.attributes(scenario))

    def owners(self, scenario: Scenario) -> "pd.Series[str] | None":
        column = scenario.plan.owner_column
        return self._keep("owners", column, lambda: owners_of(scenario, self.attributes(scenario)))

    def labels(self, scenario: Scenario) -> pd.DataFrame:
        """Everyone's owner and wallet, which all the rules' tables share."""

        def find() -> pd.DataFrame:
            everyone, wallets = self.estimates.logs.purchases.everyone, self.estimates.wallets
            table = wallets.columns.reindex(everyone) if wallets else pd.DataFrame(index=everyone)
            if (owners := self.owners(scenario)) is not None:
                table.insert(0, "owner", owners.reindex(everyone, fill_value=""))
            return table.reset_index(drop=True)

        return self._keep("labels", scenario.plan.owner_column, find)

    def scores(self, response: Response) -> dict[str, Scores | Unavailable]:
        logs, ahead = self.estimates.logs, response.ahead
        return {
            "esp": self._keep("esp", None, lambda: esp_scores(logs)),
            "rfm": self._keep("rfm", ahead.months, lambda: rfm_scores(logs, ahead.outlook.rfm)),
        }

    def problem(self, scenario: Scenario) -> Problem:
        economics, attributes = scenario.economics, self.attributes(scenario)
        span = (economics.horizon_months, economics.monthly_rate)
        stated = tuple(
            (own.stated, own.experiment, own.current_contacts, own.stated and own.max_contacts)
            for own in scenario.channels.values()
        )
        key = (span, stated, scenario.plan.act_on_evidence, scenario.wallet.revenue_per_balance)
        response = self._keep("response", key, partial(self._response, scenario, span))
        rates, planned = rates_of(scenario, attributes), response.planned
        restrictions = restrict(
            scenario, self.estimates.logs, attributes, response.today, rates.costs
        )
        limits = [own.max_contacts for own in scenario.channels.values()]
        most = [
            own.most_contacts if limit is None else min(own.most_contacts, limit)
            for own, limit in zip(response.evidence, limits, strict=True)
        ]
        costs: Floats = rates.costs[:, planned] * annuity(economics)
        costs = costs[:1] if (costs == costs[0]).all() else costs
        terms = Terms(rates.margin, costs, np.array(most, dtype=np.int64)[planned])
        if problem := grid_problem(terms.most.tolist()):
            raise InputError(f"{problem}.")
        priced = (key, *(part.tobytes() for part in terms))
        gains = self._keep("gains", priced, lambda: response.valuation.gains(terms))
        planner = Planner(
            restrictions.constraints,
            rates,
            Allocation(restrictions.current.ordinary, restrictions.deals),
            planned,
            np.array([own.supported_contacts for own in response.evidence]),
            response.ahead.outlook.profile.sum(axis=1) * rates.margin,
            gains,
        )
        appraiser = Appraiser(
            list(scenario.channels),
            response.valuation,
            response.ahead.outlook,
            rates,
            planned,
            restrictions.current,
        )

        def search() -> genetic.Search:
            own = scenario.plan.search
            settings = genetic.Settings(
                own.population, own.crossover, own.mutation, stop_at_optimum=own.stop == "optimum"
            )
            return gains.search(terms.most, settings, self.execution)

        kept_search = partial(self._keep, "search", (priced, scenario.plan.search), search)
        return Problem(scenario, response, restrictions, terms, planner, appraiser, kept_search)

    def _response(self, scenario: Scenario, span: tuple[int, float]) -> Response:
        estimates, economics = self.estimates, scenario.economics
        logs, preset, ahead = estimates.logs, estimates.preset, estimates.ahead
        if not (ahead and ahead.covers(economics)):
            ahead = self._keep("ahead", span, lambda: look_ahead(preset, economics))
        today, draws = contacts_today(scenario, logs), len(preset.posterior.population)
        evidence = weigh_evidence(
            scenario,
            logs,
            today.ordinary,
            estimates.findings,
            estimates.lifts,
            draws,
            self.execution,
        )
        evidence = preset.overrule(evidence, scenario.plan)
        valuation = preset.valuation(ahead.outlook, evidence)
        outside = estimates.wallets.headroom(scenario) if estimates.wallets else None
        if outside is not None:
            policies = today.ordinary[:, [channel.planned for channel in evidence]]
            valuation = cap_by_wallets(
                valuation, economics, policies, outside, ahead.outlook.active
            )
        return Response(today, evidence, ahead, valuation)
