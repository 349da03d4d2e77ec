"""An approved plan against the contacts made, and the revenue seen, since."""

from typing import Any

import numpy as np
import pandas as pd

from outlay.errors import InputError
from outlay.estimators.arrays import DAYS_A_YEAR, Floats
from outlay.experiments.since import Earlier, Since, read_since
from outlay.fitting import margin_measure
from outlay.planning.money import Rates, rates_of
from outlay.planning.summary import records
from outlay.reading.attributes import Attributes
from outlay.reading.barring import Barred
from outlay.reading.checks import input_checks
from outlay.reading.periods import DAY
from outlay.results import ReviewResult
from outlay.scenarios.schema import Scenario
from outlay.summary import summarise_inputs
from outlay.verdicts import Check

COST_TOLERANCE, LEAST_ON_PLAN = 0.1, 0.7


def review_plan(run: Earlier, scenario: Scenario) -> ReviewResult:
    if "reconciliation" not in run.summary:
        raise InputError("run: this is not the result of outlay run. Give the folder that is.")
    measure, since = margin_measure(scenario), read_since(run, scenario)
    logs, then = since.logs, pd.Timestamp(run.summary["as_of"])
    forecast = pd.DataFrame(run.summary["reconciliation"]["by_month"])
    # The days from `as_of` to the end of each month of the forecast.
    ends = [
        (then + DAY + pd.DateOffset(months=month) - DAY - then).days
        for month in range(len(forecast) + 1)
    ]
    end = min(logs.purchases.ends, then + ends[-1] * DAY)
    expected = {
        str(key): float(np.interp((end - then).days, ends, [0, *running]))
        for key, running in forecast.items()
    }
    table = logs.customers.table if logs.customers else None
    rates = rates_of(scenario, Attributes(since.customers, table, None, scenario.data.decimal))
    bought, others = since.bought(measure, then + DAY, end)
    customers = run.table.filter(["customer_id", "owner"]).assign(revenue=bought)
    review: dict[str, Any] = {
        "start": run.summary["start"],
        "from": f"{then + DAY:%Y-%m-%d}",
        "until": f"{end:%Y-%m-%d}",
        "measure": run.summary["reconciliation"]["measure"],
        "expected": {key: expected[key] for key in ("mean", "low", "high")},
        "expected_under_current": expected["current"],
        "observed": float(bought.sum()),
        "from_other_customers": others,
        "expected_margin": expected["margin"],
        "observed_margin": float(rates.margin @ bought),
    }
    barred = logs.barred(scenario)
    checks = [_revenue_check(review), *input_checks(logs)]
    if run.edited:
        sentence = (
            "The plan was edited after the run. Expected revenue is still the unedited plan's."
        )
        checks.append(Check("edited", "review", sentence))
    start = pd.Timestamp(run.summary["start"])
    last = min(end, logs.contacts.ends) if logs.contacts else end
    if last < start or (made := since.contacted(start, last)) is None:
        sentence = f"No contact log runs on from {start:%Y-%m-%d}, so what was done is unknown."
        checks.append(Check("contacts", "review", sentence))
    else:
        yearly = run.table[[f"contacts_{name}" for name in since.channels]].to_numpy()
        due = yearly * _years(start, last)
        review["contacts"], columns = _done(since, barred, rates, due, made)
        review["contacts"]["until"] = f"{last:%Y-%m-%d}"
        customers, checks = customers.join(columns), checks + _contact_checks(review["contacts"])
        if "owner" in customers:
            sums = customers.groupby("owner", as_index=False)[["cost_due", "cost", "revenue"]].sum()
            review["owners"] = records(sums)
    summary = summarise_inputs(scenario, end, logs.inputs)
    summary |= {"checks": [check.entry() for check in checks], "review": review}
    summary["barred"] = barred.summary(since.customers, len(since.channels))
    return ReviewResult(customers, summary)


def _years(first: pd.Timestamp, last: pd.Timestamp) -> float:
    """Whole calendar years count as exactly one."""
    whole = 0
    while first + pd.DateOffset(years=whole + 1) <= last + DAY:
        whole += 1
    return whole + (last + DAY - (first + pd.DateOffset(years=whole))).days / DAYS_A_YEAR


def _done(
    since: Since, barred: Barred, rates: Rates, due: Floats, made: Floats
) -> tuple[dict[str, Any], pd.DataFrame]:
    columns = {"cost_due": rates.spend(due), "cost": rates.spend(made)}
    channels = {}
    for place, name in enumerate(since.channels):
        columns |= {f"due_{name}": due[:, place], f"made_{name}": made[:, place]}
        channels[name] = {
            "due": float(due[:, place].sum()),
            "made": float(made[:, place].sum()),
            "cost_due": float(rates.by_channel(due)[place]),
            "cost": float(rates.by_channel(made)[place]),
        }
    cost = float(columns["cost"].sum())
    done = {
        "channels": channels,
        "cost_due": float(columns["cost_due"].sum()),
        "cost": cost,
        # A contact that falls due in the period's last, part month may be made early.
        "on_plan": float(rates.spend(np.minimum(made, np.ceil(due))).sum() / cost) if cost else 1.0,
        "to_unselected": float(made[~due.any(axis=1)].sum()),
        "to_barred": float(made[barred.flags(since.customers, len(since.channels))].sum()),
    }
    return done, pd.DataFrame(columns)


def _revenue_check(review: dict[str, Any]) -> Check:
    expected, observed = review["expected"], review["observed"]
    place = (
        "below" if observed < expected["low"] else "above" if observed > expected["high"] else ""
    )
    sentence = f"The {review['measure']} seen is {place or 'within'} the plan's 90% interval."
    return Check("revenue", "review" if place else "pass", sentence)


def _contact_checks(done: dict[str, Any]) -> list[Check]:
    kept = abs(done["cost"] - done["cost_due"]) <= COST_TOLERANCE * done["cost_due"]
    sentence = (
        f"Contacts cost {done['cost']:,.0f} against the plan's {done['cost_due']:,.0f}, and "
        f"{done['on_plan']:.0%} of that went where the plan said."
    )
    followed = kept and done["on_plan"] >= LEAST_ON_PLAN
    if not followed:
        sentence += " The plan was not followed closely, so revenue says little about it."
    checks = [Check("followed", "pass" if followed else "review", sentence)]
    if done["to_barred"]:
        sentence = f"{done['to_barred']:,.0f} contacts went to customers who may not be contacted."
        checks.append(Check("do_not_contact", "review", sentence))
    return checks
