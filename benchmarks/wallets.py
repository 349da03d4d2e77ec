"""The wallet models on customers whose answers they were not given.

uv run python benchmarks/wallets.py DATA_FOLDER [--seeds 101 102] [PART ...]
"""

import argparse
import time
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.linalg import orthogonal_procrustes
from threadpoolctl import threadpool_limits

import outlay
from outlay.estimators.execution import Execution
from outlay.estimators.wallet import equations, factor_fit, imputation
from outlay.estimators.wallet.factor_model import FactorModel
from outlay.estimators.wallet.validation import high_potential, targeting
from outlay.estimators.wallet.wallets import Wallets, share_of
from outlay.simulators import bank
from outlay.simulators.oracle import Oracle

PAPERS_METHOD = {
    "model.wallet": "C",
    "wallet.factors": 2,
    "wallet.estimator": "halton",
    "wallet.factor_scores": "mode",
}


def unsurveyed(result, truth):
    """With the two yardsticks: the surveyed customers' mean, and their median."""
    table = result.wallet.set_index("customer_id").assign(truth=truth)
    answers = table.loc[table["surveyed"], "truth"]
    return table[~table["surveyed"]].assign(naive=answers.mean(), constant=answers.median())


def cuts(table, guess="outside_median"):
    inside, truth = table["inside"].to_numpy(), table["truth"].to_numpy()

    def errors(column):
        shares = share_of(inside, table[column].to_numpy()) - share_of(inside, truth)
        return np.array([np.abs(table[column] - truth).mean(), np.abs(shares[inside > 0]).mean()])

    (total, share), constant = (
        1 - errors(column) / errors("naive") for column in (guess, "constant")
    )
    return {
        "total_cut": total,
        "share_cut": share,
        "constant_total": constant[0],
        "constant_share": constant[1],
        "coverage": table["truth"].between(table["outside_low"], table["outside_high"]).mean(),
        "bias": table["outside"].sum() / truth.sum() - 1,
    }


def simulated_bank(seed, **settings):
    firm = outlay.simulate("bank", seed=seed, **settings)
    return firm, firm.truth.set_index("customer_id")


def default_on_the_bank(_, seed):
    firm, truth = simulated_bank(seed)
    result = outlay.wallet(firm.scenario())
    bic = result.summary["wallet"]["bic"]["C"]
    return cuts(unsurveyed(result, truth["outside"])) | {"factors": int(min(bic, key=bic.get))}


def papers_method(_, seed):
    firm, truth = simulated_bank(seed)
    result = outlay.wallet(firm.scenario(), overrides=PAPERS_METHOD)
    assets = result.by_group.query("group == 'assets' and not surveyed").set_index("customer_id")
    outside = truth.loc[assets.index, [f"outside_{name}" for name in bank.GROUPS["assets"]]].sum(
        axis=1
    )
    chosen = high_potential(assets["inside"].to_numpy(), assets["outside"].to_numpy())
    found = cuts(unsurveyed(result, truth["outside"]), "outside")
    return {key: found[key] for key in ("total_cut", "share_cut")} | targeting(
        chosen, outside.to_numpy()
    )


def table_5(_, seed):
    """And the speed of Model C, on one core."""
    firm, truth = simulated_bank(seed)
    traits = [
        np.log(firm.customers["income"]) - bank.LOG_INCOME,
        (firm.customers["tenure"] - bank.TENURE) / 10,
    ]
    amounts = (
        firm.holdings["inside"].to_numpy().reshape(-1, 10),
        truth.filter(like="outside_").to_numpy(),
    )
    everyone = Wallets(*amounts, np.column_stack(traits))
    surveyed, rest = (
        everyone.take(truth["surveyed"].to_numpy()),
        everyone.take(~truth["surveyed"].to_numpy()).unasked(),
    )
    random, views, few = (
        np.random.default_rng(1),
        np.vstack([np.eye(10), np.ones(10)]),
        np.arange(300),
    )

    def fit(wallets):
        return factor_fit.fit_factors(equations.specify("C", wallets), wallets, 2, "lattice")[-1]

    def impute(wallets):
        parts = imputation.impute_everyone(
            imputation.Blend([model], [1.0], surveyed.largest_totals()),
            wallets,
            lambda _, found: imputation.estimate(found, views),
            Execution(threads=1),
            "",
        )
        imputation.join(list(parts))

    def timed(work, wallets):
        work(wallets.take(few))  # to compile
        started = time.process_time()
        return work(wallets), time.process_time() - started

    with threadpool_limits(1):
        fitted, fitting = timed(fit, surveyed)
        model = FactorModel(fitted, factor_fit.draw_tables(fitted, surveyed, 1000, random))
        imputing = timed(impute, rest)[1]
    published, draws = (
        np.array(list(bank.TABLE_5.values())).swapaxes(0, 1).reshape(30, 6),
        fitted.natural(model.tables),
    )
    turn = orthogonal_procrustes(fitted.table[:, 3:5], published[:, 3:5] / published[:, 5:])[0]
    draws[..., 3:5] = draws[..., 3:5] @ turn
    low, high = np.quantile(draws, [0.025, 0.975], axis=0)
    covered = ((low <= published) & (published <= high))[high > low]
    return {
        "parameters": len(covered),
        "covered": covered.mean(),
        "fit_cpu_seconds": fitting,
        "imputed_a_second": len(rest.inside) / imputing,
    }


