"""A stratified control group, of the size that the expected lift needs."""

import math
from typing import Any

import numpy as np
import pandas as pd
from pydantic import Field
from scipy.special import ndtri

from outlay.errors import InputError
from outlay.estimators.arrays import DAYS_A_MONTH, Floats, Integers
from outlay.estimators.execution import one_blas_thread
from outlay.forecasting import predict
from outlay.planning.assembly import summarise_fit
from outlay.planning.budget import Allocation
from outlay.planning.calendar import first_day
from outlay.planning.comparison import compare_rules
from outlay.planning.groundwork import Groundwork, Problem
from outlay.planning.money import month_weights
from outlay.reading.periods import DAY
from outlay.results import DesignResult
from outlay.scenarios.base import Section
from outlay.scenarios.schema import Scenario
from outlay.summary import refuse_if_failed

TREATED, CONTROL = "treated", "control"
# Revenue is lumpy, and with fewer than these its intervals are too short.
FEWEST_CONTROLS = 100
MOST_STRATA, CONTROLS_A_STRATUM = 10, 25
LONGER_MONTHS = (12, 24)


class Trial(Section):
    channels: list[str] = Field(default_factory=list)
    months: int = Field(default=6, ge=1, le=36)
    power: float = Field(default=0.8, ge=0.5, le=0.99)
    lift: float | None = Field(default=None, gt=0, le=10)


def controls_needed(customers: int, noise: float, lift: float, power: float) -> int | None:
    """For a 90% interval above zero. `noise` is a customer's sd over the mean. None if too few."""
    needed = _customers_for_even_arms(noise, lift, power)
    if customers < max(needed, 2 * FEWEST_CONTROLS):
        return None
    share = (1 - math.sqrt(1 - needed / customers)) / 2
    return max(math.ceil(share * customers), FEWEST_CONTROLS)


def _customers_for_even_arms(noise: float, lift: float, power: float) -> float:
    return float(4 * ((ndtri(0.95) + ndtri(power)) * noise / math.log1p(lift)) ** 2)


def draw_arms(baseline: Floats, controls: int, random: np.random.Generator) -> pd.DataFrame:
    """One control from each run of customers who are alike in expected revenue."""
    count, order = len(baseline), np.argsort(baseline, kind="stable")
    edges = np.arange(controls + 1) * count // controls
    arm = np.full(count, TREATED, dtype=object)
    arm[order[random.integers(edges[:-1], edges[1:])]] = CONTROL
    strata = min(max(controls // CONTROLS_A_STRATUM, 1), MOST_STRATA)
    stratum = 1 + np.argsort(order) * strata // count
    return pd.DataFrame({"arm": pd.array(arm, str), "stratum": stratum, "baseline": baseline})


@one_blas_thread
def design_trial(groundwork: Groundwork, scenario: Scenario, trial: Trial) -> DesignResult:
    problem, estimates = groundwork.problem(scenario), groundwork.estimates
    refuse_if_failed(summary := summarise_fit(groundwork, problem))
    comparison, names, rates = (
        compare_rules(groundwork, problem),
        list(scenario.channels),
        problem.planner.rates,
    )
    plan = comparison.plans[comparison.rule].choice.contacts
    tested = trial.channels or [names[rates.by_channel(plan.ordinary + 1e-9 * plan.total).argmax()]]
    withheld = Allocation(plan.ordinary * ~np.isin(names, tested), plan.deals)
    bound = problem.planner.constraints.breaches(withheld.total).values()
    eligible = np.flatnonzero(
        np.all([(withheld.total != plan.total).any(axis=1), *(~own for own in bound)], axis=0)
    )
    if not len(eligible):
        raise InputError(
            f"channel: the plan has no contact in {', '.join(tested)} that could be withheld. To "
            "test it anyway, give it a floor under [constraints.total]."
        )
    # A year's volume for each of them, and what it was with contacts as they were.
    treated, control = (_first_year(problem, eligible, own) for own in (plan, withheld))
    weights = month_weights(scenario.economics)[:12]
    usual = problem.response.ahead.outlook.profile[eligible, :12] @ weights + 1e-100
    saved = rates.spend(plan.total - withheld.total)[eligible] * weights.sum() / 12
    lift, basis = float(treated.sum() / control.sum() - 1), "the expected lift"
    if trial.lift is not None:
        lift, basis = trial.lift, "the lift that was asked for"
    elif lift < 1e-4:
        lift = float(saved.sum() / (rates.margin[eligible] @ control))
        basis = "the lift at which these contacts would pay for themselves"
        if not lift > 0:
            raise InputError("lift: no lift is expected, and the contacts are free. Give --lift.")

    def spread(months: int) -> tuple[Floats, float]:
        found = predict(estimates.preset, months * DAYS_A_MONTH).customers.iloc[eligible]
        baseline = found["size"].to_numpy() * treated / usual
        variance = found["variance"].to_numpy() * (treated / usual) ** 2
        return baseline, float(np.sqrt(variance.mean()) / baseline.mean())

    (baseline, noise), start = (
        spread(trial.months),
        first_day(scenario, estimates.logs.purchases.ends),
    )
    controls = controls_needed(len(eligible), noise, lift, trial.power)
    needed = _customers_for_even_arms(noise, lift, trial.power)
    design: dict[str, Any] = {
        **trial.model_dump(),
        "channels": tested,
        "start": f"{start:%Y-%m-%d}",
        "until": f"{start + pd.DateOffset(months=trial.months) - DAY:%Y-%m-%d}",
        "lift": lift,
        "lift_basis": basis,
        "customers": len(eligible),
        "controls": controls,
        "smallest_lift": math.expm1(min(math.log1p(lift) * math.sqrt(needed / len(eligible)), 9)),
    }
    if controls is None:
        enough = (
            months
            for months in LONGER_MONTHS
            if months > trial.months
            and controls_needed(len(eligible), spread(months)[1], lift, trial.power)
        )
        design["customers_needed"] = max(math.ceil(needed), 2 * FEWEST_CONTROLS)
        design["months_needed"] = next(enough, None)
        return DesignResult(pd.DataFrame(), summary | {"design": design})
    table = draw_arms(baseline, controls, groundwork.execution.stream("control group"))
    is_control = (table["arm"] == CONTROL).to_numpy()
    contacts = np.where(is_control[:, None], withheld.total[eligible], plan.total[eligible])
    table.insert(0, "customer_id", estimates.logs.purchases.buyers[eligible])
    table[[f"contacts_{name}" for name in names]] = contacts
    known = problem.planner.planned[np.isin(names, tested)].all()
    forgone = (rates.margin[eligible] * (treated - control) - saved)[is_control].sum()
    design["gain_forgone"] = float(forgone * trial.months / len(weights)) if known else None
    return DesignResult(table, summary | {"design": design})


def _first_year(problem: Problem, customers: Integers, contacts: Allocation) -> Floats:
    policies = contacts.ordinary[:, problem.planner.planned]
    means = problem.response.valuation.by_chunk(
        lambda chunk: chunk.under(policies).first_year.mean(axis=1, dtype=float)
    )
    return np.concatenate(list(means))[customers]
