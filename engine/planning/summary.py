"""The rules, the channels and the budget curve, as `summary.json` has them."""

from typing import Any

import numpy as np
import pandas as pd

from outlay.planning.appraisal import Appraisal
from outlay.planning.budget import Allocation, cut_in_proportion
from outlay.planning.comparison import Comparison
from outlay.planning.evidence import yearly_counts
from outlay.planning.groundwork import Problem
from outlay.reading.logs import Logs
from outlay.uncertainty import bounds, interval

MOST_LEVELS_SHOWN = 40


def summarise_plans(problem: Problem, comparison: Comparison, logs: Logs) -> dict[str, Any]:
    plans, allowance, planner = comparison.plans, comparison.allowance, problem.planner
    plan, today, rules = plans[comparison.rule].value, plans["current"].value, {}
    for name, (choice, value) in plans.items():
        scale = planner.constraints.shared.rows[0].scale
        extras = {
            "search_gap": choice.search_gap,
            "generations": choice.generations,
            "marginal_gain": None if choice.prices is None else float(choice.prices[0] * scale),
            "note": choice.note,
        }
        rules[name] = describe_plan(value, today) | {"optimality_gap": choice.optimality_gap}
        rules[name] |= {key: extra for key, extra in extras.items() if extra is not None}
    cost = plan.charged * plan.years
    earned = float(plan.gain.mean()) + cost
    break_even = cost / earned if earned > 0 else None
    return {
        "budget": allowance.annual,
        "budget_basis": allowance.basis,
        "held_cost": float(planner.rates.spend(comparison.stage.held.total).sum()),
        "rule": comparison.rule,
        "break_even_share": break_even,
        "channels": {
            name: _channel(problem, place, plan.contacts, break_even, logs)
            for place, name in enumerate(problem.scenario.channels)
        },
        "rules": rules,
        "unavailable_rules": comparison.unavailable,
    }


def describe_plan(plan: Appraisal, today: Appraisal) -> dict[str, Any]:
    return {
        "customers": plan.customers,
        "annual_cost": plan.annual_cost,
        "clv": interval(plan.outcome, plan.clv),
        "gain": interval(plan.gain),
        "change": interval(plan.gain - today.gain),
        "first_year_change": interval(plan.first_year_gain - today.first_year_gain),
        "roi": None if plan.roi is None else float(plan.roi.mean()),
        "beats_current": float(np.mean(plan.gain > today.gain)),
    }


def split_change(problem: Problem, comparison: Comparison) -> dict[str, Any] | None:
    """What spending today's money better brings, and what the change in the budget does."""
    curve, planner, annual = comparison.curve, problem.planner, comparison.allowance.annual
    if (same_money := curve.at(curve.today.annual_cost)) is None:
        return None
    plans, today = comparison.plans, curve.today
    by_budget = plans["joint"].value.gain - same_money.totals.gain
    split = {
        "reallocating": interval(plans[comparison.rule].value.gain - today.gain - by_budget),
        "budget": interval(by_budget),
    }
    if annual >= today.annual_cost:
        return split
    every = np.ones_like(planner.planned)
    cut = cut_in_proportion(planner.today, planner.rates, annual, every, planner.worth)
    evenly = problem.appraiser.totals(Allocation(cut, planner.today.deals))
    return split | {"even_cut": interval(evenly.gain - today.gain)}


def records(table: pd.DataFrame) -> list[dict[Any, Any]]:
    """With None for NaN, which JSON lacks."""
    return [
        {key: None if pd.isna(value) else value for key, value in row.items()}
        for row in table.to_dict("records")
    ]


def _channel(
    problem: Problem, place: int, plan: Allocation, break_even: float | None, logs: Logs
) -> dict[str, Any]:
    channel, rates = problem.response.evidence[place], problem.planner.rates
    contacts, today = plan.total, problem.restrictions.current.total
    entry: dict[str, Any] = {
        "measured": channel.measured,
        "evidence": channel.kind,
        "held": not channel.planned,
        "contacts": int(contacts[:, place].sum()),
        "contacts_today": int(today[:, place].sum()),
        "annual_cost": float(rates.by_channel(contacts)[place]),
    }
    if finding := channel.finding:
        entry["in_the_log"] = {
            "contacts": finding.typical_contacts,
            "log_lift": finding.log_lift,
            "standard_error": finding.standard_error,
            "half_life_days": finding.half_life,
        }
    if not channel.planned:
        cut = rates.by_channel((today - contacts).clip(0))[place]
        return entry | {"cut_at_unknown_loss": float(cut)}
    levels, draws = problem.response.rises[channel.name]
    shown = np.unique(np.linspace(0, len(levels) - 1, MOST_LEVELS_SHOWN).astype(int))
    mean = draws.mean(axis=0)[shown]
    low, high = bounds(draws.T[shown], mean)
    curve = {"contacts": levels[shown], "mean": mean, "low": low, "high": high}
    entry["most_contacts"] = channel.most_contacts
    entry["response"] = {key: values.tolist() for key, values in curve.items()}
    if logs.contacts:
        entry["observed"] = np.bincount(yearly_counts(logs.contacts, place)).tolist()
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
