"""Everything that is estimated from the logs, and that no budget, cost or constraint changes."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import pandas as pd

from outlay.checks import chains_disagree, fit_checks
from outlay.errors import InputError
from outlay.estimators.arrays import DAYS_A_MONTH
from outlay.estimators.execution import Execution, one_blas_thread
from outlay.estimators.purchases.history import Purchases, Speeds
from outlay.estimators.response.clock import steady_purchases
from outlay.estimators.response.lift import Lift
from outlay.estimators.response.measure import measure_response
from outlay.memory import release_memory
from outlay.planning.evidence import Finding, examine, measure_lifts
from outlay.planning.valuation import Outlook
from outlay.presenting.inputs import match_sentence
from outlay.presets import Preset
from outlay.presets.extended import fit_extended
from outlay.presets.paper import fit_paper
from outlay.reading.attributes import Attributes
from outlay.reading.covariates import Covariates, derive_covariates
from outlay.reading.logs import Logs
from outlay.scenarios.schema import Economics, Model, Scenario
from outlay.summary import summarise_inputs
from outlay.verdicts import Check
from outlay.wallets.inputs import WalletInputs
from outlay.wallets.planning import PlanWallets, for_plans

Measure = Literal["amount", "quantity"]

MOST_CUSTOMER_DRAWS = 500_000_000
WHAT_A_PLAN_NEEDS = (
    "A plan needs to know what contacts do. Give a contact log (data.contacts) and a unit_cost "
    "for each channel; or give each channel an assumed_lift, assumed_at, current_contacts and "
    "max_contacts, and set budget.annual."
)


def can_plan(scenario: Scenario) -> bool:
    if scenario.data.contacts is not None and not scenario.channels:
        raise InputError(
            "channels: a plan needs the cost of each kind of contact in the log. Add a section "
            "such as [channels.visit] with unit_cost = 60."
        )
    return any(scenario.has_contact_log or channel.stated for channel in scenario.channels.values())


def margin_measure(scenario: Scenario) -> Measure:
    """What the scenario's margin is earned on."""
    if scenario.economics.margin is None and scenario.economics.unit_margin is None:
        raise InputError(
            "economics.margin: a plan needs the share of revenue that is margin, such as 0.3. "
            "Add it."
        )
    return "amount" if scenario.economics.margin else "quantity"


@dataclass(frozen=True)
class Ahead:
    """The posterior carried over a horizon."""

    months: int
    monthly_discount_rate: float
    outlook: Outlook
    checks: list[Check]

    def covers(self, economics: Economics) -> bool:
        same_rate = self.monthly_discount_rate == economics.monthly_rate
        return same_rate and self.months == economics.horizon_months


@dataclass(frozen=True)
class Estimates:
    logs: Logs
    measure: Measure
    preset: Preset
    findings: dict[int, Finding]
    lifts: dict[int, Lift]
    ahead: Ahead | None = None  # kept from a plan, whose horizon the next may share
    wallets: PlanWallets | None = None

    def attributes(self, scenario: Scenario) -> Attributes:
        logs = self.logs
        return Attributes(
            logs.purchases.buyers,
            logs.customers.table if logs.customers else None,
            self.wallets.columns if self.wallets else None,
            scenario.data.decimal,
        )

    def summarise(self, scenario: Scenario, checks: list[Check]) -> dict[str, Any]:
        """What every command with a purchase model reports."""
        logs, preset = self.logs, self.preset
        return summarise_inputs(scenario, logs.purchases.ends, logs.inputs) | {
            "covariates": {"used": preset.covariates.used, "not_used": preset.covariates.not_used},
            "model": preset.describe(),
            "checks": [check.entry() for check in checks],
        }

    def for_everyone(self, table: pd.DataFrame) -> pd.DataFrame:
        """Customers with no purchase in the fit get zeros: there is nothing to forecast from."""
        log = self.logs.purchases
        rows = table.set_axis(log.buyers)
        if not log.buyers.equals(log.everyone):
            rows = (
                rows.astype(float)
                .reindex(log.everyone, fill_value=0)
                .astype(table.dtypes.to_dict())
            )
        return rows.reset_index()


@one_blas_thread
def look_ahead(preset: Preset, economics: Economics) -> Ahead:
    months, outlook = economics.horizon_months, preset.look_ahead(economics)
    checks = fit_checks(preset, outlook.total, months * DAYS_A_MONTH)
    return Ahead(months, economics.monthly_rate, outlook, checks)


@one_blas_thread
def estimate(
    scenario: Scenario,
    logs: Logs,
    measure: Measure,
    execution: Execution,
    survey: WalletInputs | None,
) -> Estimates:
    draws = scenario.model.chains * min(scenario.model.draws, scenario.model.sweeps)
    if (customers := len(logs.purchases.buyers)) * draws > MOST_CUSTOMER_DRAWS:
        raise InputError(
            f"model.draws: {customers:,} customers times {draws:,} draws is past the limit of "
            f"{MOST_CUSTOMER_DRAWS:,}. Lower model.draws or model.chains."
        )
    if matched := match_sentence(logs.inputs):
        execution.say(matched)
    if survey:
        logs = replace(logs, inputs=survey.accounts | logs.inputs)
    found = _estimate_purchases(scenario, logs, measure, execution)
    release_memory()
    if survey is None:
        return found
    return replace(found, wallets=for_plans(scenario, survey, logs.purchases, execution))


def _estimate_purchases(
    scenario: Scenario, logs: Logs, measure: Measure, execution: Execution
) -> Estimates:
    """The response first: `extended` takes it out of the history, and `paper` is checked by it."""
    purchases = logs.purchases.purchases(measure)
    responses, findings, contacts = {}, {}, None
    if logs.contacts:
        contacts = logs.contacts.for_response(logs.purchases.periods)
        responses = measure_response(purchases, contacts, logs.traits, execution)
        findings, channels = examine(logs, responses), list(scenario.channels.values())
        responses = {
            place: response
            for place, response in responses.items()
            if findings[place].conclusive and not channels[place].stated
        }
    steady, speeds, measured = purchases, Speeds.steady(purchases), {}
    if contacts and responses:
        steady, speeds, recent = steady_purchases(purchases, contacts, responses, execution)
        measured = {place: (response, recent[place]) for place, response in responses.items()}
    contacts = None
    release_memory()
    covariates, model = derive_covariates(scenario, logs), scenario.model
    if model.purchases == "paper":
        preset: Preset = _fit_paper_until_agreed(model, purchases, covariates, execution)
    else:
        preset = fit_extended(model, logs, steady, speeds, covariates, execution)
    draws = len(preset.posterior.population)
    lifts = measure_lifts(logs, list(scenario.channels), findings, measured, draws, execution)
    return Estimates(logs, measure, preset, findings, lifts)


def _fit_paper_until_agreed(
    model: Model, purchases: Purchases, covariates: Covariates, execution: Execution
) -> Preset:
    for doubling in range(model.doublings + 1):
        longer = model.model_copy(
            update={"warmup": model.warmup << doubling, "sweeps": model.sweeps << doubling}
        )
        if doubling:
            execution.say(f"The chains disagree, so they run again for {longer.sweeps:,} sweeps.")
        preset = fit_paper(longer, purchases, covariates, execution)
        # Judged over the default horizon, so that the economics have no say in the fit.
        if doubling == model.doublings or not chains_disagree(
            look_ahead(preset, Economics()).checks
        ):
            break
    return preset
