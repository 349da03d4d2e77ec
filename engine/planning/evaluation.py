"""A plan of the user's own, valued as the rules' are."""

from pathlib import Path

import numpy as np
import pandas as pd

from outlay.estimators.execution import one_blas_thread
from outlay.planning.assembly import plan_table, summarise_fit
from outlay.planning.budget import Allocation
from outlay.planning.comparison import find_budget
from outlay.planning.groundwork import Groundwork
from outlay.planning.risk import Finances
from outlay.planning.summary import describe_plan
from outlay.reading.lists import read_contacts_by_hand
from outlay.results import Evaluation
from outlay.scenarios.schema import Scenario
from outlay.summary import refuse_if_failed
from outlay.verdicts import Check


@one_blas_thread
def evaluate_plan(
    groundwork: Groundwork, scenario: Scenario, source: Path | pd.DataFrame
) -> Evaluation:
    rows = read_contacts_by_hand("plan", source, scenario, groundwork.estimates.logs).rows
    problem = groundwork.problem(scenario)
    refuse_if_failed(summary := summarise_fit(groundwork, problem))
    planner, appraiser, current = problem.planner, problem.appraiser, problem.restrictions.current
    total = np.zeros_like(current.ordinary)
    total[rows["customer"], rows["channel"]] = rows["contacts"]
    deals = np.minimum(total, current.deals)
    plan, today = appraiser.appraise(Allocation(total - deals, deals)), appraiser.appraise(current)
    annual = find_budget(groundwork, problem)[0].annual
    broken = planner.constraints.broken_by(total, annual)
    sentences = {"constraints": f"This plan does not keep to {', '.join(broken)}." * bool(broken)}
    if beyond := int((total - deals - planner.supported)[:, planner.planned].clip(0).sum()):
        sentences["beyond_evidence"] = (
            f"{beyond:,} contacts a year are past the levels that the evidence covers. They are "
            "paid for, and credited with nothing."
        )
    held = (current.total - current.ordinary * planner.planned - total).clip(0)
    if cut := float(planner.rates.spend(held).sum()):
        sentences["unknown_loss"] = (
            f"It cuts {cut:,.0f} a year from deals and unmeasured channels. Neither the saving nor "
            "the unknown loss is counted."
        )
    summary["checks"] += [
        Check(name, "review", sentence).entry() for name, sentence in sentences.items() if sentence
    ]
    summary |= describe_plan(plan, today) | {"budget": annual, "breaks": broken}
    draws = {
        "gain": plan.gain,
        "change": plan.gain - today.gain,
        "first_year_change": plan.first_year_gain - today.first_year_gain,
        "profit": plan.outcome,
    }
    return Evaluation(
        plan_table(groundwork, scenario, plan.table),
        pd.DataFrame(draws),
        summary | Finances(scenario, appraiser, plan, today).summary(),
    )
