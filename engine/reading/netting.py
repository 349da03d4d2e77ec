"""Lines merged into one purchase a customer and day, less what was returned."""

import numpy as np
import pandas as pd

from outlay.reading.periods import DAY_NUMBERS, day_numbers

ROUNDING = 1e-9


def merge_and_net(lines: pd.DataFrame) -> tuple[pd.DataFrame, float]:
    """A row for each day with a purchase, and the (negative) returns that none could absorb."""
    measures = [name for name in ("quantity", "amount") if name in lines]
    days = _merge(lines, measures)
    excess = 0.0
    for measure in measures:
        affected = days[days["customer"].isin(days.loc[days[measure] < 0, "customer"])]
        customer = affected["customer"]
        # A return cancels the latest purchases first, so what is left of everything bought so
        # far is the lowest that the running total falls to from then on.
        kept = affected[measure].groupby(customer).cumsum()[::-1].groupby(customer).cummin()[::-1]
        lowest = kept.groupby(customer).transform("first").clip(upper=0)
        left = kept - kept.groupby(customer).shift().fillna(lowest)
        days.loc[affected.index, measure] = left.where(left > ROUNDING * affected[measure].abs(), 0)
        if measure == "amount":
            excess = float(lowest.groupby(customer).first().sum())
    return days[days.pop("bought")].reset_index(drop=True), excess


def _merge(lines: pd.DataFrame, measures: list[str]) -> pd.DataFrame:
    """By customer and then by date."""
    key = lines["customer"].to_numpy() * DAY_NUMBERS + day_numbers(lines["date"])
    columns = {}
    for measure in measures:
        values = lines[measure].to_numpy()
        # Sorting on the values too makes the sums the same whatever order the rows came in.
        order = values.argsort()
        order = order[key[order].argsort(kind="stable")]
        starts = np.flatnonzero(np.diff(key[order], prepend=-1))
        values = values[order]
        total, largest = np.add.reduceat(values, starts), np.maximum.reduceat(values, starts)
        # An order cancelled on its own day leaves zero, and not a rounding error.
        columns[measure] = np.where(np.abs(total) > ROUNDING * largest, total, 0.0)
    days = lines[["customer", "date"]].iloc[order[starts]].reset_index(drop=True)
    return days.assign(**columns, bought=largest >= 0)  # the last measure is the amount