def survey_of_300(_, seed):
    firm, truth = simulated_bank(seed, customers=6000, survey_share=0.05)
    return cuts(unsurveyed(outlay.wallet(firm.scenario()), truth["outside"]))


def five_fold(folder, seed):
    rows = pd.read_parquet(folder / "wallet.parquet").astype({"customer_id": str})
    truth = rows.groupby("customer_id")["outside"].sum()
    tables = []
    for fold in np.array_split(np.random.default_rng(seed).permutation(truth.index), 5):
        survey = rows.loc[~rows["customer_id"].isin(fold), ["customer_id", "category", "outside"]]
        data = {
            "holdings": rows.drop(columns="outside"),
            "survey": survey,
            "customers": folder / "customers.parquet",
        }
        tables.append(unsurveyed(outlay.wallet({"data": data, "wallet": {"kind": "spend"}}), truth))
    return cuts(pd.concat(tables))


def plans(seed, share_of_recent):
    """The big loyal customers' spend and margin are over what they are under today's contacts."""
    firm = outlay.simulate(wallets=True, seed=seed)
    oracle, fit, truth = (
        Oracle(firm),
        outlay.fit(firm.scenario()),
        firm.truth.set_index("customer_id"),
    )
    margin = oracle.margin * truth["ceiling"][oracle.margin.index]
    big = (truth["loyal"][margin.index] & (oracle.margin > oracle.margin.quantile(0.8))).to_numpy()
    row = {}
    for share, (name, source) in product(
        share_of_recent,
        {
            "with": fit,
            "without": replace(fit, estimates=replace(fit.estimates, wallets=None)),
        }.items(),
    ):
        result = source.plan({"budget.share_of_recent": share})
        plan, today = result.plan, result.plans["current"]
        earned, reverted = oracle.gain(plan), pd.concat([plan[~big], today[big]])
        saved = (today["annual_cost"] - plan["annual_cost"])[big].sum() * oracle.annuity
        row |= {
            (share, "earned_of_best", name): earned / oracle.best_gain(result.summary["budget"]),
            (share, "claimed_of_earned", name): plan["gain"].sum() / earned,
            (share, "loyal_spend", name): plan["annual_cost"][big].sum()
            / today["annual_cost"][big].sum(),
            (share, "loyal_margin", name): 1
            + (earned - oracle.gain(reverted) - saved) / margin[big].sum(),
        }
    return row


PARTS = {
    "bank": default_on_the_bank,
    "papers_method": papers_method,
    "table_5": table_5,
    "survey_of_300": survey_of_300,
    "journey": lambda data, seed: five_fold(data / "journey_wallet", seed),
    "margarine": lambda data, seed: five_fold(data / "margarine_wallet", seed),
    "plans": lambda _, seed: plans(seed, (0.7, 1.5)),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", default=list(PARTS))
    parser.add_argument("--seeds", nargs="+", type=int, default=[101, 102, 103])
    arguments = parser.parse_args()
    for part in arguments.parts:
        runs = pd.DataFrame({seed: PARTS[part](arguments.data, seed) for seed in arguments.seeds})
        print(f"\n{part}\n{runs.assign(mean=runs.mean(axis=1)).round(4).to_string()}", flush=True)


if __name__ == "__main__":
    main()
