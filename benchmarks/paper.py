"""The selection paper's study, repeated on simulated cohorts whose truth is known.

uv run python benchmarks/paper.py [--first 101] [--cohorts 20] [--compared 10]
"""

import argparse

import pandas as pd

import outlay


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=101, help="the first cohort's seed")
    parser.add_argument("--cohorts", type=int, default=20)
    parser.add_argument("--compared", type=int, default=10, help="how many also get Table 2")
    arguments = parser.parse_args()
    parameters, rules, models, forecasts, segments = [], [], [], [], []
    for place in range(arguments.cohorts):
        seed, compared = arguments.first + place, place < arguments.compared
        overrides = {"data.simulation.seed": seed}
        summary = outlay.backtest("paper", compare_models=compared, overrides=overrides).summary
        truth = outlay.simulate("paper", seed=seed).facts["parameters"]
        for name, found in summary["model"]["parameters"].items():
            kind = name.split(".")[name.startswith("segments")]
            covered = found["low"] <= truth[name] <= found["high"]
            parameters.append({"kind": kind, "covered": covered, "r_hat": found["r_hat"]})
        for name, rule in summary["rules"].items():
            thousands = {key: rule[f"observed_{key}"] / 1000 for key in ("profit", "cost")}
            rules.append({"seed": seed, "rule": name, "customers": rule["customers"], **thousands})
        for name, found in summary["accuracy"].items():
            model, *naive = found["errors"].values()
            over_naive = model["rmse"] / min(rule["rmse"] for rule in naive)
            forecasts.append(
                {
                    "of": name,
                    "bias": model["bias"],
                    "rmse_over_naive": over_naive,
                    "coverage": found["coverage"],
                }
            )
        if compared:
            evaluation = summary["model_evaluation"]
            scores = evaluation["by_segments"]["proposed"]
            highest = int(max(scores, key=lambda count: scores[count]["log_cpo"]))
            segments.append((evaluation["models"]["proposed"]["segments"], highest))
            models += [{"model": name, **model} for name, model in evaluation["models"].items()]
        print(
            seed,
            [check["name"] for check in summary["checks"] if check["verdict"] == "fail"],
            flush=True,
        )

    parameters, rules = pd.DataFrame(parameters), pd.DataFrame(rules)
    coverage = parameters.groupby("kind").agg({"covered": ["mean", "size"], "r_hat": "max"})
    print(
        f"\n90% intervals hold {parameters['covered'].mean():.1%} of true "
        f"parameters\n{coverage.round(3)}"
    )
    print(f"\nSegments chosen, and with the highest log CPO: {segments}")
    if models:
        print(pd.json_normalize(models).groupby("model").mean().round(2).to_string())
    print(pd.DataFrame(forecasts).groupby("of").mean().round(3))
    profits = rules.pivot(index="seed", columns="rule", values="profit")
    against = profits.sub(profits["esp"], axis=0)
    table = rules.drop(columns="seed").groupby("rule", sort=False).mean()
    table = table.assign(
        over_esp=against.mean(), standard_error=against.sem(), beat_esp=(against > 0).sum()
    )
    print(f"\nTable 4, in thousands\n{table.round(0).to_string()}")


if __name__ == "__main__":
    main()
