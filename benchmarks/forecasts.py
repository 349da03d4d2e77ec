"""Holdout error on the reference logs, beside the best Pareto/NBD-type peer in peers.csv.

uv run python benchmarks/forecasts.py DATA_FOLDER
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

import outlay

# Fit through, and score through.
LOGS = {
    "cdnow": ("1997-09-30", "1998-06-30"),
    "grocery": ("2006-12-31", "2007-12-31"),
    "retail": ("2011-07-31", "2011-12-09"),
    "journey": ("2017-08-31", "2017-12-31"),
    "detailing": ("2001-05-31", "2001-11-30"),
}
PARETO_TYPE = "btydplus|clvtools|lifetimes|pymc"


def score(folder, as_of, until, with_contacts):
    orders = pd.read_parquet(folder / "transactions.parquet").query("amount >= 0")
    scenario = {"data": {"transactions": orders, "as_of": as_of}}
    if with_contacts:
        contacts = pd.read_parquet(folder / "contacts.parquet")
        scenario["data"] |= {"contacts": contacts, "customers": folder / "customers.parquet"}
        scenario["channels"] = {name: {"unit_cost": 1} for name in sorted(set(contacts["channel"]))}
    forecast = outlay.forecast(scenario, until).forecast.set_index("customer_id")
    later = orders[(orders["date"] > as_of) & (orders["date"] <= until)].groupby("customer_id")
    for name, seen in {
        "purchases": later["date"].nunique(),
        "revenue": later["amount"].sum(),
    }.items():
        seen = seen.reindex(forecast.index, fill_value=0)
        yield (
            name,
            np.sqrt(((forecast[name] - seen) ** 2).mean()),
            forecast[name].sum() / seen.sum() - 1,
        )


def main():
    data = Path(sys.argv[1])
    peers = pd.read_csv(data / "peers.csv")
    best = peers[peers["peer"].str.match(PARETO_TYPE)].groupby("dataset").min(numeric_only=True)
    for log, dates in LOGS.items():
        for with_contacts in sorted({False, (data / log / "contacts.parquet").exists()}):
            for name, rmse, bias in score(data / log, *dates, with_contacts):
                peer = best.loc[log, f"{name}_rmse"]
                print(
                    f"{log + ' with contacts' * with_contacts:24}{name:10} RMSE {rmse:9.3f}  "
                    f"peer {peer:9.3f}  {rmse / peer - 1:+7.1%}  total {bias:+.1%}",
                    flush=True,
                )


if __name__ == "__main__":
    main()
