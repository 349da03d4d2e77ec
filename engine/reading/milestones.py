"""The days on which a customer upgraded, bought in a new category or returned something."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from outlay.reading import cells
from outlay.reading.ledger import Ledger
from outlay.reading.periods import DAY_NUMBERS, day_numbers
from outlay.reading.tables import Table
from outlay.scenarios.data import Data


@dataclass(frozen=True)
class Milestones:
    """Both by the name of the covariate that counts them."""

    days: dict[str, pd.DataFrame]  # customer (a place among the buyers) and date
    lacking: dict[str, str]


def find_milestones(ledger: Ledger, data: Data) -> Milestones:
    table, rows = ledger.remaining("category", "tier"), ledger.rows[["date", "customer"]]
    bought = ledger.rows["amount"] >= 0
    days, lacking = {"returns": rows[~bought].drop_duplicates()}, {}
    if table.has("category"):
        category = cells.label_codes(table, "category")
        days["cross_buying"] = _first_days(rows, category.where(bought, -1))
    else:
        lacking["cross_buying"] = "the transactions have no category column"
    if not table.has("tier"):
        lacking["upgrading"] = "the transactions have no tier column"
    elif (tier := _tiers(table, data)) is None:
        lacking["upgrading"] = "tier is text; list its levels, lowest first, in data.tiers"
    else:
        tiered = rows.assign(tier=tier)[bought].dropna()
        highest = tiered.groupby(["customer", "date"], as_index=False).max()
        so_far = highest.groupby("customer")["tier"].cummax()
        days["upgrading"] = highest[so_far.groupby(highest["customer"]).diff() > 0]
    return Milestones(days, lacking)


def _first_days(rows: pd.DataFrame, category: cells.Column) -> pd.DataFrame:
    """Of each customer in each category. One sorted key is far quicker than grouping."""
    kinds, day = category.max() + 1, day_numbers(rows["date"])
    keys = (rows["customer"].to_numpy() * kinds + category.to_numpy()) * DAY_NUMBERS + day
    keys = np.sort(keys[category >= 0])
    pair, first = np.divmod(keys[np.diff(keys // DAY_NUMBERS, prepend=-1) > 0], DAY_NUMBERS)
    return pd.DataFrame({"customer": pair // kinds, "date": first.astype("datetime64[D]")})


def _tiers(table: Table, data: Data) -> "cells.Column | None":
    """As numbers, missing where the cell is empty; None if their order is not known."""
    written = cells.folded(table, "tier")
    if data.tiers:
        rank = written.map({name: place for place, name in enumerate(cells.fold(data.tiers))})
    else:
        rank = pd.to_numeric(written.str.replace(",", "."), errors="coerce")
    unknown = rank.isna() & (written != "")
    if unknown.any() and data.tiers:
        table.refuse("tier", unknown, "is not in data.tiers. Add it there, in its place.")
    return None if unknown.any() else rank
