"""An experiment's outcome, as a lift that a scenario takes as evidence."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic import Field

from outlay.errors import InputError
from outlay.estimators.arrays import DAYS_A_YEAR
from outlay.experiments.arms import compare_arms
from outlay.experiments.design import CONTROL, FEWEST_CONTROLS
from outlay.experiments.since import Earlier, read_since
from outlay.planning.summary import records
from outlay.reading import cells
from outlay.reading.periods import DAY
from outlay.reading.tables import read_table
from outlay.results import ReadingResult
from outlay.scenarios.base import MOST_CONTACTS, Section
from outlay.scenarios.schema import Scenario
from outlay.summary import FORMAT, summarise_inputs
from outlay.verdicts import Check

MOST_ARMS = 20
MOST_CONTAMINATION = 0.1


class Layout(Section):
    """Of a table of outcomes, and what was tested."""

    arm: str = "arm"
    control: str = CONTROL
    outcome: str = "revenue"
    channel: str | None = None
    contacts: float | None = Field(default=None, gt=0, le=MOST_CONTACTS)


def read_outcomes(source: Path | pd.DataFrame, layout: Layout, scenario: Scenario) -> ReadingResult:
    """From a row for each customer, zeros included."""
    columns = dict.fromkeys(["customer_id", "stratum", "baseline"])
    try:
        table = read_table(
            "outcomes",
            source,
            scenario.data,
            columns | {"arm": layout.arm, "outcome": layout.outcome},
        )
    except InputError as error:
        raise InputError(str(error).replace("data.columns.outcomes.", "--")) from None
    if (
        table.has("customer_id")
        and (repeated := cells.text(table, "customer_id").duplicated()).any()
    ):
        table.refuse("customer_id", repeated, "has an earlier row. Give one row a customer.")
    arm, decimal = cells.text(table, "arm"), scenario.data.decimal
    if (arm == "").any():
        table.refuse("arm", arm == "", "is no arm. Name every customer's.")
    rows = pd.DataFrame(
        {
            "arm": arm.groupby(arm.str.casefold()).transform("first"),
            "outcome": cells.numbers(table, "outcome", decimal),
            "stratum": cells.text(table, "stratum") if table.has("stratum") else "",
            "baseline": cells.numbers(table, "baseline", decimal) if table.has("baseline") else 0.0,
        }
    )
    sizes = rows["arm"].value_counts().sort_index()
    control = next(
        (name for name in sizes.index if name.casefold() == layout.control.casefold()), None
    )
    if control is None or not 2 <= len(sizes) <= MOST_ARMS or sizes.min() < 3:
        found = ", ".join(f'"{name}" ({size:,})' for name, size in sizes[:MOST_ARMS].items())
        raise InputError(
            f'{table.name}: it takes a control arm, named "{layout.control}" or by --control, and '
            f"1 to {MOST_ARMS - 1} others, with 3 or more customers each. It has: {found}."
        )
    summary = {"format": FORMAT, "hashes": {"outcomes": table.sha256}, "inputs": {}}
    return _result(summary, rows, control, layout.channel, layout.contacts, [])


def read_trial(design: Earlier, scenario: Scenario) -> ReadingResult:
    """From the customers' purchases over the months that the design set."""
    since, trial, table = read_since(design, scenario), design.summary["design"], design.table
    start, planned_end = pd.Timestamp(trial["start"]), pd.Timestamp(trial["until"])
    end, sentences = min(planned_end, since.logs.purchases.ends), {}
    if end < start:
        raise InputError(
            f"data.transactions: the log ends before the test starts, on {trial['start']}."
        )
    if end < planned_end:
        sentences["unfinished"] = (
            f"The test runs through {trial['until']}, but the log ends on {end:%Y-%m-%d}. "
            "Stopping early on a good reading overstates the lift."
        )
    if design.edited:
        sentences["edited"] = (
            "The assignment was changed after it was drawn, and may not be random."
        )
    measure = "amount" if scenario.economics.unit_margin is None else "quantity"
    rows = table.assign(outcome=since.bought(measure, start, end)[0])
    tested, treated = trial["channels"], (table["arm"] != CONTROL).to_numpy()
    contacts = table[[f"contacts_{name}" for name in tested]].to_numpy().sum(axis=1)
    if (made := since.contacted(start, end, ("ordinary",))) is None:
        sentences["contacts_unknown"] = "No contact log covers the test, so it is taken as planned."
    else:
        years = (end - start + DAY).days / DAYS_A_YEAR
        contacts = made[:, np.isin(since.channels, tested)].sum(axis=1) / years
    level, leaked = (
        float(np.average(contacts[arm], weights=table["baseline"][arm] + 1e-9))
        for arm in (treated, ~treated)
    )
    if contaminated := made is not None and leaked >= MOST_CONTAMINATION * level:
        sentences["contaminated"] = (
            f"The control group got {leaked:.1f} contacts a year against the others' {level:.1f}, "
            "so this is not the lift over no contact, and is not offered as evidence."
        )
    checks = [Check(name, "review", sentence) for name, sentence in sentences.items()]
    summary = summarise_inputs(scenario, end, since.logs.inputs) | {"design": trial}
    channel = tested[0] if len(tested) == 1 and not contaminated else None
    return _result(summary, rows, CONTROL, channel, level, checks)


def _result(
    summary: dict[str, Any],
    rows: pd.DataFrame,
    control: str,
    channel: str | None,
    contacts: float | None,
    checks: list[Check],
) -> ReadingResult:
    arms = compare_arms(rows, control)
    if (
        fewest := int((rows["outcome"] != 0).groupby(rows["arm"]).sum().min())
    ) < FEWEST_CONTROLS / 3:
        sentence = f"Only {fewest} customers bought in one arm, so the intervals are rough."
        checks.append(Check("few_buyers", "review", sentence))
    entries = records(arms)
    for arm in entries:
        if channel and contacts and arm["lift"] is not None:
            lift = [round(arm[f"lift_{end}"], 4) for end in ("low", "high")]
            experiment = {"lift": lift, "contacts": max(round(contacts, 2), 0.01)}
            arm["evidence"] = {"channels": {channel: {"experiment": experiment}}}
    found = {"checks": [check.entry() for check in checks], "control": control, "arms": entries}
    return ReadingResult(arms, summary | found)
