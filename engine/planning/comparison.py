"""Every rule's plan, valued on the same draws."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from outlay.estimators.arrays import Floats, Integers
from outlay.estimators.execution import Execution
from outlay.planning.budget import Allowance, Today, contact_limits, set_budget, unit_costs
from outlay.planning.evidence import Evidence
from outlay.planning.headroom import cap_by_wallets
from outlay.planning.money import annuity
from outlay.planning.rules import Choice, Chooser, Unavailable
from outlay.planning.scores import esp_scores, rfm_scores
from outlay.planning.valuation import Valuation
from outlay.presets import Preset
from outlay.reading.logs import Logs
from outlay.scenarios.schema import Scenario
from outlay.uncertainty import bounds


@dataclass(frozen=True)
class RulePlan:
    """Draws are of totals over all customers."""

    choice: Choice
    table: pd.DataFrame  # a row for each buyer
    planned_cost: float  # a year, leaving out held contacts
    clv: float
    outcome: Floats
    gain: Floats
    first_year_gain: Floats


@dataclass(frozen=True)
class Comparison:
    allowance: Allowance
    plans: dict[str, RulePlan]
    unavailable: dict[str, str]
    rule: str  # the one to follow
    gain_without_budget: float
    margin_today: Floats  # draws of the total, which only the purchase model's chains move


def compare_rules(
    scenario: Scenario,
    logs: Logs,
    today: Today,
    preset: Preset,
    evidence: list[Evidence],
    headroom: Floats | None,
    execution: Execution,
) -> Comparison:
    planned = np.array([channel.planned for channel in evidence])
    costs, limits = unit_costs(scenario), contact_limits(scenario)
    valuation = preset.valuation(evidence, costs[planned], scenario.economics)
    allowance = set_budget(scenario, logs, today, planned, valuation.baseline.expected.mean(axis=1))
    most = np.array([channel.most_contacts for channel in evidence])
    current, held_today = today.ordinary[:, planned], today.deals + today.ordinary * ~planned
    if headroom is not None:
        valuation = cap_by_wallets(valuation, current, headroom, preset.active_chance())
    # Held contacts are taken to earn just what they cost, so cutting them is no gain.
    held = held_today @ costs * annuity(scenario.economics)
    chooser = Chooser(
        scenario.plan, valuation, most[planned], limits[planned], allowance.free, held
    )
    proposals = {
        "status_quo": Choice(current),
        "regression": chooser.regression(logs, planned, current),
        "optimal": chooser.optimal(execution),
    }
    choices: dict[str, Choice | Unavailable] = {"current": Choice(current)}
    for name, proposal in proposals.items():
        choices |= (
            chooser.select_customers(name, proposal)
            if isinstance(proposal, Choice)
            else {name: proposal}
        )
    for name, score in (("esp", esp_scores(logs)), ("rfm", rfm_scores(logs, preset))):
        choices[name] = (
            score
            if isinstance(score, Unavailable)
            else replace(chooser.by_score(current, score.values), note=score.note)
        )
    choices["joint"] = chooser.joint()
    plans = {}
    for name, choice in choices.items():
        if isinstance(choice, Choice):
            contacts = (held_today if name == "current" else allowance.held).copy()
            contacts[:, planned] += choice.policies
            plans[name] = _value(scenario, valuation, choice, contacts, today.deals, held)
    unavailable = {
        name: why.reason for name, why in choices.items() if isinstance(why, Unavailable)
    }

    rule: str = scenario.plan.rule
    in_budget = plans["current"].table["annual_cost"].sum() <= allowance.annual * (1 + 1e-12)
    if in_budget and (today.ordinary <= limits).all():
        if plans["current"].gain.mean() > plans["joint"].gain.mean():
            choice = replace(
                plans["joint"].choice, policies=current, note="Today's contacts are best."
            )
            plans["joint"] = replace(plans["current"], choice=choice)
        if rule in plans and plans["current"].gain.mean() > plans[rule].gain.mean():
            rule = "current"
    return Comparison(
        allowance, plans, unavailable, rule, float(chooser.optimum.sum()), valuation.total_today
    )


def _value(
    scenario: Scenario,
    valuation: Valuation,
    choice: Choice,
    contacts: Integers,
    deals: Integers,
    held: Floats,
) -> RulePlan:
    value = valuation.value(choice.policies)
    clv = value.clv.mean(axis=1) - held
    low, high = bounds(value.outcome - held[:, None], clv)
    made, tied = (
        pd.DataFrame(counts, columns=list(scenario.channels)) for counts in (contacts, deals)
    )
    money = {
        "annual_cost": contacts @ unit_costs(scenario),
        "clv": clv,
        "clv_low": low,
        "clv_high": high,
        "gain": value.gain.mean(axis=1),
    }
    parts = [
        made.any(axis=1).to_frame("selected"),
        made.add_prefix("contacts_"),
        pd.DataFrame(money),
        tied.loc[:, tied.any()].add_prefix("deal_contacts_"),
    ]
    return RulePlan(
        choice,
        pd.concat(parts, axis=1),
        planned_cost=float(choice.policies.sum(axis=0) @ valuation.unit_costs),
        clv=float(clv.sum()),
        outcome=value.outcome.sum(axis=0) - held.sum(),
        gain=value.gain.sum(axis=0),
        first_year_gain=value.first_year_gain.sum(axis=0),
    )
