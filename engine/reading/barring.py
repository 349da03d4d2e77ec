"""Who may not be contacted: by the lists, by the tables' own columns, or as no one person."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from outlay.errors import InputError
from outlay.estimators.arrays import Flags
from outlay.reading import cells
from outlay.reading.choices import listed
from outlay.reading.consent_words import meanings_of
from outlay.reading.filters import among_labels
from outlay.reading.headers import plain
from outlay.reading.identities import POOLED_NAME
from outlay.reading.ids import Ids
from outlay.reading.list_channels import EVERY_CHANNEL
from outlay.reading.opt_outs import ROLE, read_opt_outs
from outlay.reading.preferences import POOLED
from outlay.reading.table import Column, Mask, Table, hash_with
from outlay.scenarios.constraints import OptOutColumn, lists_of
from outlay.scenarios.schema import Scenario
from outlay.verdicts import Check

POOLED_LIMIT = "pooled_account"


@dataclass(frozen=True)
class Barred:
    rows: pd.DataFrame  # customer_id, channel (a place, or EVERY_CHANNEL) and source
    hashes: dict[str, str]
    checks: list[Check]

    def by_limit(self) -> dict[str, pd.DataFrame]:
        pooled = self.rows["source"] == POOLED
        return {ROLE: self.rows[~pooled], POOLED_LIMIT: self.rows[pooled]}

    def flags(self, customers: pd.Index, channels: int) -> Flags:
        """Customers by channels."""
        barred = np.zeros((len(customers), channels), dtype=bool)
        rows = self.rows[cells.among(self.rows["customer_id"], customers)]
        customer = customers.get_indexer(pd.Index(rows["customer_id"]))
        channel = rows["channel"].to_numpy()
        barred[customer[channel == EVERY_CHANNEL]] = True
        barred[customer, channel] = True
        return barred

    def summary(self, customers: pd.Index, channels: int) -> dict[str, Any]:
        barred = self.flags(customers, channels)
        rows = self.rows[cells.among(self.rows["customer_id"], customers)]
        return {
            "customers": int(barred.any(axis=1).sum()),
            "in_every_channel": int(barred.all(axis=1).sum()),
            "by_source": rows.groupby("source")["customer_id"].nunique().to_dict(),
            "pooled_ids": sorted(set(rows["customer_id"][rows["source"] == POOLED])),
        }


def find_barred(
    scenario: Scenario,
    ids: Ids,
    customers: Table | None,
    preferences: pd.DataFrame,
    account: dict[str, Any],
) -> Barred:
    """`account` is the purchase log's."""
    if perhaps := account.get("perhaps_pooled_ids"):
        raise InputError(
            f"data.anonymous_ids: {listed(perhaps)} has several times the rows of any other "
            "customer, as an account for walk-in sales would. List it under this key if it is "
            "one, or set the key to [] if it is one customer."
        )
    lists = [
        read_opt_outs(own, scenario, ids, customers)
        for own in lists_of(scenario.constraints.do_not_contact)
    ]
    pooled = [*account.get("doubtful_ids", ()), *account.get("pooled_ids", ())]
    if scenario.data.anonymous_ids is None:
        pooled += ids.known[cells.matches(ids.known, POOLED_NAME)].tolist()
        pooled += preferences["customer_id"][preferences["header"] == POOLED].tolist()
    found = [
        pd.DataFrame(
            {"customer_id": pd.array(pooled, str), "channel": EVERY_CHANNEL, "source": POOLED}
        ),
        *(own.rows.assign(source=ROLE) for own in lists),
        *_by_columns(scenario, preferences[preferences["header"] != POOLED]),
    ]
    checks, rows = [], sum(own.listed for own in lists)
    if unknown := sum(own.unknown for own in lists):
        sentence = (
            f"{unknown:,} of the {rows:,} rows on the do-not-contact list name nobody in the "
            "purchase log. If they are customers, their ids differ, and the plan may contact them."
        )
        checks.append(Check(ROLE, "review", sentence))
    elif not all(own.listed for own in lists):
        checks.append(Check(ROLE, "review", "A do-not-contact list is empty, and so bars nobody."))
    hashes = [own.sha256 for own in lists]
    named = {ROLE: hash_with(hashes[0], {"then": hashes[1:]})} if lists else {}
    return Barred(pd.concat(found, ignore_index=True), named, checks)


def _by_columns(scenario: Scenario, preferences: pd.DataFrame) -> list[pd.DataFrame]:
    stated, names = scenario.constraints.opt_out_columns, list(scenario.channels)
    headers = preferences["header"].unique().tolist()
    for header in stated:
        if plain(header) not in map(plain, headers):
            raise InputError(
                f'constraints.opt_out_columns: "{header}" is not among the columns that speak of '
                f"contact: {listed(headers) or 'there are none'}. To bar by any other column, give "
                "a limit under [constraints.per_customer] a where, and max = 0."
            )
    found = []
    for header in headers:
        rows = preferences[preferences["header"] == header]
        key = f'constraints.opt_out_columns."{header}"'
        own = next(
            (stated[name] for name in stated if plain(name) == plain(header)), OptOutColumn()
        )
        codes, distinct = pd.factorize(rows["label"])
        labels = cells.fold(distinct)
        bars = (
            _bars(key, header, labels) if own.labels is None else among_labels(labels, own.labels)
        )
        if own.labels and not bars.any() and (meanings_of(header, labels) != "allows").any():
            raise InputError(
                f"{key}.labels: no customer has these. They have: {listed(list(distinct))}."
            )
        for name in set(own.channels or ()) - set(names):
            raise InputError(f'{key}.channels: "{name}" is not one of: {", ".join(names)}.')
        for channel in map(names.index, own.channels) if own.channels else [EVERY_CHANNEL]:
            barred = rows.loc[bars.to_numpy()[codes], ["customer_id"]]
            found.append(barred.assign(channel=channel, source=header))
    return found


def _bars(key: str, header: str, labels: Column) -> Mask:
    meanings = meanings_of(header, labels)
    if (meanings == "").any():
        raise InputError(
            f'{key}: the column "{header}" seems to say who may be contacted, but it is unclear '
            f"what {listed(labels[meanings == ''].tolist())} means. Under this key, list the "
            'labels that bar a customer, as in labels = ["no", ""], or labels = [] for none.'
        )
    return meanings == "bars"
