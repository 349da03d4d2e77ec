"""Identical rows within a file, which may be two events or one event exported twice."""

import numpy as np
import pandas as pd

from outlay.reading.ledger import Ledger
from outlay.reading.table import Column, Mask
from outlay.scenarios.data import Data

REPEATED, OVERLAP = "repeated row", "exported twice"
FEWEST_IN_AN_OVERLAP = 10
MOST_IDENTICAL_SHARE = 0.1


def twins(ledger: Ledger) -> pd.DataFrame:
    """The rows that have an identical one in their file: which `copy` each is, of how many."""
    # A hash of what is already parsed leaves few rows whose every cell must be compared.
    hashes = pd.util.hash_pandas_object(ledger.rows, index=False)
    ordered = np.sort(hashes)
    table = ledger.remaining().only(hashes.isin(ordered[1:][ordered[1:] == ordered[:-1]]))
    # An unnamed column is a row number, which a second export may well count differently.
    columns = [values for header, values in table.frame.items() if header]
    groups = table.part_numbers().groupby(
        [table.part_numbers(), *columns], dropna=False, sort=False
    )
    found = pd.DataFrame({"copy": groups.cumcount(), "copies": groups.transform("size")})
    return found[found["copies"] > 1]


def drop_repeats(ledger: Ledger, data: Data) -> Mask:
    """Set aside those that are surely repeats. Gives the other rows that repeat an earlier one."""
    choice = data.duplicates.get(ledger.table.role)
    if choice == "keep":
        return pd.Series(False, index=ledger.rows.index)
    found = twins(ledger)
    if choice == "drop":
        ledger.drop(REPEATED, _on_rows(ledger, found["copy"] > 0))
    elif "date" in ledger.rows and len(found):
        times = _times_exported(ledger.rows["date"], found)
        kept = np.ceil(found["copies"] / times)
        ledger.drop(OVERLAP, _on_rows(ledger, found["copy"] >= kept))
    return _on_rows(ledger, found["copy"] > 0)


def _on_rows(ledger: Ledger, chosen: Mask) -> Mask:
    return pd.Series(ledger.rows.index.isin(chosen.index[chosen]), ledger.rows.index)


def _times_exported(dates: Column, found: pd.DataFrame) -> Column:
    """Pasted exports overlap in a run of days on which every row is repeated, unlike on others."""
    own = dates.loc[found.index]
    sizes = dates.value_counts().sort_index()
    days = found["copies"].groupby(own).agg(["size", "min"]).reindex(sizes.index, fill_value=0)
    doubled = days["size"] == sizes
    run = (~doubled).cumsum()
    distinct = (sizes / days["min"]).where(doubled, 0).groupby(run).transform("sum")
    overlap = doubled & (distinct >= FEWEST_IN_AN_OVERLAP)
    # An export may begin or end within a day.
    edge = overlap.shift(1, fill_value=False) | overlap.shift(-1, fill_value=False)
    elsewhere = ~(overlap | edge)
    if not days["size"][elsewhere].sum() < 0.2 * sizes[elsewhere].sum():
        return pd.Series(1, index=found.index)
    return own.map(days["min"].where(overlap, 1 + edge))


def settle_repeats(ledger: Ledger, repeats: Mask, most_share: float = MOST_IDENTICAL_SHARE) -> None:
    """A few count as written. More would leave the totals in doubt."""
    repeats = _on_rows(ledger, repeats)
    if repeats.sum() >= max(FEWEST_IN_AN_OVERLAP, most_share * len(repeats)):
        problem = (
            f"is in a row identical to an earlier one. Set data.duplicates.{ledger.table.role} to "
            '"drop" if such rows were exported twice, or to "keep" if each of them counts.'
        )
        ledger.table.refuse("customer_id", repeats, problem)
    if repeats.any():
        ledger.notes["identical_rows_counted"] = Ledger.tally(ledger.rows[repeats])
