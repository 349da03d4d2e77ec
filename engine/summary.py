"""The contents of `summary.json`."""

from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd

from outlay.errors import CheckError
from outlay.planning.comparison import Comparison, RulePlan
from outlay.planning.evidence import Evidence
from outlay.planning.money import annuity
from outlay.presets import Preset
from outlay.reading.logs import Logs
from outlay.scenarios.schema import Scenario
from outlay.uncertainty import interval
from outlay.verdicts import Check

FORMAT = 1


def summarise_inputs(
    scenario: Scenario, as_of: pd.Timestamp | None, accounts: dict[str, Any]
) -> dict[str, Any]:
    """What every command reports."""
    return {
        "format": FORMAT,
        "version": version("outlay"),
        "scenario": scenario.resolved(),
        "as_of": as_of and f"{as_of:%Y-%m-%d}",
        "hashes": {role: account["sha256"] for role, account in accounts.items()},
        "inputs": accounts,
    }


def summarise(
    scenario: Scenario, logs: Logs, preset: Preset, checks: list[Check]
) -> dict[str, Any]:
    """What every command with a purchase model reports."""
    return summarise_inputs(scenario, logs.purchases.ends, logs.inputs) | {
        "covariates": {"used": preset.covariates.used, "not_used": preset.covariates.not_used},
        "model": preset.describe(),
        "checks": [check.entry() for check in checks],
    }


def refuse_if_failed(summary: dict[str, Any]) -> None:
    """The error carries the checks and the inputs, and none of the figures that they reject."""
    if failed := [check["sentence"] for check in summary["checks"] if check["verdict"] == "fail"]:
        keys = list(summary)
        sound = {key: summary[key] for key in keys[: keys.index("checks") + 1]}
        raise CheckError(f"A check failed, so there is no result. {' '.join(failed)}", sound)


def summarise_plans(
    scenario: Scenario, comparison: Comparison, evidence: list[Evidence]
) -> dict[str, Any]:
    plans, allowance = comparison.plans, comparison.allowance
    plan, years = plans[comparison.rule], annuity(scenario.economics)
    rules = {name: _rule(rule, plans["current"], years) for name, rule in plans.items()}
    cost = plan.planned_cost * years
    earned = float(plan.gain.mean()) + cost
    break_even = cost / earned if earned > 0 else None
    return {
        "budget": allowance.annual,
        "budget_basis": allowance.basis,
        "held_cost": allowance.annual - allowance.free,
        "rule": comparison.rule,
        "break_even_share": break_even,
        "channels": {
            channel.name: _channel(scenario, channel, plan, plans["current"], break_even)
            for channel in evidence
        },
        "rules": rules,
        "unavailable_rules": comparison.unavailable,
    }


def _rule(plan: RulePlan, current: RulePlan, years: float) -> dict[str, Any]:
    cost, choice = round(float(plan.table["annual_cost"].sum()), 6), plan.choice
    extras = {
        "search_gap": choice.search_gap,
        "generations": choice.generations,
        "marginal_gain": choice.marginal_gain,
        "note": choice.note,
    }
    return {
        "customers": int(plan.table["selected"].sum()),
        "annual_cost": cost,
        "clv": interval(plan.outcome, plan.clv),
        "gain": interval(plan.gain),
        "change": interval(plan.gain - current.gain),
        "first_year_change": interval(plan.first_year_gain - current.first_year_gain),
        "roi": float(plan.gain.mean()) / (cost * years) if cost else None,
        "optimality_gap": choice.optimality_gap,
        **{key: value for key, value in extras.items() if value is not None},
    }


def _channel(
    scenario: Scenario,
    channel: Evidence,
    plan: RulePlan,
    current: RulePlan,
    break_even: float | None,
) -> dict[str, Any]:
    unit_cost = scenario.channels[channel.name].unit_cost
    contacts, today = (
        int(rule.table[f"contacts_{channel.name}"].sum()) for rule in (plan, current)
    )
    entry: dict[str, Any] = {
        "measured": channel.measured,
        "evidence": channel.kind,
        "held": not channel.planned,
        "contacts": contacts,
        "contacts_today": today,
        "annual_cost": contacts * unit_cost,
    }
    if finding := channel.finding:
        entry["in_the_log"] = {
            "contacts": finding.typical_contacts,
            "log_lift": finding.log_lift,
            "standard_error": finding.standard_error,
            "half_life_days": finding.half_life,
        }
    if not channel.planned:
        return entry | {"cut_at_unknown_loss": (today - contacts) * unit_cost}
    entry["most_contacts"] = channel.most_contacts
    if channel.lift is None:
        return entry
    entry |= {
        "typical_contacts": channel.typical_contacts,
        "lift": interval(channel.typical_rise),
        "chance_of_a_rise": channel.chance_of_a_rise,
    }
    if channel.kind == "assumed" and break_even is not None:
        entry["break_even_lift"] = break_even * float(np.mean(channel.typical_rise))
    return entry
