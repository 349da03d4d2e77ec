"""A fitted firm, from which forecasts and plans follow without refitting."""

import datetime
import itertools
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from outlay.errors import InputError
from outlay.estimators.arrays import Floats
from outlay.estimators.execution import Execution
from outlay.estimators.purchases.extended.posterior import Posterior
from outlay.estimators.purchases.paper.posterior import PaperPosterior
from outlay.fitting import WHAT_A_PLAN_NEEDS, Estimates, can_plan, margin_measure
from outlay.forecasting import make_forecast
from outlay.loading import Overrides, load_scenario, unpack
from outlay.planning.assembly import make_plan
from outlay.planning.evaluation import evaluate_plan
from outlay.planning.groundwork import Groundwork
from outlay.planning.side_by_side import Entry, set_side_by_side
from outlay.results import CompareResult, Evaluation, ForecastResult, PlanResult
from outlay.scenarios.data import Origin, Query
from outlay.scenarios.schema import HIGHEST_MONTHLY_RATE, Scenario
from outlay.scoring import score_customers
from outlay.storage.archive import read_archive, save_archive
from outlay.storage.identity import needs_new_fit
from outlay.storage.minimal import list_to_store, refuse_lost_bars, without_personal_columns

MOST_SCENARIOS = 200
Grid = Mapping[str, Iterable[Any]]


@dataclass(frozen=True)
class Fit:
    """`overrides` may change anything but the seed, the data, the model and channels' labels."""

    scenario: Scenario = field(repr=False)
    estimates: Estimates = field(repr=False)
    execution: Execution = field(repr=False)
    fingerprint: str

    @property
    def posterior(self) -> Posterior | PaperPosterior:
        return self.estimates.preset.posterior

    @cached_property
    def groundwork(self) -> Groundwork:
        return Groundwork(self.estimates, self.execution)

    def forecast(self, until: datetime.date | str | None = None) -> ForecastResult:
        """Purchases and revenue through `until` (default: the horizon), contacts as they were."""
        return make_forecast(self.scenario, self.estimates, until)

    def plan(self, overrides: Overrides | None = None) -> PlanResult:
        """Every rule's plan, with the budget curve and the risk."""
        return make_plan(self.groundwork, self.replanned(overrides))

    def evaluate(
        self, plan: pd.DataFrame | str | Path, overrides: Overrides | None = None
    ) -> Evaluation:
        """Any plan: `customer_id` and `contacts_CHANNEL`. Those left out get no contact."""
        source = plan if isinstance(plan, pd.DataFrame) else Path(plan)
        return evaluate_plan(self.groundwork, self.replanned(overrides), source)

    def sweep(self, grid: Grid, overrides: Overrides | None = None) -> CompareResult:
        """A plan for every combination of these settings, each set against the first."""
        scenarios = [
            (label(settings), settings, self.replanned({**(overrides or {}), **settings}))
            for settings in combinations(grid)
        ]
        return set_side_by_side(
            Entry(name, settings, make_plan(self.groundwork, scenario), self.fingerprint)
            for name, settings, scenario in scenarios
        )

    def score(
        self,
        transactions: Origin | str,
        *,
        contacts: Origin | str | None = None,
        customers: Origin | str | None = None,
        id_map: Origin | str | None = None,
        as_of: datetime.date | str | None = None,
        until: datetime.date | str | None = None,
    ) -> ForecastResult:
        """A forecast for any customers, new or known, from their rows and this fit's population.

        `as_of` is the day through which their rows are complete. By default it is the later of
        the fit's and their last purchase.
        """
        tables = {"transactions": transactions, "contacts": contacts, "customers": customers}
        unread = dict.fromkeys(("simulation", "holdings", "survey", "order_lines", "window_months"))
        data = unread | tables | {"id_map": id_map, "as_of": as_of}
        scenario = load_scenario(self.scenario, {f"data.{key}": own for key, own in data.items()})
        return make_forecast(scenario, score_customers(scenario, self.estimates), until)

    def parameters(self) -> dict[str, Floats]:
        """The population's draws, each as chains by draws, which is how ArviZ takes a posterior."""
        return self.posterior.parameters

    def save(self, path: str | Path) -> None:
        """For `outlay.load`. It holds the logs too, so keep it as safe as those."""
        # A database's address may hold a password, and the logs are in the fit anyway.
        settings = unpack(self.scenario) | {"data": self.scenario.resolved()["data"]}
        for role in ("do_not_contact", "must_contact", "overrides"):
            settings["constraints"][role] = self._to_store(getattr(self.scenario.constraints, role))
        kept = without_personal_columns(self.estimates, self.scenario.customer_columns())
        refuse_lost_bars(self.scenario, self.estimates.logs, kept.logs)
        contents = {"scenario": settings, "estimates": kept, "fingerprint": self.fingerprint}
        save_archive(Path(path), contents)

    def _to_store(self, source: Any) -> Any:
        if isinstance(source, list):
            return [self._to_store(item) for item in source]
        if isinstance(source, pd.DataFrame):
            return list_to_store(source, self.estimates.logs.ids)
        return source.model_dump(mode="json") if isinstance(source, Query) else unpack(source)

    def replanned(self, overrides: Overrides | None) -> Scenario:
        scenario = load_scenario(self.scenario, overrides)
        if key := needs_new_fit(self.scenario, scenario):
            raise InputError(f"{key}: this change needs a new fit. Pass it to outlay.fit.")
        if not can_plan(scenario):
            raise InputError(WHAT_A_PLAN_NEEDS)
        margin_measure(scenario)
        return scenario


def load_fit(path: Path, execution: Execution) -> Fit:
    contents = read_archive(path, execution)
    if "scenario" not in contents:
        raise InputError(f"{path}: this is from the cache. Write one with Fit.save.")
    estimates: Estimates = contents["estimates"]
    estimates = replace(estimates, logs=estimates.logs.with_preferences())
    economics = contents["scenario"]["economics"]
    # Format 2 may hold a monthly rate that a scenario can now state only by the year.
    if (rate := economics["monthly_discount_rate"] or 0) > HIGHEST_MONTHLY_RATE:
        economics |= {"monthly_discount_rate": None, "annual_discount_rate": (1 + rate) ** 12 - 1}
    scenario = load_scenario(contents["scenario"])
    return Fit(scenario, estimates, estimates.preset.execution, contents["fingerprint"])


def combinations(grid: Grid) -> list[dict[str, Any]]:
    columns, count = {}, 1
    for key, values in grid.items():
        listed = not isinstance(values, str | Mapping) and isinstance(values, Iterable)
        columns[key] = pd.Series(list(values) if listed else [], dtype=object).tolist()
        if any("://" in str(value) for value in columns[key]):  # values name the scenarios
            raise InputError(f"{key}: an address may hold a password. Give each its own scenario.")
        if not (count := count * len(columns[key])):
            raise InputError(f"{key}: give a list of the values to try.")
    if count > MOST_SCENARIOS:
        raise InputError(f"That is {count:,} scenarios, and the most is {MOST_SCENARIOS}.")
    return [dict(zip(columns, row, strict=True)) for row in itertools.product(*columns.values())]


def label(settings: Overrides) -> str:
    return ", ".join(
        f"{key}={'<DataFrame>' if isinstance(value, pd.DataFrame) else value}"
        for key, value in settings.items()
    )
