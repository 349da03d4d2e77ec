"""A scenario's plans, with all that a planner and finance need beside them."""

from typing import Any, NamedTuple

import pandas as pd

from outlay.checks import channel_checks
from outlay.estimators.execution import one_blas_thread
from outlay.memory import release_memory
from outlay.planning.calendar import first_day, make_calendar
from outlay.planning.checks import plan_checks
from outlay.planning.comparison import Comparison, compare_rules
from outlay.planning.explanation import Explainer
from outlay.planning.groundwork import Groundwork, Problem
from outlay.planning.reconciliation import reconcile
from outlay.planning.risk import Finances
from outlay.planning.summary import records, split_change, summarise_plans
from outlay.reading.checks import input_checks
from outlay.results import PlanResult
from outlay.scenarios.schema import Scenario
from outlay.summary import refuse_if_failed


class RulePlans(NamedTuple):
    comparison: Comparison
    tables: dict[str, pd.DataFrame]
    summary: dict[str, Any]


def summarise_fit(groundwork: Groundwork, problem: Problem) -> dict[str, Any]:
    """All that holds whatever the plan."""
    estimates, response, restrictions = groundwork.estimates, problem.response, problem.restrictions
    checks = [
        *response.ahead.checks,
        *input_checks(estimates.logs),
        *(check for channel in response.evidence for check in channel_checks(channel)),
        *restrictions.checks,
        *(estimates.wallets.checks if estimates.wallets else []),
    ]
    summary = estimates.summarise(problem.scenario, checks)
    summary["hashes"] |= restrictions.hashes
    return summary | {"barred": restrictions.barred}


def plan_table(groundwork: Groundwork, scenario: Scenario, table: pd.DataFrame) -> pd.DataFrame:
    """With a row for everyone, and their owner and wallet."""
    return pd.concat(
        [groundwork.estimates.for_everyone(table), groundwork.labels(scenario)], axis=1
    )


def plan_by_rules(groundwork: Groundwork, problem: Problem, summary: dict[str, Any]) -> RulePlans:
    """Even where a check has failed, as a backtest needs."""
    estimates, scenario = groundwork.estimates, problem.scenario
    release_memory()
    comparison = compare_rules(groundwork, problem)
    release_memory()
    checks = plan_checks(problem, comparison, estimates.logs.purchases.ends)
    summary = summary | summarise_plans(problem, comparison, estimates.logs)
    summary["checks"] = summary["checks"] + [check.entry() for check in checks]
    if estimates.wallets:
        summary["wallet"] = estimates.wallets.summary(scenario)
    tables = {
        name: plan_table(groundwork, scenario, plan.value.table)
        for name, plan in comparison.plans.items()
    }
    return RulePlans(comparison, tables, summary)


@one_blas_thread
def make_plan(groundwork: Groundwork, scenario: Scenario) -> PlanResult:
    problem, log = groundwork.problem(scenario), groundwork.estimates.logs.purchases
    refuse_if_failed(summary := summarise_fit(groundwork, problem))
    comparison, tables, summary = plan_by_rules(groundwork, problem, summary)
    plans, start = comparison.plans, first_day(scenario, log.ends)
    plan, curve = plans[comparison.rule].value, comparison.curve.table(comparison.allowance.annual)
    finances = Finances(scenario, problem.appraiser, plan, plans["current"].value)
    explainer = Explainer(problem, comparison, log.buyers)
    summary |= {
        "start": f"{start:%Y-%m-%d}",
        "change_split": split_change(problem, comparison),
        "constraints": explainer.constraints(),
        "wasted_beyond": comparison.curve.unlimited.totals.annual_cost,
        "budget_curve": records(curve),
        **finances.summary(),
        "reconciliation": reconcile(groundwork.estimates, finances),
    }
    owners = groundwork.owners(scenario)
    release_memory()
    reasons = explainer.reasons()
    reasons.insert(1, "p_active", problem.response.ahead.outlook.active)
    reasons.insert(2, "clv_without_contact", plan.table["clv"] - plan.table["gain"])
    return PlanResult(
        plan=tables[comparison.rule],
        plans=tables,
        draws=pd.DataFrame({name: own.value.gain for name, own in plans.items()}),
        curve=curve,
        calendar=make_calendar(
            plan.contacts.total, log.buyers, list(scenario.channels), owners, start
        ),
        reasons=reasons,
        overrides=explainer.overrides(),
        summary=summary,
    )
