"""A fitted firm, from which forecasts and plans follow without refitting."""

import datetime
from dataclasses import dataclass, replace
from typing import Literal

import pandas as pd
from threadpoolctl import threadpool_limits

from outlay.checks import channel_checks, fit_checks, plan_checks
from outlay.errors import InputError
from outlay.estimators.arrays import DAYS_A_MONTH, Floats
from outlay.estimators.execution import Execution
from outlay.estimators.purchases.history import jitter
from outlay.estimators.purchases.paper.posterior import PaperPosterior
from outlay.estimators.purchases.posterior import Posterior
from outlay.estimators.purchases.traits import with_traits
from outlay.estimators.response.clock import steady_history
from outlay.estimators.response.measure import measure_response
from outlay.estimators.response.panel_fit import ChannelResponse
from outlay.forecasting import forecast_span, predict
from outlay.loading import Overrides, load_scenario
from outlay.planning.budget import contacts_today
from outlay.planning.comparison import compare_rules
from outlay.planning.evidence import Finding, examine, weigh_evidence
from outlay.presets import Preset
from outlay.presets.extended import fit_extended
from outlay.presets.paper import fit_paper
from outlay.reading.checks import input_checks
from outlay.reading.covariates import derive_covariates
from outlay.reading.logs import Logs
from outlay.results import ForecastResult, PlanResult
from outlay.scenarios.schema import Scenario
from outlay.summary import refuse_if_failed, summarise, summarise_plans
from outlay.uncertainty import interval
from outlay.wallets.inputs import WalletInputs
from outlay.wallets.planning import headroom, plan_columns, plan_summary
from outlay.wallets.study import WalletStudy, study_wallets

Measure = Literal["amount", "quantity"]

WHAT_A_PLAN_NEEDS = (
    "A plan needs to know what contacts do. Give a contact log (data.contacts) and a unit_cost "
    "for each channel; or give each channel an assumed_lift, assumed_at, current_contacts and "
    "max_contacts, and set budget.annual."
)


def can_plan(scenario: Scenario, logs: Logs) -> bool:
    if scenario.data.contacts is not None and not scenario.channels:
        raise InputError(
            "channels: a plan needs the cost of each kind of contact in the log. Add a section "
            "such as [channels.visit] with unit_cost = 60."
        )
    return logs.contacts is not None or any(
        channel.assumed_lift for channel in scenario.channels.values()
    )


def margin_measure(scenario: Scenario) -> Measure:
    """What the scenario's margin is earned on."""
    if scenario.economics.margin is None and scenario.economics.unit_margin is None:
        raise InputError(
            "economics.margin: a plan needs the share of revenue that is margin, such as 0.3. "
            "Add it."
        )
    return "amount" if scenario.economics.margin else "quantity"


