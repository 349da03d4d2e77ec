"""A planner's lists: whom to be sure to contact, and contacts set by hand."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from outlay.errors import InputError
from outlay.reading import cells
from outlay.reading.list_channels import EVERY_CHANNEL, channels_of
from outlay.reading.logs import Logs
from outlay.reading.tables import Table, read_table
from outlay.scenarios.base import MOST_CONTACTS
from outlay.scenarios.data import Origin
from outlay.scenarios.schema import Scenario

ListSource = list[str] | Origin


@dataclass(frozen=True)
class Listed:
    table: Table
    # By the table's row: customer (a place in the buyers, or -1), channel, contacts (or NaN).
    rows: pd.DataFrame

    @property
    def known(self) -> pd.DataFrame:
        return self.rows[self.rows["customer"] >= 0]

    def refuse_strangers(self) -> None:
        """Those who are to get no contact need not be known."""
        if (unknown := (self.rows["customer"] < 0) & (self.rows["contacts"] != 0)).any():
            problem = "has no purchase in the log, and so cannot be planned. Correct or remove it."
            self.table.refuse("customer_id", unknown.groupby(level=0).any(), problem)


def read_list(role: str, source: ListSource, scenario: Scenario, logs: Logs) -> Listed:
    """Ids, with optional `channel` and `contacts`; or with `contacts_CHANNEL`, as in a plan."""
    if isinstance(source, list):
        source = pd.DataFrame({"customer_id": pd.array(source, str)})
    wide = [f"contacts_{name}" for name in scenario.channels]
    columns = dict.fromkeys(["customer_id", "channel", "contacts", *wide])
    table = read_table(role, source, scenario.data, columns)
    ids, log = logs.ids.resolve(cells.text(table, "customer_id"), role), logs.purchases
    rows = pd.DataFrame({"customer": log.buyers.get_indexer(pd.Index(ids))}, index=ids.index)
    if len(rows) and (rows["customer"] < 0).all():
        problem = f'is not in the purchase log, whose ids look like "{log.buyers[0]}", and nor is'
        table.refuse("customer_id", ids == ids.iloc[0], f"{problem} any other. Use the same ids.")
    decimal = scenario.data.decimal
    if any(map(table.has, wide)):
        parts = [
            rows.assign(channel=place, contacts=_counts(table, column, decimal))
            for place, column in enumerate(wide)
        ]
        return Listed(table, pd.concat(parts).dropna())
    channel = channels_of(table, scenario) if table.has("channel") else EVERY_CHANNEL
    return Listed(table, rows.assign(channel=channel, contacts=_counts(table, "contacts", decimal)))


def read_contacts_by_hand(role: str, source: ListSource, scenario: Scenario, logs: Logs) -> Listed:
    """A list in which every row gives one customer's contacts in one channel."""
    listed = read_list(role, source, scenario, logs)
    rows = listed.rows
    if len(scenario.channels) == 1:
        rows["channel"] = 0
    if (vague := (rows["channel"] == EVERY_CHANNEL) | rows["contacts"].isna()).any():
        example = f"contacts_{next(iter(scenario.channels))}"
        raise InputError(
            f"{listed.table.name}, row {vague.idxmax()}: give a channel and its contacts, in "
            f"columns of those names or in columns such as {example}."
        )
    listed.refuse_strangers()
    distinct = listed.known.drop_duplicates()
    if (repeated := distinct.duplicated(["customer", "channel"])).any():
        problem = "has an earlier row that differs. Keep one of them."
        listed.table.refuse("customer_id", repeated.groupby(level=0).any(), problem)
    return Listed(listed.table, distinct)


def _counts(table: Table, column: str, decimal: str | None) -> cells.Column:
    if not table.has(column):
        return pd.Series(np.nan, index=table.frame.index)
    given = table.only(cells.text(table, column) != "")
    counts = cells.numbers(given, column, decimal)
    if (bad := ~counts.between(0, MOST_CONTACTS) | (counts % 1 != 0)).any():
        given.refuse(column, bad, f"is not a whole number of contacts from 0 to {MOST_CONTACTS}.")
    return counts.reindex(table.frame.index)
