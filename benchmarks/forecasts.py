"""Forecasts against the best peer of any kind, and against simulated firms' true 36 months.

uv run python benchmarks/forecasts.py DATA_FOLDER [--write] [--validate]

`--write` puts the tables in docs/benchmarks.md. `--validate` prints, in their place, errors at
three origins inside each calibration period: choose between models by those, not by the holdouts.
"""

import argparse
import os
import re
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
ORIGINS = (0.55, 0.67, 0.8)  # shares of the calibration period
SEEDS, FIRM_SEEDS = (1, 2, 3), range(101, 106)
FIRMS = {
    "Pareto/NBD": {},
    "Pareto/NBD, short-lived": {"yearly_churn": 0.7, "years": 2, "purchases_a_year": 3},
    "Regular timing": {"regularity": 4},
    "Seasonal": {"seasonality": 0.35},
    "Seasonal and regular, two years": {"seasonality": 0.35, "regularity": 4, "years": 2},
    "Growing 10% a year": {"growth": 0.1},
}
FIRM = {"customers": 3000, "years": 3, "purchases_a_year": 6, "yearly_churn": 0.25}
DOCS = Path(__file__).parents[1] / "docs" / "benchmarks.md"


def orders_of(data, log):
    """As the peers were given them."""
    return pd.read_parquet(data / log / "transactions.parquet").query("amount >= 0")


def backtest(orders, cutoff, until, seed=1):
    return outlay.backtest({"data": {"transactions": orders}, "seed": seed}, cutoff, until).summary


def table(rows):
    header, *lines = [rows[0].keys(), *(row.values() for row in rows)]
    lines = [header, ["---"] * len(header), *lines]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def figure(value):
    return f"{value:,.{max(3 - int(np.log10(value)), 0)}f}"


def holdouts(data):
    peers, rows, steadiness, ratios = pd.read_csv(data / "peers.csv"), [], [], []
    for log, dates in LOGS.items():
        runs = [backtest(orders_of(data, log), *dates, seed) for seed in SEEDS]
        for name, found in runs[0]["accuracy"].items():
            scores = peers[peers["dataset"] == log].set_index("peer")[f"{name}_rmse"].dropna()
            if scores.empty:
                continue
            errors = found["errors"]["model"]
            ratios.append(errors["rmse"] / scores.min() - 1)
            rows.append(
                {
                    "Log": f"`{log}`",
                    "Of": name,
                    "RMSE": figure(errors["rmse"]),
                    "Best peer": f"{figure(scores.min())} (`{scores.idxmin()}`)",
                    "Difference": f"{ratios[-1]:+.1%}",
                    "Error in the total": f"{errors['bias']:+.1%}",
                    "90% intervals hold": f"{found['calibration']:.1%}",
                }
            )
        totals = np.array(
            [[found["forecast"]["mean"] for found in run["accuracy"].values()] for run in runs]
        )
        r_hat = max(check.get("r_hat", 0) for run in runs for check in run["checks"])
        steadiness.append(
            {
                "Log": f"`{log}`",
                "Worst R-hat": f"{r_hat:.3f}",
                "Range of totals": f"{(np.ptp(totals, axis=0) / totals.mean(axis=0)).max():.1%}",
            }
        )
    mean = f"On average the RMSE differs from the best peer's by {np.mean(ratios):+.1%}."
    seeds = f"Over seeds {SEEDS[0]} to {SEEDS[-1]}, for every parameter and the total:"
    return {"holdouts": "\n\n".join([table(rows), mean, seeds, table(steadiness)])}


def simulated():
    rows = []
    for name, settings in FIRMS.items():
        errors, held = [], 0
        for seed in FIRM_SEEDS:
            firm = outlay.simulate("pareto", **FIRM | settings, seed=seed)
            truth = firm.truth["revenue_36_months"].sum()
            total = outlay.forecast(firm.scenario()).summary["forecast"]["revenue"]
            errors.append(total["mean"] / truth - 1)
            held += total["low"] <= truth <= total["high"]
        rows.append(
            {
                "Firm": name,
                "Mean error": f"{np.mean(errors):+.1%}",
                "Range": f"{min(errors):+.1%} to {max(errors):+.1%}",
                "Interval holds": f"{held} of {len(errors)}",
            }
        )
    return {"simulated": table(rows)}


def validation(data):
    rows = []
    for log, (until, _) in LOGS.items():
        orders = orders_of(data, log)
        first = orders["date"].min()
        for share in ORIGINS:
            cutoff = first + share * (pd.Timestamp(until) - first) + pd.offsets.MonthEnd(0)
            row = {"Log": log, "Origin": f"{cutoff:%Y-%m-%d}"}
            for name, found in backtest(orders, cutoff.date(), until)["accuracy"].items():
                errors = found["errors"]["model"]
                row[f"RMSE of {name}"] = figure(errors["rmse"])
                row[f"Total {name}"] = f"{errors['bias']:+.1%}"
            rows.append(row)
    return table(rows)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("data", type=Path)
    parser.add_argument("--write", action="store_true")
    parser.add_argument("--validate", action="store_true")
    arguments = parser.parse_args()
    os.environ["OUTLAY_CACHE_MEGABYTES"] = "0"
    if arguments.validate:
        print(validation(arguments.data))
        return
    for name, text in (holdouts(arguments.data) | simulated()).items():
        print(text, end="\n\n")
        if arguments.write:
            between = re.compile(f"(?<=<!-- {name} -->\n).*?(?=<!-- end -->)", re.DOTALL)
            DOCS.write_text(between.sub(f"{text}\n", DOCS.read_text(), count=1))


if __name__ == "__main__":
    main()
