"""Every rule's plan, valued on the same draws."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from outlay.errors import InputError
from outlay.estimators.arrays import Floats
from outlay.memory import release_memory
from outlay.optimizers.options import ConflictError
from outlay.optimizers.tail import Trial, maximise_tail
from outlay.planning.appraisal import Appraisal
from outlay.planning.budget import Allowance, stated_budget
from outlay.planning.curve import TARGETS, Curve
from outlay.planning.groundwork import Groundwork, Problem
from outlay.planning.planner import Choice, Stage
from outlay.planning.rules import Chooser, Proposal
from outlay.planning.scores import Unavailable


class RulePlan(NamedTuple):
    choice: Choice
    value: Appraisal


@dataclass(frozen=True)
class Comparison:
    allowance: Allowance
    stage: Stage
    curve: Curve
    plans: dict[str, RulePlan]
    unavailable: dict[str, str]
    rule: str  # the one to follow


def find_budget(groundwork: Groundwork, problem: Problem) -> tuple[Allowance, Curve, Choice]:
    """With the `joint` plan at that budget."""
    scenario, planner, logs = problem.scenario, problem.planner, groundwork.estimates.logs
    curve, budget, annual = Curve(planner, problem.appraiser), scenario.budget, np.inf
    try:
        if budget.basis in TARGETS:
            allowance = curve.meet(budget).scaled(budget.scale)
        else:
            deal_cost = float(planner.rates.spend(planner.today.deals).sum())
            today = problem.response.today
            allowance = stated_budget(scenario, logs, today, planner.rates, deal_cost)
        annual = allowance.annual
        return allowance, curve, curve.settle(annual, budget)
    except ConflictError as conflict:
        planner.refuse(annual, conflict, logs.purchases.buyers)


def compare_rules(groundwork: Groundwork, problem: Problem) -> Comparison:
    settings, planner, appraiser = problem.scenario.plan, problem.planner, problem.appraiser
    allowance, curve, joint = find_budget(groundwork, problem)
    stage, current = joint.stage, problem.restrictions.current
    assert stage is not None
    chooser, today = (
        Chooser(settings, planner, stage, appraiser),
        current.ordinary[:, planner.planned],
    )
    found = problem.search()
    best = stage.region.mend(found.policies, planner.top(stage.region), planner.gains.objective)
    proposals = {
        "status_quo": Proposal(today),
        "regression": chooser.regression(groundwork.estimates.logs, today),
        "optimal": Proposal(best, found.gap, found.generations),
    }
    choices: dict[str, Choice | Unavailable] = {"current": Choice(current)}
    for name, proposal in proposals.items():
        choices |= chooser.select_customers(name, proposal)
    for name, scores in groundwork.scores(problem.response).items():
        choices[name] = chooser.by_score(today, scores)
    choices["joint"] = joint
    affordable = not planner.constraints.broken_by(current.total, allowance.annual)
    if settings.rule == "cvar":
        choices["cvar"] = _cautious(problem, curve, stage, joint, affordable)
    release_memory()
    plans = {
        name: RulePlan(choice, appraiser.appraise(choice.contacts))
        for name, choice in choices.items()
        if isinstance(choice, Choice)
    }
    unavailable = {
        name: why.reason for name, why in choices.items() if isinstance(why, Unavailable)
    }
    rule: str = settings.rule
    if reason := unavailable.get(rule):
        raise InputError(f"plan.rule: {rule} is unavailable. {reason} Choose another rule.")
    if affordable and curve.today.gain.mean() > plans[rule].value.gain.mean():
        rule = "current"
    return Comparison(allowance, stage, curve, plans, unavailable, rule)


def _cautious(
    problem: Problem, curve: Curve, stage: Stage, joint: Choice, affordable: bool
) -> Choice:
    """The plan whose change from today is best in its worst draws."""
    planner, settings, appraiser = problem.planner, problem.scenario.plan, problem.appraiser

    def trial(choice: Choice) -> Trial[Choice]:
        change = appraiser.totals(choice.contacts).gain - curve.today.gain
        return Trial(choice, change, choice.shortfall)

    def best_under(weights: Floats) -> Trial[Choice]:
        gains = problem.response.valuation.gains(problem.terms, weights / weights.sum())
        return trial(replace(planner, gains=gains).joint(stage.annual))

    known = [trial(joint), *([trial(Choice(curve.today.contacts))] if affordable else [])]
    choice, short = maximise_tail(best_under, known, settings.tail, settings.caution)
    size = abs(float((known[0].draws + curve.today.gain).mean()))
    return Choice(choice.contacts, short / (size or 1), short, note=choice.note)