@dataclass(frozen=True)
class Fit:
    scenario: Scenario
    logs: Logs
    measure: Measure
    preset: Preset
    findings: dict[int, Finding]
    measured: dict[int, tuple[ChannelResponse, Floats]]
    wallets: WalletStudy | None
    execution: Execution

    @property
    def posterior(self) -> Posterior | PaperPosterior:
        return self.preset.posterior

    def forecast(self, until: datetime.date | str | None = None) -> ForecastResult:
        """Purchases and revenue through `until` (default: the horizon), contacts as they were."""
        if self.measure != "amount":
            raise InputError(
                "This fit is of quantity, for unit_margin. Use outlay.forecast for revenue."
            )
        last_day, days = forecast_span(self.scenario, self.logs, until)
        found = predict(self.preset, days)
        checks = [
            *fit_checks(self.preset, found.expected.sum(axis=0), days),
            *input_checks(self.logs),
        ]
        summary = summarise(self.scenario, self.logs, self.preset, checks)
        refuse_if_failed(summary)
        table = found.table("revenue").drop(columns=["purchases_low", "purchases_high"])
        table["p_active"] = self.preset.active_chance()
        draws = pd.DataFrame(
            {"purchases": found.purchases.sum(axis=0), "revenue": found.sampled.sum(axis=0)}
        )
        summary["forecast"] = {
            "until": f"{last_day:%Y-%m-%d}",
            "purchases": interval(found.purchases.sum(axis=0)),
            "revenue": interval(found.sampled.sum(axis=0), float(table["revenue"].sum())),
            "active_customers": float(table["p_active"].sum()),
        }
        return ForecastResult(self.for_everyone(table), draws, summary)

    def plan(self, overrides: Overrides | None = None) -> PlanResult:
        """`overrides` may change the budget, economics, plan, unit costs and contact limits."""
        result = self.unvetted_plan(self._replanned(overrides or {}))
        refuse_if_failed(result.summary)
        return result

    def unvetted_plan(self, scenario: Scenario) -> PlanResult:
        """Even where a check has failed, as a backtest needs."""
        today, draws = contacts_today(scenario, self.logs), len(self.posterior.population)
        with threadpool_limits(1):
            evidence = weigh_evidence(
                scenario,
                self.logs,
                today.ordinary,
                self.findings,
                self.measured,
                draws,
                self.execution,
            )
            evidence = self.preset.overrule(evidence, scenario.plan)
            room = headroom(scenario, self.wallets, self.logs.purchases) if self.wallets else None
            comparison = compare_rules(
                scenario, self.logs, today, self.preset, evidence, room, self.execution
            )
        if reason := comparison.unavailable.get(comparison.rule):
            raise InputError(
                f"plan.rule: {comparison.rule} is unavailable. {reason} Choose another rule."
            )
        days = scenario.economics.horizon_months * DAYS_A_MONTH
        checks = [
            *fit_checks(self.preset, comparison.margin_today, days),
            *input_checks(self.logs),
            *(check for channel in evidence for check in channel_checks(channel)),
            *plan_checks(scenario, comparison),
            *(self.wallets.checks if self.wallets else []),
        ]
        summary = summarise(scenario, self.logs, self.preset, checks) | summarise_plans(
            scenario, comparison, evidence
        )
        plans = {name: self.for_everyone(plan.table) for name, plan in comparison.plans.items()}
        if self.wallets:
            summary["wallet"], columns = (
                plan_summary(scenario, self.wallets),
                plan_columns(self.wallets),
            )
            plans = {name: plan.join(columns, on="customer_id") for name, plan in plans.items()}
        gains = pd.DataFrame({name: plan.gain for name, plan in comparison.plans.items()})
        return PlanResult(plans[comparison.rule], plans, gains, summary)

    def _replanned(self, overrides: Overrides) -> Scenario:
        scenario = load_scenario(self.scenario, overrides)
        channel_keys = {
            f"channels.{name}.{key}"
            for name in self.scenario.channels
            for key in ("unit_cost", "max_contacts")
        }
        for key in overrides:
            if key.split(".")[0] not in ("budget", "economics", "plan") and key not in {
                *channel_keys,
                "wallet.revenue_per_balance",
            }:
                raise InputError(f"{key}: changing this needs a new fit. Pass it to outlay.fit.")
        if not can_plan(scenario, self.logs):
            raise InputError(WHAT_A_PLAN_NEEDS)
        if margin_measure(scenario) != self.measure:
            raise InputError(
                "Changing between margin and unit_margin needs a new fit. Pass it to outlay.fit."
            )
        return scenario

    def for_everyone(self, table: pd.DataFrame) -> pd.DataFrame:
        """Customers with no purchase in the fit get zeros: there is nothing to forecast from."""
        log = self.logs.purchases
        rows = table.set_axis(log.buyers).reindex(log.everyone, fill_value=0)
        return rows.astype(table.dtypes.to_dict()).reset_index()


def fit_firm(
    scenario: Scenario,
    logs: Logs,
    measure: Measure,
    execution: Execution,
    survey: WalletInputs | None = None,
) -> Fit:
    """The response first: `extended` takes it out of the history, and `paper` is checked by it."""
    purchases = logs.purchases.purchases(measure)
    history = steady = jitter(purchases, execution.stream("jitter"))
    findings, measured = {}, {}
    # Our own threads fill the cores, and one BLAS thread gives the same sums on any machine size.
    with threadpool_limits(1):
        if logs.contacts:
            contacts = logs.contacts.for_response(logs.purchases.periods)
            responses = measure_response(purchases, contacts, logs.traits, execution)
            findings, channels = examine(logs, responses), list(scenario.channels.values())
            responses = {
                place: response
                for place, response in responses.items()
                if findings[place].conclusive and not channels[place].assumed_lift
            }
            if responses:
                steady, recent = steady_history(
                    history, contacts, responses, purchases.period_days, execution
                )
                measured = {
                    place: (response, recent[place]) for place, response in responses.items()
                }
        covariates = derive_covariates(scenario, logs)
        preset: Preset
        if scenario.model.purchases == "paper":
            preset = fit_paper(scenario.model, purchases, history, covariates, execution)
        else:
            preset = fit_extended(
                scenario.model, purchases, with_traits(steady, logs.traits), covariates, execution
            )
    if survey is None:
        return Fit(scenario, logs, measure, preset, findings, measured, None, execution)
    logs = replace(logs, inputs=survey.accounts | logs.inputs)
    return Fit(
        scenario,
        logs,
        measure,
        preset,
        findings,
        measured,
        study_wallets(scenario, survey, execution),
        execution,
    )
