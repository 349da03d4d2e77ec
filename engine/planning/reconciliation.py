"""From the ledger's revenue to the model's, by the 12 months to each anniversary of `as_of`."""

from typing import Any

import numpy as np
import pandas as pd

from outlay.fitting import Estimates
from outlay.planning.risk import Finances
from outlay.reading.periods import DAY
from outlay.uncertainty import interval


def reconcile(estimates: Estimates, finances: Finances) -> dict[str, Any]:
    log, flows = estimates.logs.purchases, finances.flows
    booked, rows, today = log.booked, log.rows, log.ends + DAY
    joined = rows.groupby("customer")["date"].transform("min")
    past, back = [], 0
    while (after := today - pd.DateOffset(years=back)) > booked.index.min():
        first, back = today - pd.DateOffset(years=back + 1), back + 1
        ledger, anonymous = booked[(booked.index >= first) & (booked.index < after)].sum()
        within = (rows["date"] >= first) & (rows["date"] < after)
        modelled = float(rows["amount"][within].sum())
        past.append(
            {
                "through": f"{after - DAY:%Y-%m-%d}",
                "ledger": ledger,
                "anonymous": anonymous,
                "other": ledger - anonymous - modelled,
                "modelled": modelled,
                "from_new_customers": float(rows["amount"][within & (joined >= first)].sum()),
            }
        )
    ahead, months = [], flows.volume.shape[1]
    for start in range(0, months, 12):
        year = slice(start, min(start + 12, months))
        ahead.append(
            {
                "through": f"{today + pd.DateOffset(months=year.stop) - DAY:%Y-%m-%d}",
                "current": float(finances.flows_today.volume[:, year].sum(axis=1).mean()),
                "plan": interval(flows.outcome[:, year].sum(axis=1)),
            }
        )
    running = np.cumsum(flows.outcome, axis=1)
    means = np.mean([finances.flows_today.volume, flows.margin], axis=1)
    return {
        "measure": "revenue" if estimates.measure == "amount" else "quantity",
        "past": past[::-1],
        "ahead": ahead,
        # Running totals, which a later review reads.
        "by_month": [
            interval(draws) | {"current": float(current), "margin": float(margin)}
            for draws, current, margin in zip(running.T, *np.cumsum(means, axis=1), strict=True)
        ],
    }
