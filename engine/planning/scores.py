"""Each customer's ESP and RFM score, from the logs and the fit."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from outlay.estimators import scores
from outlay.estimators.arrays import DAYS_A_MONTH, DAYS_A_YEAR, Floats
from outlay.reading.contact_log import OUTBOUND
from outlay.reading.logs import Logs
from outlay.reading.periods import DAY

MOST_PERIODS = 3
FEWEST_BUYERS, MOST_CUSTOMERS = 10, 100_000


class Scores(NamedTuple):
    values: Floats
    note: str | None


@dataclass(frozen=True)
class Unavailable:
    """Why the data cannot support a rule."""

    reason: str


def _within(
    rows: pd.DataFrame,
    weights: "pd.Series[float] | None",
    first: pd.Timestamp,
    after: pd.Timestamp,
    customers: int,
) -> Floats:
    inside = (rows["date"] >= first) & (rows["date"] < after)
    return np.asarray(
        np.bincount(rows["customer"], 1.0 * inside * (1 if weights is None else weights), customers)
    )


def _recent(logs: Logs, today: pd.Timestamp, period: pd.Timedelta) -> Floats:
    """Customers by days since the last purchase, and purchases and revenue in the last period."""
    rows, count = logs.purchases.rows, len(logs.purchases.buyers)
    last = rows["date"].where(rows["date"] < today).groupby(rows["customer"]).max()
    sums = [
        _within(rows, weights, today - period, today, count) for weights in (None, rows["amount"])
    ]
    return np.column_stack([(today - last).dt.days, *sums])


def esp_scores(logs: Logs) -> Scores | Unavailable:
    """Learned from up to three past years, or from the second half of a log under two years."""
    log, contacts = logs.purchases, logs.contacts
    rows, count, today = log.rows, len(log.buyers), log.ends + DAY
    period = min(int(DAYS_A_YEAR), (today - log.begins).days // 2) * DAY
    starts = [
        today - back * period
        for back in range(1, min(MOST_PERIODS, (today - log.begins) // period - 1) + 1)
    ]
    first = rows.groupby("customer")["date"].min()
    if contacts and (contacts.begins > starts[-1] - period or contacts.ends != log.ends):
        contacts = None

    def reach(day: pd.Timestamp) -> Floats:
        """Channels by customers."""
        return contacts.between(OUTBOUND, day - period, day).T if contacts else np.empty((0, count))

    def drivers(day: pd.Timestamp) -> Floats:
        """NaN for those who had not bought by then."""
        silence, purchases, revenue = _recent(logs, day, period).T
        tenure = ((day - first).dt.days.to_numpy() / period.days).clip(0.25)
        usual = _within(rows, rows["amount"], log.begins, day, count) / tenure
        return np.column_stack(
            [revenue, usual, *np.log1p([silence, purchases, tenure, *reach(day)]), logs.traits]
        )

    # Evenly through the customers, if there are more than a regression needs.
    sample = np.arange(0, count, -(-count // MOST_CUSTOMERS))
    past = np.vstack([drivers(day)[sample] for day in starts])
    revenue = np.concatenate(
        [_within(rows, rows["amount"], day, day + period, count)[sample] for day in starts]
    )
    known = ~np.isnan(past).any(axis=1)
    if np.count_nonzero(revenue[known]) < FEWEST_BUYERS:
        return Unavailable(
            f"It needs {FEWEST_BUYERS} customers who bought in one period and the next."
        )
    values = scores.expected_spending(past[known], revenue[known], drivers(today))
    return Scores(
        values,
        f"Scores the next {period.days / DAYS_A_MONTH:.0f} months, from the last {len(starts)} "
        "such periods.",
    )


def rfm_scores(logs: Logs, predicted: Floats) -> Scores:
    """Weights from the last 12 months as they were, on the next 12 as the model expects them."""
    weights = scores.factor_weights(
        _recent(logs, logs.purchases.ends + DAY, int(DAYS_A_YEAR) * DAY)
    )
    note = "Weights: recency {:.2f}, frequency {:.2f}, money {:.2f}.".format(*weights)
    return Scores(scores.rfm(predicted, weights), note)
