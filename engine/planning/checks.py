"""Checks on a plan."""

import pandas as pd

from outlay.planning.comparison import Comparison
from outlay.planning.groundwork import Problem
from outlay.planning.planner import THINNED
from outlay.verdicts import Check

LARGEST_GAP = 0.001
LONGEST_WAIT_DAYS = 92


def plan_checks(problem: Problem, comparison: Comparison, as_of: pd.Timestamp) -> list[Check]:
    scenario, plans, annual = problem.scenario, comparison.plans, comparison.allowance.annual
    choice, checks = plans[comparison.rule].choice, []
    if choice.optimality_gap is not None:
        gap, thinned = max(choice.optimality_gap, choice.search_gap or 0), choice.note == THINNED
        sentence = f"No plan under this rule can do over {gap:.4%} better, on these estimates."
        sound = gap <= LARGEST_GAP and not thinned
        checks.append(
            Check("optimality", "pass" if sound else "review", sentence + f" {THINNED}" * thinned)
        )
    if comparison.rule != scenario.plan.rule:
        sentence = (
            f"Today's contacts fit the budget and beat the {scenario.plan.rule} rule, so the plan "
            "keeps them."
        )
        checks.append(Check("rule", "review", sentence))
    elif broken := problem.planner.constraints.broken_by(choice.contacts.total, annual):
        sentence = f"The {comparison.rule} rule does not keep to {', '.join(broken[:5])}."
        checks.append(Check("rule", "review", sentence))
    if scenario.model.purchases == "paper":
        sentence = (
            "The paper's model takes contacts over spell length as a cause of buying. Where "
            "contacts are targeted, it can find an effect that is not there, or misjudge its size. "
            'Before spending on its gains, compare them with model.purchases = "extended".'
        )
        checks.append(Check("paper_response", "review", sentence))
    best = float(comparison.curve.unlimited.totals.gain.mean())
    forgone = best - float(plans["joint"].value.gain.mean())
    if scenario.budget.basis is None and forgone > LARGEST_GAP * best > 0:
        sentence = (
            f"Nobody chose this budget, and it costs {forgone:,.0f} of expected gain against "
            "having no limit. Set budget.annual or budget.share_of_recent."
        )
        checks.append(Check("default_budget", "review", sentence, {"forgone_gain": forgone}))
    if scenario.plan.start and abs((scenario.plan.start - as_of.date()).days) > LONGEST_WAIT_DAYS:
        sentence = (
            f"The calendar starts on {scenario.plan.start}, but every value runs from "
            f"{as_of:%Y-%m-%d}, where the data end. Plan again with data that end nearer to it."
        )
        checks.append(Check("start", "review", sentence))
    return checks
