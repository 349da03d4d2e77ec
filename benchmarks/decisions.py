"""What plans truly earn on simulated firms, against a planner who knows everything.

uv run python benchmarks/decisions.py [--seeds 1 2 3] [CASE ...]
"""

import argparse

import pandas as pd

import outlay
from outlay.simulators.oracle import Oracle

CASES = {
    "standard": {},
    "amounts_only": {"response": "amounts"},
    "high_churn": {"yearly_churn": 0.4},
    "window_memory": {"memory": "window"},
    "quick_memory": {"memory": "quick"},
    "slow_memory": {"memory": "slow"},
    "drifting": {"drift": 0.4},
    "rare_channel": {"rare_contacts": 8},
    "placebo": {"response": "none"},
    "placebo_drifting": {"response": "none", "drift": 0.4},
    "split_orders": {"response": "split"},
    "inbound_calls": {"response": "none", "inbound_share": 0.4},
    "open_deals": {"response": "none", "deal_share": 0.1},
}


def measure(settings, seed):
    firm = outlay.simulate(seed=seed, **settings)
    oracle, fit = Oracle(firm), outlay.fit(firm.scenario())
    useless = settings.get("response") in ("none", "split")
    for share in [0.7] if useless else [0.7, 0.3]:
        result = fit.plan({"budget.share_of_recent": share})
        summary = result.summary
        joint, today = summary["rules"]["joint"], summary["rules"]["current"]["annual_cost"]
        earned, gain = oracle.gain(result.plan), joint["gain"]
        best = oracle.best_gain(summary["budget"] - summary["held_cost"])
        yield {
            "budget": share,
            "seed": seed,
            "earned_of_best": None if useless else earned / best,
            "claimed_of_earned": None if useless else gain["mean"] / earned,
            "spend_of_today": (joint["annual_cost"] - summary["held_cost"]) / today,
            "holds_truth": gain["low"] <= earned <= gain["high"],
            "holds_zero": gain["low"] <= 0 <= gain["high"],
            "unmeasured": sum(not channel["measured"] for channel in summary["channels"].values()),
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES))
    parser.add_argument("--seeds", nargs="+", type=int, default=[101, 102, 103, 104, 105])
    arguments = parser.parse_args()
    for case in arguments.cases:
        runs = pd.DataFrame(row for seed in arguments.seeds for row in measure(CASES[case], seed))
        means = runs.drop(columns="seed").astype(float).groupby("budget", as_index=False).mean()
        table = pd.concat([runs, means.assign(seed="mean")]).dropna(axis=1, how="all")
        print(f"\n{case}\n{table.to_string(index=False, float_format='{:.3f}'.format)}", flush=True)


if __name__ == "__main__":
    main()
