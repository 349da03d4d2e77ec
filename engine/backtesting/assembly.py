"""A backtest's result, from a fit that has not seen the holdout."""

from typing import Any

import pandas as pd

from outlay.backtesting.accuracy import accuracy_checks, score_forecast
from outlay.backtesting.holdout import Holdout
from outlay.backtesting.paper_tables import model_evaluation, response_distributions
from outlay.checks import fit_checks
from outlay.estimators.arrays import DAYS_A_MONTH
from outlay.estimators.execution import one_blas_thread
from outlay.fits import Fit
from outlay.planning.assembly import plan_by_rules, summarise_fit
from outlay.presets.paper import PaperPreset
from outlay.reading.checks import input_checks
from outlay.results import BacktestResult

SELECTION_NOT_EFFECT = (
    "This measures selection: whether a rule picked the customers who turned out profitable, under "
    "the contacts that they really got. It does not measure the effect of a rule's contacts, which "
    "were never made. A rule that picks more customers collects more of the profit, and one that "
    "seeks those whom contacts change, as joint does, can rank low here and still earn the most."
)


@one_blas_thread
def assemble(
    fitted: Fit, holdout: Holdout, with_rules: bool, compare_models: bool
) -> BacktestResult:
    fit, scenario = fitted.estimates, fitted.scenario
    customers, accuracy, totals = score_forecast(fit, holdout)
    checks = accuracy_checks(accuracy)
    plans: dict[str, pd.DataFrame] = {}
    if with_rules:
        groundwork = fitted.groundwork
        problem = groundwork.problem(scenario)
        _, plans, summary = plan_by_rules(groundwork, problem, summarise_fit(groundwork, problem))
        money = holdout.money(fit.measure, problem.planner.rates).reset_index(drop=True)
        customers, checks = customers.join(money), checks + holdout.cost_checks()
        for name, plan in plans.items():
            summary["rules"][name] |= money[plan["selected"]].sum().to_dict()
    else:
        in_sample = fit_checks(fit.preset, totals, holdout.days)
        summary = fit.summarise(scenario, in_sample + input_checks(fit.logs))
    summary["checks"] += [check.entry() for check in checks]
    span: dict[str, Any] = {
        "cutoff": summary["as_of"],
        "until": f"{holdout.last_day:%Y-%m-%d}",
        "months": holdout.days / DAYS_A_MONTH,
        "measures": SELECTION_NOT_EFFECT,
    }
    summary |= {"backtest": span, "accuracy": accuracy}
    coefficients = pd.DataFrame()
    if isinstance(fit.preset, PaperPreset):
        coefficients = fit.preset.coefficients().set_axis(fit.logs.purchases.buyers)
        if compare_models:
            summary["model_evaluation"] = model_evaluation(fit.preset, scenario.model)
        summary["response_distributions"] = response_distributions(coefficients)
    return BacktestResult(
        customers, plans, coefficients.reset_index(drop=coefficients.empty), summary
    )
